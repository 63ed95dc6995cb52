"""The point about which chains start: the priors' medians, and no edge but the fixed ones."""

from typing import Any

import numpy as np

from grnjax.data.candidates import MOST_EVIDENCE
from grnjax.methods.path import priors
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.unknowns import KINETICS, SCALARS, Edges, Pooled, Response, Unknowns

_WEAK = 0.01


def start_of(problem: Problem) -> Unknowns:
    model, design, known = problem.model, problem.model.design, problem.model.knowledge
    count, genes = model.regulator_count, len(known.allowed)
    weight: Any = _WEAK * known.required * np.where(known.positive_share < 0.5, -1, 1)
    regulator = np.argsort(~known.required[:, :count], axis=1, kind="stable")[:, : model.slots]
    held = np.take_along_axis(weight, regulator, axis=1)
    medians = {name: priors.log_moments(prior)[0] for name, prior in model.priors.items()}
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
    kinetics: Any = np.zeros((genes, len(KINETICS) + design.batch.shape[-1]))
    kinetics[:, : len(KINETICS)] = log_scalars[: len(KINETICS)]
    kinetics[~design.is_gene] = 0
    given = ~np.isnan(design.known_log_decay)
    kinetics[given, KINETICS.index("decay")] = design.known_log_decay[given]
    edges: dict[str, Any] = {
        "regulator": np.where(held != 0, regulator, -1),
        "weight": held,
        "response": Response(*response),
        "stimulus_weight": weight[:, count:],
        "intercept": np.full(genes, _WEAK),
    }
    return Unknowns(Edges(**edges), kinetics, Pooled(**pooled))
