"""What each target and source say as a pair. It counts where the model does not describe the data.

The constants were set on the real sets and the nulls that docs/benchmarks.md names.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from grnjax.data.correlation import CONFUSABLE, correlations
from grnjax.data.dataset import Dataset
from grnjax.methods.path.rough import Levels

ByEdge = Float[np.ndarray, "genes sources"]
ByPair = Float[np.ndarray, "genes regulators"]

_LEAST_DOUBT, _UNSHARED_DOUBT, _RIVAL_DOUBT = 1.0, 9.5, 3.0
# The samples that a pair's fit counts for, and the odds of none of the regulators against one.
_EFFECTIVE_SAMPLES, _NONE_ODDS = 8, 50
_BEST_SHARE, _MOST_PROBABILITY = 0.35, 0.45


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

    def confusable_share(self) -> float:
        """Of the regulators, those that move almost like another one."""
        among = np.abs(self.correlation[self.regulators, : len(self.regulators)])
        return float(np.mean(among.max(axis=1) >= CONFUSABLE))

    def _with_stimuli(self, of_regulators: np.ndarray) -> ByEdge:
        return np.pad(of_regulators, ((0, 0), (0, self.correlation.shape[1] - self.fit.shape[1])))


def pairwise_of(data: Dataset, levels: Levels, regulators: np.ndarray) -> Pairwise:
    genes, count = len(data.genes), len(regulators)
    roots = data.by_point(np.column_stack([np.sqrt(np.maximum(levels, 0)), data.doses])).mean()
    sources = np.append(regulators, np.arange(genes, roots.shape[1]))
    changes = roots.groupby(level=0).diff().dropna(how="all")
    others = np.arange(genes)[:, None] != sources
    of_levels, of_changes = (
        others * correlations(each.iloc[:, :genes], each[sources]) for each in (roots, changes)
    )
    fit = -np.log((1.01 - of_levels**2) * (1.01 - of_changes**2)) / 2
    shared = (of_levels**2 + of_changes**2) / (2 if len(changes) else 1)
    return Pairwise(regulators, of_levels, *(each[:, :count] for each in (of_changes, fit, shared)))
