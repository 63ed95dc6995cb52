"""The point about which chains start: the measured courses, and no edge but the fixed ones."""

from typing import Any

import jax
import numpy as np
from numpyro.distributions import Distribution, LogNormal

from grnjax.data.candidates import MOST_EVIDENCE
from grnjax.methods.path import priors
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.unknowns import KINETICS, SCALARS, Edges, Pooled, Response, Unknowns

_WEAK = 0.01


def start_of(problem: Problem) -> Unknowns:
    """On the linear scale, where a state is its level."""
    model, design, known = problem.model, problem.model.design, problem.model.knowledge
    count, genes = model.regulator_count, len(known.allowed)
    weight: Any = _WEAK * known.required * np.where(known.positive_share < 0.5, -1, 1)
    regulator = np.argsort(~known.required[:, :count], axis=1, kind="stable")[:, : model.slots]
    held = np.take_along_axis(weight, regulator, axis=1)
    medians = {name: _log_median(prior) for name, prior in model.priors.items()}
    response: Any = [
        np.full(held.shape, each) for each in (medians["threshold_odds"], medians["hill"], 0)
    ]
    log_scalars = np.array([medians[name] for name in SCALARS])
    pooled: dict[str, Any] = {
        "log_scalars": log_scalars,
        "log_spread": np.log(priors.USUAL_SPREAD),
        "source_log_odds": np.full(count, known.expected_log_odds),
        "positive_share": np.array(0.5),
        "delay_share": np.full(len(design.delays), 1 / len(design.delays)),
        "trust": np.ones((2, MOST_EVIDENCE)),
    }
    kinetics = np.zeros((genes, len(KINETICS) + design.batch.shape[-1]))
    kinetics[:, : len(KINETICS)] = log_scalars[: len(KINETICS)]
    kinetics[~design.is_gene] = 0
    given = ~np.isnan(design.known_log_decay)
    kinetics[given, KINETICS.index("decay")] = design.known_log_decay[given]
    loading = np.zeros_like(design.depth[..., 0])
    loading[problem.layout.places] = problem.rough.loading
    edges: dict[str, Any] = {
        "regulator": np.where(held != 0, regulator, -1),
        "weight": held,
        "response": Response(*response),
        "stimulus_weight": weight[:, count:],
        "intercept": np.full(genes, _WEAK),
    }
    activity = design.rough_level[..., design.regulators]
    rest: dict[str, Any] = {"kinetics": kinetics, "activity": activity, "loading": loading}
    return Unknowns(edges=Edges(**edges), pooled=Pooled(**pooled), **rest)


def _log_median(prior: Distribution) -> float:
    if isinstance(prior, LogNormal):  # Drawing from it would take a compilation.
        return float(prior.loc)
    return float(np.log(np.median(prior.sample(jax.random.key(0), (101,)))))
