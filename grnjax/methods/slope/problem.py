"""From a dataset and settings to the slope-matching model, and the units that it works in."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from grnjax.data.batches import without_batch_offsets
from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Course, Dataset
from grnjax.data.design import Schedule
from grnjax.data.sampling import typical_gap
from grnjax.errors import listing, require
from grnjax.methods.slope.model import EdgePriors, SlopeModel
from grnjax.methods.slope.pilot import Pilot, pilot_of
from grnjax.methods.slope.settings import SlopeMatching
from grnjax.methods.slope.splines import cells_of, padded_grids, splines_of
from grnjax.methods.units import Units, dose_units, level_units

# No Hill model is taken to predict real slopes to better than this share of their size.
_MODEL_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    candidates: Candidates
    settings: SlopeMatching
    model: SlopeModel
    units: Units
    sources: Int[np.ndarray, " slots"]
    """Each slot's index in `data.sources`."""
    likely_log_odds: float

    @property
    def weight_unit(self) -> Float[np.ndarray, "genes slots"]:
        return self.units.weight[:, self.sources]


def problem_of(settings: SlopeMatching, data: Dataset, candidates: Candidates) -> Problem:
    levels = data.concentrations(without_batch_offsets(data, "Slope matching"))
    level_unit = level_units(levels) if settings.rescale else np.ones(len(data.genes))
    courses = [data.course(name, levels / level_unit) for name in data.experiments]
    _check_courses(data, courses)

    step = typical_gap(course.times for course in courses)
    pilot = pilot_of(splines_of(courses, settings.grid_points, step))
    units = Units(
        step * _steps_per_response(pilot, courses) if settings.rescale else 1.0,
        level_unit,
        dose_units(data) if settings.rescale else np.ones(len(data.stimuli.names)),
    )
    steps_per_unit = units.time / step
    splines = splines_of(courses, settings.grid_points, units.time)
    if settings.data_variance == "learn":
        # A noisy gene is smoothed more than a clear one; λ moves them all together.
        stiffer = np.exp(pilot.log_odds - pilot.gene_log_odds)
        splines = splines._replace(roughness=splines.roughness * stiffer[:, None])

    point_weight = splines.covered.astype(float)
    if settings.slope_variance == "learn":
        point_weight *= (pilot.freedom / point_weight.sum(axis=1))[:, None]
        least = (pilot.slope_error + _MODEL_ERROR**2 * pilot.slope_square) * steps_per_unit**2
        slope_variance = least + 1e-12
    else:
        slope_variance = np.full(len(data.genes), float(settings.slope_variance))

    sources = np.flatnonzero(candidates.allowed.any(axis=0))
    regulators = sources[sources < len(data.genes)]
    grids = padded_grids(courses, settings.grid_points)
    conditions = [data.conditions(name) for name in data.experiments]
    doses = np.concatenate(
        [
            _mean_doses(each.schedule, cells_of(course.times, settings.grid_points), grids.shape[1])
            for each, course in zip(conditions, courses, strict=True)
        ]
    )
    means = np.concatenate([course.means for course in courses])
    size = np.sqrt(np.nanmean(means**2, axis=0) * point_weight.sum(axis=1) / slope_variance)
    model = SlopeModel(
        splines=splines,
        regulators=regulators,
        doses=(doses / units.dose).T[sources[len(regulators) :] - len(data.genes)],
        synthesis_left=np.repeat([c.synthesis_left for c in conditions], grids.shape[1], 0).T,
        activity_left=np.repeat([c.activity_left for c in conditions], grids.shape[1], 0).T[
            regulators
        ],
        point_weight=point_weight,
        data_variance=_data_variance(settings, courses, splines.covered),
        slope_variance=slope_variance,
        edges=_edge_priors(settings, candidates, sources),
        gamma_priors={
            "synthesis": np.array(settings.synthesis_prior, float),
            "decay": np.array(settings.decay_prior, float),
            "hill": np.array(settings.hill_prior, float),
            "threshold": _threshold_prior(settings, means[:, regulators]),
        },
        smoothing_prior=np.array(settings.smoothing_prior, float),
        decay_width=1 / np.hypot(size, settings.decay_prior[1]),
        q=float(settings.weight_q),
        learns_slope_variance=settings.slope_variance == "learn",
        reparameterize=settings.reparameterize,
    )
    a, b = settings.smoothing_prior
    learned = pilot.log_odds + 3 * np.log(steps_per_unit)
    likely = learned if settings.data_variance == "learn" else np.log(a / b)
    return Problem(data, candidates, settings, model, units, sources, float(likely))


