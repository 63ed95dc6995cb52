"""What each target and source say as a pair. It counts where the model does not describe the data.

The constants were set on the real sets and the nulls that docs/benchmarks.md names.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from grnjax.data.dataset import Dataset
from grnjax.methods.path.scales import logarithms

ByEdge = Float[np.ndarray, "genes sources"]
ByPair = Float[np.ndarray, "genes regulators"]

_LEAST_DOUBT, _UNSHARED_DOUBT, _RIVAL_DOUBT = 1.0, 9.5, 3.0
# The samples that a pair's fit counts for, and the odds of none of the regulators against one.
_EFFECTIVE_SAMPLES, _NONE_ODDS = 8, 50
_BEST_SHARE, _MOST_PROBABILITY = 0.35, 0.45
# A perfect association multiplies an edge's prior probability by this, up to a limit.
_ASSOCIATION_FACTOR, _MOST_ASSOCIATION = 12, 0.45
_OPPOSED_SHARE, _CHANGES_SHARE = 0.8, 0.38
# In typical sampling intervals.
_RESPONSE_TIMES = np.array([1e-9, 0.5, 1, 2, 4])
_CONFUSABLE = 0.9


class Pairwise(NamedTuple):
    """From the roots of the mean courses, on which additive and relative noise are both mild."""

    regulators: Int[np.ndarray, " regulators"]
    correlation: ByEdge
    changes: ByPair
    """The correlation of the changes from one time to the next."""
    fit: ByPair
    """The log likelihood ratio per sample of two regressions: of the levels, and of the changes."""
    shared: ByPair
    """The share of variance that these explain, on average."""
    following: ByPair
    """The correlation of the logarithms, with the regulator's delayed, between like experiments."""

    def doubt(self) -> ByEdge:
        """In log odds: the variance not shared, and how far a regulator is behind the best one."""
        behind = self._with_stimuli(self.fit.max(axis=1, keepdims=True) - self.fit)
        return _LEAST_DOUBT + _UNSHARED_DOUBT * (1 - self.correlation**2) + _RIVAL_DOUBT * behind

    def probability(self, usual: float) -> ByPair:
        """Regulators compete for each target. `usual` is an edge's prior probability."""
        correlation = self.correlation[:, : self.fit.shape[1]]
        odds = np.exp(_EFFECTIVE_SAMPLES * self.fit + (correlation > 0))
        best = odds / (_NONE_ODDS + odds.sum(axis=1, keepdims=True))
        return np.minimum(_BEST_SHARE * best + usual * correlation**2, _MOST_PROBABILITY)

    def association(self, usual: float) -> ByPair:
        """A probability below a half, for which regulators do not compete."""
        follows = np.where(self.following > 0, 1, _OPPOSED_SHARE) * self.following**2
        strength = follows + _CHANGES_SHARE * (np.maximum(self.changes, 0) ** 4 - follows)
        return min(_ASSOCIATION_FACTOR * usual, _MOST_ASSOCIATION) * strength

    def confusable_share(self) -> float:
        """Of the regulators, those that move almost like another one."""
        among = np.abs(self.correlation[self.regulators, : len(self.regulators)])
        return float(np.mean(among.max(axis=1) >= _CONFUSABLE))

    def _with_stimuli(self, of_regulators: np.ndarray) -> ByEdge:
        return np.pad(of_regulators, ((0, 0), (0, self.correlation.shape[1] - self.fit.shape[1])))


def pairwise_of(
    data: Dataset, levels: Float[np.ndarray, "samples genes"], regulators: np.ndarray
) -> Pairwise:
    genes, doses = len(data.genes), data.doses
    roots, logs = (
        pd.DataFrame(np.column_stack([each, doses])).groupby([data.experiment, data.time]).mean()
        for each in (np.sqrt(np.maximum(levels, 0)), logarithms(levels))
    )
    sources, count = np.append(regulators, np.arange(genes, roots.shape[1])), len(regulators)

    def correlation(of_targets: pd.DataFrame, of_sources: pd.DataFrame) -> ByEdge:
        products = standardised(of_targets)[:, :genes].T @ standardised(of_sources)[:, sources]
        return np.where(np.arange(genes)[:, None] == sources, 0, products / max(len(of_targets), 1))

    changes = roots.groupby(level=0).diff().dropna(how="all")
    of_levels, of_changes = correlation(roots, roots), correlation(changes, changes)
    fit = -np.log((1.01 - of_levels**2) * (1.01 - of_changes**2)) / 2
    shared = (of_levels**2 + of_changes**2) / (2 if len(changes) else 1)
    targets, *delayed = _contrasts([logs, *_delayed(logs)], logs.iloc[:, genes:])
    following = np.mean([correlation(targets, each) for each in delayed], axis=0)
    by_pair = (each[:, :count] for each in (of_changes, fit, shared, following))
    return Pairwise(regulators, of_levels, *by_pair)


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
    return [pd.DataFrame(each, means.index) for each in felt.swapaxes(0, 1)]


def _contrasts(tables: list[pd.DataFrame], doses: pd.DataFrame) -> list[pd.DataFrame]:
    """A stimulus moves many genes that have nothing to do with each other. So what experiments
    with the same doses have in common at a time is taken out, the more of it the more they are."""
    keys = np.column_stack([doses.index.get_level_values(1), doses.round(9)])
    _, group, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    group = group.ravel()
    share = 1 - 1 / sizes[group, None]
    return [each - share * (each - each.mean()).groupby(group).transform("mean") for each in tables]


def standardised(values: np.ndarray | pd.DataFrame) -> np.ndarray:
    """By column. A missing value, or a column that does not vary, gives 0."""
    table = pd.DataFrame(values)
    return ((table - table.mean()) / (table.std(ddof=0) + 1e-12)).fillna(0).to_numpy()
