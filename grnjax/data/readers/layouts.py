"""Finds the layout of each file, sheet or object, and has the right reader read it."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from grnjax.data.readers.long import read_long
from grnjax.data.readers.midas import is_midas, read_midas
from grnjax.data.readers.sample_sheet import SampleSheet, is_anndata, read_anndata, read_matrix
from grnjax.data.readers.samples import Samples, require_rows
from grnjax.data.readers.wide import (
    SHEET_ADVICE,
    has_row_per_value,
    has_times_as_header,
    read_values,
    read_wide,
    turned,
)
from grnjax.data.tables import headers
from grnjax.data.tables.cells import Grid, grids
from grnjax.data.tables.numbers import is_text, number
from grnjax.data.tables.table import Table, table_of
from grnjax.data.tables.times import time_column, time_columns
from grnjax.errors import InputError, listing, require

log = logging.getLogger("grnjax")

_DESIGN_ROWS = ("experiment", "condition", "treatment", "replicate", "batch")


def read_parts(source: Any, sheet: SampleSheet | None) -> dict[str, Samples]:
    """Every table of the input, under the name that it gives an experiment."""
    parts: dict[str, Samples] = {}
    found: set[int] = set()
    sources = _named(source)
    for name, each in sources.items():
        if is_anndata(each):
            parts[name], rows = read_anndata(each, sheet)
            found |= rows
            continue
        tables = _tables(each, sheet)
        for table in tables:
            label = name
            if len(tables) > 1:
                label = f"{name}:{table.sheet}" if len(sources) > 1 else str(table.sheet)
            require_rows(table)
            parts[label], rows = read_matrix(table, sheet) if sheet else (_read(table), set())
            found |= rows
    if sheet is not None and len(found) < len(sheet.names):
        log.warning(
            "%d of the %d samples of %s are in the data; not found: %s.",
            len(found),
            len(sheet.names),
            sheet.table.name,
            listing(name for row, name in enumerate(sheet.names) if row not in found),
        )
    return parts


def _named(source: Any) -> dict[str, Any]:
    if isinstance(source, Mapping):
        require(source, "There is nothing to read: the dictionary is empty.")
        return {str(name): each for name, each in source.items()}
    sources = list(source) if isinstance(source, list | tuple) else [source]
    require(sources, "There is nothing to read: the list of files is empty.")
    if len(sources) == 1 or not all(isinstance(each, str | os.PathLike) for each in sources):
        return {str(index): each for index, each in enumerate(sources, 1)}
    paths = [Path(each).absolute() for each in sources]
    stems = [Path(re.sub(r"\.gz$", "", path.name)).stem for path in paths]
    folders = [f"{path.parent.name}/{stem}" for path, stem in zip(paths, stems, strict=True)]
    names = stems if len(set(stems)) == len(stems) else folders
    require(
        len(set(names)) == len(names),
        f"{listing(sources)}: a file's name names its experiment, so each must have its own.",
    )
    return dict(zip(names, sources, strict=True))


def _tables(source: Any, sheet: SampleSheet | None) -> list[Table]:
    sheets = grids(source)
    data = [grid for grid in sheets if len(sheets) == 1 or _holds_numbers(grid)] or sheets
    if len(data) < len(sheets):
        notes = [grid.sheet for grid in sheets if grid not in data]
        log.warning("%s: sheets without a table of values: %s.", source, listing(notes))
    return [table_of(grid, sheet.names_some_of if sheet else _is_header) for grid in data]


def _holds_numbers(grid: Grid) -> bool:
    """A sheet of notes has neither a header of ours above numbers nor two rows of numbers."""
    rows = grid.cells[:200, :200].tolist()
    counts = [sum(bool(cell) and number(cell) is not None for cell in row) for row in rows]
    headed = any(time_columns(row) and after for row, after in zip(rows, counts[1:], strict=False))
    return headed or sum(count > 1 for count in counts) > 1


def _is_header(row: Sequence[str]) -> bool:
    first = next(filter(None, row), "")
    if is_midas(row) or headers.key(first) in _DESIGN_ROWS:
        return True
    # The row of a gene called T or h is no header.
    return any(
        headers.key(row[column]).startswith("time")
        or not any(cell and number(cell) is not None for cell in row)
        for column in time_columns(row)
    )


def _read(table: Table) -> Samples:
    if is_midas(table.header):
        return read_midas(table)
    if _is_turned(table):
        table = turned(table)
    elif has_times_as_header(table):
        return read_wide(table)
    time = time_column(table)
    if time is None:
        raise InputError(
            f"{table.name} has no column time; its header (line {table.header_line or 1}) reads "
            f"{listing(repr(title[:30]) for title in table.header)}. Name the column of times "
            f"time. {SHEET_ADVICE}"
        )
    return read_values(table, time) if has_row_per_value(table) else read_long(table, time)


def _is_turned(table: Table) -> bool:
    """Whether the names of the design's columns run down the first column instead."""
    below = table.cells[:5, 0].tolist()
    names = [headers.key(cell) for cell in below]
    if time_columns(table.header[:1]):
        return any(name in _DESIGN_ROWS for name in names)
    return (
        is_text(table, 0)
        and any(names[k].startswith("time") for k in time_columns(below))
        and not time_columns(table.header)
    )
