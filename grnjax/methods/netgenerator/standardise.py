"""From time courses and settings to the `Problem` that the compiled search solves."""

import numpy as np
from jaxtyping import Float

from grnjax.data.candidates import Candidates
from grnjax.errors import listing, require
from grnjax.methods.netgenerator.courses import TimeCourses
from grnjax.methods.netgenerator.problem import Grid, Layout, Measurements, Problem, Rules
from grnjax.methods.netgenerator.scales import PRIOR_STRENGTH, SMALLEST_VARIANCE, USUAL_NOISE
from grnjax.methods.netgenerator.settings import MOST_CONNECTIONS, NetGeneratorSettings
from grnjax.methods.units import Units

# A gene's noise is drawn towards that of all genes with this many degrees of freedom.
_SHARED_FREEDOM = 2.0


def standardise(courses: TimeCourses, edges: Candidates) -> tuple[Problem, Layout, Units]:
    data, method, nodes = courses.data, courses.method, courses.nodes
    conditions = [data.conditions(name) for name in courses.experiments]
    doses = np.stack(
        [
            each.schedule.at(times[:-1]) - courses.rest_dose(name)
            for each, times, name in zip(conditions, nodes.T, courses.experiments, strict=True)
        ],
        axis=1,
    )
    steps = np.diff(nodes, axis=0)
    doses *= (steps > 0)[..., None]
    counts = _counts(courses)
    response = np.max(np.abs(courses.nominal[1][0]) * (counts > 0), axis=(0, 1))
    # Rounding error on a constant gene is no response.
    response *= response > 1e-10 * np.abs(courses.nominal[0][0]).max(axis=0)
    change = np.abs(doses).max(axis=(0, 1))
    units = Units(
        level=np.where(response > 0, response, 1),
        dose=np.where(change > 0, change, 1),
        time=steps.sum(axis=0).max(),
    )
    shortest = min(np.diff(courses.measured[name].times).min() for name in courses.experiments)
    grid = Grid(
        steps / units.time,
        doses / units.dose,
        courses.knocked_out,
        np.array([each.activity_left for each in conditions]),
        np.asarray(20 * units.time / shortest),
        np.argmax(
            nodes >= [courses.measured[name].times[0] for name in courses.experiments], axis=0
        ),
    )
    measured = _measurements(courses, counts * ~courses.knocked_out, units)
    rules = _rules(method, edges, measured, np.append(response, change) > 0)
    crowded = np.array(data.genes)[rules.most_connections > MOST_CONNECTIONS]
    require(
        not crowded.size,
        f"NetGenerator fits at most {MOST_CONNECTIONS} connections to a gene, and the prior fixes "
        f"more for {listing(crowded)}. Make some of them flexible.",
    )
    layout = Layout(
        slots=min(int(rules.most_connections.max()), len(data.sources) - 1),
        stages=int(method.max_order),
        sigmoid=bool(method.sigmoid),
        fitted_basics=bool(method.sigmoid and not method.screen),
    )
    learn = np.asarray(method.allowed_error is None), np.asarray(method.prior_weight is None)
    return Problem(grid, measured, rules, *learn, np.asarray(bool(method.screen))), layout, units


def _counts(courses: TimeCourses) -> Float[np.ndarray, "nodes experiments genes"]:
    """The number of measurements that each node is worth, after the control's noise is added."""
    counts = np.zeros((*courses.nodes.shape, len(courses.data.genes)))
    for index, name in enumerate(courses.experiments):
        times, count, *_ = courses.measured[name]
        if courses.control is not None:
            control = courses.measured[courses.control]
            beside = np.stack(
                [np.interp(times, control.times[n > 0], n[n > 0]) for n in control.counts.T], axis=1
            )
            count = count * beside / (count + beside)
        counts[np.searchsorted(courses.nodes[:, index], times), index] = count
    return counts


def _measurements(courses: TimeCourses, counts: np.ndarray, units: Units) -> Measurements:
    method, seen = courses.method, counts > 0
    within = (np.cumsum(seen, axis=0) > 0) & (np.cumsum(seen[::-1], axis=0)[::-1] > 0)
    usual = counts.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    spline_weight = method.interpolation_weight / (1 + method.sigmoid) * usual
    weight = np.where(seen, counts, within * spline_weight)
    sampled = seen[1:].any(axis=2)
    node = 1 + np.argsort(~sampled, axis=0, kind="stable")[: sampled.sum(axis=0).max()]
    # An extrapolated start is worth little, so the later samples decide the rest level.
    start_count = np.where(
        courses.exact_start[:, None] & seen[0], 1e12, np.maximum(counts[0], 0.02)
    )
    return Measurements(
        weight / weight.sum(axis=(0, 1)),
        node,
        np.take_along_axis(counts, node[..., None], axis=0),
        start_count,
        _replicate_variance(courses, units),
    )


def _replicate_variance(courses: TimeCourses, units: Units) -> Float[np.ndarray, " genes"]:
    squares = freedom = np.zeros(len(units.level))
    for course in courses.measured.values():
        # Copies of one value, such as the zeros of centred data, say nothing about the noise.
        varied = course.scatter > 1e-20 * units.level**2
        squares = squares + np.sum(course.scatter * varied, axis=0) / units.level**2
        freedom = freedom + np.sum(np.maximum(course.counts - 1, 0) * varied, axis=0)
    replicated = freedom > 0
    if not replicated.any():
        return np.zeros(len(freedom))
    shared = np.median(squares[replicated] / freedom[replicated])
    return replicated * (squares + _SHARED_FREEDOM * shared) / (freedom + _SHARED_FREEDOM)


def _rules(
    method: NetGeneratorSettings, edges: Candidates, measured: Measurements, varies: np.ndarray
) -> Rules:
    """Settings left open follow from the replicate noise and from Schwarz's criterion."""
    points = np.maximum(np.sum(measured.counts > 0, axis=(0, 1)), 3)
    measurements = np.maximum(measured.counts.sum(axis=(0, 1)), 1)
    variance = measured.replicate_variance
    noise_of_means = np.maximum(variance, SMALLEST_VARIANCE) * points / measurements
    worth_a_parameter = points ** (1 / points)
    unit_log_odds = 2 * np.where(variance > 0, variance, USUAL_NOISE**2) / measurements

    def given(value: float | None, otherwise: np.ndarray) -> np.ndarray:
        return otherwise if value is None else np.full(len(points), float(value))

    return Rules(
        allowed=(edges.allowed & varies) | edges.required,
        required=edges.required,
        belief=edges.belief,
        sign=edges.sign,
        most_connections=np.maximum(edges.required.sum(axis=1), method.max_connections),
        allowed_error=given(method.allowed_error, noise_of_means),
        grow_threshold=given(method.grow_threshold, 1 - 1 / worth_a_parameter),
        prune_threshold=given(method.prune_threshold, worth_a_parameter - 1),
        prior_weight=given(method.prior_weight, PRIOR_STRENGTH * unit_log_odds),
    )
