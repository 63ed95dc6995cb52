"""Runs the latent-path method, sampling on until the chains agree."""

import jax
import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.batch import on_accelerator
from grnjax.engine.chains import Chains
from grnjax.engine.progress import progress_bar
from grnjax.methods.path.diagnosis import Agreement, agreement_of
from grnjax.methods.path.kernel import PathKernel
from grnjax.methods.path.problem import Problem, problem_of
from grnjax.methods.path.settings import LatentPath
from grnjax.methods.path.summary import result_of
from grnjax.results.result import Result

# A block of genes' whitened columns should stay in a CPU's cache.
_CPU_BLOCK_POINTS = 2000
_MOST_WORK, _MOST_SWEEPS = 10_000_000, 3000


def kernel_of(problem: Problem) -> PathKernel:
    nodes, experiments, genes = problem.model.design.guess.shape
    at_once = genes if on_accelerator() else -(-_CPU_BLOCK_POINTS // (nodes * experiments))
    return PathKernel(problem.model, np.asarray(problem.settings.warmup), at_once)


def run(
    settings: LatentPath, data: Dataset, edges: Candidates, *, seed: int, progress: bool
) -> Result:
    problem = problem_of(settings, data, edges)
    chains = Chains(kernel_of(problem), chains=settings.chains, seed=seed, progress=progress)
    chains.discard(settings.warmup)
    cap = settings.max_sweeps or min(_MOST_WORK // problem.model.design.guess.size, _MOST_SWEEPS)
    records, thin = chains.sample(settings.draws), 1
    agreement = _agreement(problem, chains)
    goes_on = settings.chains > 1 and not agreement.reached and agreement.sweeps < cap
    with progress_bar("Until the chains agree", cap - settings.draws, progress and goes_on) as tick:
        while goes_on and not agreement.reached and agreement.sweeps < cap:
            # The kept draws stay evenly spread over all sweeps, and about twice `draws` at most.
            if len(records["traits"][0]) >= 2 * settings.draws:
                records, thin = jax.tree.map(lambda kept: kept[:, 1::2], records), 2 * thin
            count = min(settings.draws // 2, -(-(cap - agreement.sweeps) // thin))
            more = chains.sample(count, thin, label=None)
            records = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), records, more)
            agreement = _agreement(problem, chains)
            tick(count * thin)
    picks = np.linspace(0, len(records["traits"][0]) - 1, settings.draws).round().astype(int)
    return result_of(problem, jax.tree.map(lambda kept: kept[:, picks], records), agreement)


def _agreement(problem: Problem, chains: Chains) -> Agreement:
    sweeps = chains.steps - problem.settings.warmup
    return agreement_of(problem, chains.states.chance_sum / sweeps, sweeps)
