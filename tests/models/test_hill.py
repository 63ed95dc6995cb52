import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy import stats
from scipy.integrate import quad, solve_ivp
from scipy.interpolate import make_smoothing_spline

import grnjax
from grnjax.data.design import Conditions, Schedule
from grnjax.models.hill import HillDynamics
from grnjax.models.priors import cusp_free, lq_penalty
from grnjax.models.solve import solve
from tests.support import paper_slope

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")
RNG = np.random.default_rng(1)
OMEGA = {
    "synthesis": RNG.uniform(0.1, 1, 3),
    "decay": RNG.uniform(0.5, 2, 3),
    "weight": RNG.normal(size=(3, 3)),
    "threshold": RNG.uniform(0.5, 2, 3),
    "coefficient": 3.5,
}


def test_the_slope_is_the_papers():
    levels = RNG.uniform(0, 3, (7, 3))
    np.testing.assert_allclose(grnjax.hill_slope(levels, **OMEGA), paper_slope(levels, **OMEGA))


def test_hill_has_finite_values_and_gradients_at_the_extremes():
    levels = jnp.array([-1.0, 0.0, 1e-200, 1e200])
    np.testing.assert_allclose(grnjax.hill(levels, 1.0, 8.0), [0, 0, 0, 1])
    gradients = jax.grad(lambda *a: grnjax.hill(*a).sum(), (0, 1, 2))(levels, 1.0, 8.0)
    assert all(np.isfinite(each).all() for each in gradients)


def test_the_likelihood_is_equation_4_and_works_in_a_numpyro_model():
    times, grid = np.linspace(0, 5, 9), np.linspace(0, 5, 30)
    values = RNG.uniform(0.5, 2, (9, 3))
    basis = grnjax.spline_basis(times, grid)

    def model():
        smoothing = numpyro.sample("smoothing", dist.Uniform(0, 1))
        fit = grnjax.slope_log_likelihood(
            basis, values, smoothing=smoothing, data_variance=0.3, slope_variance=2.0, **OMEGA
        )
        numpyro.factor("fit", fit)

    def expected(smoothing):
        splines = [make_smoothing_spline(times, y, lam=1 / smoothing - 1) for y in values.T]
        fitted, z, slopes = (
            np.transpose([s(t, order) for s in splines])
            for t, order in ((times, 0), (grid, 0), (grid, 1))
        )
        return (
            stats.norm(fitted, 0.3**0.5).logpdf(values).sum()
            + stats.norm(paper_slope(z, **OMEGA), 2**0.5).logpdf(slopes).sum()
        )

    ours = jax.jit(jax.value_and_grad(lambda x: log_density(model, (), {}, {"smoothing": x})[0]))
    finite_difference = (expected(0.8 + 1e-6) - expected(0.8 - 1e-6)) / 2e-6
    assert ours(0.8) == pytest.approx((expected(0.8), finite_difference), rel=1e-6)


def lq_log_density(weight, q, scale):
    """Equation 6 of Mazur et al. 2009."""
    constant = (1 - 1 / q) * np.log(q) - np.log(2 * scale) - math.lgamma(1 / q)
    return constant - lq_penalty(weight, q, scale)


@pytest.mark.parametrize("q", [0.5, 1.0, 2.0])
def test_the_lq_prior_is_scipys_generalised_normal(q):
    weights = np.array([-3.0, 0.0, 0.2])
    expected = stats.gennorm(q, scale=1.7 * q ** (1 / q)).logpdf(weights)
    np.testing.assert_allclose(lq_log_density(weights, q, 1.7), expected)


def test_the_cusp_free_coordinate_keeps_the_mass_and_bounds_the_gradient():
    @jax.jit
    def density(free):
        weight, jacobian = cusp_free(free, 0.5, 1.0)
        return lq_log_density(weight, 0.5, 1.0) + jacobian

    assert 2 * quad(lambda v: np.exp(density(v)), 0, np.inf)[0] == pytest.approx(1)
    assert abs(jax.grad(density)(1e-12)) < 5
    assert abs(jax.grad(lq_log_density)(1e-12, 0.5, 1.0)) > 1e5


def test_the_solve_matches_scipy_with_a_delay_a_short_pulse_and_interventions():
    dynamics = HillDynamics(
        synthesis=jnp.array([2e5, 0.1]),
        decay=jnp.array([0.5, 0.3]),
        source=jnp.array([[2, 1], [0, -1]]),
        weight=jnp.array([[5e7, -1e5], [2.0, 0.0]]),
        threshold=jnp.array([[1.0, 2.0], [4e5, 1.0]]),
        hill=jnp.array([[1.0, 2.0], [3.0, 1.0]]),
        level_unit=jnp.array([1e6, 1.0]),
        delay=jnp.array([[0.0, 0.0], [1.5, 0.0]]),
    )
    pulse = Schedule(np.array([20.0, 20.02]), np.array([[0.0], [1.0], [0.0]]))
    conditions = Conditions(pulse, np.array([1.0, 0.6]), np.array([0.8, 1.0]))
    times = np.array([21.0, 24.0, 30.0])
    levels, solved = solve(dynamics, jnp.array([1e5, 1.0]), conditions, jnp.zeros(()), times)

    def slope(_, x, dose):
        a, b, lagged = x
        acting = (0.8 * lagged) ** 3
        return [
            2e5 + 5e7 * dose + 1e5 * 4 / (4 + b**2) - 0.5 * a,
            0.6 * (0.1 + 2 * acting / (acting + 4e5**3)) - 0.3 * b,
            (a - lagged) / 1.5,
        ]

    state = [1e5, 1.0, 1e5]
    for span, dose in (((0, 20), 0), ((20, 20.02), 1), ((20.02, 30), 0)):
        piece = solve_ivp(slope, span, state, args=(dose,), rtol=1e-10, dense_output=True)
        state = piece.y[:, -1]
    assert solved
    np.testing.assert_allclose(levels, piece.sol(times)[:2].T, rtol=1e-5)
