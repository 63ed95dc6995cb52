import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import quad
from scipy.interpolate import make_smoothing_spline
from scipy.signal import lfilter

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.slope.coordinates import coordinates_of
from grnjax.methods.slope.model import Parameters
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.splines import splines_of
from grnjax.methods.slope.start import start_of
from tests.support import RING, paper_slope, ring_data, ring_table

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")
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
def evaluate(coordinates, position):
    return coordinates.evaluate(coordinates.model.curves(position[-1]), position[:-1])


def positions(coordinates, count):
    return np.random.default_rng(0).normal(0, 0.5, (count, sum(coordinates.sizes) + 1))


def test_the_paper_preset_is_the_papers_posterior_with_stimuli_interventions_and_rest():
    table, rest = ring_table(experiments=2), np.array([0.4, 1.1, 0.7])
    at_rest = pd.DataFrame([(*rest, "rest", 0.0)], columns=table.columns)
    data = grnjax.read(
        pd.concat([at_rest, table]),
        scale="linear",
        stimuli=pd.DataFrame({"experiment": ["e1"], "time": [2.0], "u": [3.0]}),
        interventions=pd.DataFrame(
            [("e0", "A", 0.3, "synthesis"), ("e1", "B", 0.5, "activity")],
            columns=["experiment", "gene", "remaining", "kind"],
        ),
    )
    coordinates = coordinates_of(problem(grnjax.SlopeMatching.paper(), data))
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
            fitted = np.transpose([f(rows["time"]) for f in fits])
            total -= np.sum((values - fitted) ** 2) / (2 * 31 / 2001)
            total -= np.sum((slopes - made + decay * z) ** 2) / 2
        total -= (
            np.sum(paper_slope(rest, s, decay, weight[:, :3], threshold, m) ** 2) / 2 * 2000 / 30
        )
        mean, variance = data.values.mean(axis=0), data.values.var(axis=0, ddof=1)
        return (
            total
            + stats.gamma(2).logpdf([s, decay]).sum()
            + stats.gamma(5, scale=1 / 1.5).logpdf(m)
            + stats.gamma(mean**2 / variance, scale=variance / mean).logpdf(threshold).sum()
            + stats.beta(100, 10).logpdf(smoothing)
            - 2 * np.sqrt(np.abs(weight)).sum()
        )

    gaps = []
    for position in positions(coordinates, 3):
        ours = evaluate(coordinates, position)
        gaps.append(ours.log_posterior - expected(ours.parameters, jax.nn.sigmoid(position[-1])))
    assert np.ptp(gaps) < 1e-6


def test_the_public_likelihood_gives_the_samplers_density_and_gradient():
    data = ring_data(experiments=1)
    model = problem(grnjax.SlopeMatching.paper(grid_points=30), data).model
    basis = grnjax.spline_basis(data.time, np.linspace(0, 7, 30))

    def samplers(omega, smoothing):
        curves = model.curves(jax.scipy.special.logit(smoothing))
        squares = model.squares(curves, model.made(curves, omega), omega.decay)
        return model.log_posterior(curves, omega, squares)

    def public(omega, smoothing):
        named = omega._asdict()
        named["coefficient"] = named.pop("hill")
        total = grnjax.slope_log_likelihood(
            basis, data.values, smoothing=smoothing, data_variance=0.5, slope_variance=1.0, **named
        )
        for name, (shape, rate) in model.gamma_priors.items():
            total += dist.Gamma(shape, rate).log_prob(getattr(omega, name)).sum()
        return (
            total + dist.Beta(100, 10).log_prob(smoothing) - 2 * jnp.sum(abs(omega.weight) ** 0.5)
        )

    both = jax.jit(lambda *at: [jax.value_and_grad(f, (0, 1))(*at) for f in (samplers, public)])
    rng, gaps = np.random.default_rng(0), []
    for smoothing in (0.3, 0.95):
        s, decay, threshold = rng.uniform(0.5, 1.5, (3, 3))
        ours, theirs = both(
            Parameters(s, decay, rng.normal(size=(3, 3)), threshold, 3.0), smoothing
        )
        gaps.append(ours[0] - theirs[0])
        jax.tree.map(np.testing.assert_allclose, ours[1], theirs[1])
    assert np.ptp(gaps) < 1e-8


