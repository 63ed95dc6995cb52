import dataclasses

import arviz
import jax
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest

import grnjax
from benchmarks.papers.mazur_tables import as_matrix
from grnjax.data.candidates import candidates
from grnjax.methods.path.confidence import confidence_of, within_rate
from grnjax.methods.path.problem import problem_of
from tests.support import RING, RING_EDGES, ring_data, ring_table, selected

QUICK = grnjax.LatentPath(max_sweeps=200, substeps=3)


def infer(data, method=QUICK, **options):
    return grnjax.infer(data, method, progress=False, **options)


def probabilities(fit):
    return fit.edges().set_index(["source", "target"])["confidence"].sort_index()


@pytest.fixture(scope="module")
def fit():
    return infer(ring_data())


@pytest.mark.slow
class TestOnThreeGenes:
    """All of one shape, so that they share one compilation."""

    def test_it_recovers_the_ring_and_its_parameters(self, fit):
        assert selected(fit) == RING_EDGES
        assert fit.diagnosis.ok
        weights = as_matrix(fit.edges().query("selected"), tuple("ABC"))
        np.testing.assert_allclose(weights, RING, atol=0.5)
        np.testing.assert_allclose(fit.result.draws["decay"].mean(), 1, rtol=0.25)
        np.testing.assert_allclose(fit.result.draws["noise_sd"].mean(), 0.02, rtol=0.4)

    def test_every_draw_can_be_simulated_and_follows_the_truth(self, fit):
        draws, clean = fit.result.draws, ring_table(noise=0).query("experiment == 'e1'")
        assert (draws["decay"] > 0).all()
        paths = fit.simulate(clean["time"], experiment="e1")
        assert paths.min() >= 0
        for path in (
            paths.mean("draw"),
            *(fit.simulate(clean["time"], experiment="e1", summary=s) for s in ("mean", "map")),
        ):
            assert np.sqrt(np.mean((path.values - clean[list("ABC")].to_numpy()) ** 2)) < 0.08

    def test_it_survives_storage_and_reaches_arviz(self, fit, tmp_path):
        fit.save(tmp_path / "fit.nc")
        loaded = grnjax.load(tmp_path / "fit.nc")
        pd.testing.assert_frame_equal(loaded.edges(), fit.edges())
        weight = loaded.to_arviz().posterior["weight"].sel(edge="C -> A")
        assert float(weight.mean()) == pytest.approx(-1.5, abs=0.5)
        assert "decay[B]" in arviz.summary(loaded.to_arviz(), var_names=["decay"]).index

    def test_units_scale_and_column_order_do_not_matter(self, fit):
        table = ring_table().eval("time = time * 60\nA = A * 1e6\nB = B * 1e-4")
        table[list("ABC")] = np.log2(table[list("ABC")])
        other = infer(grnjax.read(table[["experiment", "time", "C", "A", "B"]], scale="log2"))
        errors = [
            each.details["probability_error"].to_series().swaplevel() for each in (fit, other)
        ]
        error = ((errors[0] ** 2 + errors[1] ** 2) ** 0.5).loc[probabilities(fit).index]
        gap = (probabilities(other) - probabilities(fit)).abs()
        assert (gap <= 4 * error + 0.01).all()
        assert selected(other) == RING_EDGES
        weights = as_matrix(other.edges().query("selected"), tuple("ABC"))
        np.testing.assert_allclose(weights * 60 / [[1e6], [1e-4], [1]], RING, atol=0.5)

    def test_missing_values_are_bridged(self):
        table = ring_table()
        lost = np.random.default_rng(0).random((len(table), 3)) < 0.2
        table[list("ABC")] = table[list("ABC")].mask(lost)
        assert selected(infer(grnjax.read(table, scale="linear"))) == RING_EDGES

    def test_independent_noise_gives_no_edge(self):
        table = ring_table()
        for seed in range(3):
            table[list("ABC")] = np.random.default_rng(seed).normal(1, 0.2, (len(table), 3))
            assert not selected(infer(grnjax.read(table, scale="linear")))

    def test_fixed_knowledge_binds_and_flexible_knowledge_yields(self):
        rows = [("A", "C", "-", "fix"), ("B", "A", "0", "fix"), ("A", "B", "0", "flexible")]
        prior = grnjax.read_prior(pd.DataFrame(rows, columns=["source", "target", "sign", "mode"]))
        informed = infer(ring_data(), prior=prior)
        assert selected(informed) == RING_EDGES | {("A", "C", -1)}
        assert ("B", "A") not in probabilities(informed).index
        assert (informed.to_arviz().posterior["weight"].sel(edge="A -> C") < 0).all()

    def test_a_declared_knockout_is_not_blamed_on_regulators(self):
        table = ring_table()
        lost, time = table["experiment"] == "e2", table["time"]
        # Without A, B falls to its basal level; A and B then decay in closed form.
        noise = np.random.default_rng(1).normal(0, 0.01, (lost.sum(), 3))
        table.loc[lost, list("ABC")] = np.abs(
            np.outer(np.exp(-time[lost]), [0.3, 0.1, 0.5]) + np.array([0, 0.2, 0.2]) + noise
        )
        knockout = pd.DataFrame({"experiment": ["e2"], "gene": ["A"]})
        known = infer(grnjax.read(table, scale="linear", interventions=knockout))
        assert selected(known) == RING_EDGES
        end = known.simulate([7.0], experiment="e2").mean("draw").squeeze()
        np.testing.assert_allclose(end, [0, 0.2, 0.2], atol=0.06)

    def test_a_run_that_is_too_short_says_so(self):
        hasty = infer(ring_data(), dataclasses.replace(QUICK, warmup=16, max_sweeps=16))
        assert not hasty.diagnosis.findings[0].ok
        assert "raise warmup" in str(hasty.diagnosis)

    def test_the_same_seed_gives_the_same_result(self, fit):
        pd.testing.assert_frame_equal(infer(ring_data()).edges(), fit.edges(), check_exact=True)

    def test_a_sample_that_is_too_high_is_named_and_gives_no_edge(self, fit):
        table = ring_table()
        table.loc[20, list("ABC")] *= 4
        spoilt = infer(grnjax.read(table, scale="linear"))
        assert selected(spoilt) == RING_EDGES
        assert np.flatnonzero(spoilt.details["discounted"]).tolist() == [20]
        assert "e1, replicate 1, time 2.5 (" in str(spoilt.diagnosis)
        factor = spoilt.result.draws["sample_factor"]
        assert float(factor[20]) == pytest.approx(4, rel=0.1)
        assert spoilt.goodness_of_fit()["explained"].min() > 0.8
        assert "Discounted" not in str(fit.diagnosis)

    def test_a_single_wild_value_is_discounted(self):
        table = ring_table()
        table.loc[20, "B"] += 1.5
        spoilt = infer(grnjax.read(table, scale="linear"))
        assert selected(spoilt) >= RING_EDGES
        assert spoilt.edges()["weight"][3:].abs().max() < 0.3
        weight = spoilt.details["measurement_weight"]
        assert weight[20, 1] == weight.min() < 0.05

    def test_a_half_life_holds_where_the_data_are_silent(self):
        method = dataclasses.replace(QUICK, half_lives={"A": 0.2})
        table = ring_table()
        table[list("ABC")] = np.random.default_rng(0).normal(1, 0.2, (len(table), 3))
        half_life = (
            np.log(2) / infer(grnjax.read(table, scale="linear"), method).result.draws["decay"]
        )
        assert float(half_life.sel(gene="A").median()) == pytest.approx(0.2, rel=0.25)
        spread = np.log(half_life).std(("chain", "draw"))
        assert spread[0] < 0.3 < spread[1:].min()

    def test_the_posterior_gives_a_density_and_prior_simulations(self, unoptimised):
        density = grnjax.posterior(ring_data(), dataclasses.replace(QUICK, warmup=20))
        draw, start = jax.jit(density.sample)(jax.random.key(0)), density.init(jax.random.key(0))
        assert draw.concentrations.shape == (45, 3)
        log_density = jax.jit(density.log_density)
        assert -np.inf < log_density(draw.unknowns) < log_density(start)

    def test_one_chain_is_sampled_although_two_compare_the_links(self):
        fit = infer(ring_data(), dataclasses.replace(QUICK, chains=1, warmup=21, max_sweeps=8))
        assert fit.result.draws.sizes["chain"] == 1
        assert "raise chains" in fit.diagnosis.findings[0].text

    def test_it_samples_on_until_the_chains_agree(self):
        short = dataclasses.replace(QUICK, warmup=16, draws=40, max_sweeps=3000)
        patient = infer(ring_data(noise=0.3), short)
        assert patient.diagnosis.findings[0].ok
        assert 80 < patient.diagnosis.figures["sweeps"] < 2000
        assert patient.result.draws.sizes["draw"] == 40


