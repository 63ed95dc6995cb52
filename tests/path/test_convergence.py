"""The diagnosis, on chains whose faults are known."""

import numpy as np
import pytest

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.convergence import convergence_of
from grnjax.methods.path.diagnosis import diagnose
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.unknowns import Edges
from tests.support import ring_data

RNG = np.random.default_rng(0)


def diagnosis(present, kinetics=None):
    """From whether each draw of each chain holds A -> B."""
    data, (chains, draws) = ring_data(), present.shape
    problem = problem_of(grnjax.LatentPath(chains=chains), data, candidates(data), padded=False)
    regulator = np.full((chains, draws, 3, 1), -1)
    regulator[:, :, 1, 0] = np.where(present, 0, -1)
    records = {
        "edges": Edges(regulator, None, None, np.zeros((chains, draws, 3, 0)), None),
        "kinetics": RNG.normal(size=(chains, draws, 3, 6)) + (0 if kinetics is None else kinetics),
    }
    sums = np.zeros((2, chains, 3, 3))
    sums[:, :, 1, 0] = present.reshape(chains, 2, -1).sum(axis=2).T
    found = convergence_of(problem, records, tuple(sums), 100, (draws // 2,) * 2)
    return diagnose(problem, found, np.zeros(3), np.zeros(45, bool), np.zeros(45))


def test_independent_draws_pass_with_the_binomial_error():
    found = diagnosis(RNG.random((40, 100)) < 0.3)
    assert found.ok
    assert found.figures["probability_error"] == pytest.approx(np.sqrt(0.21 / 4000), rel=0.3)


def test_many_frozen_chains_that_split_30_to_70_fail():
    found = diagnosis(np.tile(np.arange(96)[:, None] < 29, 20))
    assert not found.ok
    assert "do not agree on the edges in doubt: typically R-hat is above 10 " in found.text
    assert found.figures["probability_error"] == pytest.approx(np.sqrt(0.21 / 96), rel=0.02)


def test_chains_that_drift_together_fail():
    progress = np.linspace(0, 1, 200)
    assert not diagnosis(RNG.random((4, 200)) < 2 * progress - 0.5).ok
    drifting = diagnosis(RNG.random((4, 200)) < 0.3, 4 * progress[:, None, None])
    assert not drifting.ok
    assert "do not agree on the rates" in drifting.text


def test_one_gene_of_three_that_is_stuck_fails():
    apart = 5 * np.arange(4)[:, None, None, None] * (np.arange(3) == 0)[:, None]
    assert "noise of some genes" in diagnosis(RNG.random((4, 200)) < 0.3, apart).text


def test_a_run_that_is_too_short_or_has_too_few_chains_fails():
    assert not diagnosis(np.array([[0, 1, 0, 1]] * 4, bool)).ok
    assert "raise chains" in diagnosis(RNG.random((2, 400)) < 0.3).text
