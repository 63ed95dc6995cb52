"""The solves, the optimiser and the algebra, against SciPy and plain enumeration."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import lsq_linear

from benchmarks.baselines.netgenerator_scipy import Heuristic
from grnjax import NetGenerator
from grnjax.data.candidates import candidates
from grnjax.data.design import Conditions, Schedule
from grnjax.methods.netgenerator import screen, submodel, system
from grnjax.methods.netgenerator.courses import TimeCourses
from grnjax.methods.netgenerator.lbfgs import least_squares, pick
from grnjax.methods.netgenerator.problem import Grid, Model
from grnjax.methods.netgenerator.standardise import standardise
from grnjax.models.linear import LinearDynamics
from grnjax.models.solve import solve
from grnjax.models.sweep import leading_swept
from tests.netgenerator.systems import dataset

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")
ORDER = np.array([1, 3, 2])
WEIGHT = np.array([[0, 0, -4.0, 5], [6, 0, 0, 0], [0, 3, 0, -1]])
NODES = np.append(np.linspace([0, 0.1, 0.15, 0.5], [0.1, 0.15, 0.5, 1], 4, False, axis=1), 1)
DOSES = np.where((NODES[:-1] >= 0.1) & (NODES[:-1] < 0.15), 8.0, 0.5)


def equation_4(decay, weight):
    """The matrix over all states and the input, as the paper writes chains; the genes' states."""
    last = np.cumsum(ORDER) - 1
    matrix = np.zeros((ORDER.sum() + 1,) * 2)
    for gene, (order, end) in enumerate(zip(ORDER, last, strict=True)):
        rate, chain = order * decay[gene], np.arange(end - order + 1, end + 1)
        matrix[chain, chain], matrix[chain[1:], chain[:-1]] = -rate, 1
        matrix[chain[0], [*last, -1]] += weight[gene] * rate**order / decay[gene]
    return matrix, last


def exact(decay, weight):
    matrix, genes = equation_4(decay, weight)
    states = [np.zeros(len(matrix))]
    for step, dose in zip(np.diff(NODES), DOSES, strict=True):
        states.append(expm(matrix * step) @ np.append(states[-1][:-1], dose))
    return np.array(states)[:, genes]


def model_of(decay, weight):
    return Model(
        weight != 0, ORDER, -np.log1p(decay), weight / (1 + decay[:, None]), np.zeros((3, 0))
    )


@partial(jax.jit, static_argnums=1)
def on_grid(model, parts):
    """At NODES, with every step cut into `parts`."""
    free = np.zeros((1, 3), bool)
    steps, doses = np.repeat(np.diff(NODES) / parts, parts), np.repeat(DOSES, parts)
    grid = Grid(steps[:, None], doses[:, None, None], free, 1.0 + free, 0, 0)
    grid = jax.tree.map(jnp.asarray, grid)
    return system.simulate(model, grid, jnp.zeros((len(steps) + 1, 1, 3)), 3)[::parts, 0, 0]


@pytest.mark.parametrize(("speed", "parts", "error"), [(1, 1, 1e-3), (1e6, 1, 1e-3), (1, 8, 1e-7)])
def test_the_assembled_solve_is_the_matrix_exponential(speed, parts, error):
    """To a thousandth of the response on the coarse grid of a fit, and of fifth order."""
    scale = np.array([speed, 1, 1])
    decay, weight = scale * [5.0, 3, 4], scale[:, None] * WEIGHT
    expected = exact(decay, weight)
    found = on_grid(model_of(decay, weight), parts)
    np.testing.assert_allclose(found, expected, rtol=0, atol=error * np.abs(expected).max())


def test_its_derivative_is_that_of_the_matrix_exponential():
    decay, direction = np.array([5.0, 3, 4]), np.random.default_rng(0).normal(size=(3, 4))
    model, tangent = model_of(decay, WEIGHT), direction / (1 + decay[:, None])
    slope = jax.jvp(lambda gain: on_grid(model._replace(gain=gain), 8), (model.gain,), (tangent,))
    change = exact(decay, WEIGHT + 1e-6 * direction) - exact(decay, WEIGHT - 1e-6 * direction)
    np.testing.assert_allclose(slope[1], change / 2e-6, atol=1e-6)


def test_the_stored_dynamics_are_the_matrix_exponential():
    decay, rest, nowhere = np.array([5.0, 3, 4]), np.array([1.0, 2, 3]), np.full(3, np.nan)
    dynamics = LinearDynamics(
        decay, ORDER, np.tile(np.arange(4), (3, 1)), WEIGHT, np.array([2, 0.5, 1]), rest,
        np.array([1.0]), np.zeros((3, 3)), 0.0, 0.0, np.arange(2.0), np.zeros((2, 3)), nowhere,
    )  # fmt: skip
    schedule = Schedule(np.array([0, 0.1, 0.15]), 1 + np.array([[0], [0.5], [8], [0.5]]))
    conditions = Conditions(schedule, np.ones(3), np.ones(3))
    levels, solved = solve(jax.tree.map(jnp.asarray, dynamics), rest, conditions, 0.0, NODES)
    assert solved
    np.testing.assert_allclose(levels, rest + exact(decay, WEIGHT), atol=1e-6)


