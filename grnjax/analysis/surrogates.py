"""Data that look like the user's, but in which no regulator has anything to do with a target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior


def surrogate_data(data: Dataset, regulators: Sequence[str], rng: np.random.Generator) -> Dataset:
    """Each regulator's courses change experiments, and slide along their own mirror image.

    That keeps their values, noise and smoothness. Interventions go with the course that had them.
    """
    cell, sizes = data.points, np.bincount(data.points)
    replicate = pd.Series(cell).groupby(cell).cumcount().to_numpy()
    rows = np.zeros((len(sizes), sizes.max()), int)
    rows[cell, replicate] = np.arange(len(cell))
    lengths = pd.Series(cell).groupby(data.experiment, sort=False).nunique().to_numpy()
    firsts = np.cumsum(lengths) - lengths

    normalized, values, moved = data.normalized(), np.array(data.values), {}
    depth = 1.0 if data.size_factor is None else data.size_factor
    for name, gene in zip(regulators, data.gene_indices(regulators), strict=True):
        donor, taken = np.arange(len(lengths)), np.empty(len(sizes), int)
        for length in np.unique(lengths):
            alike, period = np.flatnonzero(lengths == length), max(2 * length - 2, 1)
            donor[alike] = rng.permutation(alike)
            # A slide of less than a quarter of the course would leave it much as it was.
            slide = rng.integers(-(-length // 4), period - length // 4 + 1, (len(alike), 1))
            phase = (np.arange(length) + slide) % period
            own = firsts[alike, None] + np.arange(length)
            taken[own] = firsts[donor[alike], None] + np.minimum(phase, period - phase)
        source = rows[taken[cell], replicate % sizes[taken[cell]]]
        values[:, gene] = normalized[source, gene] * depth
        moved[name] = dict(zip(np.array(data.experiments)[donor], data.experiments, strict=True))
    interventions = tuple(
        replace(each, experiment=moved[each.gene][each.experiment]) if each.gene in moved else each
        for each in data.interventions
    )
    return replace(data, values=values, interventions=interventions)


def surrogate_prior(prior: Prior, data: Dataset, rng: np.random.Generator) -> Prior:
    """Other genes for the known targets, which would else give a regulator's activity away."""
    other = dict(zip(data.genes, rng.permutation(data.genes).tolist(), strict=True))
    edges = []
    for edge in prior.edges:
        source, target = data.symbols([edge.source, edge.target])
        if source in data.stimuli.names:
            edges.append(edge)
        elif other.get(target, source) != source:
            edges.append(replace(edge, target=other[target], mode="flexible"))
    return replace(prior, edges=tuple(edges))
