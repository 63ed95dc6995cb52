"""Four genes at seven times, few enough to write each gene's likelihood as one normal density."""

from functools import cache

import jax
import numpy as np
import pandas as pd

import grnjax
from grnjax.data.candidates import candidates
from grnjax.methods.path.kernel import PathKernel
from grnjax.methods.path.problem import problem_of
from tests.support import ring_table

DECAY, PROCESS, NOISE = 0.6, 0.004, 0.003


@cache
def small_case():
    table = ring_table(np.arange(7.0) / 2, experiments=1, noise=0.05)
    table["D"] = table["A"] + np.linspace(0.3, 0, 7)
    table.loc[3, "B"] = np.nan
    data = grnjax.read(table, scale="linear", stimuli=pd.DataFrame({"time": [1.0], "u": [1.0]}))
    settings = grnjax.LatentPath(max_regulators=2, delays=(0, 0.5))
    with jax.enable_x64(True):
        problem = problem_of(settings, data, candidates(data))
        kernel = PathKernel(problem.model, np.array(0), 4)
        unknowns = jax.jit(lambda kernel: kernel.start(jax.random.key(0)))(kernel).unknowns
    # The last trait makes the noise independent of the level.
    traits = np.tile([*np.log([DECAY, PROCESS, NOISE]), -40], (4, 1))
    return kernel.model, jax.device_get(unknowns)._replace(traits=traits)


def dense_gaussian(model, activity, gene, decay=DECAY):
    """Measurements and activities as one normal vector: its values, its mean's map, covariance."""
    nodes = len(activity)
    kept = np.exp(-decay * model.design.gap[1, 0])
    spread = np.tril(kept ** np.subtract.outer(np.arange(nodes), np.arange(nodes)))
    step = (PROCESS + 1e-7) * (1 - kept**2) / (1 - np.exp(-2 * decay))
    path = spread @ np.diag([1.0] + [step] * (nodes - 1)) @ spread.T
    seen = model.design.counts[:, 0, 0, gene] > 0
    rows = np.vstack([np.eye(nodes)[seen], np.eye(nodes)])
    noise = (NOISE + 1e-7) * np.repeat([1, model.activity_noise[gene]], [seen.sum(), nodes])
    values = np.append(model.design.means[seen, 0, 0, gene], activity[:, 0, gene])
    from_goal = rows @ spread * np.append(0, [1 - kept] * (nodes - 1))
    return values - 0.5 * rows @ spread[:, 0], from_goal, rows @ path @ rows.T + np.diag(noise)
