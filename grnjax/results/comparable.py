"""The fitted experiments that differ from a given one by further interventions alone."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from grnjax.data.dataset import Dataset
from grnjax.data.design import Schedule
from grnjax.results.ensemble import Paths
from grnjax.results.scenario import shares_left

_MOST_COURSES = 3


def comparable_courses(data: Dataset, means: pd.DataFrame, name: str) -> Paths:
    found = [
        course_beside(data, means, name, other)
        for other in data.experiments
        if is_comparable(data, name, other)
    ]
    return np.reshape(found, (-1, len(means.loc[name]), len(data.genes)))


def is_comparable(data: Dataset, name: str, other: str) -> bool:
    schedule = data.stimuli.schedule
    return (
        shares_left(data, name).items() < shares_left(data, other).items()
        and (name in data.steady) == (other in data.steady)
        and _alike(schedule(name), schedule(other), data.time[data.experiment == name].max())
    )


def course_beside(
    data: Dataset, means: pd.DataFrame, name: str, other: str
) -> Float[np.ndarray, "times genes"]:
    """The `means` of `other`, drawn straight to the times of `name`.

    They are NaN beyond its own times, and for a gene that a further intervention hits.
    """
    times = means.loc[name].index
    course = means.loc[other].reindex(times.union(means.loc[other].index))
    course = course.interpolate("index", limit_area="inside").loc[times]
    further = shares_left(data, other).items() - shares_left(data, name).items()
    return np.where(np.isin(data.genes, [gene for (gene, _), _ in further]), np.nan, course)


def _alike(first: Schedule, second: Schedule, until: float) -> bool:
    switches = np.concatenate([[-np.inf], first.switches, second.switches])
    switches = switches[switches <= until]
    return np.array_equal(first.at(switches), second.at(switches))


def as_few(found: Paths) -> Paths:
    """Quantiles stand for many courses, which would outvote what is particular to a new one."""
    count = np.maximum(np.sum(~np.isnan(found), axis=0), _MOST_COURSES)
    places = (np.arange(_MOST_COURSES)[: len(found), None, None] + 0.5) / _MOST_COURSES
    return np.take_along_axis(np.sort(found, axis=0), (places * count).astype(int), axis=0)
