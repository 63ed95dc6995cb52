"""Known systems come back, from data simulated without any of the package's code."""

import numpy as np
import pandas as pd
import pytest

import grnjax
from tests.netgenerator import systems
from tests.netgenerator.systems import CASCADE, STEPS, TIMES, dataset, infer, selected, signs

pytestmark = pytest.mark.slow


def test_a_cascade_comes_back_in_the_users_units():
    fit = infer(dataset())
    assert selected(fit) == pytest.approx(CASCADE, rel=0.1)
    assert fit.result.summaries["decay"].sel(summary="map").values == pytest.approx(
        systems.DECAY, rel=0.1
    )
    assert fit.diagnosis.findings[0].ok
    doses = [(0, 0.5, 2), (3, 1, 0)]
    predicted = fit.simulate(TIMES, stimuli=systems.stimuli({"new": doses}), summary="map")
    np.testing.assert_allclose(predicted, 5 + systems.paths(CASCADE, doses, TIMES), atol=0.06)


@pytest.mark.parametrize("method", [grnjax.NetGenerator, grnjax.NetGenerator.paper])
def test_a_second_order_gene(method):
    edges = {"uA": 1.0, "vB": 0.6, "vC": -1.0, "uD": 0.4, "vD": 0.3, "uE": 0.5}
    settings = {"allowed_error": 1e-4} if method is not grnjax.NetGenerator else {}
    data = dataset(edges, second_order="D", noise=0.003)
    fit = infer(data, method(resamples=0, **settings), regulators=[])
    assert fit.details["order"].values.tolist() == [1, 1, 1, 2, 1]
    assert selected(fit) == pytest.approx(edges, rel=0.1)


def test_a_second_order_gene_among_possible_regulators():
    fit = infer(dataset(second_order="D"))
    assert fit.details["order"].values.tolist() == [1, 1, 1, 2, 1]
    assert selected(fit) == pytest.approx(CASCADE, rel=0.1)


def test_a_feedback_loop():
    loop = CASCADE | {"DA": -0.9}
    fit = infer(dataset(loop))
    assert selected(fit) == pytest.approx(loop, rel=0.15)
    poles = np.linalg.eigvals(systems.matrix(loop)[:, :5] - np.diag(systems.DECAY))
    assert fit.details["slowest_pole"] == pytest.approx(poles.real.max(), abs=0.02)


def test_the_plain_heuristic_feeds_back_from_genes_not_yet_included():
    fit = infer(dataset(CASCADE | {"DA": -0.9}), grnjax.NetGenerator.paper(resamples=0))
    turn = fit.details["included_as"].to_series()
    assert sorted(turn) == [1, 2, 3, 4, 5]
    assert any(turn.get(source, 0) > turn[target] for source, target in selected(fit))
    assert (fit.details["submodel_error"] < 0.001).all()


def test_a_pulse_between_samples_and_a_dose_change_on_different_grids():
    design = {"pulse": [(0, 0, 0), (0.6, 5, 0), (0.9, 0, 0)], "doses": [(0, 0, 1), (4, 0, 3)]}
    times = {"pulse": np.array([0, 1, 1.5, 2, 3, 4, 6, 9]), "doses": TIMES}
    courses = {name: (at, systems.paths(CASCADE, design[name], at)) for name, at in times.items()}
    fit = infer(grnjax.read(systems.table(courses), stimuli=systems.stimuli(design)))
    assert selected(fit) == pytest.approx(CASCADE, rel=0.1)
    replay = fit.simulate(times["pulse"], experiment="pulse", summary="map")
    np.testing.assert_allclose(replay, 5 + courses["pulse"][1], atol=0.03)


def test_a_saturating_gene():
    def response(summed):
        return np.where(np.arange(5) == 0, 0.8 * np.tanh(summed / 0.8), summed)

    design = {"U": [(0, 0.4, 0), (3, 1, 0), (8, 4, 0)], "V": [(0, 0, 1)]}
    data = dataset(design=design, response=response)
    fit, linear = (
        infer(data, grnjax.NetGenerator(sigmoid=True, screen=False, max_order=1, resamples=0)),
        infer(data),
    )
    assert signs(selected(fit)) == signs(CASCADE)
    assert fit.details["error"].sel(gene="A") < 0.1 * linear.details["error"].sel(gene="A")
    unseen = systems.paths(CASCADE, [(0, 10, 0)], TIMES, response=response)
    predicted = fit.simulate(TIMES, stimuli={"u": 10}, summary="map")
    np.testing.assert_allclose(predicted.sel(gene="A"), 5 + unseen[:, 0], atol=0.06)
    at_rest = fit.simulate(TIMES, summary="map")
    np.testing.assert_allclose(at_rest - at_rest[0], 0, atol=1e-9)


