import jax
import numpy as np
import pytest

import grnjax
from benchmarks.synthetic import perturbations
from grnjax.data.candidates import candidates
from grnjax.methods.path import likelihood
from grnjax.methods.path.moves import blocks
from grnjax.methods.path.moves.regression import Prior, swept_grams
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.start import start_of
from tests.path.small import with_rough_activities


@pytest.mark.usefixtures("x64", "unoptimised")
def test_genes_in_overlapping_blocks_give_what_they_give_all_at_once(monkeypatch):
    data = perturbations(21, 0, 2, times=np.arange(4.0)).data
    problem = problem_of(grnjax.LatentPath(), data, candidates(data), padded=False)
    rng, now = np.random.default_rng(0), start_of(problem)
    regulator = rng.integers(21, size=now.edges.regulator.shape)
    noise = rng.normal(size=(21, problem.model.design.gap.size)).astype(np.float32)
    prior = Prior(*rng.uniform(0.5, 1, (2, 21, 9)), rng.integers(-1, 9, (21, 1)))

    def solved(block):
        def of(model, now):
            model = with_rough_activities(model)
            genes, mean = likelihood.filter_of(model, now.kinetics), model.design.rough_level
            return swept_grams(model, genes, mean, regulator, now.edges.response, prior, noise)

        monkeypatch.setattr(blocks, "_CPU_BLOCK", block)
        return jax.jit(of)(problem.model, now)

    for parts, whole in zip(solved(8), solved(64), strict=True):
        np.testing.assert_allclose(parts, whole, rtol=1e-3, atol=1e-5 * np.abs(whole).max())
