import jax
import numpy as np
import pytest

import grnjax
from benchmarks.synthetic import perturbations
from grnjax.data.candidates import candidates
from grnjax.engine.programs import QUICK_COMPILATION, cpu_options
from grnjax.methods.path import likelihood, regulation
from grnjax.methods.path.moves import regression
from grnjax.methods.path.problem import problem_of
from grnjax.methods.path.start import start_of


@pytest.mark.usefixtures("x64")
def test_genes_in_overlapping_blocks_give_what_they_give_all_at_once(monkeypatch):
    data = perturbations(21, 0, 2, times=np.arange(4.0)).data
    problem = problem_of(grnjax.LatentPath(), data, candidates(data), padded=False)
    rng, now = np.random.default_rng(0), start_of(problem)
    regulator = rng.integers(21, size=now.edges.regulator.shape)
    noise = rng.normal(size=(21, problem.model.design.gap.size)).astype(np.float32)

    def solved(block):
        def of(model, now):
            genes = likelihood.filter_of(model, now.kinetics)
            acting = regulation.acting_rows(model, now.activity)
            return regression.regressions(
                *(model, genes, model.design.rough_level, acting, regulator, now.edges.response),
                *(noise, lambda gram, number: gram + number, np.arange(21.0)),
            )

        monkeypatch.setattr(regression, "_CPU_BLOCK", block)
        return jax.jit(of, compiler_options=cpu_options(**QUICK_COMPILATION))(problem.model, now)

    whole = solved(64)
    np.testing.assert_allclose(solved(8), whole, rtol=1e-3, atol=1e-5 * np.abs(whole).max())
