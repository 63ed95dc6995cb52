"""The two scales on which genes can relax, as the data span them."""

from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from grnjax.methods.path.design import Scale
from grnjax.methods.path.rough import Levels
from grnjax.models.link import LINEAR_KNEE

_LOWEST_LEVEL = 0.02
# On the log scale, a Hill function's range of e-folds that counts as the usual one.
_USUAL_LOG_RANGE, _STEEPEST = 1.5, 3.0


def knee_of(levels: Levels) -> Float[np.ndarray, " genes"]:
    """Below nearly all levels, or among the low ones if some are not positive."""
    low = pd.DataFrame(levels).where(levels > 0).quantile(0.1).fillna(1.0).to_numpy()
    return np.where(np.any(levels <= 0, axis=0), low, low / 4)


def logarithms(levels: Levels) -> Levels:
    """But for a constant, and linear below the knee."""
    return np.arcsinh(levels / knee_of(levels))


def linear_scale(levels: Levels, regulators: Int[np.ndarray, " regulators"]) -> Scale:
    typical = np.maximum(np.sqrt(np.nanmean(levels**2, axis=0)), _LOWEST_LEVEL)
    low = np.maximum(np.nanquantile(levels[:, regulators], 0.01, axis=0), _LOWEST_LEVEL)
    ones = np.ones_like(low)
    fields: dict[str, Any] = {
        "typical": typical,
        "knee": np.full_like(typical, LINEAR_KNEE),
        "unit": 1 / typical,
        "threshold_range": np.array([low, ones]),
        "steepness": ones,
        # Levels reach zero here, where purely multiplicative noise would make a value exact.
        "most_relative": np.array(0.99),
    }
    return Scale(**fields)


def log_scale(levels: Levels, regulators: Int[np.ndarray, " regulators"], measured: int) -> Scale:
    """The first `measured` genes set one unit for all, as fold changes are comparable here."""
    knee = np.maximum(knee_of(levels), 1e-7)
    logs = np.arcsinh(levels / knee)
    typical = knee * np.sinh(np.maximum(np.nanmean(logs, axis=0), 1))
    bounds = np.maximum(np.nanquantile(logs, [0.01, 0.99], axis=0), [[0.2], [0.4]])
    width = np.maximum(bounds[1] - bounds[0], 0.01)
    unit = np.median(width[:measured])
    fields: dict[str, Any] = {
        "typical": typical,
        "knee": knee / typical,
        "unit": unit * np.hypot(1, knee / typical),
        "threshold_range": bounds[:, regulators] / unit,
        "steepness": np.minimum(_STEEPEST, _USUAL_LOG_RANGE / width[regulators]),
        "most_relative": np.array(0.9999),
    }
    return Scale(**fields)
