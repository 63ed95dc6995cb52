"""Settings, prior knowledge, resampling and what a fit offers."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax import NetGenerator
from grnjax.data.candidates import candidates
from grnjax.data.prior import KnownEdge
from grnjax.engine import hardware
from grnjax.engine.lanes import Lanes
from grnjax.methods.netgenerator import heuristic, joint, search, submodel
from grnjax.methods.netgenerator.courses import TimeCourses
from grnjax.methods.netgenerator.standardise import standardise
from tests.netgenerator import systems
from tests.netgenerator.systems import CASCADE, STEPS, TIMES, dataset, infer, selected, signs

pytestmark = pytest.mark.slow
BOTH = pytest.mark.parametrize("method", [NetGenerator, NetGenerator.paper])


@pytest.fixture(scope="module")
def noisy():
    return dataset(noise=0.08)


@pytest.fixture(scope="module")
def fit(noisy):
    return infer(noisy, NetGenerator(resamples=8))


def prior(*edges):
    return grnjax.Prior(tuple(KnownEdge(*edge) for edge in edges))


def test_confidence_is_the_frequency_among_the_refits(fit):
    edges, weight = fit.edges(), fit.to_arviz()["posterior"]["weight"]
    assert weight.shape == (1, 8, 30)
    np.testing.assert_allclose(edges["confidence"], (weight != 0).mean(["chain", "draw"]))
    assert (edges["weight_low"] <= edges["weight"]).all()
    assert (edges["weight"] <= edges["weight_high"]).all()
    assert (edges.query("selected").eval("weight_high - weight_low") > 0).all()
    assert (fit.result.stats["slowest_pole"] < 0).all()


def test_the_nominal_model_depends_on_neither_seed_nor_resamples(noisy, fit):
    other = infer(noisy, NetGenerator(resamples=8), seed=1)
    assert selected(other) == selected(fit) == selected(infer(noisy))
    assert not other.edges().equals(fit.edges())


def test_the_order_of_columns_has_no_say(noisy, fit):
    shuffled = grnjax.read(
        noisy.to_frame()[["experiment", "time", *"DAECB"]],
        stimuli=systems.stimuli(STEPS)[["experiment", "time", "v", "u"]],
        scale="linear",
    )
    other = infer(shuffled, NetGenerator(resamples=8))
    pd.testing.assert_frame_equal(other.edges(), fit.edges())
    paths = [each.simulate(TIMES, experiment="U").sel(gene=systems.GENES) for each in (fit, other)]
    np.testing.assert_allclose(*paths, atol=1e-6)


def test_units_have_no_say(noisy, fit):
    other = infer(replace(noisy, values=1000 * noisy.values + 7, time=60 * noisy.time))
    expected = {k: w / 60 * (1000 if k[0] in "uv" else 1) for k, w in selected(fit).items()}
    assert selected(other) == pytest.approx(expected, rel=1e-4)


def test_j_is_the_weighted_mean_square_of_the_free_run(noisy, fit):
    details = fit.details
    weight = np.where(np.isin(details["node_time"][:, 0], TIMES), 1, 0.1)[:, None]
    measured = noisy.values.reshape(2, len(TIMES), -1)
    unit = np.abs(measured - measured[:, :1]).max(axis=(0, 1))
    total = 0
    for name in STEPS:
        own = details.sel(experiment=name)
        path = fit.simulate(own["node_time"], experiment=name, summary="map").values
        total += np.sum(weight * ((path - own["interpolation"].values) / unit) ** 2, axis=0)
    np.testing.assert_allclose(details["error"], total / (2 * weight.sum()), rtol=1e-6)
    assert details["total_error"] == pytest.approx(details["error"].sum())


def test_a_fit_survives_storage(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = grnjax.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.edges(), fit.edges())
    for summary in ("mean", "map", None):
        paths = [each.simulate(TIMES, experiment="V", summary=summary) for each in (fit, loaded)]
        np.testing.assert_array_equal(*paths)
        assert np.abs(paths[0] - 5 - systems.paths(CASCADE, STEPS["V"], TIMES)).mean() < 0.08


def test_time_courses_show_the_interpolation(fit):
    import matplotlib.pyplot as plt

    ax = grnjax.plot.time_courses(fit, genes=["C"], experiments=["U"])[0]
    plt.close(ax.figure)
    points, _, spline = ax.lines
    np.testing.assert_allclose(np.interp(TIMES, *spline.get_data()), points.get_ydata())


@BOTH
def test_fixed_knowledge_is_obeyed_against_the_data(method):
    known = prior(("A", "C", 0, 1, "fix"), ("B", "E", 1, 1, "fix"), ("E", "A", None, 1, "fix"))
    fit = infer(dataset(), method(resamples=2), prior=known)
    edges = fit.edges().set_index(["source", "target"])
    assert ("A", "C") not in edges.index
    assert selected(fit)["BE"] > 0
    assert edges.loc[[("B", "E"), ("E", "A")], "confidence"].tolist() == [1, 1]
    assert edges.loc[("B", "E"), "weight_low"] > 0


@BOTH
def test_clear_data_overrule_wrong_flexible_knowledge(method):
    known = prior(("B", "C", 1), ("u", "A", 0), ("v", "B", -1))
    fit = infer(dataset(), method(resamples=0), prior=known)
    assert signs(selected(fit)).items() >= {("BC", -1), ("uA", 1), ("vB", 1)}
    assert (fit.details["prior_penalty"].sel(gene=["A", "B", "C"]) > 0).all()


@BOTH
@pytest.mark.parametrize("twin", ["A", "B"])
def test_flexible_knowledge_decides_what_the_data_cannot(method, twin):
    edges = {"uA": 0.9, "uB": 0.9, "AC": 0.4, "vD": 0.5, "vE": 1.0}
    data = dataset(edges, decay=np.array([0.9, 0.9, 0.4, 0.35, 1.2]))
    found = selected(infer(data, method(resamples=0), prior=prior((twin, "C", 1, 0.9))))
    assert {edge for edge in found if edge in ("AC", "BC")} == {twin + "C"}


@BOTH
def test_a_larger_allowed_error_gives_fewer_edges(method, noisy):
    loose, tight = (infer(noisy, method(allowed_error=each, resamples=0)) for each in (0.3, 1e-4))
    assert len(selected(loose)) < len(selected(tight))
    assert loose.details["submodel_error"].sum() > tight.details["submodel_error"].sum()


def test_screening_finds_the_network_that_fitting_every_candidate_finds():
    screened, full = (
        selected(infer(dataset(), NetGenerator.paper(resamples=0, screen=each)))
        for each in (True, False)
    )
    assert screened == pytest.approx(full, rel=1e-3)


def test_thresholds_govern_growing_and_pruning(noisy):
    def count(**thresholds):
        return len(selected(infer(noisy, NetGenerator.paper(resamples=0, **thresholds))))

    eager = count(grow_threshold=0, prune_threshold=0, allowed_error=0)
    assert count(grow_threshold=1) <= 5 < eager
    assert count(grow_threshold=0, prune_threshold=1, allowed_error=0) < eager


def test_genes_that_are_pure_noise_leave_the_rest_alone():
    found = selected(infer(dataset({"uA": 1.0, "vB": 0.6, "AC": 1.2, "BC": -0.9})))
    assert {edge for edge in found if edge[1] not in "DE"} == {"uA", "vB", "AC", "BC"}


def test_without_a_changing_stimulus_a_step_is_assumed_and_said(caplog):
    edges = {"uA": 1.0, "AB": 0.5, "BC": -1.0, "uD": 0.3, "DE": 0.7}
    course = TIMES, systems.paths(edges, STEPS["U"], TIMES)
    medium = pd.DataFrame({"experiment": ["1", "2"], "time": -np.inf, "serum": 1})
    fit = infer(grnjax.read(systems.table({"1": course, "2": course}), stimuli=medium))
    assert "assumes one, 'input'" in caplog.text
    assert "inputA" in selected(fit)
    assert not any(edge.startswith("serum") for edge in selected(fit))
    np.testing.assert_allclose(fit.simulate(TIMES, experiment="1")[0], 5 + course[1], atol=0.04)
    with pytest.raises(grnjax.InputError, match="scale was not declared"):
        fit.simulate(TIMES, knockouts=["A"])


def test_samples_at_rest_are_left_out_with_their_stimuli_and_it_is_said(noisy, fit, caplog):
    rest = pd.DataFrame(
        {"experiment": ["mutant"], "replicate": 0, "time": 0} | dict.fromkeys(systems.GENES, 3.0)
    )
    doses = systems.stimuli(STEPS | {"mutant": [(0, 0, 0)]})
    doses.insert(2, "drug", [0, 0, 1])
    data = grnjax.read(pd.concat([rest, noisy.to_frame()]), stimuli=doses, scale="linear")
    assert selected(infer(data)) == selected(fit)
    assert "cannot use samples without a time, and leaves out mutant" in caplog.text


def test_a_network_too_large_to_rewire_is_still_refitted_as_a_whole(noisy, monkeypatch):
    monkeypatch.setattr(search, "_REWIRED_GENES", 4)
    refitted, plain = infer(noisy), infer(noisy, NetGenerator(resamples=0, joint=False))
    assert selected(refitted).keys() == selected(plain).keys()
    assert refitted.details["explained"].sum() > plain.details["explained"].sum()


def test_runaway_data_get_a_stable_model_at_any_size_by_default_and_a_warning_otherwise(
    monkeypatch,
):
    edges = CASCADE | {"CA": 1.15}
    courses = {name: (TIMES, systems.paths(edges, rows, TIMES)) for name, rows in STEPS.items()}
    data = grnjax.read(systems.table(courses), stimuli=systems.stimuli(STEPS))
    loop = prior(("C", "A", 1, 1, "fix"), ("A", "C", 1, 1, "fix"))
    assert infer(data).details["slowest_pole"] < 0
    for limit in ("_REWIRED_GENES", "_REFITTED_WORK"):
        monkeypatch.setattr(search, limit, 0)
        assert infer(data, prior=loop).details["slowest_pole"] < 0
    plain = infer(data, NetGenerator.paper(resamples=0), prior=loop)
    assert plain.details["slowest_pole"] > 0
    assert not plain.diagnosis.findings[0].ok
    assert "unstable" in str(plain.diagnosis)


def test_other_data_priors_and_resamples_are_not_traced_again(fit, monkeypatch):
    traces = []
    monkeypatch.setattr(submodel, "fit", lambda *arguments: traces.append("fit"))
    monkeypatch.setattr(joint, "refit", lambda *arguments: traces.append("refit"))
    method = NetGenerator(resamples=3, allowed_error=0.01, prior_weight=0.001)
    infer(dataset(seed=5, replicates=2), method, prior=prior(("A", "C", 1)))
    assert traces == []


def test_every_candidate_shares_one_trace_of_the_fit(noisy, monkeypatch, x64):
    traces, original = [], submodel.fit
    monkeypatch.setattr(submodel, "fit", lambda *given: traces.append(1) or original(*given))
    courses = TimeCourses(noisy, NetGenerator())
    problem, layout, _ = standardise(courses, candidates(noisy))
    jax.eval_shape(
        lambda *given: heuristic.assemble(*given, layout), problem, courses.nominal[1][0]
    )
    assert len(traces) == 1


def agree(one, other):
    edges = [each.edges().set_index(["source", "target"]).sort_index() for each in (one, other)]
    pd.testing.assert_frame_equal(*edges, rtol=1e-3, atol=1e-4)


def test_batches_in_lockstep_give_what_threads_give(monkeypatch, x64, request):
    data = dataset(noise=0.02)
    courses = TimeCourses(data, NetGenerator())
    problem, layout, units = standardise(courses, candidates(data))
    paths = courses.perturbed(0.02 * units.level, 5, seed=0)[1] / units.level

    def models():
        lanes = Lanes(5, 3)
        return lanes.map(search.searcher(problem, layout, lanes, joint.rewired), paths).model

    in_threads = models()
    request.getfixturevalue("unoptimised")
    monkeypatch.setattr(hardware, "in_lockstep", lambda: True)
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4), models(), in_threads)


def test_the_nominal_fit_has_one_lane_to_itself(noisy, monkeypatch):
    made = []
    monkeypatch.setattr(
        "grnjax.methods.netgenerator.method.Lanes",
        lambda count, at_once: made.append(count) or Lanes(count, at_once),
    )
    infer(noisy, NetGenerator(resamples=3))
    assert made == [1, 3]


@pytest.mark.gpu
@BOTH
def test_the_gpu_gives_what_the_cpu_gives(method):
    data = dataset(noise=0.02)
    with jax.default_device(jax.devices("cpu")[0]):
        on_cpu = infer(data, method(resamples=5))
    agree(infer(data, method(resamples=5)), on_cpu)
