"""A small known network, simulated and then inferred."""

from functools import partial

import jax
import numpy as np
import pandas as pd
from scipy.integrate import odeint

from grnjax.api.fit import Fit
from grnjax.api.infer import infer
from grnjax.data.dataset import Dataset
from grnjax.models.hill import hill_slope

_GENES = ("G1", "G2", "G3", "G4", "G5")
# The five-gene oscillator of Mazur et al. 2009, [target, source].
WEIGHTS = 2.0 * np.array(
    [[0, 0, 0, 0, 1], [1, 0, 0, 0, 0], [1, 0, 0, 0, 0], [1, 0, -1, 0, 0], [0, -1, 0, 1, 0]]
)
DECAY = np.array([0.9, 0.9, 0.9, 1.5, 1.5])
_TIMES = np.linspace(0, 7, 15)
_EXPERIMENTS, _NOISE = 4, 0.05


def demo_data(seed: int = 0) -> tuple[Dataset, pd.DataFrame]:
    """Four noisy time courses from random starts, and the true edges."""
    rng, genes = np.random.default_rng(seed), len(_GENES)
    slope = partial(
        jax.jit(hill_slope),
        synthesis=0.2,
        decay=DECAY,
        weight=WEIGHTS,
        threshold=1.5,
        coefficient=5.0,
    )
    with jax.enable_x64(True):
        starts = rng.uniform(0.5, 3, (_EXPERIMENTS, genes))
        values = np.vstack([odeint(lambda levels, _: slope(levels), x, _TIMES) for x in starts])
    data = Dataset(
        genes=_GENES,
        values=np.maximum(values + rng.normal(0, _NOISE, values.shape), 0),
        time=np.tile(_TIMES, _EXPERIMENTS),
        experiment=np.repeat(np.arange(1, _EXPERIMENTS + 1), len(_TIMES)),
        replicate=np.ones(len(values), int),
        scale="linear",
    )
    target, source = np.nonzero(WEIGHTS)
    names = np.array(_GENES)
    signs = np.where(WEIGHTS[target, source] > 0, "+", "-")
    return data, pd.DataFrame({"source": names[source], "target": names[target], "sign": signs})


def run_demo(seed: int = 0, progress: bool = True) -> tuple[Fit, pd.DataFrame]:
    """The default method's fit of the demonstration data, and the true edges."""
    data, truth = demo_data(seed)
    return infer(data, seed=seed, progress=progress), truth
