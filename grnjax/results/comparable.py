"""The fitted experiments that differ from a given one by further interventions alone."""

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset
from grnjax.data.design import Schedule
from grnjax.results.ensemble import Paths
from grnjax.results.scenario import courses, shares_left

_MOST_COURSES = 3


def comparable_courses(data: Dataset, means: pd.DataFrame, name: str) -> Paths:
    """Their `means`, drawn straight to the times of `name`.

    They are NaN beyond their own times, and for a gene that a further intervention hits.
    """
    times, schedule, found = means.loc[name].index, data.stimuli.schedule, []
    own = shares_left(data, name).items()
    for other in data.steady if name in data.steady else courses(data):
        theirs = shares_left(data, other).items()
        if own < theirs and _alike(schedule(name), schedule(other), times.max()):
            course = means.loc[other].reindex(times.union(means.loc[other].index))
            course = course.interpolate("index", limit_area="inside").loc[times]
            hit = np.isin(data.genes, [gene for (gene, _), _ in theirs - own])
            found.append(np.where(hit, np.nan, course))
    return np.reshape(found, (-1, len(times), len(data.genes)))


def _alike(first: Schedule, second: Schedule, until: float) -> bool:
    switches = np.concatenate([[-np.inf], first.switches, second.switches])
    switches = switches[switches <= until]
    return np.array_equal(first.at(switches), second.at(switches))


def as_few(found: Paths) -> Paths:
    """Quantiles stand for many courses, which would outvote what is particular to a new one."""
    count = np.maximum(np.sum(~np.isnan(found), axis=0), _MOST_COURSES)
    places = (np.arange(_MOST_COURSES)[: len(found), None, None] + 0.5) / _MOST_COURSES
    return np.take_along_axis(np.sort(found, axis=0), (places * count).astype(int), axis=0)
