"""Suggested experiments, where the best one is known."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import grnjax
from tests.results.built import (
    DRAWS,
    TIMES,
    A,
    B,
    C,
    U,
    V,
    dataset,
    hill_fit,
    latent_fit,
    linear_fit,
    wiring,
)

HALF = np.arange(DRAWS) % 4 < 2
JITTER = np.random.default_rng(0).normal(1, 0.03, (DRAWS, 3))


def either_regulator(noise_sd=0.05):
    """A or B activates C. They rest at one level, so only a difference between them can tell."""
    edges = wiring((A, C, 2.0 * HALF), (B, C, 2.0 * ~HALF))
    return hill_fit(**edges, decay=JITTER, noise_sd=noise_sd)


def test_the_knockout_of_either_rival_settles_both_edges():
    table = either_regulator().suggest_experiments()
    others = "untreated control", "u", "v", "u + v"
    assert set(table["experiment"]) == {*(f"knockout of {g}" for g in "ABC"), *others}
    assert set(table["stimuli"][:2]) == {"u=2, v=1"}
    assert set(table["knockout"][:2]) == {"A", "B"}
    np.testing.assert_allclose(table["information"], [2, 2, 0, 0, 0, 0, 0], atol=0.1)
    assert set(table["edges"][0].split(", ")) == {"A -> C", "B -> C"}
    assert set(table["edges"][2:]) == {""}


def test_levels_that_were_never_measured_count_for_the_regulator_s_doubtful_edges():
    """The draws cannot tell this faint edge's state, but it may be stronger at lower levels."""
    values = dataset().values.copy()
    values[:, A] = 1.0
    values[::2, A] = 2.0
    fit = hill_fit(dataset(values=values), **wiring((A, C, 0.02 * HALF)), decay=JITTER, noise_sd=1)
    bits = [
        fit.suggest_experiments(knockouts=["A"], remaining=left)["information"].max()
        for left in (0, 0.5)
    ]
    np.testing.assert_allclose(bits, [0.5, 0], atol=0.1)
    assert fit.suggest_experiments(knockouts=["A"], times=[0.05])["information"].max() < 0.05


def test_an_inhibitor_is_ranked_like_a_knockout():
    table = either_regulator().suggest_experiments(knockouts=[], inhibitors=["A", "C"])
    assert table.loc[0, ["experiment", "inhibitor"]].tolist() == ["inhibitor of A", "A"]
    np.testing.assert_allclose(table["information"][:2], [2, 0], atol=0.1)


def test_the_control_is_offered_only_where_it_is_missing():
    data = dataset(times=np.tile(TIMES, 2), experiment=np.repeat(["e", "c"], len(TIMES)))
    table = hill_fit(data, decay=JITTER, noise_sd=0.05).suggest_experiments(knockouts=["A"])
    assert set(table["experiment"]) == {"knockout of A", "u", "v", "u + v"}
    assert table.set_index("experiment")["stimuli"]["knockout of A"] == ""


@pytest.mark.slow
def test_an_unmeasured_regulator_goes_by_its_own_name():
    fit = latent_fit("NFKB", decay=JITTER, noise_sd=0.05)
    draws, absent = fit.result.draws, ~HALF.reshape(2, -1)
    # Without the edge, B rests at the same level.
    draws["weight"].values[absent, B], draws["synthesis"].values[absent, B] = 0, 2
    best = fit.suggest_experiments(knockouts=["NFKB", "A"]).loc[0]
    assert best[["experiment", "edges"]].tolist() == ["knockout of NFKB", "NFKB -> B"]


def test_what_tells_only_about_parameters_counts_for_nothing():
    strength = np.random.default_rng(1).uniform(1, 9, DRAWS)
    edges = wiring((U, B, strength), (V, C, 0.3 * HALF))
    table = hill_fit(**edges, decay=JITTER, noise_sd=0.05).suggest_experiments()
    table = table.set_index("experiment")
    assert table["information"]["u"] < 0.1 < 0.9 < table["information"]["v"]
    assert table.loc["u + v", ["stimuli", "edges"]].tolist() == ["u=2, v=1", "v -> C"]


