"""What the commands print and write."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from grnjax.data.files import make_folder, staged
from grnjax.data.tables.writing import csv_text
from grnjax.errors import listing

if TYPE_CHECKING:
    import xarray as xr

    from grnjax.api.fit import Fit

log = logging.getLogger("grnjax")

_REPORT = "report.html"
FIT_FILES = ["edges.csv", "fit.nc", _REPORT]
_MOST_EDGES = 50
_MOST_SETTLED = 4


def write_fit(fit: "Fit", folder: Path, tables: Mapping[str, pd.DataFrame], *, force: bool) -> None:
    """The fit and the tables, all or none, and only then the report, which can be made again."""
    make_folder(folder)
    if not force and any((folder / name).exists() for name in (*FIT_FILES, *tables)):
        log.warning("Another run wrote to %s meanwhile; its result stays as it is.", folder)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
    with staged(folder) as scratch:
        fit.save(scratch / "fit.nc")
        for name, table in {"edges.csv": fit.edges(), **tables}.items():
            (scratch / name).write_bytes(csv_text(table).encode())
        names = sorted(path.name for path in scratch.iterdir())
        # An earlier run's report must not stand beside these edges.
        (folder / _REPORT).unlink(missing_ok=True)
    if fit.checkpoint is not None:
        fit.checkpoint.unlink(missing_ok=True)
    log.info("Wrote %s to %s.", ", ".join(names), folder)
    try:
        fit.report(folder / _REPORT)
    except Exception as error:
        log.warning(
            "The fit is saved, but its report failed (%s: %s). To try again: grnjax export %s %s",
            *(type(error).__name__, error, folder, folder / _REPORT),
        )
    else:
        log.info("Wrote %s.", folder / _REPORT)


def write_table(table: pd.DataFrame, path: Path) -> None:
    make_folder(path.parent)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(csv_text(table).encode())
    log.info("Wrote %s.", path)


def network_text(fit: "Fit") -> str:
    edges = fit.edges()
    selected = edges[edges["selected"]]
    lines = [f"{len(selected)} of {len(edges)} candidate edges selected"]
    if len(selected):
        shown = selected.head(_MOST_EDGES).drop(columns=["source_type", "selected"])
        shown = shown.assign(sign=shown["sign"].map({1: "+", -1: "-"}))
        lines.append(shown.to_string(index=False, float_format="{:.3g}".format))
    if len(selected) > _MOST_EDGES:
        lines.append(f"and {len(selected) - _MOST_EDGES} more")
    # A bad diagnosis has been logged as a warning already.
    if fit.diagnosis.ok:
        lines.append(str(fit.diagnosis))
    return "\n".join(lines)


def suggestions_text(suggestions: pd.DataFrame, top: int) -> str:
    rows = suggestions.head(top)
    width = max(len("experiment"), *map(len, rows["experiment"]))
    lines = [f"{'experiment':{width}}   bits  share  would help settle"]
    for row in rows.itertuples():
        edges = listing(row.edges.split(", "), most=_MOST_SETTLED)
        figures = f"{row.information:5.2f}  {row.share:5.0%}"
        lines.append(f"{row.experiment:{width}}  {figures}  {edges}".rstrip())
    if len(suggestions) > top:
        lines.append(f"and {len(suggestions) - top} more")
    return "\n".join(lines)


def simulation_table(paths: "xr.DataArray", experiment: str) -> pd.DataFrame:
    """`experiment,time,gene,mean,low,high`, over the draws whose solve succeeded."""
    from grnjax.results.bands import bands

    table = bands(paths, 0.9).to_dataframe(["time", "gene"]).reset_index()
    table.insert(0, "experiment", experiment)
    return table