@pytest.mark.slow
def test_uneven_times_replicates_batches_a_stimulus_and_full_slots():
    rng, times = np.random.default_rng(0), np.array([0, 3, 6, 12, 24, 48, 72, 128, 256, 384.0])
    frames = []
    for name, (u, v) in {"none": (0, 0), "u": (1, 0), "v": (0, 1), "both": (1, 1)}.items():
        rise, late = 1 - np.exp(-times / 30), 1 - np.exp(-times / 30) * (1 + times / 30)
        levels = np.transpose([1 + 3 * u * rise, 1 + 3 * v * rise, 1 + 2 * (u + v) * late])
        for replicate in range(3):
            values = np.log2(levels) + rng.normal(0, 0.05, levels.shape) + (replicate == 2) * 0.5
            frame = pd.DataFrame(values, columns=list("ABC"))
            frames.append(
                frame.assign(experiment=name, replicate=replicate, batch=replicate // 2, time=times)
            )
    stimuli = pd.DataFrame(
        {"experiment": ["u", "v", "both"], "time": 0, "u": [9, 0, 9], "v": [0, 1, 1]}
    )
    data = grnjax.read(pd.concat(frames), scale="log2", stimuli=stimuli)
    fit = infer(data, dataclasses.replace(QUICK, max_regulators=1, substeps=None))
    assert {("u", "A", 1), ("v", "B", 1)} <= selected(fit)
    # What a batch does to all genes alike, its samples' factors can do too.
    factors = np.log2(fit.result.draws[["batch_factor", "sample_factor"]]).mean(("chain", "draw"))
    shared = np.diff(pd.Series(factors["sample_factor"]).groupby(data.batch).mean())
    np.testing.assert_allclose(factors["batch_factor"].diff("batch") + shared, 0.5, atol=0.05)
    assert "C filled all 1 slots" in str(fit.diagnosis)
    ends = fit.simulate([0, 384], experiment="u").mean("draw").sel(gene="A")
    assert float(ends.diff("time").item()) == pytest.approx(2, abs=0.15)


@pytest.mark.slow
def test_dream4_is_ranked_better_than_by_the_best_peer(public_data):
    folder, precisions = public_data / "dream4", []
    for k in (1, 2, 3):
        stem = f"{folder}/insilico_size10_{k}"
        data = grnjax.read(
            f"{stem}_timeseries.tsv", scale="linear", stimuli=folder / "stimuli_size10.csv"
        )
        fit = infer(data, grnjax.LatentPath(warmup=64, max_sweeps=64))
        precisions.append(grnjax.score(fit.edges(), f"{stem}_goldstandard.tsv").average_precision)
    assert np.mean(precisions) > 0.66


@pytest.mark.parametrize(
    ("probability", "count"),
    [([1, 0.9, 0.85, 0.6], 3), ([0.8, 0.1], 0), ([1] * 9 + [0.6], 9), ([1, 0.82, 0.82], 1)],
)
def test_selection_keeps_the_rate_and_never_splits_a_tie(probability, count):
    assert within_rate(np.array(probability), 0.1).tolist() == [
        k < count for k in range(len(probability))
    ]


def test_certain_stimulus_edges_and_fixed_edges_do_not_dilute_the_rate():
    data = grnjax.read(
        ring_table(), scale="linear", stimuli=pd.DataFrame({"time": [1.0], "u": [1]})
    )
    fixed = pd.DataFrame({"source": ["A", "B"], "target": ["B", "C"], "mode": "fix"})
    probability = np.array([[0, 0.7, 0, 1], [1, 0, 0, 1], [0, 1, 0, 0.8]])
    problem = problem_of(QUICK, data, candidates(data, grnjax.read_prior(fixed)))
    calibration = problem.model.calibration._replace(model_error=0.0)
    model = dataclasses.replace(problem.model, calibration=calibration)
    problem, prior_log_odds = dataclasses.replace(problem, model=model), np.full((3, 4), -1.0)
    chosen = confidence_of(problem, probability, prior_log_odds).selected
    np.testing.assert_array_equal(chosen, probability > 0.75)
    assert within_rate(probability, 0.1)[0, 1]


@pytest.mark.parametrize(
    "setting",
    [
        {"chains": 0},
        {"false_discovery_rate": 1},
        {"delays": ()},
        {"delays": (-1,)},
        {"priors": {"speed": dist.Gamma(1.0, 1.0)}},
        {"priors": {"decay": dist.Normal(1.0, 1.0)}},
        {"observation": "counts"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(grnjax.InputError, match=next(iter(setting))):
        grnjax.LatentPath(**setting)
