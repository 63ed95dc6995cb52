"""A row per sample: the long table, and DREAM's form with an empty line between experiments."""

import logging
from dataclasses import replace

import numpy as np

from grnjax.data.readers.samples import (
    Design,
    Samples,
    check_distinct,
    design_columns,
    design_of,
    gene_names,
    require_rows,
)
from grnjax.data.tables import headers
from grnjax.data.tables.numbers import is_text, numbers
from grnjax.data.tables.table import Table
from grnjax.errors import InputError, listing, require

log = logging.getLogger("grnjax")


def read_long(table: Table, time: int) -> Samples:
    table = _without_repeated_headers(table, time)
    require_rows(table)
    table.check_complete()
    columns = design_columns(table)
    design = design_of(table, time, columns)
    blocks = _blocks(table, design) if design.experiment is None else None
    design = replace(design, experiment=design.experiment or blocks)
    check_distinct(design, table.place)
    genes = _gene_columns(table, {time, *columns.values()})
    names = gene_names(
        [table.header[k] for k in genes], lambda k: f"{table.name}, column {genes[k] + 1}"
    )
    return Samples(table.name, names, numbers(table, genes), design, in_blocks=bool(blocks))


def _without_repeated_headers(table: Table, time: int) -> Table:
    """Files that were joined end to end keep their headers, each of which starts a block."""
    named = np.flatnonzero(table.cells[:, time] == table.header[time])
    repeats = [row for row in named if tuple(table.cells[row].tolist()) == table.header]
    if not repeats:
        return table
    is_repeat = np.isin(np.arange(len(table.cells)), repeats)
    return replace(table, after_gap=table.after_gap | np.roll(is_repeat, 1)).rows(~is_repeat)


def _gene_columns(table: Table, design: set[int]) -> list[int]:
    genes, skipped = [], []
    for column, (title, name) in enumerate(zip(table.header, table.keys, strict=True)):
        if column in design or (column == 0 and not title):
            continue
        is_note = name in headers.SAMPLE + headers.NOTES and not _has_fractions(table, column)
        if is_note or name in headers.SUMMARY:
            skipped.append(title)
        elif name in headers.TIME and name.startswith(("time", "day", "hour", "minute")):
            raise InputError(
                f"{table.name}, column {title!r}: it is a second column of times. Keep one, with "
                "the whole time since the start."
            )
        elif is_text(table, column):
            raise InputError(
                f"{table.name}, column {repr(title) if title else column + 1}: it holds text such "
                f"as {max(table.cells[:1000, column].tolist())[:40]!r}, not a gene's values. If it "
                "tells courses apart, make it the column experiment, replicate or batch; if not, "
                "remove it."
            )
        else:
            genes.append(column)
    if skipped:
        log.warning("%s: not read as genes: %s.", table.name, listing(skipped))
    require(genes, f"{table.name} has no column of a gene's values beside {listing(table.header)}.")
    return genes


def _has_fractions(table: Table, column: int) -> bool:
    """Fly has a gene called run; names of samples and notes are words or whole numbers."""
    try:
        return bool(np.any(numbers(table, [column]) % 1 > 0))
    except InputError:
        return False


def _blocks(table: Table, design: Design) -> list[str] | None:
    """An empty line starts an experiment if the block after it measures a time over again."""
    labels = [each for each in (design.replicate, design.batch) if each]
    samples = list(zip(design.time.tolist(), *labels, strict=True))
    starts = np.flatnonzero(table.after_gap).tolist()
    experiments: list[list[tuple]] = [[]]
    seen: set[tuple] = set()
    for start, end in zip([0, *starts], [*starts, len(samples)], strict=True):
        if not seen.isdisjoint(samples[start:end]):
            experiments.append([])
            seen = set()
        experiments[-1] += samples[start:end]
        seen.update(samples[start:end])
    if len(experiments) == 1:
        return None
    if any(len(set(each)) < max(len(each), 2) for each in experiments):
        raise table.error(
            len(experiments[0]),
            None,
            "times repeat, and the empty line above may or may not start a new experiment. Add a "
            "column experiment, or remove the empty lines if the rows are replicates.",
        )
    return [str(index) for index, each in enumerate(experiments, 1) for _ in each]