def test_the_chondrogenesis_design():
    hours = np.array([0, 3, 6, 12, 24, 48, 72, 128, 256, 384.0])
    decay = np.array([0.15, 0.05, 0.03, 0.012, 0.02])
    edges = {"uA": 0.2, "vA": 0.1, "vB": 0.08, "AC": 0.04, "BC": -0.04, "CD": 0.02, "AE": -0.02}
    design = {"control": [(0, 0, 0)], "T": [(0, 1, 0)], "TB": [(0, 1, 1)]}
    drift = np.outer(1 - np.exp(-hours / 60), [0.8, -0.6, 0.5, 1.0, -0.9])
    courses = {
        name: (hours, drift + systems.paths(edges, rows, hours, decay=decay))
        for name, rows in design.items()
    }
    measured = systems.table(courses, noise=0.05, replicates=3, rest=8)
    data = grnjax.read(measured, stimuli=systems.stimuli(design), control="control", scale="log2")
    known = pd.DataFrame(
        {"source": ["A", "C", "B"], "target": ["C", "D", "E"], "sign": ["+", "+", ""]}
    )
    method = grnjax.NetGenerator(resamples=10)
    fit = infer(data, method, prior=grnjax.read_prior(known), regulators=["A", "B", "C"])
    assert selected(fit) == pytest.approx(edges, rel=0.25)
    assert fit.edges().query("selected")["confidence"].min() >= 0.8
    assert not {"D", "E"} & set(fit.edges()["source"])
    largest = np.abs([levels - drift for _, levels in courses.values()]).max(axis=(0, 1))
    assert fit.details["noise"].values == pytest.approx(0.05 / largest, rel=0.25)
    replay = fit.simulate(hours, experiment="TB", summary="map")
    np.testing.assert_allclose(replay, 8 + courses["TB"][1] - drift, atol=0.15)
    with pytest.raises(grnjax.InputError, match="full knockout of A has no level on a log scale"):
        fit.simulate(hours, knockouts=["A"])
    halved = fit.simulate(hours, knockouts={"A": 0.5}, summary="map").sel(gene="A")
    np.testing.assert_allclose(halved, 7, atol=0.1)


def test_a_stiff_system():
    times = np.array([0, 0.002, 0.005, 0.02, 1, 3, 8, 20, 60, 200])
    decay = np.array([400, 0.3, 0.1, 0.02, 0.5])
    edges = {"uA": 400, "vB": 0.3, "BC": -0.1, "CD": 0.02, "BE": 0.5}
    courses = {
        name: (times, systems.paths(edges, rows, times, decay=decay))
        for name, rows in STEPS.items()
    }
    data = grnjax.read(systems.table(courses, noise=0.005), stimuli=systems.stimuli(STEPS))
    fit = infer(data)
    assert selected(fit) == pytest.approx(edges, rel=0.15)
    replay = fit.simulate(times, experiment="U", summary="map")
    np.testing.assert_allclose(replay, 5 + courses["U"][1], atol=0.02)


def test_missing_values_and_a_first_sample_after_the_onset():
    courses = {name: (TIMES, systems.paths(CASCADE, rows, TIMES)) for name, rows in STEPS.items()}
    measured = systems.table(courses).query("not (experiment == 'V' and time == 0)").copy()
    measured.loc[[0, 4], "C"] = measured.loc[[9, 15], "D"] = np.nan
    fit = infer(grnjax.read(measured, stimuli=systems.stimuli(STEPS)))
    assert signs(selected(fit)) == signs(CASCADE)
    replay = fit.simulate(TIMES[1:], experiment="V", summary="map")
    np.testing.assert_allclose(replay, 5 + courses["V"][1][1:], atol=0.04)


@pytest.mark.parametrize("kind", ["synthesis", "activity"])
def test_an_intervention(kind):
    edges = {"uA": 1.0, "vB": 0.6, "AC": 1.2, "BC": -0.9, "CD": 0.5, "BE": -0.8}
    rows = [(0, 1, 0), (4, 1, 1)]
    change = {"held": {"C": -2.0}} if kind == "synthesis" else {"acts": np.array([1, 1, 0, 1, 1])}
    courses = {
        "plain": (TIMES, systems.paths(edges, rows, TIMES)),
        "treated": (TIMES, systems.paths(edges, rows, TIMES, **change)),
    }
    data = grnjax.read(
        systems.table(courses, rest=2.0),
        stimuli=systems.stimuli(dict.fromkeys(courses, rows)),
        interventions=pd.DataFrame({"experiment": ["treated"], "gene": ["C"], "kind": [kind]}),
        scale="linear",
    )
    fit = infer(data)
    assert selected(fit) == pytest.approx(edges, rel=0.1)
    replay = fit.simulate(TIMES, experiment="treated", summary="map")
    np.testing.assert_allclose(replay, 2 + courses["treated"][1], atol=0.08)
    unseen = fit.simulate(TIMES, experiment="plain", knockouts=["B"], summary="map")
    np.testing.assert_allclose(
        unseen, 2 + systems.paths(edges, rows, TIMES, held={"B": -2.0}), atol=0.2
    )
