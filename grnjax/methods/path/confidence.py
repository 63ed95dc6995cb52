"""From the sampler's probabilities to the edge table's confidence, and to the selected edges."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit, logit

from grnjax.methods.path.association import association
from grnjax.methods.path.pairwise import ByEdge, ByPair
from grnjax.methods.path.problem import Problem
from grnjax.results.edges import LEAST_SUPPORT
from grnjax.results.result import NOTABLE_MODEL_ERROR

_SUREST, _LEAST_PROBABILITY = 1e-4, 2 / 3
# The model errors between which the pair's own evidence comes in.
_DOUBTED_ERRORS = 0.25, NOTABLE_MODEL_ERROR
# By the share of variance that a pair has in common, how much of its edge stands in spite of them.
_SHARED, _STANDING = (0.45, 0.53, 0.7), (0, 0.75, 1)
# The weight of the prior in the direction of an edge, against the sampler's 1 for each direction.
_DIRECTION_COUNT = 2
# In log odds of a direction: for all of the variance that it follows, and for an intervention.
_LEAD_EVIDENCE, _TRIED_EVIDENCE = 10, 2
# In log likelihood per known edge. Decisive known targets count whatever the model error.
_TELLING_INFORMATION, _DECISIVE_INFORMATION = 0.45, (1, 2)


class Confidence(NamedTuple):
    probability: ByEdge
    prior: ByEdge
    """With the trust that the prior has earned."""
    log10_bayes_factor: ByEdge
    selected: Bool[np.ndarray, "genes sources"]


def confidence_of(problem: Problem, sampled: ByEdge, prior_log_odds: ByEdge) -> Confidence:
    sources, known = problem.sources, problem.sources.known
    count = len(sources.acting)
    of_regulators = _blended(problem, sampled[:, :count], prior_log_odds[:, :count])
    # An activity that is made of unrelated targets fits each of them by construction.
    baseless = (sources.transcripts < 0) & np.isnan(sources.regulons.straying)
    most = np.where(baseless, expit(prior_log_odds[:, :count]), 1)
    probability = np.hstack([np.minimum(of_regulators, most), sampled[:, count:]])
    probability = np.where(known.required, 1, probability)
    evidence = (_log_odds(probability) - prior_log_odds) / np.log(10)
    # The rate holds for genes and for stimuli apart, and fixed edges do not dilute it.
    in_question = probability * (known.allowed & ~known.required & (evidence >= LEAST_SUPPORT))
    rate = problem.settings.false_discovery_rate
    chosen = [within_rate(each, rate) for each in np.split(in_question, [count], axis=1)]
    return Confidence(
        probability,
        np.where(known.required, 1, expit(prior_log_odds)),
        np.where(known.required, np.nan, evidence),
        known.required | np.hstack(chosen),
    )


def _blended(problem: Problem, sampled: ByPair, prior_log_odds: ByPair) -> ByPair:
    """A model that is in error cannot rule out an edge that association alone suggests.

    A regulator's known targets take the pair's place as far as they have proved telling, and then
    count for up to half.
    """
    sources, model = problem.sources, problem.model
    doubt = float(np.interp(model.calibration.model_error, _DOUBTED_ERRORS, (0, 1)))
    alone = problem.of_pairs(
        association(problem.following, problem.pairwise.changes, sources.usual)
    )
    of_pair, of_regulon = (
        expit(_log_odds(each) + prior_log_odds - logit(sources.usual))
        for each in (alone, sources.regulons.probability)
    )
    standing = np.maximum(_standing(problem, sampled, expit(prior_log_odds)), alone)
    information = sources.regulons.information
    telling = min(information / _TELLING_INFORMATION, 1)
    say = max(doubt * telling**2, float(np.interp(information, _DECISIVE_INFORMATION, (0, 1))))
    least = np.maximum(doubt * (1 - telling) ** 2 * of_pair, say * of_regulon)
    probability = np.maximum(sampled * standing**doubt, least)
    probability += (1 - probability) * np.abs(sources.knockouts)
    return probability + say / 2 * (of_regulon - probability)


def _standing(problem: Problem, sampled: ByPair, prior: ByPair) -> ByPair:
    """A model in error finds edges that only stand in for causes that were not measured.

    An edge then stands as far as its pair moves together. If it could run either way, the sampler
    alone cannot settle its direction: it takes the prior, a lead in time, or an intervention on the
    source. A latent activity is itself the cause that was not measured.
    """
    data, transcripts = problem.data, problem.sources.transcripts
    measured, direction = np.flatnonzero(transcripts >= 0), np.ones_like(sampled)
    among = np.ix_(transcripts[measured], measured)
    tried = 1 - data.least_left[transcripts]
    evidence = _LEAD_EVIDENCE * problem.of_pairs(problem.following) ** 2 + _TRIED_EVIDENCE * tried
    allowed = problem.sources.known.allowed[:, : len(transcripts)]
    expected = (allowed * prior * np.exp(evidence))[among] + 1e-12
    votes = sampled[among] + _DIRECTION_COUNT * expected / (expected + expected.T)
    direction[among] = votes / (votes + votes.T)
    standing = direction * np.interp(problem.of_pairs(problem.pairwise.shared), _SHARED, _STANDING)
    standing[:, problem.sources.latent] = 1
    return standing


def within_rate(
    probability: Float[np.ndarray, "*edges"], rate: float
) -> Bool[np.ndarray, "*edges"]:
    """The most edges whose expected false share is within `rate`, each with odds of 2 to 1."""
    ranked = np.sort(probability.ravel())[::-1]
    false_share = np.cumsum(1 - ranked) / np.arange(1, len(ranked) + 1)
    refused = ranked[false_share > rate]
    return probability > refused.max(initial=_LEAST_PROBABILITY)


def _log_odds(probability: ByEdge) -> ByEdge:
    return logit(np.clip(probability, _SUREST**2, 1 - _SUREST))
