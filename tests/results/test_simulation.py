"""Simulations against closed forms and SciPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.integrate import solve_ivp
from scipy.stats import norm

import grnjax
from grnjax.data.design import Intervention
from grnjax.data.scale import from_concentration, to_concentration
from grnjax.models import exponential
from tests.results.built import (
    DRAWS,
    TIMES,
    A,
    B,
    C,
    U,
    dataset,
    hill_fit,
    latent_fit,
    linear_fit,
    wiring,
    with_steady,
)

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
    monkeypatch.setattr(exponential, "along", lambda *_, **__: pytest.fail("compiled again"))
    assert fit.simulate(np.arange(20), draws=30, experiment="e").shape == (30, 20, 3)
    assert fit.simulate([3, 4], stimuli={"u": 1}, knockouts=["A"]).shape == (DRAWS, 2, 3)


def test_a_stiff_draw_is_solved_and_a_hopeless_one_is_counted(caplog):
    rate = np.array([1, 1e7, np.nan, 1])[:, None]
    fit = hill_fit(draws=4, decay=rate, synthesis=2 * rate)
    paths = fit.simulate([30.0])
    np.testing.assert_allclose(paths[:, 0, 0], [2, 2, np.nan, 2], rtol=1e-5)
    assert paths.attrs["failed_draws"] == 1
    assert "failed for 1 of 4 draws" in caplog.text


@pytest.mark.slow
def test_a_single_model_that_is_too_stiff_for_diffrax_is_solved():
    path = hill_fit(decay=1e7, synthesis=2e7).simulate([30.0], summary="map")
    np.testing.assert_allclose(path, 2, rtol=1e-6)


def test_an_inhibitor_acts_on_the_targets_and_leaves_the_gene():
    fit = hill_fit(**CASCADE, delay=LAGS)
    ends = [fit.simulate([40], inhibitors=left)[0, 0] for left in (["A"], {"A": 0.5})]
    np.testing.assert_allclose(ends, [[1, 1, 1.75], [1, 1.4, 1 + 1.5 / (1 + 1.4**2)]], rtol=1e-5)


@pytest.mark.parametrize(("regulator", "transcript"), [("A", 0.5), ("NFKB", 1)])
def test_what_is_done_to_a_regulator_is_done_to_its_latent_activity(regulator, transcript):
    fit = latent_fit(regulator)
    paths = fit.simulate([40], knockouts={regulator: 0.5})
    assert paths["gene"].values.tolist() == list("ABC")
    np.testing.assert_allclose(paths[0, 0], [transcript, 1.4, 1], rtol=1e-5)
    np.testing.assert_allclose(fit.simulate([40], inhibitors=[regulator])[0, 0], 1, rtol=1e-5)


@pytest.mark.parametrize("course", [True, False])
def test_a_sample_without_a_time_is_at_rest_and_gives_no_start_to_a_plain_culture(course):
    data = with_steady(np.ones((4, 3)), course=course)
    starts = np.outer([4.0, 5, 6][not course :], np.ones(3))
    fit = hill_fit(data, **CASCADE, delay=LAGS, initial=(("experiment", "gene"), starts))
    lost, fed = (fit.simulate([0, 3], experiment=name)[0] for name in ("lost", "fed"))
    np.testing.assert_allclose(lost, [[0, 1, 1.75]] * 2, atol=1e-5)
    np.testing.assert_allclose(fed, [[3, 2.8, 1 + 1.5 / (1 + 2.8**2)]] * 2, rtol=1e-5)
    np.testing.assert_allclose(fit.simulate([0])[0], 4 if course else 6)


def test_a_stimulus_that_every_experiment_has_is_missed(caplog):
    fit = hill_fit()
    fit.simulate([3], experiment="e"), fit.simulate([3], stimuli={"u": 1, "v": 1})
    hill_fit(with_steady(np.ones((4, 3)))).simulate([3])
    assert not caplog.text
    fit.simulate([3], stimuli={"u": 1})
    assert "v: on in every experiment, and off here" in caplog.text


def test_a_fast_gene_passes_its_own_input_on():
    fast = {"decay": 200.0, "synthesis": 200.0, "input_lifetime": ((), 20.0), "noise_sd": 0.0}
    own = np.array([0.05, 0, 0])
    fit = hill_fit(draws=512, **wiring((A, B, 200.0), draws=512), **fast, input_sd=own)
    paths = fit.simulate([3], noise=True)[:, 0]
    # At the threshold, a Hill function of coefficient 2 has the slope 1/2.
    np.testing.assert_allclose(paths.std("draw"), [0.05, 0.025, 0], rtol=0.15, atol=1e-6)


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


def test_like_adds_the_predicted_change_to_the_measured_course():
    times = np.linspace(0, 5, 24)
    fit = hill_fit(**CASCADE, delay=LAGS)
    free, inhibited = (fit.simulate(times, experiment="e", inhibitors=x)[0] for x in ((), ["A"]))
    drift = np.outer(times, [0.3, 0.2, 0.1])
    fit = hill_fit(dataset(free.values + drift, times), **CASCADE, delay=LAGS)
    np.testing.assert_allclose(fit.simulate(times, like="e")[0], free + drift, atol=0.02)
    changed = fit.simulate([*times, 100], like="e", inhibitors=["A"], knockouts=["C"])[0]
    np.testing.assert_allclose(changed[:-1, :2], (inhibited + drift)[:, :2], atol=0.02)
    np.testing.assert_allclose(changed[:-1, C], np.exp(-times), atol=1e-5)
    np.testing.assert_allclose(changed[-1], [3, 1, 0], atol=1e-4)


def test_like_starts_where_it_is_told_to():
    times = np.linspace(0, 5, 12)
    fit = hill_fit(dataset(2 + np.outer(times, np.ones(3)), times))
    start = fit.simulate([0], like="e", initial={"A": 5})[0, 0]
    np.testing.assert_allclose(start, [5, 2, 2], atol=1e-3)


def test_like_takes_over_no_noise():
    times = np.linspace(0, 5, 30)
    values = 1 + np.random.default_rng(0).normal(0, 0.1, (30, 3))
    assert np.std(hill_fit(dataset(values, times)).simulate(times, like="e").values) < 0.05


def test_only_an_untried_intervention_widens_the_bands_of_what_it_reaches():
    data = with_steady(np.ones((4, 3)))
    model = {**wiring((A, B, 4.0), (B, C, 4.0)), "noise_sd": 0.01}
    tried, untried = (
        hill_fit(data, **model).simulate([30], knockouts=[gene], noise=True).std("draw")[0]
        for gene in "AB"
    )
    np.testing.assert_array_less([*tried, *untried[:2]], 0.02)
    assert untried[C] == pytest.approx(2 * data.values[:, C].std(), rel=0.35)


@pytest.mark.parametrize("confidence", [1.0, 0.25])
def test_an_untried_knockout_acts_as_far_as_the_edge_table_believes_its_edges(confidence):
    whole = hill_fit(**wiring((A, B, 4.0))).result
    edges = whole.edges.assign(
        confidence=confidence * whole.edges.eval("source == 'A' and target == 'B'")
    )
    sampled = edges.pivot(index="target", columns="source", values="confidence").fillna(0) > 0
    details = xr.Dataset({"sampled_probability": 1.0 * sampled})
    fit = grnjax.Fit(replace(whole, edges=edges, details=details))
    # B rests at 3 with A, and at 1 without.
    end = fit.simulate([30], knockouts=["A"]).mean("draw")[0]
    np.testing.assert_allclose(end, [0, 3 - 2 * confidence, 1], atol=0.01)
    assert fit.simulate([30], knockouts=["A"], summary="map")[0, B] == pytest.approx(1, abs=0.01)


def test_a_noisy_summary_gets_the_error_of_an_untried_knockout_too():
    fit = hill_fit(with_steady(np.ones((4, 3))), **wiring((B, C, 4.0)), noise_sd=0.01)
    plan = {"knockouts": ["B"], "noise": True, "summary": "map"}
    ends = [fit.simulate([30], seed=2**40 + k, **plan)[0, C] for k in range(12)]
    assert np.std(ends) > 0.1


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


def test_a_mean_lies_within_its_band_and_a_knockout_has_a_logarithm():
    fit = hill_fit(dataset(scale="log2"), synthesis=(np.arange(DRAWS) > 0)[:, None] * 1.0)
    band = fit.bands([1000.0], knockouts=["A"]).isel(time=0)
    floor = fit.data.values[:, A].min() - 7
    np.testing.assert_allclose(band.to_dataarray(), [[floor, 0, 0]] * 3, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": [-1]}, "from 0 on"),
        ({"times": ["soon"]}, "finite numbers"),
        ({"knockouts": ["a"]}, "Did you mean A"),
        ({"knockouts": {"A": 2}}, "between 0 and 1"),
        ({"inhibitors": {"A": -1}}, "activity that is left"),
        ({"inhibitors": ["u"]}, "no gene 'u'"),
        ({"stimuli": {"w": 1}}, "no stimulus 'w'"),
        ({"stimuli": {"u": [1, 2]}}, "one number"),
        ({"initial": {"A": -1}}, "cannot be negative"),
        ({"initial": [1, 2, 3]}, "by gene name"),
        ({"experiment": "f"}, "no experiment"),
        ({"like": "f"}, "no experiment"),
        ({"like": "e", "experiment": "e"}, "not both"),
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


@pytest.mark.parametrize(
    ("confidence", "scale"), [(0.25, "linear"), (0.25, "neglog2"), (1.0, "linear")]
)
def test_like_lets_a_target_follow_an_inhibitor_if_the_draws_are_doubted(confidence, scale):
    """B is A squared in the data, and the draws have only an edge from C to A."""
    times = np.linspace(0, 5, 60)
    level = np.exp(times / 5)
    values = from_concentration(np.transpose([level, level**2, 3 - level]), scale)
    whole = hill_fit(replace(dataset(None, times), values=values, scale=scale)).result
    pair = whole.edges["source"] + whole.edges["target"]
    edges = whole.edges.assign(confidence=0.04 * (pair == "AB") + confidence * (pair == "CA"))
    sampled = edges.assign(p=1.0 * (pair == "CA")).pivot(
        index="target", columns="source", values="p"
    )
    details = xr.Dataset({"sampled_probability": sampled.fillna(0)})
    fit = grnjax.Fit(replace(whole, edges=edges, details=details))
    paths = fit.simulate([0, 5], like="e", inhibitors=["A"])[0].values
    start, end = np.log(to_concentration(paths, scale))
    np.testing.assert_allclose(start, np.log([1, 1, 2]), atol=0.01)
    # In logarithms A falls by 0.98, and B by twice that times the confidence. B also moves
    # 1.7 √0.04 of the way from its end, 2, to halfway between that and its mean, 1.
    change = -(1 - confidence) * (0.04 * 2 * 0.98 + 0.34 * 0.5)
    np.testing.assert_allclose(end, [1, 2 + change, np.log(3 - np.e)], atol=0.01)


def test_like_takes_over_no_outlier_that_the_fit_discounted():
    times, values = np.repeat(np.arange(8.0), 3), np.full((24, 3), 2.0)
    values[10, A] = 9
    whole = hill_fit(dataset(values, times, replicate=np.tile([1, 2, 3], 8))).result
    weight = xr.Dataset(
        {"measurement_weight": (("row", "target"), np.where(whole.data.values > 2, 1e-3, 1))}
    )
    plain, discounted = (
        grnjax.Fit(each).simulate([3], like="e")[0, 0, A]
        for each in (whole, replace(whole, details=weight))
    )
    assert discounted < 2.05 < 2.3 < plain


def test_a_mild_knockdown_in_the_data_is_tried_as_far_as_it_went():
    data = replace(dataset(), interventions=(Intervention("e", "A", 0.7),))
    whole = hill_fit(data, **wiring((A, B, 4.0))).result
    sampled = xr.Dataset({"sampled_probability": 1 + 0 * whole.confidence})
    doubted = replace(whole, edges=whole.edges.assign(confidence=0.0), details=sampled)
    fitted, again, knocked_out = (
        grnjax.Fit(each).simulate([30], experiment="e", knockouts=genes)[0, 0, B]
        for each, genes in ((whole, ()), (doubted, ()), (doubted, ["A"]))
    )
    assert 1.2 < fitted < 2.8
    np.testing.assert_allclose([again, knocked_out], fitted, atol=0.01)
