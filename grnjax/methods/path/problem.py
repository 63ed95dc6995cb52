"""From a dataset and settings to the latent-path model, and the units that it works in."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import helmert
from scipy.special import logit

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.sampling import typical_gap
from grnjax.data.scale import LOG_SCALES
from grnjax.errors import require
from grnjax.methods.path.grid import delay_filters, nodes_of, substeps_for
from grnjax.methods.path.model import Design, Knowledge, PathModel
from grnjax.methods.path.settings import LatentPath
from grnjax.methods.units import Units, dose_units

_DELAYS = (0.0, 0.5, 1.0, 2.0, 4.0)
# Denser sampling than this does not mean faster biology.
_MOST_UNITS_PER_SERIES = 20
_STIMULUS_ODDS = 0.4
_LOWEST_THRESHOLD = 0.02
_MOST_FILTER_ENTRIES = 100_000_000
# Flexible knowledge is never certain.
_STRONGEST_BELIEF = 0.95


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    candidates: Candidates
    settings: LatentPath
    model: PathModel
    units: Units
    delays: Float[np.ndarray, " delays"]
    """In the user's time unit."""
    sources: Int[np.ndarray, " sources"]
    """The index in `data.sources` of each of the model's sources."""
    batches: tuple[str, ...]


def problem_of(settings: LatentPath, data: Dataset, candidates: Candidates) -> Problem:
    levels = data.concentrations()
    times = [np.unique(data.time[data.experiment == name]) for name in data.experiments]
    typical = typical_gap(times)
    span = np.median([np.ptp(each) for each in times])
    high, largest = np.nanquantile(np.abs(levels), [0.99, 1], axis=0)
    # A gene that is on in only a few samples is scaled by those.
    peak = np.select([high > largest / 10], [high], largest)
    units = Units(
        max(typical, span / _MOST_UNITS_PER_SERIES), np.where(peak > 0, peak, 1), dose_units(data)
    )
    levels = levels / units.level
    delays = np.unique(settings.delays or units.time * np.array(_DELAYS)).astype(float)

    genes = len(data.genes)
    regulators = np.flatnonzero(candidates.allowed[:, :genes].any(axis=0))
    # The kernels need one regulator, even if it is allowed nowhere.
    regulators = regulators if regulators.size else np.zeros(1, int)
    sources = np.append(regulators, genes + np.arange(len(data.stimuli.names)))
    batches = ("",) if data.batch is None else tuple(dict.fromkeys(data.batch.tolist()))
    substeps = settings.substeps or substeps_for(
        [data.course(name, levels).means for name in data.experiments]
    )
    grids = [
        nodes_of(each, data.stimuli.schedule(name).switches, typical, substeps)
        for name, each in zip(data.experiments, times, strict=True)
    ]
    typical_level = _typical_level(levels)
    design = _design(data, levels, typical_level, units, grids, delays, regulators, batches)

    most = candidates.allowed[:, :genes].sum(axis=1).max()
    expected = min(settings.expected_regulators / max(most, 1), 0.4)
    required = candidates.required[:, :genes].sum(axis=1).max()
    low = np.nanquantile(levels[:, regulators], 0.01, axis=0)
    counts = design.counts.sum(axis=2)
    replicates = counts.sum(axis=(0, 1)) / np.sum(counts > 0, axis=(0, 1))
    expected_log_odds = np.array([logit(expected), np.log(_STIMULUS_ODDS)])
    model = PathModel(
        design=design,
        knowledge=_knowledge(candidates, sources, expected_log_odds[(sources >= genes) * 1]),
        regulators=regulators,
        threshold_range=np.maximum([low, np.ones_like(low)], _LOWEST_THRESHOLD),
        typical_level=typical_level,
        activity_noise=settings.activity_noise / replicates,
        batch_contrasts=helmert(len(batches)).T,
        expected_log_odds=expected_log_odds,
        slots=int(min(max(settings.max_regulators, required + 1), len(regulators))),
        batches_multiply=data.scale in (*LOG_SCALES, "counts"),
    )
    return Problem(data, candidates, settings, model, units, delays, sources, batches)


