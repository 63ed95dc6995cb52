"""A matrix whose samples are described apart from it: by a sample sheet, or in AnnData's obs."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from grnjax.data.limits import check_cells
from grnjax.data.readers.samples import (
    Design,
    Samples,
    check_distinct,
    design_columns,
    design_of,
    gene_names,
    require_rows,
)
from grnjax.data.readers.wide import gene_rows
from grnjax.data.tables import headers
from grnjax.data.tables.cells import Source
from grnjax.data.tables.numbers import is_text, numbers
from grnjax.data.tables.table import Table, one_table
from grnjax.data.tables.times import time_column, time_columns
from grnjax.errors import InputError, listing, located, near_matches, require

log = logging.getLogger("grnjax")


@dataclass(frozen=True, eq=False)
class SampleSheet:
    table: Table
    names: list[str]
    design: Design

    def match(self, titles: Sequence[str]) -> list[tuple[int, int]]:
        """Pairs of a row of the sheet and the title that it names. A title may serve several."""
        exact, loose = defaultdict(list), defaultdict(list)
        for index, title in enumerate(titles):
            exact[title].append(index)
            loose[_loosely(title)].append(index)
        pairs = []
        listed = set(self.names)
        for row, name in enumerate(self.names):
            found = exact[name] or [k for k in loose[_loosely(name)] if titles[k] not in listed]
            if len(found) > 1:
                raise self.table.error(
                    row, None, f"the data have several samples called {name!r}. Rename them."
                )
            pairs += [(row, index) for index in found]
        return pairs

    def names_some_of(self, titles: Sequence[str]) -> bool:
        listed = set(map(_loosely, self.names))
        return 2 * sum(_loosely(title) in listed for title in titles) > min(
            len(titles), len(listed)
        )


def _loosely(name: str) -> str:
    """R turns the header 0h-a into X0h.a, and featureCounts names samples by their files."""
    name = re.sub(r"^.*/|\.[bs]am$", "", name)
    return re.sub(r"[\W_]", ".", re.sub(r"^X(?=\d)", "", name)).casefold()


def read_sample_sheet(source: Source, name: str | None = None) -> SampleSheet:
    table = one_table(source, lambda row: bool(time_columns(row)), name)
    layout = "sample, time, and optionally experiment, replicate and batch"
    time = time_column(table)
    time = table.need(headers.TIME, layout) if time is None else time
    require_rows(table)
    columns = design_columns(table)
    sample = 0 if name else table.find(headers.SAMPLE)
    if sample is None:
        sample = table.need(headers.SAMPLE, layout) if 0 in (time, *columns.values()) else 0
    design = design_of(table, time, columns)
    if design.experiment is None:
        _refuse_hidden_experiments(table, design, {sample, time, *columns.values()})
    check_distinct(design, table.place)
    names = table.labels(sample, "sample name")
    experiments = design.experiment or [""] * len(names)
    seen: dict[tuple[str, str], int] = {}
    for row, entry in enumerate(zip(names, experiments, strict=True)):
        if seen.setdefault(entry, row) != row:
            raise table.error(row, sample, f"{entry[0]!r} is listed twice. Keep one row.")
    return SampleSheet(table, names, design)


def _refuse_hidden_experiments(table: Table, design: Design, used: set[int]) -> None:
    """A column such as genotype may part the samples into courses that must not be pooled."""
    for column in sorted(set(range(len(table.header))) - used):
        cells = np.array(table.cells[:, column].tolist())
        groups = set(cells.tolist())
        repeats = len(set(design.time)) < len(cells) and design.replicate is None
        if repeats and 1 < len(groups) <= len(cells) / 2:
            require(
                any(len(set(design.time[cells == group])) < 2 for group in groups),
                f"{table.name}: the column {table.header[column]!r} parts the samples into "
                f"{listing(sorted(groups))}. Call it experiment if these are different courses, or "
                "replicate if they measure the same one.",
            )


def read_matrix(table: Table, sheet: SampleSheet) -> tuple[Samples, set[int]]:
    """The samples of the matrix that the sheet lists, and the rows of the sheet that they are."""
    in_columns = sheet.match(table.header)
    in_rows = sheet.match(table.cells[:, 0].tolist())
    pairs = max(in_columns, in_rows, key=len)
    if not pairs:
        raise InputError(
            f"No sample of {sheet.table.name} is in {table.name}. For {sheet.names[0]!r}: "
            + near_matches(sheet.names[0], table.header)
        )
    rows, places = (list(each) for each in zip(*pairs, strict=True))
    if pairs is in_columns:
        genes, values = gene_rows(table, places)
        rest = sorted(set(range(1, len(table.header))).difference(places))
        left_out = [table.header[k] for k in rest if not is_text(table, k)]
    else:
        table.check_complete()
        genes = gene_names(table.header[1:], lambda k: f"{table.name}, column {k + 2}")
        values = numbers(table, range(1, len(table.header)))[places]
        left_out = np.delete(table.cells[:, 0], places).tolist()
    _note_unlisted(table.name, left_out, sheet)
    return Samples(table.name, genes, values, sheet.design.of(rows)), set(rows)


def _note_unlisted(origin: str, left_out: Sequence[str], sheet: SampleSheet) -> None:
    if left_out:
        log.warning(
            "%s: %d not in %s and left out: %s.",
            origin,
            len(left_out),
            sheet.table.name,
            listing(left_out),
        )


def is_anndata(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".h5ad"
    return type(source).__module__.partition(".")[0] == "anndata"


def read_anndata(source: Any, sheet: SampleSheet | None) -> tuple[Samples, set[int]]:
    """Observations are samples, and X holds the values."""
    is_path = isinstance(source, str | os.PathLike)
    origin = os.fspath(source) if is_path else "the AnnData"
    matrix = _opened(origin) if is_path else source
    check_cells(matrix.n_obs * matrix.n_vars, origin)
    require(matrix.X is not None, f"{origin} has no X. Put the values there.")
    genes = gene_names(list(matrix.var_names), lambda k: f"{origin}, variable {k + 1}")
    values = (matrix.to_memory() if matrix.isbacked else matrix).X
    values = np.asarray(values.toarray() if sparse.issparse(values) else values, float)
    if sheet is None:
        own = read_sample_sheet(matrix.obs.rename_axis(None), f"{origin}'s obs")
        return Samples(origin, genes, values, own.design), set()
    pairs = sheet.match(list(matrix.obs_names))
    with located(origin):
        require(pairs, f"no observation is named in {sheet.table.name}. Use the same names.")
    rows, places = (list(each) for each in zip(*pairs, strict=True))
    _note_unlisted(origin, list(matrix.obs_names.delete(places)), sheet)
    return Samples(origin, genes, values[places], sheet.design.of(rows)), set(rows)


def _opened(path: str) -> Any:
    try:
        import anndata
    except ImportError:
        raise InputError(f"Reading {path} needs anndata: pip install anndata.") from None
    try:
        # Backed, so that the size is known before the values are read.
        return anndata.read_h5ad(Path(path).expanduser(), backed="r")
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as AnnData ({error}). Check the path, or write the file again."
        ) from None
