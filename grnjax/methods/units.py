"""The units that the methods work in, so that no result depends on the user's."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from grnjax.data.dataset import Dataset


class Units(NamedTuple):
    """How much of the user's unit each working unit is."""

    time: float
    level: Float[np.ndarray, " genes"]
    dose: Float[np.ndarray, " stimuli"]

    @property
    def synthesis(self) -> Float[np.ndarray, " genes"]:
        return self.level / self.time

    @property
    def weight(self) -> Float[np.ndarray, "genes sources"]:
        return np.outer(self.synthesis, np.concatenate([np.ones_like(self.level), 1 / self.dose]))


def level_units(levels: Float[np.ndarray, "samples genes"]) -> Float[np.ndarray, " genes"]:
    """Each gene's root mean square."""
    size = np.sqrt(np.nansum(levels**2, axis=0) / np.maximum(np.sum(~np.isnan(levels), axis=0), 1))
    return np.where(size > 0, size, 1.0)


def dose_units(data: Dataset) -> Float[np.ndarray, " stimuli"]:
    """Each stimulus's largest dose."""
    doses = np.concatenate([data.stimuli.schedule(name).doses for name in data.experiments])
    largest = np.abs(doses).max(axis=0)
    return np.where(largest > 0, largest, 1.0)
