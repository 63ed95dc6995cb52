"""Standard scores and correlations of columns in which values may be missing."""

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

CONFUSABLE = 0.9
"""Two regulators whose courses are correlated this strongly are hard to tell apart."""
# Of a short series, and of a long one.
_FEWEST_SHARED = 3, 5


def standardised(values: ArrayLike) -> Float[np.ndarray, "rows columns"]:
    """A missing value, or a column that does not vary, gives 0."""
    table = pd.DataFrame(values)
    return ((table - table.mean()) / (table.std(ddof=0) + 1e-12)).fillna(0).to_numpy()


def correlations(one: ArrayLike, other: ArrayLike) -> Float[np.ndarray, "one other"]:
    """Pearson's, over the rows that both columns have; 0 if gaps leave too few of those.

    These few matrix products are far faster than pandas' `corr`.
    """
    x, y = standardised(one), standardised(other)
    has_x, has_y = (1.0 * ~np.isnan(np.asarray(each, float)) for each in (one, other))
    shared = has_x.T @ has_y
    count = np.maximum(shared, 1)
    mean_x, mean_y = x.T @ has_y / count, has_x.T @ y / count
    variances = (x.T**2 @ has_y / count - mean_x**2) * (has_x.T @ y**2 / count - mean_y**2)
    enough = min(np.clip(len(x) - 2, *_FEWEST_SHARED), len(x))
    usable = (shared >= enough) & (variances > 1e-12)
    return usable * (x.T @ y / count - mean_x * mean_y) / np.sqrt(np.maximum(variances, 1e-12))
