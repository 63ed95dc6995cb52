from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path import grid, likelihood, regulation
from grnjax.methods.path.draws import derived_of, labelled_draws
from grnjax.methods.path.grid import nodes_of, packed, rounded_up
from grnjax.methods.path.model import log_density
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.start import start_of
from grnjax.methods.path.unknowns import Edges, Response
from grnjax.models.hill import HillDynamics
from grnjax.models.solve import solve

TIMES = np.array([0, 3, 6, 12, 24, 48, 72, 128, 256, 384.0])


def test_nodes_hold_every_sample_and_switch_and_split_long_intervals():
    nodes = nodes_of(TIMES, np.array([-5.0, 30.0, 400.0]), 24.0, 1)
    assert {*TIMES, 30.0} <= set(nodes)
    assert (nodes[0], nodes[-1], np.diff(nodes).max()) == (0, 384, 32)


def test_short_experiments_share_a_lane_and_no_node():
    lengths = [3, 10, 4, 7, 3, 2]
    places, size = packed(lengths)
    taken = [
        (first + k, lane)
        for (first, lane), n in zip(places.T, lengths, strict=True)
        for k in range(n)
    ]
    assert len(set(taken)) == sum(lengths)
    assert size == (12, 3)
    assert np.all(np.max(taken, axis=0) < size)


def test_nearby_sizes_are_rounded_alike_and_by_little():
    assert len({rounded_up(genes, 8) for genes in range(97, 105)}) == 1
    assert all(size <= rounded_up(size) < 1.1 * size + 1 for size in range(1, 6000))


@pytest.mark.usefixtures("x64", "unoptimised")
@pytest.mark.parametrize("log_scale", [False, True])
def test_what_is_simulated_is_what_was_sampled_but_for_an_error_of_second_order(log_scale):
    """A pulse drives A, which activates B with a delay and inhibits C, which is knocked down."""
    table = pd.DataFrame(np.outer(np.linspace(0.1, 1, 10), [1, 2, 3]), columns=list("ABC"))
    changes = [("x", "C", 0.5, "synthesis"), ("x", "A", 0.8, "activity")]
    data = grnjax.read(
        table.assign(time=TIMES, experiment="x"),
        scale="linear",
        stimuli=pd.DataFrame({"time": [0.0, 100.0], "u": [2.0, 0.0]}),
        interventions=pd.DataFrame(changes, columns=["experiment", "gene", "remaining", "kind"]),
    )
    edges = Edges(
        regulator=np.array([[-1], [0], [0]]),
        weight=np.array([[0.0], [0.8], [-0.6]]),
        response=Response(np.zeros((3, 1)), np.ones((3, 1)), np.array([[0], [1], [0]])),
        stimulus_weight=np.array([[0.9], [0], [0]]),
        intercept=np.array([0.4, 0.4, 1.2]),
    )

    def gap(substeps):
        settings = grnjax.LatentPath(substeps=substeps, delays=(0, 20))
        problem = problem_of(settings, data, candidates(data), float, padded=False)
        calibration = problem.model.calibration._replace(scale=problem.scales[log_scale])
        problem = replace(problem, model=replace(problem.model, calibration=calibration))
        model, start = problem.model, start_of(problem)._replace(edges=edges)

        @jax.jit
        def follow(model, path):
            relaxation = likelihood.transition_of(model, start.kinetics).relaxation
            acting = regulation.acting_rows(model, regulation.lagged(model, path))
            set_point = regulation.set_point(model, jax.tree.map(jnp.asarray, edges), acting)
            return relaxation.follow(regulation.forcing(model, relaxation, set_point))

        path = follow(model, follow(model, model.design.rough_level))
        calibration = calibration._replace(path=np.asarray(path))
        problem = replace(problem, model=replace(model, calibration=calibration))
        records = jax.tree.map(lambda each: each[None, None], start._asdict())
        draw = labelled_draws(
            problem, records, derived_of(problem, records, 0), np.ones((1, 1, 3, 2))
        )
        draw = draw.isel(chain=0, draw=0)
        dynamics = HillDynamics(
            **{name: draw[name].values for name in HillDynamics.axes if name in draw}
        )
        nodes = nodes_of(TIMES, np.array([0.0, 100.0]), 24.0, substeps)
        initial = draw["initial"].values[0]
        exact, _ = jax.jit(solve)(dynamics, initial, data.conditions("x"), jnp.zeros(()), nodes)
        return np.abs(path[: len(nodes), 0] - model.state_of(exact / problem.units.level)).max()

    fine, finer = gap(8), gap(16)
    assert finer < 0.002
    assert fine / finer == pytest.approx(4, abs=1.2)


@pytest.mark.usefixtures("x64", "unoptimised")
def test_a_crowded_time_is_spread_over_nodes_without_changing_the_likelihood(monkeypatch):
    design = [("x", time, k) for time in range(8) for k in range(7 if time in (0, 3) else 1)]
    design += [("rest", 0, k) for k in range(5)]
    table = pd.DataFrame(design, columns=["experiment", "time", "replicate"])
    table[list("AB")] = np.random.default_rng(0).uniform(1, 2, (len(table), 2))
    data = grnjax.read(table, scale="linear")

    def width_and_likelihood():
        problem = problem_of(grnjax.LatentPath(), data, candidates(data), float, padded=False)
        density = jax.jit(log_density)
        return problem.model.design.values.shape[2], density(problem.model, start_of(problem))

    monkeypatch.setattr(grid, "_NODE_WORK", 1)
    narrow, spread = width_and_likelihood()
    monkeypatch.setattr(grid, "_NODE_WORK", 1000)
    wide, together = width_and_likelihood()
    assert narrow < wide == 7
    np.testing.assert_allclose(spread, together, atol=1e-6)
