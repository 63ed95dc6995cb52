"""A dataset's samples and conditions, laid out on the nodes and lanes of the design."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from grnjax.data.dataset import Dataset
from grnjax.methods.path.design import ENDLESS
from grnjax.methods.path.grid import nodes_of, packed, replicates_per_node
from grnjax.methods.path.rough import Levels, rough_course
from grnjax.methods.units import Units

# A step of no length would make 0 / 0 of a zero delay.
_INSTANT = 1e-12


class Layout(NamedTuple):
    grids: list[Float[np.ndarray, " nodes"]]
    """Each experiment's times."""
    first_nodes: Int[np.ndarray, "2 experiments"]
    places: tuple[Int[np.ndarray, " samples"], ...]
    """Each sample's node, lane and replicate."""
    size: tuple[int, int]
    """The nodes of a lane, and the lanes."""


def layout_of(data: Dataset, times: list[np.ndarray], typical: float, substeps: int) -> Layout:
    """A time with far more replicates than the others gets several nodes, no time apart."""
    counts = np.bincount(data.points)
    rank = pd.Series(data.points).groupby(data.points).cumcount().to_numpy()
    further, replicate = np.divmod(rank, replicates_per_node(counts))
    grids = []
    for name, each in zip(data.experiments, times, strict=True):
        nodes = nodes_of(each, data.stimuli.schedule(name).switches, typical, substeps)
        repeated = data.time[(data.experiment == name) & (further > 0) & (replicate == 0)]
        grids.append(np.sort(np.append(nodes, repeated)))
    first, size = packed([len(each) for each in grids])
    node, lane = np.zeros((2, len(data.time)), int)
    for name, nodes, (start, own_lane) in zip(data.experiments, grids, first.T, strict=True):
        rows = data.experiment == name
        node[rows], lane[rows] = start + np.searchsorted(nodes, data.time[rows]), own_lane
    return Layout(grids, first, (node + further, lane, replicate), size)


def by_node(data: Dataset, layout: Layout, rough: Levels, units: Units) -> dict[str, Any]:
    size, genes, usual = layout.size, len(data.genes), np.nanmean(rough, axis=0)
    fields = {
        "gap": np.full((*size, 1), ENDLESS),
        "real": np.zeros((*size, 1), bool),
        "at_rest": np.zeros((*size, 1), bool),
        "doses": np.zeros((*size, len(units.dose))),
        "synthesis_left": np.ones((*size, genes)),
        "activity_left": np.ones((*size, genes)),
        "rough_level": np.tile(usual, (*size, 1)),
    }
    experiments = zip(data.experiments, layout.grids, layout.first_nodes.T, strict=True)
    for name, nodes, (start, lane) in experiments:
        conditions = data.conditions(name)
        own = {
            "gap": np.append(ENDLESS, np.diff(nodes) / units.time + _INSTANT)[:, None],
            "real": True,
            "at_rest": name in data.steady,
            "doses": conditions.schedule.before(nodes) / units.dose,
            "synthesis_left": conditions.synthesis_left,
            "activity_left": conditions.activity_left,
            "rough_level": rough_course(data.course(name, rough), usual, nodes),
        }
        for field, values in own.items():
            fields[field][start : start + len(nodes), lane] = values
    return fields


def by_sample(
    data: Dataset,
    layout: Layout,
    levels: Levels,
    depth: Float[np.ndarray, " samples"],
    contrasts: Float[np.ndarray, "batches contrasts"],
) -> dict[str, Any]:
    shape = *layout.size, layout.places[2].max() + 1

    def laid_out(columns: np.ndarray, padding: float) -> np.ndarray:
        field = np.full((*shape, columns.shape[1]), padding)
        field[layout.places] = columns
        return field

    seen = ~np.isnan(levels)
    batch = np.zeros(len(seen), int) if data.batch is None else pd.factorize(data.batch)[0]
    order = np.lexsort((data.time, data.experiment))
    flat, previous = np.ravel_multi_index(layout.places, shape)[order], np.zeros(shape, int)
    previous.flat[flat] = np.roll(flat, 1)
    return {
        "previous": previous,
        "values": laid_out(np.where(seen, levels, 0), 0.0),
        "share": laid_out(seen * (1.0 if data.weight is None else data.weight[:, None]), 0.0),
        "batch": laid_out(contrasts[batch], 0.0),
        "depth": laid_out(depth[:, None], 1.0),
    }
