import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.interpolate import make_smoothing_spline

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.splines import splines_of
from grnjax.methods.slope.start import start_of
from tests.support import paper_slope, ring_data, ring_table

pytestmark = pytest.mark.usefixtures("x64")
PRIOR = pd.DataFrame(
    [("A", "B", "-", "fix"), ("B", "C", "+", "flexible"), ("A", "C", "0", "fix")],
    columns=["source", "target", "sign", "mode"],
)


def problem(settings, data=None, prior=None):
    data = data or ring_data()
    prior = None if prior is None else grnjax.read_prior(prior)
    known = candidates(data, prior, self_regulation=settings.self_regulation)
    return problem_of(settings, data, known)


@jax.jit
def evaluate(model, position):
    return model.evaluate(model.curves(position[-1]), position[:-1])


def positions(model, count):
    return np.random.default_rng(0).normal(0, 0.5, (count, sum(model.sizes) + 1))


def test_the_paper_preset_is_the_papers_posterior_with_stimuli_and_interventions():
    table = ring_table(experiments=2)
    data = grnjax.read(
        table,
        scale="linear",
        stimuli=pd.DataFrame({"experiment": ["e1"], "time": [2.0], "u": [3.0]}),
        interventions=pd.DataFrame(
            [("e0", "A", 0.3, "synthesis"), ("e1", "B", 0.5, "activity")],
            columns=["experiment", "gene", "remaining", "kind"],
        ),
    )
    model = problem(grnjax.SlopeMatching.paper(), data).model
    grid = np.linspace(0, 7, 1000)

    def expected(omega, smoothing):
        s, decay, weight, threshold, m = map(np.asarray, omega)
        total = 0
        for name, rows in table.groupby("experiment"):
            values = rows[list("ABC")].to_numpy()
            fits = [make_smoothing_spline(rows["time"], y, lam=1 / smoothing - 1) for y in values.T]
            z, slopes = (np.transpose([f(grid, order) for f in fits]) for order in (0, 1))
            acting = z * ([1, 0.5, 1] if name == "e1" else 1)
            made = paper_slope(acting, s, 0, weight[:, :3], threshold, m)
            share_on = np.clip((grid - 2) / grid[1] + 0.5, 0, 1)
            made += np.outer(3.0 * share_on * (name == "e1"), weight[:, 3])
            made *= [0.3, 1, 1] if name == "e0" else 1
            total -= np.sum((values - np.transpose([f(rows["time"]) for f in fits])) ** 2) / 0.03
            total -= np.sum((slopes - made + decay * z) ** 2) / 2
        mean, variance = table[list("ABC")].mean(), table[list("ABC")].var()
        return (
            total
            + stats.gamma(2).logpdf([s, decay]).sum()
            + stats.gamma(5, scale=1 / 1.5).logpdf(m)
            + stats.gamma(mean**2 / variance, scale=variance / mean).logpdf(threshold).sum()
            + stats.beta(100, 10).logpdf(smoothing)
            - 2 * np.sqrt(np.abs(weight)).sum()
        )

    gaps = []
    for position in positions(model, 3):
        ours = evaluate(model, position)
        gaps.append(ours.log_posterior - expected(ours.parameters, jax.nn.sigmoid(position[-1])))
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("reparameterize", [True, False])
def test_the_jacobian_is_that_of_the_whole_map(reparameterize):
    model = problem(grnjax.SlopeMatching(reparameterize=reparameterize), prior=PRIOR).model

    def constrained(position):
        s, decay, weight, threshold, m = evaluate(model, position).parameters
        rest = jnp.stack([m, jax.nn.sigmoid(position[-1])])
        return jnp.concatenate(
            [s, decay, weight[model.edges.target, model.edges.slot], threshold, rest]
        )

    position = positions(model, 1)[0]
    expected = np.linalg.slogdet(jax.jit(jax.jacfwd(constrained))(position))[1]
    assert evaluate(model, position).log_jacobian == pytest.approx(expected)


def test_the_gradient_matches_finite_differences():
    table = ring_table()
    table.loc[[0, 7, 20], "B"] = np.nan
    posterior = grnjax.posterior(grnjax.read(table, scale="linear"), prior=grnjax.read_prior(PRIOR))
    position = posterior.init(jax.random.key(0))
    steps = 1e-6 * np.eye(posterior.dimension)
    densities = jax.jit(jax.vmap(posterior.log_density))
    expected = (densities(position + steps) - densities(position - steps)) / 2e-6
    gradient = jax.jit(jax.grad(posterior.log_density))(position)
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-6)


