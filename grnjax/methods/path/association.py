"""How closely each target follows each regulator, which ranks edges where the model is in error.

The constants were set on the real sets and the nulls that docs/benchmarks.md names.
"""

import numpy as np
import pandas as pd

from grnjax.data.correlation import correlations
from grnjax.data.dataset import Dataset
from grnjax.methods.path.pairwise import ByPair
from grnjax.methods.path.rough import Levels
from grnjax.methods.path.scales import logarithms

# A perfect association multiplies an edge's prior probability by this, up to a limit.
_ASSOCIATION_FACTOR, _MOST_ASSOCIATION = 12, 0.45
_OPPOSED_SHARE, _CHANGES_SHARE = 0.8, 0.38
# In typical sampling intervals.
_RESPONSE_TIMES = np.array([1e-9, 0.5, 1, 2, 4])


def association(following: ByPair, changes: ByPair, usual: float) -> ByPair:
    """A probability below a half, from two correlations. `usual` is an edge's prior one."""
    follows = np.where(following > 0, 1, _OPPOSED_SHARE) * following**2
    strength = follows + _CHANGES_SHARE * (np.maximum(changes, 0) ** 4 - follows)
    return min(_ASSOCIATION_FACTOR * usual, _MOST_ASSOCIATION) * strength


def following_of(data: Dataset, levels: Levels, regulators: np.ndarray) -> ByPair:
    """The correlation of the logarithms between like experiments, with the regulator's delayed."""
    logs, doses = (data.by_point(each).mean() for each in (logarithms(levels), data.doses))
    targets, *delayed = _contrasts([logs, *_delayed(logs[regulators])], doses)
    others = np.arange(len(data.genes))[:, None] != regulators
    return others * np.mean([correlations(targets, each) for each in delayed], axis=0)


def _delayed(means: pd.DataFrame) -> list[pd.DataFrame]:
    """What a target would feel of these courses, for each of its possible response times."""
    gaps = means.index.to_frame().iloc[:, 1].groupby(level=0).diff()
    lifetimes = (gaps / gaps.median()).fillna(np.inf).to_numpy()[:, None] / _RESPONSE_TIMES
    closed = -np.expm1(-lifetimes)[..., None]
    end = 1 - closed / lifetimes[..., None]
    values = means.groupby(level=0).ffill().fillna(means.mean()).fillna(0).to_numpy()
    felt = np.zeros((len(values), len(_RESPONSE_TIMES), values.shape[1]))
    for k, now in enumerate(values):
        before = values[k - 1]
        felt[k] = felt[k - 1] + closed[k] * (before - felt[k - 1]) + end[k] * (now - before)
    return [means.mask(means.notna(), each) for each in felt.swapaxes(0, 1)]


def _contrasts(tables: list[pd.DataFrame], doses: pd.DataFrame) -> list[pd.DataFrame]:
    """A stimulus moves many genes that have nothing to do with each other. So what experiments
    with the same doses have in common at a time is taken out, the more of it the more they are."""
    keys = np.column_stack([doses.index.get_level_values(1), doses.round(9)])
    _, group, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    group = group.ravel()
    share = 1 - 1 / sizes[group, None]
    return [each - share * (each - each.mean()).groupby(group).transform("mean") for each in tables]
