import equinox as eqx
import jax
import numpy as np
import pytest

from grnjax.engine.chains import Chains

TRACES = []


class Walk(eqx.Module):
    pull: np.ndarray

    def start(self, key):
        return jax.random.normal(key, (2,))

    def step(self, key, state):
        TRACES.append(1)
        return self.pull * state + jax.random.normal(key, (2,))

    def record(self, state):
        return {"x": state}


def walk(seed=0, **options):
    return Chains(Walk(np.array(0.5)), chains=3, seed=seed, **options)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("lockstep", [False, True])
def test_draws_depend_on_the_seed_alone(lockstep):
    expected = walk(lockstep=False).sample(260)["x"]
    chains = walk(lockstep=lockstep)
    chains.discard(20)
    thinned = chains.sample(120, thin=2)["x"]
    assert thinned.dtype == np.float64
    np.testing.assert_allclose(thinned, expected[:, 21::2])
    np.testing.assert_allclose(chains.states, expected[:, -1])
    assert not np.allclose(walk(seed=1).sample(260)["x"], expected)
    assert not np.allclose(expected[0], expected[1])


def test_chunks_of_any_length_share_one_trace():
    chains = walk()
    chains.discard(1)
    TRACES.clear()
    chains.discard(7)
    chains.sample(250, thin=3)
    assert not TRACES


def test_progress_goes_to_standard_error(capsys):
    walk(progress=True).sample(5)
    shown = capsys.readouterr()
    assert "100%" in shown.err
    assert not shown.out
