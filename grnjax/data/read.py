"""The readers' entry points. docs/data.md describes every form that they take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grnjax.data.dataset import Dataset
from grnjax.data.design import Intervention
from grnjax.data.readers.conditions import read_gene_list, read_interventions, read_stimuli
from grnjax.data.readers.edges import read_edges, read_gold
from grnjax.data.readers.joining import fitted_interventions, fitted_stimuli, joined, merged
from grnjax.data.readers.knowledge import read_prior
from grnjax.data.readers.layouts import read_parts
from grnjax.data.readers.sample_sheet import read_sample_sheet
from grnjax.data.scale import check_name, check_values
from grnjax.data.sharing import shared_weights
from grnjax.data.tables.cells import Source, name_of
from grnjax.errors import located

__all__ = ["read", "read_edges", "read_gene_list", "read_gold", "read_prior", "read_stimuli"]


def read(
    source: Source | Sequence[Source] | Mapping[str, Source] | Any,
    *,
    scale: str | None = None,
    stimuli: Source | None = None,
    interventions: Source | None = None,
    samples: Source | None = None,
    control: str | None = None,
) -> Dataset:
    """Read expression time courses, and what was done to the cultures.

    Args:
        source: a path, a DataFrame or an AnnData. A list of them is several experiments, named
            after their files; a dictionary names them itself.
        scale: linear, log2, log10, ln, log2p1, neglog2 or counts.
        stimuli: a table `experiment,time,<stimulus>...`.
        interventions: a table `experiment,gene[,remaining][,kind]`.
        samples: for a matrix of named samples, a table `sample,experiment,replicate,time`.
        control: the untreated experiment.
    """
    check_name(scale)
    sheet = None if samples is None else read_sample_sheet(samples)
    found = joined(read_parts(source, sheet))
    design, applied = found.design, found.stimuli
    experiment = np.array(design.experiment)
    changes: tuple[Intervention, ...] = ()
    if interventions is not None:
        listed = read_interventions(interventions, treatments=applied.names)
        changes, applied = fitted_interventions(listed, found, name_of(interventions))
    if stimuli is not None:
        given = read_stimuli(stimuli, time_unit=design.unit)
        names = list(dict.fromkeys(experiment.tolist()))
        applied = merged([applied, fitted_stimuli(given, names, name_of(stimuli))])
    with located(found.origin):
        check_values(found.values, found.genes, scale)
        return Dataset(
            genes=found.genes,
            values=found.values,
            time=design.time,
            experiment=experiment,
            replicate=np.array(design.replicate),
            batch=None if design.batch is None else np.array(design.batch),
            scale=scale,
            stimuli=applied,
            interventions=changes,
            control=None if control is None else str(control),
            weight=shared_weights(found.values, design.time, experiment),
            time_unit=design.unit,
        )
