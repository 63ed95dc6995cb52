"""Runs slope matching from start to end."""

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.chains import Chains
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.sampler import kernel_of
from grnjax.methods.slope.settings import SlopeMatching
from grnjax.methods.slope.summary import result_of
from grnjax.results.result import Result


def run(
    settings: SlopeMatching, data: Dataset, edges: Candidates, *, seed: int, progress: bool
) -> Result:
    problem = problem_of(settings, data, edges)
    chains = Chains(kernel_of(problem), chains=settings.chains, seed=seed, progress=progress)
    chains.discard(settings.warmup)
    stats = chains.sample(settings.draws)
    return result_of(problem, stats.pop("position"), stats, seed)
