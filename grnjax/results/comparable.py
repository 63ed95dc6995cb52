"""The fitted experiments that differ from a given one by further interventions alone."""

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset
from grnjax.results.ensemble import Paths
from grnjax.results.scenario import courses

_MOST_COURSES = 3


def comparable_courses(data: Dataset, means: pd.DataFrame, name: str) -> Paths:
    """Their `means` at the times of `name`. A gene that a further intervention hits is NaN."""
    times = means.loc[name].index

    def design(experiment: str) -> tuple[np.ndarray, set[tuple[str, str, float]]]:
        hits = (each for each in data.interventions if each.experiment == experiment)
        doses = data.stimuli.schedule(experiment).at(times.to_numpy(float))
        return doses, {(each.gene, each.kind, each.remaining) for each in hits}

    (doses, hits), found = design(name), []
    for other in data.steady if name in data.steady else courses(data):
        other_doses, other_hits = design(other)
        if other != name and np.array_equal(doses, other_doses) and hits <= other_hits:
            hit = np.isin(data.genes, [gene for gene, *_ in other_hits - hits])
            found.append(np.where(hit, np.nan, means.loc[other].reindex(times)))
    return np.reshape(found, (-1, len(times), len(data.genes)))


def as_few(found: Paths) -> Paths:
    """Quantiles stand for many courses, which would outvote all that is particular to a new one."""
    if len(found) <= _MOST_COURSES:
        return found
    table = pd.DataFrame(found.reshape(len(found), -1))
    quantiles = table.quantile((np.arange(_MOST_COURSES) + 0.5) / _MOST_COURSES)
    return quantiles.to_numpy().reshape(-1, *found.shape[1:])
