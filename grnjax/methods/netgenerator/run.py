"""Runs NetGenerator: the nominal fit, then the resamples."""

from dataclasses import replace

import jax
import numpy as np

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.design import Stimuli
from grnjax.engine import batch
from grnjax.engine.progress import progress_bar
from grnjax.errors import require
from grnjax.methods.netgenerator.courses import TimeCourses, with_an_input
from grnjax.methods.netgenerator.problem import AnyArray
from grnjax.methods.netgenerator.report import result_of
from grnjax.methods.netgenerator.search import lanes_per_batch, search_all
from grnjax.methods.netgenerator.settings import NetGenerator
from grnjax.methods.netgenerator.standardise import USUAL_NOISE, standardise
from grnjax.results.result import Result


def run(
    method: NetGenerator, data: Dataset, edges: Candidates, *, seed: int, progress: bool
) -> Result:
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
    lanes = None
    if batch.on_accelerator():
        lanes = lanes_per_batch(problem, layout, max(method.resamples, 1))

    with progress_bar("NetGenerator", 1 + method.resamples, progress) as advance:
        rest, paths = courses.nominal
        outcomes = search_all(
            problem, paths / units.level, layout, advance, jointly=method.joint, lanes=lanes
        )
        require(
            outcomes.solved[0],
            "NetGenerator could not solve any model of these data. Check their times and values.",
        )
        noise = _noise(method, problem.measured.replicate_variance, outcomes.variance[0])
        if method.resamples:
            rests, paths = courses.perturbed(noise * units.level, method.resamples, seed)
            refits = search_all(
                problem, paths / units.level, layout, advance, jointly=method.joint, lanes=lanes
            )
            rest, outcomes = jax.tree.map(
                lambda *parts: np.concatenate(parts), (rest, outcomes), (rests, refits)
            )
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
