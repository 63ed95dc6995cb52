"""Curves and areas of a ranking. Tied entries are called together, so their order never counts."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.integrate import quad


class Curve(NamedTuple):
    """One point per distinct threshold, from calling nothing to calling everything."""

    false_positive_rate: Float[np.ndarray, " points"]
    recall: Float[np.ndarray, " points"]
    precision: Float[np.ndarray, " points"]
    calls: Float[np.ndarray, " points"]

    def roc_area(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    def trapezoid_pr_area(self) -> float:
        return float(np.trapezoid(self.precision, self.recall))

    def interpolated_pr_area(self) -> float:
        """DREAM's area: between two thresholds, true calls grow in step with all calls."""
        hits = self.precision * self.calls
        rate = np.diff(hits) / np.diff(self.calls)
        before = self.calls[:-1]
        growth = np.log(self.calls[1:] / np.maximum(before, 1))
        mean_precision = rate + (hits[:-1] - rate * before) * growth / np.diff(self.calls)
        return float(np.diff(self.recall) @ mean_precision)


def curve(
    rank: Float[np.ndarray, " pairs"],
    present: Bool[np.ndarray, " pairs"],
    right: Bool[np.ndarray, " pairs"] | None = None,
) -> Curve:
    """With `right`, a called edge whose sign is wrong is a false positive (Mazur's Table 2)."""
    _, level, tied = np.unique(-rank, return_inverse=True, return_counts=True)
    thresholds = np.append(0, np.cumsum(tied))
    # A trapezoid would bridge a tie too high, so with signs it is crossed one average call a time.
    calls = thresholds if right is None else np.arange(len(rank) + 1)

    def running(flags: np.ndarray) -> np.ndarray:
        return np.interp(calls, thresholds, np.append(0, np.cumsum(np.bincount(level, flags))))

    hits = running(present if right is None else present & right)
    missed = present.sum() - running(present)
    true_negatives = (~present).sum() - running(~present)
    precision = _share(hits, calls - hits)
    precision[0] = precision[1]
    return Curve(_share(calls - hits, true_negatives), _share(hits, missed), precision, calls)


def three_class_chance(present: int, absent: int) -> tuple[float, float]:
    """The ROC and PR areas of a guess that ranks edges and picks their signs at random."""
    half = present / 2

    def recall_times_fpr_slope(called: float) -> float:
        return called / (2 - called) * (half + absent) * absent / (called * half + absent) ** 2

    return quad(recall_times_fpr_slope, 0, 1)[0], half / (present + absent)


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    return part / np.maximum(part + rest, 1e-9)
