"""Times as people write them: 30, 30min, 2 h, T4, day 3."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jaxtyping import Float

from grnjax.data.tables import headers
from grnjax.data.tables.numbers import decimal_mark, number
from grnjax.data.tables.table import Table
from grnjax.errors import InputError

log = logging.getLogger("grnjax")

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "min": "m min mins minute minutes",
    "h": "h hr hrs hour hours hpi hpf",
    "d": "d day days dpi dpf",
    "w": "w wk wks week weeks",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
# R's read.csv puts an X before a header that starts with a digit.
_TIME = re.compile(
    r"(?:(time|tp|t|x|day|d|week|hour)[ _=]{0,3})?([-+−]?[\d.,]*\d(?:e[-+]?\d+)?)[ _]?([a-z]*)\.?"
)


def parse_time(cell: str, mark: str | None = ".") -> tuple[float, str | None] | None:
    """The number and its unit, or None if the cell is no time."""
    value = number(cell, mark)
    if value is not None:
        return None if np.isnan(value) else (value, None)
    match = _TIME.fullmatch(" ".join(cell.casefold().split()))
    if match is None or (match[3] and match[3] not in _UNITS):
        return None
    value = number(match[2], mark)
    return None if value is None else (value, _UNITS.get(match[3] or match[1]))


def header_unit(header: str) -> str | None:
    """The unit in a header such as Time (h), time_min or hours."""
    words = re.findall(r"[a-z]+", header.casefold())
    return _UNITS.get(words[-1]) if words else None


def time_columns(header: Sequence[str]) -> list[int]:
    """The columns with the best name for time. T is a gene if another column is called time."""
    names = [
        re.sub(rf"^(time|timepoint|t)(in)?({'|'.join(_UNITS)})$", r"\1", name)
        if re.match(r"time|t[\W_]", title.casefold())
        else name
        for title, name in zip(header, map(headers.key, header), strict=True)
    ]
    # So is a T or an h that comes after other genes.
    design = {"", *headers.EXPERIMENT, *headers.REPLICATE, *headers.BATCH, *headers.SAMPLE}
    first = next((name for name in names if name not in design), "")
    present = {name for name in names if len(name) > 1} | {first}
    best = next((name for name in headers.TIME if name in present), None)
    return [index for index, name in enumerate(names) if name == best]


def time_column(table: Table) -> int | None:
    columns = time_columns(table.header)
    if len(columns) > 1:
        titles = " and ".join(repr(table.header[k]) for k in columns)
        raise InputError(f"{table.name} has several time columns, {titles}. Keep one.")
    return columns[0] if columns else None


def column_times(
    table: Table, column: int, *, allow_before: bool = False
) -> tuple[Float[np.ndarray, " rows"], str | None]:
    return times(
        table.cells[:, column].tolist(),
        header_unit(table.header[column]),
        decimal_mark(table),
        lambda row: table.place(row, column),
        allow_before=allow_before,
    )


def times(
    cells: Sequence[str],
    unit: str | None,
    mark: str | None,
    place: Callable[[int], str],
    *,
    allow_before: bool = False,
) -> tuple[Float[np.ndarray, " cells"], str | None]:
    """The times in `unit`, or else in the smallest unit among them; and that unit."""
    parsed = []
    for index, cell in enumerate(cells):
        time = parse_time(cell, mark)
        if time is None or not (np.isfinite(time[0]) or (allow_before and time[0] < 0)):
            raise InputError(
                f"{place(index)}: {repr(cell[:40]) if cell else 'an empty cell'} is not a time. "
                "Write the time since the start as a number, such as 30, 30min or 2h."
            )
        parsed.append(time)
    written = {own for _, own in parsed if own}
    if unit is None and len(written) > 1:
        for index, (value, own) in enumerate(parsed):
            if own is None and 0 < abs(value) < np.inf:
                raise InputError(
                    f"{place(index)}: the time {cells[index]} has no unit, and the others have "
                    "several. Add its unit."
                )
    unit = unit or smallest(written)
    if written - {unit}:
        log.warning("%s: times in several units were converted to %s.", place(0), unit)
    return np.array([converted(value, own, unit) for value, own in parsed]), unit


def smallest(units: Iterable[str | None]) -> str | None:
    return min(filter(None, units), key=SECONDS.__getitem__, default=None)


def converted(time: float, unit: str | None, wanted: str | None) -> float:
    if unit is None or wanted is None or unit == wanted:
        return time
    # Rounded, so that 0.1 h and 6 min are one time point.
    return float(f"{time * SECONDS[unit] / SECONDS[wanted]:.12g}")
