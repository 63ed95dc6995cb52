"""What the prior's known targets say about each regulator, and about the other genes.

A gene that moves like a regulator's known targets is likely one of them. How likely is learned from
the prior itself: each known target is held out in turn, and a logistic regression is fitted to
tell its regulators from the rest. A prior that the data do not bear out gets no weight.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy.optimize import minimize
from scipy.special import expit, logit

from grnjax.data.correlation import standardised
from grnjax.data.dataset import Dataset
from grnjax.methods.path.pairwise import ByPair
from grnjax.methods.path.rough import Levels
from grnjax.methods.path.scales import logarithms

Profiles = Float[np.ndarray, "conditions genes"]

_FEWEST_KNOWN, _FEWEST_TARGETS, _MOST_COMPARED = 10, 3, 1000
# Components with more than this many times the mean variance are damped.
_MILD_WHITENING, _STRONG_WHITENING = 5.0, 0.5
_NEIGHBOUR_SHARPNESS, _RIDGE, _PAIRWISE_WEIGHT = 5, 3.0, 0.5
_COHERENCE_SCORE, _MOSTLY, _OPPOSED = 2.5, 0.5, 0.2


class Regulons(NamedTuple):
    probability: ByPair
    """That the pair is like the known edges, from all of them but the target's own."""
    support: ByPair
    """The part of its log odds that comes from the prior."""
    correlation: ByPair
    """Of the target with the regulator's other targets, signed as these are."""
    information: float
    """The log likelihood ratio per known edge, over knowing nothing of them."""
    straying: Float[np.ndarray, " regulators"]
    """The share of what its targets have in common that its transcript does not explain with their
    known signs. NaN if they have nothing in common."""

    @property
    def strays(self) -> Bool[np.ndarray, " regulators"]:
        return self.straying > _MOSTLY


def regulons_of(
    data: Dataset,
    levels: Levels,
    known: Bool[np.ndarray, "genes regulators"],
    sign: Int[np.ndarray, "genes regulators"],
    allowed: Bool[np.ndarray, "genes regulators"],
    transcripts: Int[np.ndarray, " regulators"],
    pairwise: ByPair,
) -> Regulons:
    """`transcripts` is -1 for an unmeasured regulator, and `pairwise` is a probability."""
    means = data.by_point(logarithms(levels)).mean()
    straying = _straying(means, known, sign, transcripts)
    if known.sum() < _FEWEST_KNOWN:
        nothing = np.zeros(known.shape)
        return Regulons(pairwise, nothing, nothing, 0.0, straying)
    changes = means.groupby(level=0).diff().dropna(how="all")
    profiles = standardised(np.vstack([standardised(means), (changes / means.std(ddof=0))]))
    annotated = known.any(axis=1, keepdims=True)
    # Each feature of a target leaves out its own known edges.
    share = (known.sum(axis=0) - known + 0.5) / (annotated.sum() + 1)
    vote = _neighbours_vote(_whitened(profiles, _MILD_WHITENING), known, share)
    correlation = _with_other_targets(_whitened(profiles, _STRONG_WHITENING), known, sign)
    closeness = 3 * np.arctanh(np.minimum(np.abs(correlation), 0.97))
    features = np.stack([np.log(vote / share), np.log(share), closeness], axis=-1)
    offset = _PAIRWISE_WEIGHT * np.log(pairwise + 1e-4)
    log_odds, information = _held_out_log_odds(features, offset, known, allowed & annotated)
    learned = log_odds - offset
    support = learned - np.log(np.mean(np.exp(learned[allowed])))
    return Regulons(expit(log_odds), support, correlation, information, straying)


def activities_of(
    levels: Levels,
    known: Bool[np.ndarray, "genes regulators"],
    sign: Int[np.ndarray, "genes regulators"],
    transcripts: Int[np.ndarray, " regulators"],
) -> Float[np.ndarray, "samples regulators"]:
    """The logarithms of the activities that best give the known targets, on the targets' scale.

    Known signs fix an activity's own. Else it rises with its transcript, or with most targets. It
    is NaN in a sample that lacks all of them.
    """
    logs = logarithms(levels)
    scores = standardised(logs)
    loadings = np.zeros(known.shape)
    for regulator, transcript in enumerate(transcripts):
        targets = np.flatnonzero(known[:, regulator])
        own, given = scores[:, targets], sign[targets, regulator]
        common, _, along = np.linalg.svd(own, full_matrices=False)
        agreement = scores[:, transcript] @ common[:, 0] / len(scores) ** 0.5 * (transcript >= 0)
        votes = along[0] @ given, agreement * (abs(agreement) > 0.5), along[0].sum()
        loading = along[0] * np.sign(next((each for each in votes if each), 1))
        # A target that moves against its known sign says nothing of the activity.
        loadings[targets, regulator] = np.where(loading * given < 0, 0, loading)
    loadings /= np.abs(loadings).max(axis=0) + 1e-12
    ridge = np.eye(known.shape[1])
    activity = standardised(scores @ np.linalg.solve(loadings.T @ loadings + ridge, loadings.T).T)
    activity = np.where(~np.isnan(logs) @ known, activity, np.nan)
    return activity * (np.nanstd(logs, axis=0) @ known / known.sum(axis=0))


