"""Independent references that several test modules share."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import grnjax
from grnjax.results.convergence import bulk_ess


def paper_slope(x, synthesis, decay, weight, threshold, coefficient):
    """Equations 1 and 2 of Mazur et al., typed as printed."""
    h = np.maximum(x, 0) ** coefficient / (np.maximum(x, 0) ** coefficient + threshold**coefficient)
    f = np.where(weight > 0, h[..., None, :], 1 - h[..., None, :])
    return synthesis - decay * x + np.sum(np.abs(weight) * f, axis=-1)


RING = np.array([[0, 0, -1.5], [1.5, 0, 0], [0, 1.5, 0]])
RING_EDGES = {("A", "B", 1), ("B", "C", 1), ("C", "A", -1)}


def ring_table(times=None, experiments=3, noise=0.02, seed=0):
    """A -> B -> C -| A from random starts, as a long table."""
    rng = np.random.default_rng(seed)
    times = np.linspace(0, 7, 15) if times is None else times
    frames = []
    for experiment in range(experiments):
        path = solve_ivp(
            lambda _, x: paper_slope(x, 0.2, 1.0, RING, 0.9, 4.0),
            (0, times[-1]),
            rng.uniform(0.1, 1.8, 3),
            t_eval=times,
            rtol=1e-8,
        ).y.T
        values = pd.DataFrame(path + rng.normal(0, noise, path.shape), columns=list("ABC"))
        frames.append(values.assign(experiment=f"e{experiment}", time=times))
    return pd.concat(frames, ignore_index=True)


def ring_data(**design):
    return grnjax.read(ring_table(**design), scale="linear")


def selected(fit):
    edges = fit.edges().query("selected")
    return set(zip(edges["source"], edges["target"], edges["sign"], strict=True))


def z_scores(draws, expected):
    """How far the means of draws [chain, draw, quantity] are off, in Monte Carlo errors."""
    error = draws.std(axis=(0, 1)) / np.sqrt(bulk_ess(draws))
    return (draws.mean(axis=(0, 1)) - expected) / error
