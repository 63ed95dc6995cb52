"""How well the freely running model follows the data that it was fitted to."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from grnjax.models.registry import DYNAMICS
from grnjax.results.measurement import as_measured, corrected_values
from grnjax.results.result import Result
from grnjax.results.simulation import Scenario, simulate

_DRAWS = 32


def goodness_of_fit(result: Result) -> pd.DataFrame:
    """By gene, the share of variance `explained` and the `rmse`, on the data's scale."""
    data = result.data
    measured = pd.DataFrame(corrected_values(result), columns=pd.Index(data.genes, name="gene"))
    squares = ((measured - _median_paths(result)) ** 2).mean()
    variance = measured.var(ddof=0)
    return pd.DataFrame(
        {"explained": 1 - squares / variance.where(variance > 0), "rmse": np.sqrt(squares)}
    )


def _median_paths(result: Result) -> Float[np.ndarray, "samples genes"]:
    """Each experiment replayed from its start, with no further look at the data."""
    data = result.data
    expected = np.empty(data.values.shape)
    for name in data.experiments:
        rows = data.experiment == name
        paths = simulate(result, data.time[rows], Scenario(name), draws=_DRAWS).values
        solved = paths[~np.isnan(paths).any(axis=(1, 2))]
        expected[rows] = np.median(solved, axis=0) if len(solved) else np.nan
    if DYNAMICS[result.dynamics].on_concentrations:
        return as_measured(data.concentrations(expected), data)
    return expected