def _whitened(profiles: Profiles, limit: float) -> Profiles:
    """Of length 1, with less of what most genes share."""
    left, sizes, right = np.linalg.svd(profiles, full_matrices=False)
    damped = (left * sizes / np.sqrt(1 + sizes**2 / np.mean(sizes**2) / limit)) @ right
    return standardised(damped) / np.sqrt(len(damped))


def _neighbours_vote(profiles: Profiles, known: np.ndarray, share: ByPair) -> ByPair:
    """The share of each regulator's targets among the annotated genes that are most alike."""
    voters = np.flatnonzero(known.any(axis=1))
    weight = (1.02 - np.maximum(profiles.T @ profiles[:, voters], 0) ** 2) ** -_NEIGHBOUR_SHARPNESS
    weight[voters, np.arange(len(voters))] = 0
    abstaining = 2 * len(voters)
    return (weight @ known[voters] + abstaining * share) / (weight.sum(1)[:, None] + abstaining)


def _with_other_targets(profiles: Profiles, known: np.ndarray, sign: np.ndarray) -> ByPair:
    weight = np.where(sign != 0, sign, known) / np.sqrt(np.maximum(known.sum(1)[:, None], 1))
    sums = profiles @ weight
    products = profiles.T @ sums
    squares = np.sum(sums**2, axis=0) - 2 * weight * products + weight**2
    return (products - weight) / np.sqrt(np.maximum(squares, 0) + 0.3)


def _held_out_log_odds(
    features: Float[np.ndarray, "genes regulators features"],
    offset: ByPair,
    known: np.ndarray,
    judged: np.ndarray,
) -> tuple[ByPair, float]:
    """Also the information per known edge. No feature may count against an edge."""
    features = features - features[judged].mean(axis=0)
    columns, present = features[judged], known[judged]
    offset = offset - offset[judged].mean() + logit(np.clip(present.mean(), 1e-4, 0.5))
    given = offset[judged]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = given + point[0] + columns @ point[1:]
        error, penalty = expit(log_odds) - present, _RIDGE * point[1:]
        value = np.logaddexp(0, log_odds).sum() - log_odds[present].sum() + penalty @ point[1:] / 2
        return value, np.append(error.sum(), error @ columns + penalty)

    count = columns.shape[1]
    plain, best = (
        minimize(loss, np.zeros(1 + count), jac=True, bounds=[(None, None), *[(0, most)] * count])
        for most in (0, None)
    )
    return offset + best.x[0] + features @ best.x[1:], (plain.fun - best.fun) / present.sum()


def _straying(
    means: pd.DataFrame, known: np.ndarray, sign: np.ndarray, transcripts: np.ndarray
) -> Float[np.ndarray, " regulators"]:
    """From the targets' mean correlation with each other, with and without their transcript."""
    straying = np.full(known.shape[1], np.nan)
    judged = np.flatnonzero(known.sum(axis=0) >= _FEWEST_TARGETS)
    if not judged.size:
        return straying
    profiles = standardised(means) / np.sqrt(len(means))
    earlier = standardised(means.groupby(level=0).shift().fillna(means))
    others = profiles[:, :: -(-len(known) // _MOST_COMPARED)]
    chance = (others.T @ others)[np.triu_indices(others.shape[1], 1)]
    for regulator in judged:
        targets, transcript = np.flatnonzero(known[:, regulator]), transcripts[regulator]
        own, pairs = profiles[:, targets], np.triu_indices(len(targets), 1)
        expected = np.outer(sign[targets, regulator], sign[targets, regulator])[pairs]
        correlation = (own.T @ own)[pairs]
        side = np.where(expected != 0, expected, np.sign(correlation))
        by_chance = np.where(expected != 0, expected * chance.mean(), np.abs(chance).mean())
        spread = np.where(expected != 0, chance.std(), np.abs(chance).std())
        # Pairs share their genes, so they count as no more than twice as many as these.
        score = np.mean((side * correlation - by_chance) / (spread + 1e-12))
        if score * np.sqrt(min(len(side), 2 * len(targets))) < _COHERENCE_SCORE:
            continue
        # A repressor that is made with its targets is most active when its transcript is lowest.
        given = sign[targets, regulator].astype(float)
        if transcript >= 0 and given @ (profiles[:, transcript] @ own) >= -_OPPOSED * (
            given @ given
        ):
            readings = np.column_stack([profiles[:, transcript], earlier[:, transcript]])
            own = own - readings @ np.linalg.lstsq(readings, own, rcond=None)[0]
        straying[regulator] = np.clip(side @ (own.T @ own)[pairs] / (side @ correlation), 0, 1)
    return straying
