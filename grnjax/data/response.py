"""How strongly each gene responds, against its noise and the time-matched control."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import stats

from grnjax.data.batches import linked_batches
from grnjax.data.measurements import Course, Measurements
from grnjax.data.scale import LOG_SCALES
from grnjax.data.variances import moderated, roughness, typical_spread
from grnjax.errors import require

PerGene = Float[np.ndarray, " genes"]


class Cells(NamedTuple):
    """Means that would be equal if the gene did not respond."""

    counts: Float[np.ndarray, "cells genes"]
    means: Float[np.ndarray, "cells genes"]
    reference: PerGene | None = None
    """What changes are counted from, if not from the first cell."""


def response(data: Measurements) -> pd.DataFrame:
    """`statistic`, `p_value`, `log2_fold_change` and `adjusted_p_value` by gene, strongest first.

    The statistic is an F ratio: of the differences over time within each course and between the
    samples at rest or, with a control, of the differences from the control at each time. p-values
    need replicates, and fold changes a scale; they are NaN otherwise.
    """
    logs, batch_freedom = _without_batches(data, _log2(data))
    courses = {name: data.course(name, logs) for name in data.experiments}
    signal, freedom, change = np.zeros((3, len(data.genes)))
    for counts, means, reference in _groups(data, courses):
        level = np.nan_to_num(means)
        centre = _ratio((counts * level).sum(axis=0), counts.sum(axis=0))
        signal += (counts * (level - centre) ** 2).sum(axis=0)
        freedom += np.maximum((counts > 0).sum(axis=0) - 1, 0)
        if reference is None:
            reference = np.take_along_axis(means, (counts > 0).argmax(axis=0)[None], axis=0)
        shift = np.nan_to_num(means - reference)
        largest = np.take_along_axis(shift, np.abs(shift).argmax(axis=0)[None], axis=0)[0]
        change = np.where(np.abs(largest) > np.abs(change), largest, change)
    signal[np.abs(change) < 1e-12] = 0

    scatter = np.sum([course.scatter.sum(axis=0) for course in courses.values()], axis=0)
    repeats = np.maximum(_replicate_freedom(data, courses) - batch_freedom, 0)
    replicated = bool(np.any(scatter > 1e-20))
    level = _ratio(np.nansum(logs, axis=0), np.sum(~np.isnan(logs), axis=0))
    if replicated:
        noise, noise_freedom = moderated(scatter, repeats, level)
    elif data.steady and all(len(course.times) < 3 for course in courses.values()):
        noise = typical_spread(_ratio(signal, freedom), level)
    else:
        noise = roughness(list(courses.values()), level)
    statistic = _ratio(_ratio(signal, freedom), noise)
    p_value, adjusted = np.full((2, len(statistic)), np.nan)
    if replicated:
        p_value = stats.f.sf(statistic, np.maximum(freedom, 1), noise_freedom)
        # A gene that never changes is no test, and must not count against the others.
        tested, adjusted = p_value < 1, p_value.copy()
        adjusted[tested] = stats.false_discovery_control(p_value[tested])
    table = pd.DataFrame(
        {
            "statistic": statistic,
            "p_value": p_value,
            "log2_fold_change": np.nan if data.scale is None else change,
            "adjusted_p_value": adjusted,
        },
        index=pd.Index(data.genes, name="gene"),
    )
    # Names break ties, so that the order of the data's columns does not.
    return table.sort_values(["p_value", "statistic", "gene"], ascending=[True, False, True])


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


def _log2(data: Measurements) -> Float[np.ndarray, "samples genes"]:
    """On a log scale, noise is alike across genes, and no gene's unit matters."""
    values = data.normalized()
    if data.scale is None or data.scale in LOG_SCALES:
        return values * (LOG_SCALES["log2"].unit / LOG_SCALES[data.scale or "log2"].unit)
    if data.scale == "counts":
        return np.log2(values + 1)
    top = np.fmax.reduce(values, axis=0)
    # Values at or below zero are noise about a level too low to measure.
    lowest = np.fmin.reduce(values, axis=0)
    floor = np.where(lowest > 0, lowest, np.maximum(top / 100, -lowest))
    return np.log2(np.maximum(values, np.where(floor > 0, floor, 1.0)))