def test_replicates_and_missing_values_give_scipys_weighted_spline():
    table = pd.concat(
        [ring_table(experiments=1, seed=k).assign(replicate=k) for k in range(2)], ignore_index=True
    )
    table.loc[[3, 18, 5], "B"] = np.nan
    data = grnjax.read(table, scale="linear")
    splines = splines_of([data.course("e0", data.values)], 20)
    by_time = table.dropna().groupby("time")["B"]
    expected = make_smoothing_spline(by_time.mean().index, by_time.mean(), by_time.size(), 1.0)
    np.testing.assert_allclose(splines.curves(0.0)[0][1], expected(np.linspace(0, 7, 20)))
    assert splines.misfit(0.0)[1] == pytest.approx(
        ((table["B"] - expected(table["time"])) ** 2).sum()
    )


def test_the_evidence_is_that_of_an_integrated_random_walk():
    """A cubic smoothing spline is the posterior mean under this process, plus any line."""
    data = ring_data(experiments=1, noise=0.1)
    times, values = data.time, data.values[:, 0]
    splines = splines_of([data.course("e0", data.values)], None)
    first, last = np.minimum.outer(times, times), np.maximum.outer(times, times)
    contrasts = np.diff(np.eye(len(times)), 2, axis=0)

    def expected(log_odds):
        walk = np.exp(log_odds) * first**2 * (3 * last - first) / 6
        shape = contrasts @ (walk + np.eye(len(times))) @ contrasts.T
        noise = stats.invgamma(1, scale=1e-4 * values.var())

        def joint(log_variance):
            variance = np.exp(log_variance)
            fit = stats.multivariate_normal(cov=variance * shape).pdf(contrasts @ values)
            return fit * noise.pdf(variance) * variance

        return np.log(quad(joint, -12, 3, epsabs=0)[0])

    ours = splines.evidence(2.0)[0] - splines.evidence(-1.0)[0]
    assert ours == pytest.approx(expected(2.0) - expected(-1.0), abs=1e-5)


def test_a_pulse_between_grid_points_keeps_its_area():
    pulse = pd.DataFrame({"time": [0, 0.05], "u": [2.0, 0]})
    data = grnjax.read(ring_table(experiments=1), scale="linear", stimuli=pulse)
    built = problem(grnjax.SlopeMatching(), data)
    assert built.model.doses.mean() * built.units.dose * 7 == pytest.approx([0.1])


@pytest.mark.parametrize("lag", [1e-15, 0.003])
def test_replicates_taken_moments_apart_keep_the_time_unit_and_the_slopes(lag):
    def built(lag):
        tables = [ring_table(seed=0, noise=sd).assign(replicate=sd) for sd in (0.02, 0.03)]
        tables[1]["time"] += lag
        return problem(grnjax.SlopeMatching(), grnjax.read(pd.concat(tables), scale="linear"))

    apart, together = built(lag), built(0)
    assert apart.units.time == pytest.approx(together.units.time, rel=0.3)
    assert np.abs(apart.model.curves(apart.likely_log_odds).slopes).max() < 3


def test_chains_start_at_the_values_given_in_the_datas_units():
    weight = np.array([[0, 0.3, -2], [-1, 0, 0.5], [0, 4, 0]])
    start = {"synthesis": 0.3, "decay": [1, 2, 3], "weight": weight, "hill": 2, "smoothing": 0.7}
    built = problem(grnjax.SlopeMatching(start=start), prior=PRIOR)
    position = start_of(built).draw(jax.random.key(0))
    found = evaluate(built.model, position).parameters
    np.testing.assert_allclose(found.weight * built.weight_unit, weight, atol=1e-9)
    np.testing.assert_allclose(found.decay / built.units.time, [1, 2, 3])
    np.testing.assert_allclose(found.synthesis * built.units.synthesis, 0.3)
    assert (found.hill, jax.nn.sigmoid(position[-1])) == pytest.approx((2, 0.7))


def test_the_default_density_does_not_depend_on_units():
    table = ring_table()
    other = table.assign(time=table["time"] * 3600 + 50, A=table["A"] * 1e6, C=table["C"] * 1e-4)
    models = [
        problem(grnjax.SlopeMatching(), grnjax.read(each, scale=scale)).model
        for each, scale in (
            (table, "linear"),
            (other, "linear"),
            (table.assign(**np.log2(table[list("ABC")])), "log2"),
        )
    ]
    for position in positions(models[0], 2):
        assert np.ptp([evaluate(model, position).log_posterior for model in models]) < 1e-6
