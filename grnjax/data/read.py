"""The readers' entry points."""

from dataclasses import replace

import numpy as np

from grnjax.data.dataset import Dataset
from grnjax.data.readers.conditions import read_gene_list, read_interventions, read_stimuli
from grnjax.data.readers.edges import read_edges, read_gold
from grnjax.data.readers.knowledge import read_prior
from grnjax.data.readers.long import read_long
from grnjax.data.readers.samples import numbered
from grnjax.data.tables import headers
from grnjax.data.tables.cells import Source
from grnjax.data.tables.table import one_table
from grnjax.data.tables.times import time_column, time_columns

__all__ = ["read", "read_edges", "read_gene_list", "read_gold", "read_prior", "read_stimuli"]


def read(
    source: Source,
    *,
    scale: str | None = None,
    stimuli: Source | None = None,
    interventions: Source | None = None,
    control: str | None = None,
) -> Dataset:
    """Expression time courses, with what was done to the cultures."""
    table = one_table(source, lambda row: bool(time_columns(row)))
    time = time_column(table)
    part = read_long(
        table, table.need(headers.TIME, "time and the genes") if time is None else time
    )
    design = part.design
    experiment = design.experiment or ["1"] * len(design.time)
    replicate = design.replicate or numbered(list(zip(experiment, design.time, strict=True)))
    data = Dataset(
        part.genes,
        part.values,
        design.time,
        np.array(experiment),
        np.array(replicate),
        None if design.batch is None else np.array(design.batch),
        scale=scale,
        control=control,
        interventions=() if interventions is None else read_interventions(interventions),
    )
    if stimuli is None:
        return data
    given = read_stimuli(stimuli, time_unit=design.unit)
    if "" in given.rows:
        given = replace(given, rows=dict.fromkeys(data.experiments, given.rows[""]))
    return replace(data, stimuli=given)
