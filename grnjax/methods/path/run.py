"""Runs the latent-path method, sampling on until the chains have settled."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.chains import Chains
from grnjax.engine.job import Job
from grnjax.engine.lanes import taken
from grnjax.engine.memory import lanes_at_once
from grnjax.engine.programs import QUICK_COMPILATION
from grnjax.engine.progress import progress_bar
from grnjax.methods.path.convergence import Convergence, convergence_of
from grnjax.methods.path.kernel import PathKernel, next_round
from grnjax.methods.path.plan import Plan, needs_of, plan_of
from grnjax.methods.path.problem import Problem, problem_of
from grnjax.methods.path.proposal import first_proposal
from grnjax.methods.path.settings import PathSettings
from grnjax.methods.path.start import start_of
from grnjax.methods.path.summary import result_of
from grnjax.methods.path.warmup import warm_up
from grnjax.results.result import Result

# The first makes small sums twice as fast, and the second saves a quarter of the compilation.
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_llvm_disable_expensive_passes": True,
}


def kernel_of(problem: Problem, plan: Plan) -> PathKernel:
    model = problem.model
    likely = np.zeros(model.knowledge.allowed.shape)
    regulons = problem.sources.regulons.probability
    likely[: len(regulons), problem.columns[: regulons.shape[1]]] = regulons
    likely[model.knowledge.evidence > 0] = 0.5
    proposal = first_proposal(model, likely)
    counts = map(np.asarray, (plan.warmup, plan.timing_stride, plan.alternate_from))
    return PathKernel(model, start_of(problem), proposal, *counts)


def warm_chains(problem: Problem, plan: Plan, job: Job) -> tuple[Chains, Problem]:
    """The chains after warm-up, and the problem with the calibration that it found."""
    kernel = kernel_of(problem, plan)
    at_once = lanes_at_once(needs_of(problem, plan), job)
    # It takes two chains to compare the links.
    options = _CPU_OPTIONS | (QUICK_COMPILATION if plan.small else {})
    chains = Chains(kernel, job, chains=max(plan.chains, 2), at_once=at_once, **options)
    warm_up(chains, problem, plan, job)
    model = replace(problem.model, calibration=taken(chains.states.calibration, 0))
    return chains, replace(problem, model=model)


def run(settings: PathSettings, data: Dataset, edges: Candidates, job: Job) -> Result:
    problem = problem_of(settings, data, edges)
    plan = plan_of(problem)
    chains, problem = warm_chains(problem, plan, job)
    return result_of(problem, *_sample(chains, problem, plan, job), job.seed)


def _sample(
    chains: Chains, problem: Problem, plan: Plan, job: Job
) -> tuple[dict[str, Any], Convergence]:
    """Rounds before the last two count as further warm-up."""
    for number, sweeps in enumerate(plan.rounds, 1):
        done = plan.rounds[:number]
        with progress_bar(f"Sampling, round {number}", sweeps, job.progress) as advance:
            thin = sweeps // plan.draws_per_round
            if not chains.reach(plan.warmup + sum(done), thin=thin, advance=advance):
                continue
        if number > 1:
            records = _last_draws(chains, plan.draws)
            sums = chains.states.earlier_inclusion_sum, chains.states.inclusion_sum
            convergence = convergence_of(problem, records, sums, plan.warmup, done)
            enough = convergence.settled if plan.thrifty else convergence.precise
            if enough or number == len(plan.rounds):
                break
        chains.states = next_round(problem.model, chains.states, sweeps)
        chains.records = _last_draws(chains, plan.draws_per_round)
    return records, convergence


def _last_draws(chains: Chains, count: int) -> dict[str, Any]:
    return jax.tree.map(lambda kept: kept[:, -count:], chains.records)
