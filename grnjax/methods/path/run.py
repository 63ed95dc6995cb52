"""Runs the latent-path method, sampling on until the chains agree."""

import jax
import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.chains import Chains
from grnjax.engine.hardware import on_accelerator
from grnjax.engine.job import Job
from grnjax.engine.memory import lanes_at_once
from grnjax.engine.progress import progress_bar
from grnjax.methods.path.diagnosis import Agreement, agreement_of
from grnjax.methods.path.kernel import PathKernel, State
from grnjax.methods.path.offer import appeal_of
from grnjax.methods.path.plan import Plan, needs_of, plan_of
from grnjax.methods.path.problem import Problem, problem_of
from grnjax.methods.path.settings import LatentPath
from grnjax.methods.path.summary import result_of
from grnjax.results.result import Result

# A block of genes' whitened columns should stay in a CPU's cache.
_CPU_BLOCK_POINTS = 2000


def kernel_of(problem: Problem) -> PathKernel:
    nodes, experiments, genes = problem.model.design.guess.shape
    at_once = genes if on_accelerator() else -(-_CPU_BLOCK_POINTS // (nodes * experiments))
    warmup = np.asarray(plan_of(problem).warmup)
    return PathKernel(problem.model.in_single_precision(), warmup, min(at_once, genes))


def run(settings: LatentPath, data: Dataset, edges: Candidates, job: Job) -> Result:
    problem = problem_of(settings, data, edges)
    plan, kernel = plan_of(problem), kernel_of(problem)
    at_once = lanes_at_once(needs_of(problem, plan, kernel.genes_at_once), job)
    chains = Chains(kernel, job, chains=settings.chains, at_once=at_once)
    _warm_up(chains, problem, plan, job)
    agreement = _sample(chains, problem, plan, job)
    return result_of(problem, _last_draws(chains, plan.draws), agreement)


def _warm_up(chains: Chains, problem: Problem, plan: Plan, job: Job) -> None:
    """Now and then the chains pool what they have seen, to offer the regulators in doubt more."""
    with progress_bar("Warm-up", plan.warmup, job.progress) as advance:
        for start, stop in plan.tuning_spans:
            if chains.reach(stop, advance=advance):
                states = chains.states
                appeal = appeal_of(problem.model, states.chance_sum.mean(axis=0) / (stop - start))
                chains.states = _next_round(states._replace(appeal=(states.appeal + appeal) / 2))


def _sample(chains: Chains, problem: Problem, plan: Plan, job: Job) -> Agreement:
    """Rounds before the last two count as further warm-up."""
    for number, sweeps in enumerate(plan.rounds, 1):
        total = sum(plan.rounds[:number])
        with progress_bar(f"Sampling, round {number}", sweeps, job.progress) as advance:
            thin = sweeps // plan.draws_per_round
            if not chains.reach(plan.warmup + total, thin=thin, advance=advance):
                continue
        if number > 1:
            sums = chains.states.earlier_chance_sum, chains.states.chance_sum
            agreement = agreement_of(problem, sums, plan.warmup, plan.rounds[:number])
            if agreement.reached or number == len(plan.rounds):
                break
        chains.states = _next_round(chains.states)
        chains.records = _last_draws(chains, plan.draws_per_round)
    return agreement


def _next_round(states: State) -> State:
    return states._replace(earlier_chance_sum=states.chance_sum, chance_sum=0 * states.chance_sum)


def _last_draws(chains: Chains, count: int) -> dict[str, object]:
    return jax.tree.map(lambda kept: kept[:, -count:], chains.records)
