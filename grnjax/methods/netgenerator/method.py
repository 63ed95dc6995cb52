"""`NetGenerator`: runs the nominal fit, then the resamples."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.design import Stimuli
from grnjax.engine.job import Job
from grnjax.engine.lanes import Lanes, joined
from grnjax.engine.memory import lanes_at_once
from grnjax.engine.progress import progress_bar
from grnjax.engine.refits import refit_all
from grnjax.errors import require
from grnjax.methods.netgenerator.courses import TimeCourses, only_courses, with_an_input
from grnjax.methods.netgenerator.problem import AnyArray
from grnjax.methods.netgenerator.report import result_of
from grnjax.methods.netgenerator.scales import USUAL_NOISE
from grnjax.methods.netgenerator.search import closing_of, needs_of, searcher
from grnjax.methods.netgenerator.settings import NetGeneratorSettings
from grnjax.methods.netgenerator.standardise import standardise
from grnjax.results.result import Result

MOST_GENES = 120


@dataclass(frozen=True, kw_only=True)
class NetGenerator(NetGeneratorSettings):
    """Weber et al. 2013: a sparse linear or sigmoid ODE, found by a greedy search.

    docs/netgenerator.md explains every setting.
    """

    name: ClassVar[str] = "netgenerator"
    has_latent_states: ClassVar[bool] = False

    @classmethod
    def paper(cls, **overrides: Any) -> "NetGenerator":
        """The plain heuristic, with the allowed error and noise of the paper's benchmark."""
        published: dict[str, Any] = {
            "allowed_error": 0.001,
            "grow_threshold": 0.2,
            "prune_threshold": 0.2,
            "resample_noise": 0.05,
            "screen": False,
            "joint": False,
        }
        return cls(**published | overrides)

    @property
    def self_regulation(self) -> bool:
        """The diagonal of A is each gene's decay, which is always fitted and is no edge."""
        return False

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        require(
            len(data.genes) <= MOST_GENES,
            f"NetGenerator takes at most {MOST_GENES} genes, and these data have "
            f"{len(data.genes)}. Choose some with --top or --genes, or use the default method.",
        )
        given, data = data, with_an_input(only_courses(data))
        courses = TimeCourses(_by_name(data), self)
        problem, layout, units = standardise(courses, _relaid(edges, given, courses.data))
        closing = closing_of(problem) if self.joint else None
        at_once = lanes_at_once(needs_of(problem, layout, self.resamples, closing), job)

        with progress_bar("NetGenerator", 1 + self.resamples, job.progress) as advance:
            (rest, paths), alone = courses.nominal, Lanes(1, 1)
            outcomes = alone.map(searcher(problem, layout, alone, closing), paths / units.level)
            advance(1)
            require(
                outcomes.solved[0],
                "NetGenerator could solve no model of these data. Check their times and values.",
            )
            noise = _noise(self, problem.measured.replicate_variance, outcomes.variance[0])
            if self.resamples:
                lanes = Lanes(self.resamples, at_once)
                search = searcher(problem, layout, lanes, closing)
                rests, paths = courses.perturbed(noise * units.level, self.resamples, job.seed)
                refits = refit_all(search, paths / units.level, outcomes, lanes, job, advance)
                rest, outcomes = joined([(rest, outcomes), (rests, refits)])
        edges = _relaid(edges, given, data)
        return result_of(data, edges, courses, problem, units, outcomes, rest, noise)


def _relaid(edges: Candidates, given: Dataset, data: Dataset) -> Candidates:
    """For data with their sources in another order. One that is new may act on every gene."""
    columns = pd.Index(given.sources).get_indexer(data.sources)
    cells, known = np.ix_(columns[: len(data.genes)], columns), columns >= 0
    edges = edges.mapped(lambda matrix: matrix[cells] * known)
    edges.allowed[:, ~known] = True
    return edges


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
