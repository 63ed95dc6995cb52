"""Every method gives on a GPU what it gives on the CPU, within Monte Carlo error."""

import jax
import numpy as np
import pytest

import grnjax
from tests.support import ring_data

pytestmark = [pytest.mark.gpu, pytest.mark.slow]


@pytest.mark.parametrize(
    "method",
    [
        grnjax.LatentPath(warmup=200, substeps=2),
        grnjax.SlopeMatching(chains=8, warmup=200, draws=250),
    ],
    ids=lambda method: method.name,
)
def test_edge_probabilities_and_simulations_match_the_cpus(method):
    def run():
        fit = grnjax.infer(ring_data(noise=0.1), method, progress=False)
        confidence = fit.edges().sort_values(["source", "target"])["confidence"].to_numpy()
        return confidence, fit.simulate([1.0, 3.0], experiment="e0").mean("draw").values

    on_gpu = run()
    with jax.default_device(jax.devices("cpu")[0]):
        on_cpu = run()
    np.testing.assert_allclose(on_gpu[0], on_cpu[0], atol=0.1)
    np.testing.assert_allclose(on_gpu[1], on_cpu[1], atol=0.03)