def _without_batches(data: Measurements, logs: np.ndarray) -> tuple[np.ndarray, int]:
    """Fits the offsets by alternating means, which takes any pattern of missing values."""
    if data.batch is None:
        return logs, 0
    cell = data.points
    batch = pd.factorize(data.batch)[0]
    seen = ~np.isnan(logs)

    def group_means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
        member = (group == np.arange(group.max() + 1)[:, None]).astype(float)
        return _ratio(member @ np.where(seen, values, 0), member @ seen)[group]

    for _ in range(20):
        offsets = group_means(logs - group_means(logs, cell), batch)
        logs = logs - offsets
        if np.abs(offsets).max() < 1e-3:
            break
    return logs, int(batch.max() - linked_batches(data).max())


def _groups(data: Measurements, courses: dict[str, Course]) -> list[Cells]:
    """Samples at rest are compared only where their batches are tied, lest an offset respond."""
    tie = dict(
        zip(data.experiment[::-1].tolist(), linked_batches(data)[::-1].tolist(), strict=True)
    )
    timed = [name for name in courses if name not in data.steady]
    if data.control is None or len(courses) == 1:
        groups = [Cells(courses[name].counts, courses[name].means) for name in timed]
        starting, resting = timed, list(data.steady)
    else:
        starting, resting = [], [name for name in data.steady if tie[name] != tie[data.control]]
        compared = {name: course for name, course in courses.items() if name not in resting}
        groups = _against_control(compared, data.control) if len(compared) > 1 else []
    for tied in dict.fromkeys(tie[name] for name in resting):
        starts, rests = (
            [courses[n] for n in names if tie[n] == tied] for names in (starting, resting)
        )
        groups.append(_between_rests(rests, starts))
    return groups


def _between_rests(rests: list[Course], courses: list[Course]) -> Cells:
    """The reference is the mean start of the courses, or else each gene's middle experiment."""
    counts = np.array([each.counts[0] for each in (*courses, *rests)])
    means = np.array([each.means[0] for each in (*courses, *rests)])
    if not courses:
        middle = np.maximum((counts > 0).sum(axis=0) - 1, 0) // 2
        return Cells(counts, means, np.take_along_axis(np.sort(means, axis=0), middle[None], 0)[0])
    starts = len(courses)
    count = counts[:starts].sum(axis=0)
    mean = _ratio(np.nansum(counts[:starts] * means[:starts], axis=0), count)
    return Cells(
        np.vstack([count, counts[starts:]]),
        np.vstack([np.where(count > 0, mean, np.nan), means[starts:]]),
    )


def _against_control(courses: dict[str, Course], name: str) -> list[Cells]:
    """A group for each time. Between its own times, the control is a straight line."""
    control = courses[name]
    treated = defaultdict(list)
    for other, course in courses.items():
        for index, time in enumerate(course.times.tolist()):
            is_covered = 1 in (len(control.times), len(course.times)) or time <= control.times[-1]
            if other != name and is_covered:
                treated[time].append((course.counts[index], course.means[index]))
    require(treated, f"The control {name!r} ends before the other experiments begin.")
    groups = []
    for time, cells in treated.items():
        position = np.interp(time, control.times, np.arange(len(control.times)))
        low, high, share = int(np.floor(position)), int(np.ceil(position)), position % 1
        mean = (1 - share) * control.means[low] + share * control.means[high]
        count = np.minimum(control.counts[low], control.counts[high])
        counts, means = (np.array(each) for each in zip((count, mean), *cells, strict=True))
        groups.append(Cells(np.where(count > 0, counts, 0), np.where(count > 0, means, np.nan)))
    return groups


def _replicate_freedom(data: Measurements, courses: dict[str, Course]) -> PerGene:
    """Each time point spends one sample on its mean; a shared sample is spent only once."""
    weight = np.ones(len(data.time)) if data.weight is None else data.weight
    total = np.zeros(len(data.genes))
    for name, course in courses.items():
        rows = data.experiment == name
        spent = pd.Series(weight[rows]).groupby(data.time[rows]).max().to_numpy()
        total += np.maximum(course.counts - spent[:, None], 0).sum(axis=0)
    return total