@pytest.mark.parametrize("kind", ["plain", "cusp-free", "held signs"])
def test_coordinates_have_their_jacobian_and_their_inverse(kind):
    settings = grnjax.SlopeMatching(reparameterize=kind != "plain")
    coordinates = coordinates_of(problem(settings, prior=PRIOR))
    if kind == "held signs":
        coordinates = coordinates.holding(RING - 0.1)

    @jax.jit
    def around(omega):
        def constrained(omega):
            found = coordinates.evaluate(curves, omega)
            s, decay, weight, threshold, m = found.parameters
            return jnp.concatenate([s, decay, weight[coordinates.edges], threshold, m[None]]), found

        curves = coordinates.model.curves(0.5)
        jacobian, found = jax.jacfwd(constrained, has_aux=True)(omega)
        return jacobian, found.log_jacobian, coordinates.omega(curves, found.parameters)

    omega = positions(coordinates, 1)[0, :-1]
    jacobian, log_jacobian, back = around(omega)
    assert log_jacobian == pytest.approx(np.linalg.slogdet(jacobian)[1])
    np.testing.assert_allclose(back, omega, atol=1e-9)


def test_the_decay_of_a_gene_that_only_noise_drives_is_recovered():
    """Its slopes and levels are uncorrelated, so least squares alone would find no decay."""
    steps, rate = np.random.default_rng(0).normal(size=(8, 60)), 0.5
    levels = 20 + lfilter([1], [1, -np.exp(-rate)], steps)[:, 10:]
    table = pd.DataFrame({"experiment": np.repeat(range(8), 50), "time": np.tile(range(50), 8)})
    data = grnjax.read(table.assign(A=levels.ravel()), scale="linear")
    built = problem(grnjax.SlopeMatching(self_regulation=True, synthesis_prior=(1, 1e-6)), data)

    @jax.jit
    @jax.vmap
    def log_density(decay):
        curves = built.model.curves(built.likely_log_odds)
        made = jnp.mean(decay * curves.levels + curves.slopes, axis=1)
        squares = built.model.squares(curves, made[:, None], decay[None])
        return built.model.balance_log_density(made, decay, squares)[0]

    rates = np.geomspace(0.01, 5, 100)
    assert rate / 2 < rates[np.argmax(log_density(rates * built.units.time))] < 2 * rate


def test_samples_at_rest_alone_favour_the_true_weights_and_say_what_they_lack(caplog):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"experiment": range(30), "time": 0, "A": rng.uniform(0.2, 2, 30)})
    table["B"] = 0.2 + 1.5 * table["A"] ** 4 / (table["A"] ** 4 + 1) + rng.normal(0, 0.03, 30)
    table.loc[0, "B"] = np.nan
    built = problem(grnjax.SlopeMatching(), grnjax.read(table, scale="linear"))
    assert "but not how fast" in caplog.text
    unit = built.units.level

    @jax.jit
    def squares(weight):
        omega = Parameters(0.2 / unit, np.ones(2), weight, 1 / unit, 4.0)
        curves = built.model.curves(0.0)
        return built.model.squares(curves, built.model.made(curves, omega), omega.decay)[1]

    assert built.model.point_weight.sum(axis=1).tolist() == [30, 29]
    noise = np.sqrt(squares(np.array([[0, 0], [1.5 / unit[1], 0]])) / 29) * unit[1]
    assert noise == pytest.approx(0.03, rel=0.4)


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


def test_chains_start_at_the_values_given_in_the_datas_units_and_are_spread_otherwise():
    weight = np.array([[0, 0.3, -2], [-1, 0, 0.5], [0, 4, 0]])
    start = {"synthesis": 0.3, "decay": [1, 2, 3], "weight": weight, "hill": 2, "smoothing": 0.7}
    built = problem(grnjax.SlopeMatching(start=start), prior=PRIOR)
    draw = jax.jit(lambda seed: start_of(built).draw(jax.random.key(seed), coordinates_of(built)))
    found, log_odds = draw(0)
    np.testing.assert_allclose(found.weight * built.weight_unit, weight, atol=1e-9)
    np.testing.assert_allclose(found.decay / built.units.time, [1, 2, 3])
    np.testing.assert_allclose(found.synthesis * built.units.synthesis, 0.3)
    assert (found.hill, jax.nn.sigmoid(log_odds)) == pytest.approx((2, 0.7))
    assert np.all(draw(1)[0].threshold != found.threshold)


def test_the_default_density_does_not_depend_on_units():
    table = ring_table()
    other = table.assign(time=table["time"] * 3600 + 50, A=table["A"] * 1e6, C=table["C"] * 1e-4)
    models = [
        coordinates_of(problem(grnjax.SlopeMatching(), grnjax.read(each, scale=scale)))
        for each, scale in (
            (table, "linear"),
            (other, "linear"),
            (table.assign(**np.log2(table[list("ABC")])), "log2"),
        )
    ]
    for position in positions(models[0], 2):
        assert np.ptp([evaluate(model, position).log_posterior for model in models]) < 1e-6
