"""Small known systems, simulated by SciPy.

All have five genes, two stimuli and two fitted experiments of at most ten times, so that the tests
share one compiled search.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import grnjax

GENES = ["A", "B", "C", "D", "E"]
SOURCES = [*GENES, "u", "v"]
TIMES = np.array([0, 0.5, 1, 2, 3, 4, 6, 8, 12, 16])
DECAY = np.array([0.9, 0.5, 1.2, 0.35, 0.7])
CASCADE = {"uA": 1.0, "vB": 0.6, "AC": 1.2, "BC": -0.9, "CD": 0.5, "BE": -0.8}
STEPS = {"U": [(0, 1, 0)], "V": [(0, 0, 1)]}


def matrix(edges):
    weights = np.zeros((len(GENES), len(SOURCES)))
    for (source, target), weight in edges.items():
        weights[GENES.index(target), SOURCES.index(source)] = weight
    return weights


def paths(edges, rows, times, *, decay=DECAY, second_order="", response=None, held=None, acts=1):
    """Distances from rest. `held` maps genes to the distance at which they are clamped."""
    weights, chained = matrix(edges), np.isin(GENES, list(second_order))
    free = ~np.isin(GENES, list(held or ()))

    def velocity(_, state, doses):
        level, hidden = state.reshape(2, -1)
        summed = weights @ np.append(acts * level, doses)
        aim = (summed if response is None else response(summed)) / decay
        change = np.where(chained, 2 * (hidden - level), aim - level)
        return np.append(free * decay * change, 2 * decay * (aim - hidden))

    state = np.tile([(held or {}).get(gene, 0.0) for gene in GENES], 2)
    levels = np.zeros((len(times), len(GENES)))
    for (start, *doses), (end, *_) in pairwise([*rows, (times[-1],)]):
        tight = {"rtol": 1e-9, "atol": 1e-11, "dense_output": True}
        piece = solve_ivp(velocity, (start, end), state, "LSODA", args=(doses,), **tight)
        inside = (times >= start) & (times <= end)
        if inside.any():
            levels[inside] = piece.sol(times[inside])[: len(GENES)].T
        state = piece.y[:, -1]
    return levels


def table(courses, *, noise=0.01, replicates=1, rest=5.0, seed=0):
    """The long table of `courses`, which maps experiments to (times, distances from rest)."""
    rng = np.random.default_rng(seed)
    parts = [
        pd.DataFrame(
            rest + levels + noise * rng.standard_normal(levels.shape), columns=GENES
        ).assign(experiment=name, replicate=replicate, time=times)
        for name, (times, levels) in courses.items()
        for replicate in range(replicates)
    ]
    return pd.concat(parts, ignore_index=True)


def stimuli(design):
    rows = [(name, *row) for name, course in design.items() for row in course]
    return pd.DataFrame(rows, columns=["experiment", "time", "u", "v"])


def dataset(edges=CASCADE, design=STEPS, *, noise=0.01, replicates=1, seed=0, **dynamics):
    courses = {
        name: (TIMES, paths(edges, rows, TIMES, **dynamics)) for name, rows in design.items()
    }
    measured = table(courses, noise=noise, replicates=replicates, seed=seed)
    return grnjax.read(measured, stimuli=stimuli(design), scale="linear")


def infer(data, method=None, **options):
    return grnjax.infer(data, method or grnjax.NetGenerator(resamples=0), progress=False, **options)


def selected(fit):
    chosen = fit.edges().query("selected")
    return dict(zip(chosen["source"] + chosen["target"], chosen["weight"], strict=True))


def signs(edges):
    return {edge: np.sign(weight) for edge, weight in edges.items()}