def test_a_chain_with_a_ramp_is_the_matrix_exponential():
    rates, ramp = np.array([0.05, 3, 1e5]), np.sin(9 * NODES)
    lengths = np.diff(NODES)[:, None] * rates
    chain = jax.jit(submodel.chain_response, static_argnums=4)(
        lengths, ramp[:-1, None], ramp[1:, None], np.full(1, 0.3), 3
    )
    for lane, rate in enumerate(rates):
        matrix = np.diag([1, rate, rate, rate], -1) - np.diag([0, 0, rate, rate, rate])
        state = np.full(3, 0.3)
        for node, step in enumerate(np.diff(NODES)):
            slope = (ramp[node + 1] - ramp[node]) / step
            state = (expm(matrix * step) @ [slope, ramp[node], *state])[2:]
            np.testing.assert_allclose(chain[node + 1, :, lane], state, atol=1e-9)


def test_stability_agrees_with_the_eigenvalues():
    rng, stable, verdicts = (
        np.random.default_rng(0),
        jax.jit(system.is_stable, static_argnums=1),
        [],
    )
    for _ in range(200):
        decay = np.exp(rng.uniform(-2, 7, 3))
        weight = decay[:, None] * rng.normal(size=(3, 4)) * (1 - np.eye(3, 4))
        pole = np.linalg.eigvals(equation_4(decay, weight)[0][:-1, :-1]).real.max()
        verdicts.append(pole < -system.STABILITY_MARGIN)
        assert stable(model_of(decay, weight), 3) == verdicts[-1]
    assert 20 < sum(verdicts) < 180


def test_a_sweep_is_a_regression():
    columns = np.random.default_rng(0).normal(size=(20, 4))
    swept, log_determinant = leading_swept(jnp.asarray(columns.T @ columns), 3)
    solution, squares, *_ = np.linalg.lstsq(columns[:, :3], columns[:, 3])
    np.testing.assert_allclose(swept[:, 3], [*solution, *squares])
    assert log_determinant == pytest.approx(np.linalg.slogdet(columns[:, :3].T @ columns[:, :3])[1])


def test_all_additions_at_once_are_the_regressions_of_each():
    data = dataset(noise=0.03)
    data = replace(data, values=np.where(np.eye(20, 5, k=-3), np.nan, data.values))
    courses = TimeCourses(data, NetGenerator())
    problem, layout, units = standardise(courses, candidates(data))
    connected = np.isin(np.arange(7), (0, 6))

    @jax.jit
    def both(problem, paths):
        weights = problem.measured.weight
        targets = submodel.Target(
            *(jnp.moveaxis(x, -1, 0) for x in (paths, weights)), problem.rules
        )
        ladder = screen.responses(problem.grid, submodel.drive_of(problem.grid, paths), 1)
        products, target = (
            screen.renewed(screen.no_products(5, 7), 0, 7, ladder, targets),
            pick(targets, 2),
        )
        one_by_one = jax.vmap(lambda each: screen.estimate(each, 1, ladder, target, layout))
        at_once = screen.additions(connected, 2, products, ladder.rates, target.rules, layout)
        return at_once, one_by_one(connected | np.eye(8, 7, dtype=bool))

    at_once, one_by_one = both(problem, courses.nominal[1][0] / units.level)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-9), at_once, one_by_one)


@jax.jit
def bounded_fit(matrix, target, limit):
    def residuals(point):
        return jnp.where(point[0] > limit, jnp.nan, matrix @ point - target)

    return least_squares(residuals, jnp.zeros((1, 4)), -jnp.ones(4), jnp.ones(4))


def test_bounded_least_squares_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(40):
        matrix = rng.normal(size=(12, 4)) + rng.normal(size=(12, 1))
        target = matrix @ rng.normal(size=4) + rng.normal(size=12)
        best = bounded_fit(matrix, target, 9.0)
        assert best.value == pytest.approx(2 * lsq_linear(matrix, target, (-1, 1)).cost, rel=0.01)
        assert np.abs(best.point).max() <= 1


def test_a_failed_solve_is_no_converged_fit():
    matrix, target = np.eye(12, 4), np.full(12, 0.8)
    never, halfway = bounded_fit(matrix, target, -9.0), bounded_fit(matrix, target, 0.4)
    assert never.value == np.inf
    assert not never.converged
    assert not halfway.converged
    assert halfway.point[0] <= 0.4
    assert np.isfinite(halfway.value)


@pytest.mark.slow
def test_a_sub_model_fit_agrees_with_scipy():
    data, method = dataset(noise=0.03), NetGenerator.paper()
    courses = TimeCourses(data, method)
    problem, layout, units = standardise(courses, candidates(data))
    problem, paths = jax.device_put(problem), courses.nominal[1][0] / units.level
    drive = submodel.drive_of(problem.grid, paths)
    fit = jax.jit(lambda guess, target: submodel.fit(guess, problem.grid, drive, target, layout))
    for gene, sources, order in [(0, (5,), 1), (2, (0, 1), 1), (3, (0, 1, 6), 2)]:
        connected = np.isin(np.arange(7), sources)
        target = submodel.Target(
            paths[..., gene], problem.measured.weight[..., gene], pick(problem.rules, gene)
        )
        ours = fit(Model(connected, order, -1.0, np.zeros(7), np.zeros(0)), target)
        theirs = Heuristic(data, method, 0).fit(gene, sources, order)
        assert ours.converged
        assert ours.error == pytest.approx(theirs.error, rel=0.05)
        assert ours.model.decay / units.time == pytest.approx(theirs.parameters[0], rel=0.05)
