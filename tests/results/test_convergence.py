import arviz
import numpy as np
import pytest
from scipy.signal import lfilter

from grnjax.results.convergence import bulk_ess, r_hat, tail_ess


@pytest.mark.parametrize(("memory", "offset", "spread"), [(0, 0, 1), (0.9, 0, 1), (0.5, 1, 3)])
def test_figures_match_arviz(memory, offset, spread):
    draws = lfilter([1], [1, -memory], np.random.default_rng(0).standard_t(5, (4, 1000)))
    draws[0] = spread * draws[0] + offset
    assert r_hat(draws[..., None])[0] == pytest.approx(arviz.rhat(draws), rel=1e-4)
    assert bulk_ess(draws[..., None])[0] == pytest.approx(arviz.ess(draws), rel=0.03)
    tails = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
    assert tail_ess(draws[..., None])[0] == pytest.approx(tails, rel=0.03)


def test_chains_that_never_move_do_not_agree():
    stuck = np.ones((4, 100, 1)) * np.arange(4)[:, None, None]
    assert r_hat(stuck)[0] > 10
    assert bulk_ess(stuck)[0] < 10
