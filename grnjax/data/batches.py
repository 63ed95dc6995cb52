"""Per-gene batch offsets, from the samples that batches have in common."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from grnjax.data.measurements import Measurements
from grnjax.errors import InputError


def without_batch_offsets(data: Measurements, method: str) -> Float[np.ndarray, "samples genes"]:
    """The normalised values less each batch's offset: a shift on their scale, for counts a factor.

    Batches are compared where they measure the same experiment at the same time. The offsets
    average to zero, so the values keep their level. Batches of nothing but samples at rest need no
    link to the others, and then stay where they are.
    """
    if data.batch is None or len(set(data.batch)) == 1:
        return data.normalized()
    if data.scale != "counts":
        return data.normalized() - _offsets(data, data.normalized(), method)
    return data.normalized() / np.exp(_offsets(data, np.log(data.normalized() + 0.5), method))


def linked_batches(
    data: Measurements, rows: np.ndarray | slice = slice(None)
) -> Int[np.ndarray, " rows"]:
    """Numbers the sets of batches that are tied together by an experiment and time in common."""
    cell = pd.factorize(data.points[rows])[0]
    if data.batch is None:
        return np.zeros_like(cell)
    batch = pd.factorize(data.batch[rows])[0]
    holds = sparse.csr_array((np.ones(len(cell)), (batch, cell)))
    return connected_components(holds @ holds.T)[1][batch]


def _offsets(
    data: Measurements, values: np.ndarray, method: str
) -> Float[np.ndarray, "samples genes"]:
    in_batch = pd.get_dummies(data.batch).to_numpy(float)
    cell = data.points
    patterns, pattern_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    in_course = ~np.isin(data.experiment, data.steady)
    shifts = np.zeros_like(values)
    for index, seen in enumerate(patterns.T):
        genes = np.flatnonzero(pattern_of.ravel() == index)
        design = in_batch[seen][:, in_batch[seen].any(axis=0)]
        if design.shape[1] < 2:
            continue
        block = values[np.ix_(seen, genes)]
        offsets, *_ = np.linalg.lstsq(
            _within(design, cell[seen]), _within(block, cell[seen]), rcond=1e-10
        )
        if len(set(linked_batches(data, seen)[in_course[seen]])) > 1:
            raise InputError(
                f"{method} cannot use these batches: for {data.genes[genes[0]]!r}, some batch "
                "shares no experiment and time with the others, so its offset cannot be told from "
                "the dynamics. Remove the batch column if the batches are comparable as they are."
            )
        shifts[np.ix_(seen, genes)] = design @ offsets
    return shifts


def _within(columns: np.ndarray, cell: np.ndarray) -> np.ndarray:
    return columns - pd.DataFrame(columns).groupby(cell).transform("mean").to_numpy()
