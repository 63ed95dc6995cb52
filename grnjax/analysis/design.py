"""What a design can show, whatever the method: its controls, and the courses that act on genes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from grnjax.data.dataset import Dataset
from grnjax.data.design import Schedule
from grnjax.data.scale import from_concentration
from grnjax.results.measurement import corrected_values
from grnjax.results.result import Result


def doses_met(schedule: Schedule, times: np.ndarray) -> Float[np.ndarray, "stretches stimuli"]:
    """From the first of `times` to the last, in their order."""
    start, end, switches = times.min(), times.max(), schedule.switches
    return schedule.at(np.append(start, switches[(switches > start) & (switches < end)]))


def strongest_doses(data: Dataset) -> dict[str, float]:
    used = np.concatenate([data.stimuli.schedule(name).doses for name in data.experiments])
    pairs = zip(data.stimuli.names, used.T, strict=True)
    return {name: float(max(doses, key=abs)) for name, doses in pairs}


def _switched_on(data: Dataset) -> Float[np.ndarray, "experiments stimuli"]:
    """How often each stimulus comes on, the start included."""
    met = (
        doses_met(data.stimuli.schedule(name), data.time[data.experiment == name]) != 0
        for name in data.experiments
    )
    return np.array([on[0] + np.sum(on[1:] & ~on[:-1], axis=0) for on in met])


def stimuli_by_experiment(data: Dataset) -> pd.DataFrame:
    """Whether each stimulus is ever on in each experiment."""
    return pd.DataFrame(_switched_on(data) > 0, list(data.experiments), list(data.stimuli.names))


def uncontrolled_stimuli(data: Dataset) -> list[str]:
    """Those that every experiment has. One that comes on twice, like light, is its own control."""
    once = np.all(_switched_on(data) == 1, axis=0)
    return [name for name, always in zip(data.stimuli.names, once, strict=True) if always]


def has_control(data: Dataset) -> bool:
    treated = stimuli_by_experiment(data).any(axis=1)
    return bool(set(treated.index[~treated]) - {each.experiment for each in data.interventions})


def unlabelled(data: Dataset) -> list[str]:
    """The experiments without a time that have no stimulus or intervention to explain them."""
    intervened = {each.experiment for each in data.interventions}
    untreated = (name for name in data.steady if not data.stimuli.schedule(name).doses.any())
    return [name for name in untreated if name not in intervened]


class Points(NamedTuple):
    """The distinct experiments and times of a dataset."""

    experiment: np.ndarray
    time: Float[np.ndarray, " points"]
    means: Float[np.ndarray, "points genes"]
    counts: Float[np.ndarray, "points genes"]


def points_of(data: Dataset, values: Float[np.ndarray, "samples genes"]) -> Points:
    cells = data.by_point(values)
    means = cells.mean()
    experiment, time = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    return Points(experiment, time, means.values, cells.count().values)


def as_felt(data: Dataset, points: Points) -> Float[np.ndarray, "points genes"]:
    """The means as targets feel them: an inhibitor takes a gene towards its lowest level."""
    felt, lowest = points.means.copy(), np.fmin.reduce(points.means, axis=0)
    for each in data.interventions:
        if each.kind == "activity":
            rows, gene = points.experiment == each.experiment, data.genes.index(each.gene)
            felt[rows, gene] = lowest[gene] + each.remaining * (felt[rows, gene] - lowest[gene])
    return felt


def acting_values(result: Result) -> Float[np.ndarray, "samples genes"]:
    """Of `result.modelled`: the corrected measurements, then the latent activities."""
    data, values = result.data, corrected_values(result)
    if result.latent_regulators:
        factor = result.draws["sample_factor"].values.reshape(-1, len(values), 1).mean(axis=0)
        levels = result.modelled.concentrations()[:, len(data.genes) :] / factor
        values = np.hstack([values, from_concentration(levels, str(data.scale))])
    return evened(data, values)


def evened(data: Dataset, values: np.ndarray) -> np.ndarray:
    """On a scale with about the same noise at all levels: for counts, the logarithmic one."""
    return np.log2(np.maximum(values, 0) + 1) if data.scale == "counts" else values
