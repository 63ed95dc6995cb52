"""Runs slope matching from start to end."""

import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.chains import Chains
from grnjax.engine.job import Job
from grnjax.engine.memory import Needs, lanes_at_once
from grnjax.engine.progress import progress_bar
from grnjax.methods.slope.problem import problem_of
from grnjax.methods.slope.sampler import kernel_of
from grnjax.methods.slope.settings import SlopeMatching
from grnjax.methods.slope.summary import result_of
from grnjax.results.result import Result


def run(settings: SlopeMatching, data: Dataset, edges: Candidates, job: Job) -> Result:
    at_once = lanes_at_once(needs_of(settings, data, edges), job)
    problem = problem_of(settings, data, edges)
    chains = Chains(kernel_of(problem), job, chains=settings.chains, at_once=at_once)
    with progress_bar("Warm-up", settings.warmup, job.progress) as advance:
        chains.reach(settings.warmup, advance=advance)
    sweeps = settings.draws * settings.thin
    with progress_bar("Sampling", sweeps, job.progress) as advance:
        chains.reach(settings.warmup + sweeps, thin=settings.thin, advance=advance)
    stats = chains.records
    return result_of(problem, stats.pop("position"), stats, job.seed)


def needs_of(settings: SlopeMatching, data: Dataset, edges: Candidates) -> Needs:
    genes, experiments = len(data.genes), len(data.experiments)
    times = max(len(set(data.time[data.experiment == name])) for name in data.experiments)
    points = experiments * (settings.grid_points or 2 * times)
    numbers = genes * (edges.allowed.any(axis=0).sum() + experiments + 5)
    bases = genes if np.isnan(data.values).any() else 1
    return Needs(
        lane=8 * (30 * genes * points + (60 + 4 * settings.max_tree_depth) * numbers),
        lane_advice="Keep fewer genes (--top), or allow fewer regulators (--regulators).",
        kept=8 * (6 * settings.chains * settings.draws * numbers + 8 * bases * points * times),
        kept_advice="Keep fewer draws (--draws) or genes (--top), or allow fewer regulators "
        "(--regulators). In Python, thin keeps the run as long with fewer draws.",
    )
