"""Validation: what is held out, that none of it reaches a fit, and what it says of a null."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import grnjax
from grnjax.analysis.folds import folds_of, usual_folds
from grnjax.analysis.surrogates import surrogate_data, surrogate_prior
from grnjax.cli import options
from grnjax.data.design import Intervention, Stimuli
from grnjax.data.prior import KnownEdge
from tests.analysis.cultures import REST, RING, LeastSquares, cultures, own_curves
from tests.cli.running import run
from tests.results.built import with_steady

RNG = np.random.default_rng(0)
# A, B and C each drive three genes.
FANS = np.zeros((12, 12))
FANS[np.arange(3, 12), np.arange(9) % 3] = 1.5


def validated(data, **options):
    LeastSquares.fitted.clear()
    return grnjax.validate(data, LeastSquares(), progress=False, **options)


def prior_of(weights, genes="ABCDEFGHIJKL"):
    return grnjax.Prior(tuple(KnownEdge(genes[s], genes[t]) for t, s in np.argwhere(weights)))


def test_a_true_network_passes_and_its_figures_are_those_of_the_held_out_values():
    data = cultures()
    validation = validated(data)
    assert validation.ok
    assert [len(each.experiments) for each, _ in LeastSquares.fitted] == [6, 4, 4, 4, 6, 6, 6]
    assert (validation.figures["selected"], validation.figures["selected_on_surrogates"]) == (4, 0)
    assert validation.figures["error_to_mean"] < 0.3
    assert validation.figures["coverage"] > 0.5

    courses = data.values.reshape(6, -1, 4)
    unchanged = np.sqrt(np.mean((courses[:, 1:] - courses[:, :1]) ** 2, axis=(0, 1)))
    np.testing.assert_allclose(validation.genes["rmse_unchanged"], unchanged)
    assert validation.genes["values"].tolist() == [6 * 9] * 4
    for training, _ in LeastSquares.fitted[1:4]:
        rows = validation.predictions.query("gene == 'A'")
        unseen = rows[~rows["experiment"].isin(training.experiments)]
        np.testing.assert_allclose(unseen["training_mean"], training.values[:, 0].mean())


def test_nulls_are_rejected():
    assert [each.ok for each in validated(own_curves()).findings] == [False, False]
    # Decay alone predicts these, and no edge is needed.
    assert [each.ok for each in validated(cultures(0 * RING)).findings] == [True, False]


def test_a_copy_of_a_training_sample_is_not_scored():
    data = cultures(experiments=2)
    values = np.array(data.values)
    values[10:13] = values[:3]
    assert validated(replace(data, values=values), surrogates=0).predictions["time"].min() == 1.5


@pytest.mark.slow
@pytest.mark.parametrize("right", [True, False])
def test_prior_edges_are_ranked_by_fits_that_lack_them(right):
    prior = prior_of(FANS if right else np.c_[np.roll(FANS[:, :3], 1, axis=1), FANS[:, 3:]])
    validation = validated(cultures(FANS), prior=prior, regulators=list("ABC"), surrogates=0)
    believed = [edges.belief != 0 for _, edges in LeastSquares.fitted]
    np.testing.assert_array_equal(sum(believed[1:]), 2 * believed[0])
    assert len(validation.prior_edges) == 27
    assert validation.figures["prior_precision_of_chance"] == pytest.approx(1 / 3)
    assert (validation.figures["prior_precision"] == pytest.approx(1)) == right
    assert validation.findings[1].ok == right


@pytest.mark.parametrize("design", ["one course", "a stimulus each", "a drug and its control"])
def test_courses_that_cannot_go_whole_lose_each_block_once(design):
    data = cultures(experiments=1 if design == "one course" else 2)
    rows = {"0": ((0, (1, 0)),), "1": ((0, (0, 1)),)}
    if design == "a stimulus each":
        data = replace(data, stimuli=Stimuli(("u", "v"), rows))
    elif design == "a drug and its control":
        data = replace(data, stimuli=Stimuli(("u",), {"0": ((0, (1,)),)}), control="1")
    folds = folds_of(data, 3, RNG)
    expected = (data.time > 0) & (data.experiment != data.control)
    np.testing.assert_array_equal(sum(fold.hidden for fold in folds), expected)
    for fold in folds:
        assert not fold.whole
        np.testing.assert_array_equal(fold.starts, np.diff(fold.hidden * 1, append=0) == 1)
        masked = fold.training(data, keep_shape=True)
        np.testing.assert_array_equal(np.isnan(masked.values).all(axis=1), fold.hidden)
        assert len(fold.training(data, keep_shape=False).time) == np.sum(~fold.hidden)


def test_samples_without_a_time_go_whole_if_the_rest_shows_their_stimuli():
    data = with_steady(np.ones((4, 3)))
    assert {name for fold in folds_of(data, 3, RNG) for name in fold.whole} == {"lost", "fed"}
    data = with_steady(np.ones((4, 3)), course=False)
    assert {name for fold in folds_of(data, 3, RNG) for name in fold.whole} == {"lost"}


def test_surrogates_keep_each_regulators_smoothness_and_lose_its_links():
    data = cultures(experiments=60)
    data = replace(data, interventions=[Intervention("7", "A")])
    marked = np.where((data.experiment == "7")[:, None] & (np.arange(4) == 0), 0, data.values)
    other = surrogate_data(replace(data, values=marked), list("ABC"), RNG)
    np.testing.assert_array_equal(other.values[:, 3], data.values[:, 3])
    (moved,) = other.interventions
    assert set(other.experiment[other.values[:, 0] == 0]) == {moved.experiment}

    other = surrogate_data(data, list("ABC"), RNG)
    real, false = (each.values.reshape(60, -1, 4) - REST for each in (data, other))
    assert np.abs(np.diff(false, axis=1)).max() <= np.abs(np.diff(real, axis=1)).max()
    links = [np.corrcoef(c[:, :-1, 0].ravel(), c[:, 1:, 3].ravel())[0, 1] for c in (real, false)]
    assert abs(links[1]) < 0.25 < 0.5 < links[0]


def test_a_surrogate_prior_has_other_targets():
    real = prior_of(FANS)
    false = surrogate_prior(real, cultures(FANS), np.random.default_rng(0))
    assert len(set(real.edges) & set(false.edges)) < len(false.edges) - 3
    assert all(edge.source != edge.target for edge in false.edges)


@pytest.mark.parametrize("count", range(3, 8))
def test_no_usual_fold_holds_out_half_of_three_or_more_courses(count):
    table = pd.DataFrame(RNG.random((5 * count, 2)), columns=["A", "B"])
    experiment, time = np.divmod(table.index, 5)
    data = grnjax.read(table.assign(experiment=experiment, time=time), scale="linear")
    assert max(len(fold.whole) for fold in folds_of(data, usual_folds(data), RNG)) < count / 2


@pytest.mark.parametrize("options", [{"folds": 1}, {"folds": 2.5}, {"surrogates": -1}])
def test_bad_counts_are_refused(options):
    with pytest.raises(grnjax.InputError, match="whole number"):
        validated(cultures(), **options)


def test_the_command_writes_and_prints_the_validation(tmp_path, monkeypatch):
    monkeypatch.setattr(options, "method_object", lambda *_, **__: LeastSquares())
    cultures().to_frame().to_csv(tmp_path / "data.csv", index=False)
    command = "validate data.csv --scale linear --folds 2 --out checked"
    done = run(command, tmp_path)
    assert (done.code, done.out) == (0, (tmp_path / "checked/validation.txt").read_text())
    assert "On 6 whole experiments" in done.out
    assert pd.read_csv(tmp_path / "checked/genes.csv")["gene"].tolist() == list("ABCD")
    assert run(command, tmp_path).code == 2
