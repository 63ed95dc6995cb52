"""A row per gene, with times as the header; and a row per value."""

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from grnjax.data.limits import check_cells
from grnjax.data.readers.samples import (
    Design,
    Samples,
    design_columns,
    design_of,
    gene_names,
    numbered,
)
from grnjax.data.tables import headers
from grnjax.data.tables.numbers import decimal_mark, is_text, number, numbers
from grnjax.data.tables.table import Table
from grnjax.data.tables.times import header_unit, parse_time, time_columns, times
from grnjax.errors import InputError, listing, require

log = logging.getLogger("grnjax")

SHEET_ADVICE = (
    "If genes are in rows, make the header the times, or give a sample sheet (--samples or "
    "samples=) with the columns sample, experiment, replicate and time."
)


def has_times_as_header(table: Table) -> bool:
    """Genes can be called X1 or 1017, so a header of times is not enough."""
    timed = [time for title in table.header[1:] if (time := parse_time(title))]
    if 2 * len(timed) < max(len(table.header) - 3, 3) or number(table.header[0] or "x") is not None:
        return False
    own, course = time_columns(table.header), [value for value, _ in timed]
    if own:
        down = [parse_time(cell) for cell in table.cells[:1000, own[0]].tolist()]
        if 2 * down.count(None) > len(down):
            return own == [0]
        require(
            own != [0] or 0 not in course or any(time and time[0] <= 1 for time in down),
            f"{table.name}: the times could be the header or the first column. If genes are in "
            "rows, write gene in the first cell; if not, add a column experiment before it.",
        )
        return False
    # Otherwise the first row of a file without a header would pass for one.
    named = table.keys[0] in (*headers.GENE, "", "id", "name")
    bare = not any(re.match(r"[xX]\d", title) for title in table.header)
    return bare if named and 0 not in course else 0 in course and (named or course[0] == 0)


def read_wide(table: Table) -> Samples:
    timed = [k for k, title in enumerate(table.header) if k and parse_time(title)]
    for column in sorted(set(range(1, len(table.header))).difference(timed)):
        require(
            is_text(table, column) or table.keys[column] in headers.GENE,
            f"{table.name}, column {column + 1}: {table.header[column]!r} is not a time. "
            f"Remove the column if it is no sample. {SHEET_ADVICE}",
        )
    if len(timed) < len(table.header) - 1:
        others = [title for k, title in enumerate(table.header) if k and k not in timed]
        log.warning("%s: not read as samples: %s.", table.name, listing(others))
    titles = [table.header[k] for k in timed]
    when, unit = times(
        titles,
        header_unit(table.header[0]) if time_columns(table.header[:1]) else None,
        decimal_mark(table) or ("," if table.delimiter == ";" else None),
        lambda k: f"{table.name}, column {timed[k] + 1}",
    )
    _refuse_renamed_repeats(table, titles, when)
    require(
        not table.has_upper_header or len(set(when)) == len(when),
        f"{table.name}: times repeat, and the row above them may say how these samples differ. "
        "Start that row with the word experiment or replicate and fill in each cell, or remove it.",
    )
    genes, values = gene_rows(table, timed)
    return Samples(table.name, genes, values, Design(when, unit))


def _refuse_renamed_repeats(table: Table, titles: list[str], when: np.ndarray) -> None:
    known = set(titles)
    copies = [title for title in titles if title.endswith(".1") and title[:-2] in known]
    require(
        len(copies) < 2 or np.diff(np.sort(when)).max() < 0.45,
        f"{table.name}: the times {listing(copies)} look like repeated times that pandas or R "
        "renamed. Read the original file with grnjax, or add a unit to them if they are real.",
    )


def gene_rows(table: Table, samples: list[int]) -> tuple[tuple[str, ...], np.ndarray]:
    """The genes' names and their values by [sample, gene]."""
    table.check_complete()
    others = sorted(set(range(len(table.header))).difference(samples))
    require(others, f"{table.name} has no column of gene names. Add one at the left.")
    names = others[0]
    if len(others) > 1 and not table.header[names] and _counts_rows(table, names):
        names = others[1]
    # HTSeq and STAR add rows for the reads that belong to no gene.
    tally = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")
    is_gene = np.array([not tally.fullmatch(cell) for cell in table.cells[:, names].tolist()])
    if not is_gene.all():
        log.warning("%s: not read as genes: %s.", table.name, listing(table.cells[~is_gene, names]))
        table = table.rows(is_gene)
    genes = gene_names(table.labels(names, "gene name"), table.place)
    return genes, numbers(table, samples).T


def _counts_rows(table: Table, column: int) -> bool:
    """Row numbers from pandas or R, before the column of names."""
    return all(cell.isdecimal() for cell in table.cells[:, column].tolist())


def has_row_per_value(table: Table) -> bool:
    gene = table.find(headers.GENE)
    return gene is not None and table.find(headers.VALUE) is not None and is_text(table, gene)


def read_values(table: Table, time: int) -> Samples:
    """The tidy form: `[experiment,replicate,batch,]time,gene,value`."""
    table.check_complete()
    layout = "experiment, replicate, batch, time, gene and value"
    gene, value = table.need(headers.GENE, layout), table.need(headers.VALUE, layout)
    columns = design_columns(table)
    for column, name in enumerate(table.keys):
        if name and name not in headers.SAMPLE + headers.NOTES:
            require(
                column in (time, gene, value, *columns.values()),
                f"{table.name} has the column {table.header[column]!r}. Keep only {layout}.",
            )
    design = design_of(table, time, columns)
    labels = [each for each in (design.experiment, design.replicate, design.batch) if each]
    places = list(zip(design.time.tolist(), *labels, strict=True))
    gene_of, names = pd.factorize(np.array(table.labels(gene, "gene name"), object))
    repeat = numbered(list(zip(places, gene_of.tolist(), strict=True)))
    if "2" in repeat and design.replicate is not None:
        raise table.error(repeat.index("2"), gene, "this sample has the gene twice. Keep one row.")
    if "2" in repeat:
        raise InputError(
            f"{table.place(repeat.index('2'))}: the gene has a second value for this time. Add a "
            "column replicate, to say which values were measured together."
        )
    index: dict[tuple, int] = {}
    sample_of = np.array([index.setdefault(place, len(index)) for place in places])
    check_cells(len(index) * len(names), table.name)
    values = np.full((len(index), len(names)), np.nan)
    values[sample_of, gene_of] = numbers(table, [value])[:, 0]
    first_rows = np.unique(gene_of, return_index=True)[1]
    genes = gene_names(list(names), lambda k: table.place(first_rows[k], gene))
    return Samples(table.name, genes, values, design.of(np.unique(sample_of, return_index=True)[1]))


def turned(table: Table) -> Table:
    """A long table that was transposed, with rows for experiment, replicate and time."""
    table.check_complete()
    cells = table.header_as_row().cells.T
    count = len(cells) - 1
    return replace(
        table,
        header=tuple(cells[0].tolist()),
        cells=cells[1:],
        lines=np.arange(count) + 2,
        after_gap=np.zeros(count, bool),
        short=np.zeros(count, bool),
        is_turned=True,
    )
