"""What the commands print and write."""

import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from grnjax.data.files import make_folder, staged
from grnjax.data.tables.writing import csv_text

if TYPE_CHECKING:
    import xarray as xr

    from grnjax.api.fit import Fit

log = logging.getLogger("grnjax")

FIT_FILES = ["edges.csv", "fit.nc"]
_MOST_EDGES = 50


def write_fit(fit: "Fit", folder: Path, tables: Mapping[str, pd.DataFrame], *, force: bool) -> None:
    """The fit's files and further tables: all of them, or none."""
    make_folder(folder)
    if not force and any((folder / name).exists() for name in (*FIT_FILES, *tables)):
        log.warning("Another run wrote to %s meanwhile; its result stays as it is.", folder)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
    with staged(folder) as scratch:
        fit.save(scratch / "fit.nc")
        for name, table in {"edges.csv": fit.edges(), **tables}.items():
            (scratch / name).write_bytes(csv_text(table).encode())
        names = sorted(path.name for path in scratch.iterdir())
    log.info("Wrote %s to %s.", ", ".join(names), folder)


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


def simulation_table(paths: "xr.DataArray", experiment: str) -> pd.DataFrame:
    """`experiment,time,gene,mean,low,high`, over the draws whose solve succeeded."""
    values = paths.transpose("draw", "time", "gene").to_numpy()
    solved = values[~np.isnan(values).any(axis=(1, 2))]
    mean, low, high = np.full((3, *values.shape[1:]), np.nan)
    if len(solved):
        mean = solved.mean(axis=0)
        # No interpolation: between draws at minus infinity, the log of zero, it gives NaN.
        low, high = np.quantile(solved, [0.05, 0.95], axis=0, method="inverted_cdf")
    index = pd.MultiIndex.from_product(
        [[experiment], paths["time"].values, paths["gene"].values],
        names=["experiment", "time", "gene"],
    )
    columns = {"mean": mean.ravel(), "low": low.ravel(), "high": high.ravel()}
    return pd.DataFrame(columns, index).reset_index()