def _design(
    data: Dataset,
    levels: np.ndarray,
    typical: np.ndarray,
    units: Units,
    grids: list[np.ndarray],
    delays: np.ndarray,
    regulators: np.ndarray,
    batches: tuple[str, ...],
) -> Design:
    size, genes = (max(map(len, grids)), len(grids)), len(data.genes)
    require(
        size[0] ** 2 * size[1] * len(delays) <= _MOST_FILTER_ENTRIES,
        f"The latent-path method cannot use series of {size[0]:,} steps: its memory grows with "
        "their square. Keep fewer time points.",
    )
    conditions = [data.conditions(name) for name in data.experiments]
    design = Design(
        gap=np.ones(size),
        real=np.zeros(size, bool),
        doses=np.zeros((*size, len(units.dose))),
        filters=np.zeros((*size, len(delays), size[0])),
        counts=np.zeros((*size, len(batches), genes)),
        means=np.zeros((*size, len(batches), genes)),
        scatter=np.zeros((*size, len(batches), genes)),
        synthesis_left=np.array([[each.synthesis_left for each in conditions]]),
        activity_left=np.array([[each.activity_left[regulators] for each in conditions]]),
        loudness=np.ones((*size, genes)),
        guess=np.zeros((*size, genes)),
    )
    in_batch = [np.True_] if data.batch is None else [data.batch[:, None] == b for b in batches]
    for e, (name, nodes) in enumerate(zip(data.experiments, grids, strict=True)):
        schedule, count = conditions[e].schedule, len(nodes)
        design.gap[1:count, e] = np.diff(nodes) / units.time
        design.real[:count, e] = True
        design.doses[:count, e] = schedule.before(nodes) / units.dose
        filters = delay_filters(nodes, list(delays), schedule.switches)
        design.filters[:count, e, :, :count] = filters.swapaxes(0, 1)
        for b, rows in enumerate(in_batch):
            course = data.course(name, np.where(rows, levels, np.nan))
            at = np.searchsorted(nodes, course.times)
            design.counts[at, e, b], design.scatter[at, e, b] = course.counts, course.scatter
            design.means[at, e, b] = np.nan_to_num(course.means)
        course = data.course(name, levels)
        for gene, (means, seen) in enumerate(zip(course.means.T, course.counts.T > 0, strict=True)):
            times, means = course.times[seen], means[seen]
            if not seen.any():
                times, means = nodes[:1], np.nanmean(levels[:, gene], keepdims=True)
            # Smoothed, or a measurement that happens to be low would count as a precise one.
            smooth = np.convolve(np.pad(means, 1, "edge"), [0.25, 0.5, 0.25], "valid")
            design.guess[:count, e, gene] = np.interp(nodes, times, means)
            design.loudness[:count, e, gene] = np.interp(nodes, times, smooth / typical[gene]) ** 2
    return design


def _typical_level(levels: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(np.nanmean(levels**2, axis=0)), 0.02)


def _knowledge(known: Candidates, sources: np.ndarray, log_odds: np.ndarray) -> Knowledge:
    """A belief closes that share of the gap between an edge's usual probability and certainty."""
    belief = np.clip(known.belief[:, sources], -_STRONGEST_BELIEF, _STRONGEST_BELIEF)
    usual, required = 1 / (1 + np.exp(-log_odds)), known.required[:, sources]
    return Knowledge(
        allowed=known.allowed[:, sources],
        required=required,
        informed=belief != 0,
        log_odds=logit(usual + belief * np.where(belief > 0, 1 - usual, usual)),
        positive_share=(1 + known.sign[:, sources] * np.where(required, 1, belief)) / 2,
    )
