"""What pairs of genes say, and how that changes the sampler's probabilities under model error."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lsim
from scipy.special import logit

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.association import following_of
from grnjax.methods.path.confidence import confidence_of
from grnjax.methods.path.problem import problem_of

TIMES = np.arange(12.0)


def read(logs, **options):
    """From [experiment, time, gene]."""
    experiment, time = np.indices(logs.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(8 + logs.reshape(len(time), -1), columns=list("ABC"))
    return grnjax.read(table.assign(experiment=experiment, time=time), scale="log2", **options)


def following(logs, **options):
    data = read(logs, **options)
    return following_of(data, data.concentrations(), np.arange(3))


def confidence(data, model_error, regulators, source):
    """If the sampler is sure that this gene regulates both others."""
    problem = problem_of(grnjax.LatentPath(), data, candidates(data, None, regulators))
    calibration = problem.model.calibration._replace(model_error=model_error)
    problem = replace(problem, model=replace(problem.model, calibration=calibration))
    sampled = np.zeros(problem.sources.known.allowed.shape)
    sampled[np.arange(3) != source, source] = 0.99
    return confidence_of(problem, sampled, 0 * sampled + logit(problem.sources.usual))


def test_a_slow_target_follows_its_regulator_and_not_the_other_way_round():
    logs = np.random.default_rng(0).normal(0, 1, (20, len(TIMES), 3))
    for course in logs:
        course[:, 1] = course[0, 0] + lsim(([1], [2, 1]), course[:, 0] - course[0, 0], TIMES)[1]
    found = following(logs)
    assert found[1, 0] > 0.75 > 0.6 > found[0, 1]
    assert np.abs(found[2]).max() < 0.3


@pytest.mark.parametrize("same_dose", [True, False])
def test_a_response_that_all_experiments_share_is_no_association(same_dose):
    """With a dose of its own in each experiment, there is nothing to hold a course against."""
    logs = np.random.default_rng(0).normal(0, 0.3, (12, len(TIMES), 3)) + TIMES[:, None] / 3
    doses = pd.DataFrame(
        {"experiment": range(12), "time": 0, "u": 1 + np.arange(12) * (not same_dose)}
    )
    found = following(logs, stimuli=doses)[1, 0]
    assert abs(found) < 0.25 if same_dose else found > 0.8


@pytest.mark.parametrize(
    ("model_error", "regulators", "expected"),
    [(0.1, None, 0.99), (0.6, ["A"], 0.99), (0.6, None, 2 / 3)],
)
def test_under_model_error_an_edge_needs_a_direction_and_a_pair_that_moves_together(
    model_error, regulators, expected
):
    logs = np.random.default_rng(0).normal(0, 1, (4, len(TIMES), 3))
    logs[..., 1] = logs[..., 0]
    found = confidence(read(logs), model_error, regulators, 0)
    assert found.probability[1, 0] == pytest.approx(expected, abs=0.01)
    assert found.selected[1, 0] == (expected > 0.9)
    assert found.probability[2, 0] > 0.98 if model_error < 0.2 else found.probability[2, 0] < 0.1


def test_a_lead_in_time_gives_an_edge_its_direction():
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (8, 1, 3))
    phases[..., 1] = phases[..., 0] - 0.45
    data = read(np.sin(0.7 * TIMES[:, None] + phases))
    forward, backward = (confidence(data, 0.6, None, source) for source in (0, 1))
    assert forward.probability[1, 0] > 0.9 > 0.4 > backward.probability[0, 1]
