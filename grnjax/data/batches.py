"""Per-gene batch offsets, from the samples that batches have in common."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from grnjax.data.dataset import Dataset
from grnjax.errors import InputError


def without_batch_offsets(data: Dataset, method: str) -> Float[np.ndarray, "samples genes"]:
    """The normalised values less each batch's offset: a shift on their scale, for counts a factor.

    Batches are compared where they measure the same experiment at the same time. The offsets
    average to zero, so the values keep their level.
    """
    if data.batch is None or len(set(data.batch)) == 1:
        return data.normalized()
    if data.scale != "counts":
        return data.normalized() - _offsets(data, data.normalized(), method)
    return data.normalized() / np.exp(_offsets(data, np.log(data.normalized() + 0.5), method))


def _offsets(data: Dataset, values: np.ndarray, method: str) -> Float[np.ndarray, "samples genes"]:
    in_batch = pd.get_dummies(data.batch).to_numpy(float)
    cell = pd.MultiIndex.from_arrays([data.experiment, data.time]).factorize()[0]
    patterns, pattern_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    shifts = np.zeros_like(values)
    for index, seen in enumerate(patterns.T):
        genes = np.flatnonzero(pattern_of.ravel() == index)
        design = in_batch[seen][:, in_batch[seen].any(axis=0)]
        if design.shape[1] < 2:
            continue
        block = values[np.ix_(seen, genes)]
        offsets, _, rank, _ = np.linalg.lstsq(
            _within(design, cell[seen]), _within(block, cell[seen]), rcond=1e-10
        )
        if rank < design.shape[1] - 1:
            raise InputError(
                f"{method} cannot use these batches: for {data.genes[genes[0]]!r}, some batch "
                "shares no experiment and time with the others, so its offset cannot be told from "
                "the dynamics. Remove the batch column if the batches are comparable as they are."
            )
        shifts[np.ix_(seen, genes)] = design @ offsets
    return shifts


def _within(columns: np.ndarray, cell: np.ndarray) -> np.ndarray:
    return columns - pd.DataFrame(columns).groupby(cell).transform("mean").to_numpy()
