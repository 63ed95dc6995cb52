"""Runs NetGenerator: the nominal fit, then the resamples."""

from dataclasses import replace

import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.design import Stimuli
from grnjax.engine.job import Job
from grnjax.engine.lanes import Lanes, joined
from grnjax.engine.memory import lanes_at_once
from grnjax.engine.progress import progress_bar
from grnjax.engine.refits import refit_all
from grnjax.errors import require
from grnjax.methods.netgenerator.courses import TimeCourses, with_an_input
from grnjax.methods.netgenerator.problem import AnyArray
from grnjax.methods.netgenerator.report import result_of
from grnjax.methods.netgenerator.search import needs_of, searcher
from grnjax.methods.netgenerator.settings import NetGenerator
from grnjax.methods.netgenerator.standardise import USUAL_NOISE, standardise
from grnjax.results.result import Result


def run(method: NetGenerator, data: Dataset, edges: Candidates, job: Job) -> Result:
    given, data = data, with_an_input(data)
    if data is not given:
        added = {name: np.pad(matrix, ((0, 0), (0, 1))) for name, matrix in vars(edges).items()}
        edges = Candidates(**added)
        edges.allowed[:, -1] = True
    courses = TimeCourses(_by_name(data), method)
    columns = [data.sources.index(name) for name in courses.data.sources]
    cells = np.ix_(columns[: len(data.genes)], columns)
    problem, layout, units = standardise(
        courses, Candidates(**{name: matrix[cells] for name, matrix in vars(edges).items()})
    )
    needs = needs_of(problem, layout, method.resamples, jointly=method.joint)
    lanes = Lanes(max(method.resamples, 1), lanes_at_once(needs, job))
    search = searcher(problem, layout, lanes, jointly=method.joint)

    with progress_bar("NetGenerator", 1 + method.resamples, job.progress) as advance:
        rest, paths = courses.nominal
        outcomes = lanes.map(search, paths / units.level)
        advance(1)
        require(
            outcomes.solved[0],
            "NetGenerator could not solve any model of these data. Check their times and values.",
        )
        noise = _noise(method, problem.measured.replicate_variance, outcomes.variance[0])
        if method.resamples:
            rests, paths = courses.perturbed(noise * units.level, method.resamples, job.seed)
            refits = refit_all(search, paths / units.level, outcomes, lanes, job, advance)
            rest, outcomes = joined([(rest, outcomes), (rests, refits)])
    return result_of(data, edges, courses, problem, units, outcomes, rest, noise)


def _by_name(data: Dataset) -> Dataset:
    """Genes and stimuli in the order of their names, so that the order of columns has no say."""
    genes, stimuli = np.argsort(data.genes), np.argsort(data.stimuli.names)
    rows = {
        experiment: tuple((time, tuple(doses[k] for k in stimuli)) for time, doses in course)
        for experiment, course in data.stimuli.rows.items()
    }
    return replace(
        data,
        genes=tuple(data.genes[k] for k in genes),
        values=data.values[:, genes],
        stimuli=Stimuli(tuple(data.stimuli.names[k] for k in stimuli), rows),
    )


def _noise(method: NetGenerator, replicate_variance: np.ndarray, learnt: AnyArray) -> np.ndarray:
    """The standard deviation by which each gene's measurements are perturbed."""
    assumed = np.sqrt(learnt) if method.joint else USUAL_NOISE
    if method.resample_noise is not None:
        assumed = method.resample_noise
    return np.where(replicate_variance > 0, np.sqrt(replicate_variance), assumed)