@pytest.mark.parametrize(("replicates", "process_sd"), [(1, 0.0), (4, 0.0), (4, 0.15)])
def test_information_is_that_of_a_bit_sent_through_gaussian_noise(replicates, process_sd):
    draws, times = 1024, TIMES[1:]
    edges = wiring((V, C, 0.1 * (np.arange(draws) % 4 < 2)), draws=draws)
    fit = hill_fit(draws=draws, **edges, noise_sd=0.1, process_sd=process_sd)
    table = fit.suggest_experiments(knockouts=[], replicates=replicates, draws=draws)

    early, late = np.minimum.outer(times, times), np.maximum.outer(times, times)
    covariance = 0.1**2 / replicates * (np.eye(len(times)) + np.exp(-early - late))
    covariance += process_sd**2 * (np.exp(early - late) - np.exp(-early - late)) / 2
    signal = 0.1 * -np.expm1(-times)
    apart = np.sqrt(signal @ np.linalg.solve(covariance, signal))

    def loss(z, power):
        return norm.pdf(z) * (np.logaddexp(0, apart * z - apart**2 / 2) / np.log(2)) ** power

    mean, square = (quad(loss, -9, 9, (power,))[0] for power in (1, 2))
    error = np.sqrt((square - mean**2) / draws)
    assert table.set_index("experiment")["information"]["v"] == pytest.approx(
        1 - mean, abs=4 * error
    )


def test_a_background_stimulus_shows_a_regulator_that_is_otherwise_silent():
    edges = wiring((U, A, 1.0), (U, B, 1.0), (A, C, 2.0 * HALF), (B, C, 2.0 * ~HALF))
    off = np.array([0.0, 0, 1])
    fit = hill_fit(**edges, synthesis=off, initial=off, decay=JITTER, noise_sd=0.05)
    without, within = (
        fit.suggest_experiments(knockouts=["A"], background=doses).set_index("experiment")
        for doses in ({}, {"u": 1})
    )
    assert without["information"]["knockout of A"] < 0.1
    assert within["information"]["knockout of A"] > 1.9


@pytest.mark.parametrize(
    ("scale", "log_unit", "best"),
    [("linear", 0.0, "knockout of A"), ("ln", 1.0, "knockdown of A to 10%")],
)
def test_linear_refits_are_ranked_too(scale, log_unit, best):
    order = np.array([1, 1, 2])
    fit = linear_fit(dataset(scale=scale), log_unit, **wiring((A, C, -0.5 * HALF)), order=order)
    table = fit.suggest_experiments()
    assert table.loc[0, ["experiment", "edges"]].tolist() == [best, "A -> C"]
    np.testing.assert_allclose(table["share"], [1, 0, 0, 0, 0, 0, 0], atol=0.05)


def test_without_a_scale_only_stimuli_are_ranked(caplog):
    fit = linear_fit(dataset(scale=None), np.nan, **wiring((V, C, 0.5 * HALF)))
    assert fit.suggest_experiments()["experiment"].tolist()[-2:] == ["u", "untreated control"]
    assert "Only stimuli are ranked" in caplog.text
    with pytest.raises(grnjax.InputError, match="scale was not declared"):
        fit.suggest_experiments(knockouts=["A"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 1}, "more than one draw"),
        ({"replicates": 0}, "replicates"),
        ({"times": [0]}, "a time after 0"),
        ({"knockouts": ["D"]}, "no gene 'D'"),
        ({"remaining": 1}, "remaining"),
        ({"background": {"w": 1}}, "no stimulus 'w'"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(grnjax.InputError, match=message):
        either_regulator().suggest_experiments(**options)
