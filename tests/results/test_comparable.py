"""`like=` beside the fit's other interventions, where no edge is believed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import grnjax
from grnjax.data.design import Intervention, Stimuli
from tests.results.built import A, B, C, dataset, hill_fit, wiring

TIMES = np.linspace(0, 5, 41)
STIMULI = pd.DataFrame({"time": [0], "u": 1, "v": 1})


def fit_with(ends, times=TIMES, left=0.0, stimuli=STIMULI, rise=1.0, **model):
    """B rises from 1 to 2 in `e`, and to each of `ends` with C inhibited. The model stays at 1."""
    names = [f"s{k}" for k in range(len(ends))]
    courses = [("e", TIMES, rise), *((n, times, e - 1) for n, e in zip(names, ends, strict=True))]
    table = pd.concat(
        pd.DataFrame({"experiment": name, "time": t, "A": 1.0, "B": 1 + up * t / 5, "C": 1 + t})
        for name, t, up in courses
    )
    hits = pd.DataFrame({"experiment": names, "gene": "C", "remaining": left, "kind": "activity"})
    hits = hits if ends and left < 1 else None
    data = grnjax.read(table, scale="linear", stimuli=stimuli, interventions=hits)
    return with_all_sampled(hill_fit(data, draws=256, **model))


def with_all_sampled(fit):
    sampled = xr.Dataset({"sampled_probability": 1 + 0 * fit.result.confidence})
    return grnjax.Fit(replace(fit.result, details=sampled))


def inhibited(fit, times):
    return fit.simulate(times, like="e", inhibitors=["A"], draws=8).values[0, :, B]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [([], 2), ([1.2, 1.4], 1.4), ([1.2, 3], 2), ([1.4] * 4 + [1.2] * 5, 1.3)],
    ids=["none", "agreeing", "disagreeing", "many"],
)
def test_the_prediction_is_the_median_with_the_free_run_and_other_interventions(ends, expected):
    """The course has two votes, with and without association."""
    fit = fit_with(ends)
    assert inhibited(fit, [5]) == pytest.approx(expected, abs=0.02)
    assert fit.simulate([5], like="e", draws=8)[0, 0, B] == pytest.approx(2, abs=0.02)


def test_a_hedged_oscillation_fades_as_its_phase_gets_uncertain():
    """A normal error with the sd s in the phase leaves exp(-s²/2) of the amplitude."""
    times = np.linspace(0, 5, 201)
    values = np.transpose([1 + 0 * times, 3 + np.cos(2 * np.pi * times), 1 + 0 * times])
    doubted = with_all_sampled(hill_fit(dataset(values, times)))
    peaks = np.arange(1.0, 4)
    left = np.exp(-((2 * np.pi * 0.05 * peaks) ** 2) / 2)
    np.testing.assert_allclose(inhibited(doubted, peaks), 3 + left, atol=0.04)


def cascade(confidence, believed=("AC", "CB"), shown=None):
    """A acts through C on B, and all rest at 2. Every other edge is sampled too, and doubted.

    Without A, B falls by 0.6 and C by 1. A second experiment has `shown` that share of it.
    """
    model = wiring((A, C, 2.0), (C, B, 2.0)) | {"threshold": 2.0, "synthesis": [2, 1, 1.0]}
    values = 2 - np.outer([0, 0, 0, shown or 0], [0, 0.6, 1])
    data = dataset(values, np.array([0, 30] * 2), experiment=list("eeff"))
    if shown is not None:
        hit, alike = Intervention("f", "A", 0.0, "activity"), Stimuli(("u", "v"), {})
        data = replace(data, interventions=(hit,), stimuli=alike)
    whole = hill_fit(data, initial=2.0, **model).result
    pair = whole.edges["source"] + whole.edges["target"]
    edges = whole.edges.assign(confidence=confidence * pair.isin(believed))
    return with_all_sampled(grnjax.Fit(replace(whole, edges=edges)))


@pytest.mark.parametrize("confidence", [1.0, 0.4])
def test_the_hedge_takes_the_place_of_the_draws_unless_a_path_is_believed(confidence):
    fit = cascade(confidence)
    free = fit.simulate([30], experiment="e", inhibitors=["A"], draws=8).values[0, 0, B]
    assert free == pytest.approx(2 - 0.6 * confidence / 3, abs=0.01)
    assert inhibited(fit, [30]) == pytest.approx(free if confidence == 1 else 2, abs=0.01)


@pytest.mark.parametrize(("shown", "kept"), [(-0.5, 0), (0.5, 0.5), (1.5, 1)])
def test_a_doubted_effect_is_kept_as_far_as_a_fitted_experiment_shows_it(shown, kept):
    fit = cascade(0.0, shown=shown)
    free = fit.simulate([30], experiment="e", inhibitors=["A"], draws=8).values[0, 0, B]
    assert free == pytest.approx(1.4, abs=0.01)
    assert inhibited(fit, [30]) == pytest.approx(2 - 0.6 * kept, abs=0.01)


def test_a_doubted_intervention_leaves_the_believed_effect_of_another():
    plan = {"times": [30], "inhibitors": ["A", "B"], "draws": 8}
    fit = cascade(1.0, believed=["AC"])
    free, like = (
        fit.simulate(**plan, **{way: "e"}).values[0, 0, C] for way in ("experiment", "like")
    )
    assert like == pytest.approx(free, abs=0.01)
    assert like < 1.9


def test_like_a_sample_at_rest_the_hedge_comes_in_at_the_pace_of_decay():
    """B is 3 in the model and in two mutants, and 1 in the wild type."""
    names = np.repeat(["wild", "lost", "low"], 2)
    values = np.where(np.outer(names != "wild", [0, 1, 0]), 3.0, 1)
    table = pd.DataFrame(values, columns=list("ABC")).assign(experiment=names, time="steady")
    hits = pd.DataFrame({"experiment": ["lost", "low"], "gene": "C", "remaining": [0, 0.1]})
    data = grnjax.read(table, scale="linear", stimuli=STIMULI, interventions=hits)
    fit, times = with_all_sampled(hill_fit(data, synthesis=[1, 3, 1.0])), np.array([0, 1, 30])
    plain, hit = (fit.simulate(times, like="wild", inhibitors=x)[0, :, B] for x in ((), ["A"]))
    assert plain[-1] < 2.5
    np.testing.assert_allclose(hit, plain + (3 - plain) * (1 - np.exp(-times)), atol=0.02)


def test_other_sampling_times_give_no_zigzag():
    found = inhibited(fit_with([1.2, 1.4], TIMES[::4]), TIMES)
    np.testing.assert_allclose(found, 1 + 0.4 * TIMES / 5, atol=0.02)


def test_only_further_interventions_under_the_same_stimuli_have_a_vote():
    pulse = pd.DataFrame({"experiment": "e", "time": [0.01, 0.02], "u": [1, 0], "v": [1, 0]})
    for fit in (fit_with([1.2, 1.4], left=1), fit_with([1.2, 1.4], stimuli=pulse)):
        assert inhibited(fit, [5]) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("ends", "times", "sd", "expected"),
    [
        ([], TIMES, 0.2, 0.2),
        ([], TIMES, 0.6, 0.41),
        ([1.6, 1.75], TIMES, 0.6, 0.2),
        ([1.6, 1.75], TIMES[:2], 0.6, 0.41),
    ],
    ids=["within", "the miss", "other interventions", "too short to tell"],
)
def test_disturbances_stay_within_what_the_data_show(ends, times, sd, expected):
    """The mean square of a straight rise by 0.5 is 0.25/3, and the root of twice that 0.41."""
    rest = {"synthesis": 10.0, "decay": 10.0}
    fit = fit_with(ends, times, rise=0.5, noise_sd=0.01, process_sd=sd * np.sqrt(20), **rest)
    paths = fit.simulate(np.linspace(2, 5, 8), like="e", noise=True)
    assert paths.std("draw").values[:, B].mean() == pytest.approx(expected, rel=0.15)


def test_measurement_noise_is_left_as_it_is():
    fit = fit_with([], rise=0.01, noise_sd=0.05, process_sd=1.0)
    first, second = fit.simulate([3, 3], like="e", noise=True).values[..., B].T
    assert np.std(first - second) == pytest.approx(0.05 * np.sqrt(2), rel=0.15)
    assert np.std(first) < 0.07
