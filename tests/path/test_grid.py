import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.grid import nodes_of
from grnjax.methods.path.kalman import noise_of
from grnjax.methods.path.model import Wiring, goal_function, hill_shape
from grnjax.methods.path.problem import problem_of
from grnjax.models.hill import HillDynamics
from grnjax.models.solve import solve

TIMES = np.array([0, 3, 6, 12, 24, 48, 72, 128, 256, 384.0])


def test_nodes_hold_every_sample_and_switch_and_split_long_intervals():
    nodes = nodes_of(TIMES, np.array([-5.0, 30.0, 400.0]), 24.0, 1)
    assert {*TIMES, 30.0} <= set(nodes)
    assert (nodes[0], nodes[-1], np.diff(nodes).max()) == (0, 384, 32)


@pytest.mark.usefixtures("x64")
def test_halving_the_step_quarters_the_gap_to_the_diffrax_solution():
    """A stimulus pulse drives A, which activates B with a delay and inhibits C without one."""
    table = pd.DataFrame(np.outer(np.linspace(0.1, 1, 10), [1, 2, 3]), columns=list("ABC"))
    stimuli = pd.DataFrame({"time": [0.0, 100.0], "u": [1.0, 0.0]})
    data = grnjax.read(table.assign(time=TIMES), scale="linear", stimuli=stimuli)
    wiring = Wiring(
        regulator=jnp.array([[-1], [0], [0]]),
        gain=jnp.array([[0.0], [0.8], [-0.6]]),
        shape=jnp.zeros((3, 1, 2)),
        delay=jnp.array([[0], [1], [0]]),
        stimulus_gain=jnp.array([[0.9], [0], [0]]),
        intercept=jnp.array([0.1, 0.1, 0.7]),
    )
    traits = np.tile([np.log(0.6), 0, 0, 0], (3, 1))

    def gap(substeps):
        settings = grnjax.LatentPath(substeps=substeps, delays=(0, 20))
        problem = problem_of(settings, data, candidates(data))
        model, units = problem.model, problem.units
        memory = np.array(jax.jit(noise_of)(model, traits).memory)
        goal = jax.jit(goal_function(model, wiring))
        levels = np.full(model.design.guess.shape, 0.2)
        for k in range(1, len(levels)):
            levels[k] = memory[k] * levels[k - 1] + (1 - memory[k]) * np.array(goal(levels))[k]

        rate = 0.6 / units.time
        threshold, coefficient = hill_shape(model, wiring.regulator, wiring.shape)
        dynamics = HillDynamics(
            synthesis=jnp.full(3, 0.1 * rate),
            decay=jnp.full(3, rate),
            source=jnp.array([[3], [0], [0]]),
            weight=rate * jnp.array([[0.9], [0.8], [-0.6]]),
            threshold=threshold,
            hill=coefficient,
            level_unit=jnp.ones(3),
            delay=jnp.array([[0.0], [20], [0]]),
        )
        nodes = (np.cumsum(model.design.gap[:, 0]) - 1) * units.time
        conditions = data.conditions(data.experiments[0])
        exact, _ = jax.jit(solve)(dynamics, jnp.full(3, 0.2), conditions, jnp.zeros(()), nodes)
        return np.abs(levels[:, 0] - exact).max()

    coarse, fine, finer = gap(1), gap(8), gap(16)
    assert coarse < 0.1
    assert finer < 0.002
    assert fine / finer == pytest.approx(4, abs=1.2)
