"""`score`: how well an edge table agrees with a known network."""

import os
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from grnjax.analysis.curves import Curve, curve, three_class_chance
from grnjax.analysis.pairs import aligned_pairs
from grnjax.data.read import read_edges, read_gold

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Areas:
    roc: float
    pr: float
    chance_roc: float
    chance_pr: float
    curve: Curve = field(repr=False, compare=False)


@dataclass(frozen=True)
class Selection:
    """The selected network by the measures of Weber et al. 2013."""

    true_positives: int
    wrong_signs: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @property
    def sensitivity(self) -> float:
        return _share(self.true_positives, self.false_negatives + self.wrong_signs)

    @property
    def specificity(self) -> float:
        return _share(self.true_negatives, self.false_positives)

    @property
    def precision(self) -> float:
        return _share(self.true_positives, self.false_positives + self.wrong_signs)

    @property
    def f_measure(self) -> float:
        errors = self.false_negatives + self.false_positives + 2 * self.wrong_signs
        return _share(2 * self.true_positives, errors)


@dataclass(frozen=True)
class Score:
    """Print it for a report. A part that the inputs cannot give is None or missing."""

    pairs: int
    true_edges: int
    ranking: Areas
    """ROC area and average precision, signs aside."""
    three_class: Areas | None
    """Mazur et al. 2009, Table 2: an edge with the wrong sign is a false positive."""
    dream2: dict[str, Areas]
    """The categories unsigned, excitatory and inhibitory, with DREAM's PR interpolation."""
    selection: Selection | None

    @property
    def roc_area(self) -> float:
        return self.ranking.roc

    @property
    def average_precision(self) -> float:
        return self.ranking.pr

    def __str__(self) -> str:
        rows = {
            "ROC area, average precision": self.ranking,
            "three classes (signs count)": self.three_class,
            **{f"DREAM2 {name}": areas for name, areas in self.dream2.items()},
        }
        lines = [
            f"{self.true_edges} true edges among {self.pairs} pairs",
            f"{'':29}ROC    (chance)  PR     (chance)",
            *(
                f"{name:29}{a.roc:.3f}  ({a.chance_roc:.3f})   {a.pr:.3f}  ({a.chance_pr:.3f})"
                for name, a in rows.items()
                if a is not None
            ),
        ]
        if (chosen := self.selection) is not None:
            lines += [
                f"selected: {chosen.true_positives} true, {chosen.wrong_signs} with the wrong "
                f"sign, {chosen.false_positives} false; {chosen.false_negatives} missed",
                f"sensitivity {chosen.sensitivity:.3f}, specificity {chosen.specificity:.3f}, "
                f"precision {chosen.precision:.3f}, F-measure {chosen.f_measure:.3f}",
            ]
        return "\n".join(lines)


def score(
    edges: Table, gold: Table, *, self_edges: bool | None = None, count_decay: bool = False
) -> Score:
    """Score an edge table, ranked by its confidence, against a gold standard.

    Args:
        self_edges: whether a gene's edge to itself is scored; by default, if `edges` has any.
        count_decay: count each gene's decay as an inhibiting edge to itself, as Weber et al. do.
    """
    pairs = aligned_pairs(
        read_edges(edges), read_gold(gold), self_edges=self_edges, count_decay=count_decay
    )
    rank, present, true_sign = (pairs[name].to_numpy() for name in ("rank", "present", "true_sign"))
    sign = pairs["sign"].to_numpy() if "sign" in pairs else np.zeros(len(pairs))
    right = (sign == true_sign) | (true_sign == 0) | ("sign" not in pairs)

    plain = curve(rank, present)
    dream2, three_class = {"unsigned": _dream2(rank, present)}, None
    if sign.any() and true_sign[present].all():
        signed = curve(rank, present, right)
        chance = three_class_chance(int(present.sum()), int((~present).sum()))
        three_class = Areas(signed.roc_area(), signed.trapezoid_pr_area(), *chance, signed)
        for name, wanted in (("excitatory", 1), ("inhibitory", -1)):
            if (of_kind := present & (true_sign == wanted)).any():
                dream2[name] = _dream2(np.where(sign == wanted, rank, -np.inf), of_kind)
    return Score(
        pairs=len(pairs),
        true_edges=int(present.sum()),
        ranking=Areas(plain.roc_area(), plain.average_precision(), 0.5, present.mean(), plain),
        three_class=three_class,
        dream2=dream2,
        selection=(
            _selection(pairs["selected"].to_numpy(bool), present, right)
            if "selected" in pairs
            else None
        ),
    )


def _dream2(rank: np.ndarray, present: np.ndarray) -> Areas:
    points = curve(rank, present)
    return Areas(points.roc_area(), points.interpolated_pr_area(), 0.5, present.mean(), points)


def _selection(selected: np.ndarray, present: np.ndarray, right: np.ndarray) -> Selection:
    return Selection(
        true_positives=int(np.sum(selected & present & right)),
        wrong_signs=int(np.sum(selected & present & ~right)),
        false_positives=int(np.sum(selected & ~present)),
        false_negatives=int(np.sum(~selected & present)),
        true_negatives=int(np.sum(~selected & ~present)),
    )


def _share(part: int, rest: int) -> float:
    return part / (part + rest) if part else 0.0