def _check_courses(data: Dataset, courses: list[Course]) -> None:
    for name, course in zip(data.experiments, courses, strict=True):
        too_few = np.array(data.genes)[np.sum(course.counts > 0, axis=0) < 2]
        require(
            not too_few.size,
            f"Slope matching cannot use {listing(too_few)} in experiment {name!r}: a spline needs "
            "values at two times at least. Leave out these genes or that experiment.",
        )


def _mean_doses(schedule: Schedule, cells: np.ndarray, padded: int) -> np.ndarray:
    """Means over the grid's cells, so that a pulse between two grid points still counts."""
    holds = np.concatenate([[-np.inf], schedule.switches, [np.inf]])
    overlaps = np.diff(np.clip(holds, cells[:-1, None], cells[1:, None]), axis=1)
    means = overlaps @ schedule.doses / np.diff(cells)[:, None]
    return np.pad(means, ((0, padded - len(means)), (0, 0)))


def _steps_per_response(pilot: Pilot, courses: list[Course]) -> float:
    """The time in which a typical gene crosses its own spread: 1/γ for plain relaxation."""
    moving = pilot.slope_square > 1e-20
    if not moving.any():
        return 1.0
    steps = np.sqrt(np.median(pilot.level_variance[moving] / pilot.slope_square[moving]))
    return float(np.clip(steps, 0.5, max(len(course.times) for course in courses)))


def _data_variance(
    settings: SlopeMatching, courses: list[Course], covered: np.ndarray
) -> np.ndarray | None:
    if settings.data_variance == "learn":
        return None
    if settings.data_variance == "balance":
        return np.asarray(sum(course.counts.sum() for course in courses) / covered.sum())
    return np.asarray(settings.data_variance, float)


def _threshold_prior(settings: SlopeMatching, levels: np.ndarray) -> np.ndarray:
    if settings.threshold_prior is not None:
        return np.outer(settings.threshold_prior, np.ones(levels.shape[1]))
    mean = np.nanmean(np.maximum(levels, 0), axis=0) + 1e-12
    sd = settings.threshold_spread * np.maximum(np.nanstd(levels, axis=0, ddof=1), 1e-3 * mean)
    return np.array([(mean / sd) ** 2, mean / sd**2])


def _edge_priors(settings: SlopeMatching, known: Candidates, sources: np.ndarray) -> EdgePriors:
    """Flexible knowledge widens the L_q prior on the side it favours and narrows it elsewhere."""
    target, slot = np.nonzero(known.allowed[:, sources])
    edge = target, sources[slot]
    # With the default scale, all of a gene's candidates together make about what it turns over.
    scale = settings.weight_scale or np.minimum(1.5 / known.allowed.sum(axis=1)[target], 1)
    belief, sign = np.clip(known.belief[edge], -0.9, 0.9), known.sign[edge]
    widening = (1 + belief) / (1 - belief)
    fixed_sign = sign * known.required[edge]
    return EdgePriors(
        target,
        slot,
        scale * np.where(sign < 0, 1 / widening, widening),
        scale * np.where(sign > 0, 1 / widening, widening),
        fixed_sign if fixed_sign.any() else None,
    )
