"""What warm-up estimates, on data whose answer is known."""

import jax
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.methods.path.calibration import recalibrated
from grnjax.methods.path.start import start_of
from grnjax.methods.path.unknowns import KINETICS
from tests.path.small import small_problem

pytestmark = pytest.mark.slow
GENES, EXPERIMENTS, TIMES = 8, 4, 24


def infer(logs):
    experiment, time = np.divmod(np.arange(EXPERIMENTS * TIMES), TIMES)
    table = pd.DataFrame(5 * np.exp(logs.reshape(-1, GENES))).add_prefix("G")
    data = grnjax.read(table.assign(experiment=experiment, time=time), scale="linear")
    return grnjax.infer(data, grnjax.LatentPath(max_sweeps=64), progress=False)


def test_fluctuations_that_last_are_process_noise_and_not_measurement_noise():
    rng = np.random.default_rng(0)
    states = rng.normal(0, 0.1, (EXPERIMENTS, TIMES, GENES))
    for time in range(1, TIMES):
        states[:, time] = 0.5 * states[:, time - 1] + 0.75**0.5 * states[:, time]
    draws = infer(states + rng.normal(0, 0.04, states.shape)).result.draws
    lasting = np.hypot(draws["process_sd"] / np.sqrt(2 * draws["decay"]), draws["input_sd"])
    assert float(lasting.median()) / 5 == pytest.approx(0.1, rel=0.2)
    assert float(draws["noise_sd"].median()) / 5 < 0.06


def test_a_loading_that_jumps_is_found_and_a_shared_smooth_response_is_left():
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.03, (EXPERIMENTS, TIMES, GENES))
    jumping = rng.normal(0, 0.15, (EXPERIMENTS, TIMES, 1))
    found = np.log(infer(noise + jumping).result.draws["sample_factor"].values)
    assert np.std(found - jumping.ravel()) < 0.04

    smooth = 0.3 * np.sin(np.arange(TIMES) / 8)[:, None] * rng.uniform(0, 2, GENES)
    assert np.log(infer(noise + smooth).result.draws["sample_factor"].values).std() < 0.03


@pytest.mark.usefixtures("x64", "unoptimised")
def test_the_loadings_come_to_rest_although_courses_may_start_anywhere():
    """Only the later samples then hold a first one, and a step that forgets them overshoots."""
    problem = small_problem(log_scale=True)
    model, unknowns = problem.model, start_of(problem)
    unknowns.kinetics[:, KINETICS.index("initial_sd")] = np.log(5)
    unknowns.kinetics[:, KINETICS.index("decay")] = np.log(0.1)
    step, now = jax.jit(recalibrated), model.calibration._replace(loading_variance=np.array(0.1))
    for _ in range(300):
        before, now = now, step(model, now, unknowns, 0.5)[0]
    assert np.abs(now.loading - before.loading).max() < 0.005 < np.abs(now.loading).max() / 10
