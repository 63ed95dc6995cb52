"""Simulations against closed forms and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import norm

import grnjax
from grnjax.results import ensemble
from tests.results.built import DRAWS, TIMES, A, B, C, U, dataset, hill_fit, linear_fit, wiring

CASCADE = wiring((U, A, 1.0), (A, B, 2.0), (B, C, -1.5))
LAGS = np.array([[0, 0], [0.7, 0], [0, 0]])


def cascade_course(times):
    """u, which is 2 from time 1 on, drives A; A activates B after a lag; B inhibits C."""

    def slope(time, x):
        a, b, c, lagging = x
        made = 2 * (time > 1), 2 * lagging**2 / (1 + lagging**2), 1.5 / (1 + b**2)
        return [1 + made[0] - a, 1 + made[1] - b, 1 + made[2] - c, (a - lagging) / 0.7]

    return solve_ivp(slope, (0, 5), np.ones(4), t_eval=times, rtol=1e-10, atol=1e-12).y[:3].T


def test_every_draw_keeps_its_place_across_blocks():
    decay = np.linspace(0.5, 3, 70)[:, None]
    times = np.array([2.0, 0, 0.3, 2])
    fit = hill_fit(draws=70, decay=decay)
    paths = fit.simulate(times, knockouts={"A": 0, "B": 0.25}, initial={"B": 3})
    aim = (np.array([0, 0.25, 1]) / decay)[:, None]
    expected = aim + (np.array([1, 3, 1]) - aim) * np.exp(-decay * times)[..., None]
    np.testing.assert_allclose(paths, expected, atol=1e-6)


def test_a_loaded_fit_replays_an_experiment(tmp_path):
    hill_fit(**CASCADE, delay=LAGS).save(tmp_path / "fit.nc")
    paths = grnjax.load(tmp_path / "fit.nc").simulate(TIMES, experiment="e")
    np.testing.assert_allclose(paths[-1], cascade_course(TIMES), atol=1e-5)


def test_a_short_pulse_is_not_skipped():
    pulse = pd.DataFrame({"time": [40, 40.001], "u": [1000, 0]})
    end = hill_fit(**CASCADE).simulate([41.001], stimuli=pulse).sel(gene="A")
    np.testing.assert_allclose(end, 1 - 1000 * np.expm1(-0.001) / np.e, rtol=1e-5)


def test_other_times_draws_and_stimuli_need_no_new_compilation(monkeypatch):
    fit = hill_fit()
    fit.simulate([1.0])
    monkeypatch.setattr(ensemble, "solve", lambda *_, **__: pytest.fail("compiled again"))
    assert fit.simulate(np.arange(20), draws=30, experiment="e").shape == (30, 20, 3)
    assert fit.simulate([3, 4], stimuli={"u": 1}, knockouts=["A"]).shape == (DRAWS, 2, 3)


@pytest.mark.slow
def test_a_stiff_draw_is_solved_and_a_hopeless_one_is_counted(caplog):
    rate = np.array([1, 1e7, np.nan, 1])[:, None]
    fit = hill_fit(draws=4, decay=rate, synthesis=2 * rate)
    paths = fit.simulate([30.0])
    np.testing.assert_allclose(paths[:, 0, 0], [2, 2, np.nan, 2], rtol=1e-5)
    assert paths.attrs["failed_draws"] == 1
    assert "failed for 1 of 4 draws" in caplog.text


def test_faint_process_noise_leaves_the_course_of_the_ode():
    fit = hill_fit(**CASCADE, delay=LAGS, noise_sd=0.0, process_sd=1e-6)
    paths = fit.simulate(TIMES[::-1], experiment="e", noise=True)
    np.testing.assert_allclose(paths[0], cascade_course(TIMES)[::-1], atol=0.01)


def test_noise_has_the_covariance_of_a_measured_ornstein_uhlenbeck_process():
    draws, times = 4000, np.array([0.5, 1.5, 1.5, 6])
    fit = hill_fit(draws=draws, noise_sd=0.02, process_sd=0.03, relative_noise=0.5)
    paths = fit.simulate(times, noise=True).values
    early, late = np.minimum.outer(times, times), np.maximum.outer(times, times)
    for gene, growth in enumerate(0.5 + 0.5 / np.array([1, 2, 0.5]) ** 2):
        expected = 0.03**2 * np.sqrt(growth) * (np.exp(early - late) - np.exp(-early - late)) / 2
        expected += 0.02**2 * growth * np.eye(4)
        error = np.sqrt((np.outer(*[np.diag(expected)] * 2) + expected**2) / draws)
        assert np.all(np.abs(np.cov(paths[..., gene].T) - expected) < 4 * error)


def test_the_seed_sets_the_noise():
    fit = hill_fit(noise_sd=0.1, process_sd=0.1)
    one, same, other = (fit.simulate(TIMES, noise=True, seed=seed) for seed in (1, 1, 2))
    assert one.equals(same)
    assert not np.any(one == other)


def test_noise_on_a_log_scale_stops_below_the_lowest_measurement():
    fit = hill_fit(dataset(scale="log2"), noise_sd=0.3)
    lowest = fit.simulate([20.0], knockouts=["A"], noise=True).sel(gene="A").min()
    assert lowest == pytest.approx(fit.data.values[:, A].min() - 1)


def test_refits_take_the_noise_of_their_resampling():
    paths = linear_fit().simulate(np.ones(30), noise=True)
    np.testing.assert_allclose(paths.std(("draw", "time")), [0.05, 0.1, 0.025], rtol=0.07)


def test_a_fit_without_a_noise_model_takes_it_from_the_data():
    times = np.linspace(0, 5, 2000)
    values = 3 + np.sin(times)[:, None] + np.random.default_rng(0).normal(0, 0.1, (2000, 3))
    paths = hill_fit(dataset(values, times)).simulate(np.ones(30), noise=True)
    np.testing.assert_allclose(paths.std(("draw", "time")), 0.1, rtol=0.1)


def test_bands_are_quantiles_over_draws():
    level = norm.ppf((np.arange(DRAWS) + 0.5) / DRAWS, 5)[:, None]
    band = hill_fit(synthesis=level).bands([40.0], probability=0.5).sel(gene="B", time=40)
    figures = [band[name] for name in ("low", "mean", "high")]
    np.testing.assert_allclose(figures, norm.ppf([0.25, 0.5, 0.75], 5), atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": [-1]}, "from 0 on"),
        ({"times": ["soon"]}, "finite numbers"),
        ({"knockouts": ["a"]}, "Did you mean A"),
        ({"knockouts": {"A": 2}}, "between 0 and 1"),
        ({"stimuli": {"w": 1}}, "no stimulus 'w'"),
        ({"stimuli": {"u": [1, 2]}}, "one number"),
        ({"initial": {"A": -1}}, "cannot be negative"),
        ({"initial": [1, 2, 3]}, "by gene name"),
        ({"experiment": "f"}, "no experiment"),
        ({"draws": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"times": [1e9], "noise": True}, "shorter time"),
        ({"probability": 90}, "between 0 and 1"),
        ({"summary": "mean"}, "no band"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(grnjax.InputError, match=message):
        hill_fit(noise_sd=0.1, process_sd=0.1).bands(**{"times": [1], **options})
