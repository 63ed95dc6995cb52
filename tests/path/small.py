"""A model small enough for dense algebra, with every feature of a design in it."""

from dataclasses import replace

import jax
import numpy as np
import numpyro.distributions as dist
import pandas as pd

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path import regulation
from grnjax.methods.path.problem import problem_of

# A acts on B and C, and B on C.
KNOWN = [("B", "A", "0", "fix"), ("u", "B", "-", "flexible"), ("A", "C", "+", "flexible")]
FIXED = [("A", "B", "-", "fix")]
TAME = {
    name: dist.LogNormal(np.log(median), 0.3)
    for name, median in {
        **{"decay": 0.8, "noise_sd": 0.2, "process_sd": 0.1, "input_sd": 0.2},
        **{"relative_odds": 1.0, "initial_sd": 0.3},
    }.items()
} | {"hill": dist.Gamma(6.0, 2.5)}


def small_problem(known=KNOWN, *, log_scale=False, power=1.0, **settings):
    """`power` is that of B and C."""
    rng = np.random.default_rng(0)
    design = [("x", t, r) for t in (0, 1, 2.5) for r in (1, 2)]
    design += [("y", 0, 1), ("y", 1, 2), ("z", 0, 1), ("z", 2, 1), ("rest", 0, 2)]
    table = pd.DataFrame(design, columns=["experiment", "time", "replicate"])
    table[list("ABC")] = np.log2(rng.uniform(0.3, 1.5, (len(table), 3)))
    table.loc[2, "B"] = np.nan
    data = grnjax.read(
        table.assign(batch=table["replicate"]),
        scale="log2",
        stimuli=pd.DataFrame({"experiment": "x", "time": [1.0], "u": [1.0]}),
        interventions=pd.DataFrame(
            [("y", "C", 0.3, "synthesis"), ("z", "A", 0.5, "activity")],
            columns=["experiment", "gene", "remaining", "kind"],
        ),
    )
    prior = grnjax.read_prior(pd.DataFrame(known, columns=["source", "target", "sign", "mode"]))
    method = grnjax.LatentPath(**{"delays": (0, 1), "substeps": 1, "priors": TAME} | settings)
    problem = problem_of(method, data, candidates(data, prior, ["A", "B"]), float, padded=False)
    before = problem.model.calibration
    calibration = before._replace(
        scale=problem.scales[log_scale],
        measurement_weight=rng.uniform(0.5, 1.2, before.measurement_weight.shape),
        volatility=rng.uniform(0.5, 2, before.volatility.shape),
        loading=rng.normal(0, 0.05, before.loading.shape),
        model_error=np.array(1.5 * (1 / power - 1)),
        misfit=(1 / power - 1) * np.array([0.7, 0.5, 0.5]),
    )
    # Even at a low power, an edge's penalty then leaves it in doubt.
    design = problem.model.design
    design = design._replace(pairwise_doubt=0.003 * design.pairwise_doubt)
    model = jax.device_put(replace(problem.model, design=design, calibration=calibration))
    return replace(problem, model=jax.jit(with_rough_activities)(model))


def with_rough_activities(model):
    activity = model.of_regulators(model.state_of(model.design.rough_level))
    acting = regulation.acting_rows(model, regulation.lagged(model, activity))
    return replace(model, calibration=model.calibration._replace(activity=activity, acting=acting))


def with_values(model, values):
    return replace(model, design=model.design._replace(values=values))
