"""From a dataset and settings to the latent-path model, and the units that it works in."""

import logging
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.linalg import helmert

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.readers.half_lives import HalfLives
from grnjax.data.sampling import typical_gap
from grnjax.data.scale import LOG_SCALES
from grnjax.errors import listing, require, unknown_name
from grnjax.methods.path.association import following_of
from grnjax.methods.path.calibration import first_calibration
from grnjax.methods.path.design import Design, PathModel, Scale
from grnjax.methods.path.grid import rounded_up, substeps_for
from grnjax.methods.path.layout import Layout, by_node, by_sample, layout_of
from grnjax.methods.path.pairwise import ByPair, Pairwise, pairwise_of
from grnjax.methods.path.priors import priors_with
from grnjax.methods.path.rough import Levels, Rough, rough_of
from grnjax.methods.path.scales import linear_scale, log_scale
from grnjax.methods.path.settings import PathSettings
from grnjax.methods.path.sources import Sources, knowledge_of, modelled_data, sources_of
from grnjax.methods.units import Units, dose_units
from grnjax.models.observation import Counts, Intensities

log = logging.getLogger("grnjax")

_DELAYS = (0.0, 0.5, 1.0, 2.0, 4.0)
# Denser sampling than this does not mean faster biology.
_MOST_UNITS_PER_SERIES = 20
# Mean lifetimes in the longest course, and in a short sampling interval.
_SLOWEST_DECAY, _FASTEST_DECAY = 0.7, 8.0
_VECTOR_WIDTH = 8


@dataclass(frozen=True, eq=False)
class Problem:
    """The model's genes are those of `modelled`, and then padding that nothing measures."""

    data: Dataset
    modelled: Dataset
    sources: Sources
    columns: Int[np.ndarray, " sources"]
    """Where each of `sources` stands among the model's."""
    settings: PathSettings
    model: PathModel
    scales: tuple[Scale, Scale]
    """The linear one, which the model starts with, and the logarithmic one."""
    units: Units
    layout: Layout
    rough: Rough
    pairwise: Pairwise
    following: ByPair
    """With the regulators of `pairwise`."""
    batches: tuple[str, ...]
    batch_contrasts: Float[np.ndarray, "batches contrasts"]

    @property
    def on_log_scale(self) -> bool:
        return bool(self.model.calibration.scale.knee[0] != self.scales[0].knee[0])

    def of_edges(self, by_edge: np.ndarray) -> np.ndarray:
        """From the model's [..., genes, sources] to the edge table's."""
        return np.asarray(by_edge)[..., : len(self.data.genes), self.columns]

    def of_pairs(self, by_pair: np.ndarray) -> np.ndarray:
        """From the regulators of `pairwise` to the edge table's."""
        read = np.searchsorted(self.pairwise.regulators, self.sources.acting)
        return by_pair[: len(self.data.genes), read]


def problem_of(
    settings: PathSettings,
    data: Dataset,
    candidates: Candidates,
    dtype: Any = np.float32,
    *,
    padded: bool = True,
) -> Problem:
    """With padding, data of nearly the same size share a compilation."""
    rough = rough_of(data)
    sources = sources_of(data, candidates, rough.levels, settings.expected_regulators)
    modelled = modelled_data(data, sources, rough)
    count = len(modelled.genes)
    genes = rounded_up(count, _VECTOR_WIDTH) if padded else count
    read = np.union1d(sources.acting, sources.transcripts[sources.transcripts >= 0])
    spare = min(rounded_up(len(read), _VECTOR_WIDTH), genes) - len(read) if padded else 0
    regulators = np.union1d(read, np.setdiff1d(np.arange(genes), read)[::-1][:spare])
    knowledge, columns = knowledge_of(sources, regulators, genes)

    def widened(by_gene: np.ndarray, *value: float) -> np.ndarray:
        room = [(0, 0)] * (by_gene.ndim - 1) + [(0, genes - count)]
        return (
            np.pad(by_gene, room, constant_values=value) if value else np.pad(by_gene, room, "edge")
        )

    levels = modelled.concentrations() * rough.depth_correction[:, None]
    smooth = levels / np.exp(rough.loading)[:, None]
    times = [np.unique(data.time[data.experiment == name]) for name in data.experiments]
    courses = [each for each in times if len(each) > 1]
    units = _units(data, smooth, courses)
    levels, smooth = levels / units.level, smooth / units.level
    substeps = settings.substeps or substeps_for(
        [data.course(name, smooth).means for name in data.experiments if name not in data.steady]
    )
    layout = layout_of(data, times, typical_gap(courses), substeps)
    batches = ("",) if data.batch is None else tuple(dict.fromkeys(data.batch.tolist()))
    contrasts = helmert(len(batches)).T
    fields = by_node(modelled, layout, smooth, units)
    fields |= by_sample(data, layout, levels, rough.depth, contrasts)
    known_decay = widened(_known_log_decay(settings.half_lives, modelled, units), np.nan)

    pairwise = pairwise_of(modelled, smooth, read)
    doubt, support = np.zeros((2, *knowledge.allowed.shape))
    place = np.searchsorted(regulators, read), np.arange(len(regulators), doubt.shape[1])
    doubt[:count, np.append(*place)] = pairwise.doubt()
    support[: len(data.genes), columns[: len(sources.acting)]] = sources.regulons.support
    fields |= {
        "share": widened(fields["share"], 0),
        **{name: widened(fields[name]) for name in ("values", "rough_level")},
        "synthesis_left": widened(fields["synthesis_left"], 1),
        "activity_left": widened(fields["activity_left"], 1)[..., regulators],
        "peak": widened(units.level),
        "regulators": regulators,
        "delays": np.unique(np.divide(settings.delays, units.time) if settings.delays else _DELAYS),
        "log_decay_range": _log_decay_range(courses, units, known_decay),
        "known_log_decay": known_decay,
        "pairwise_doubt": doubt,
        "regulon_support": support,
        "felt_noise": settings.activity_noise / (1 + settings.activity_noise),
        "is_gene": np.arange(genes) < count,
    }
    scales = (
        linear_scale(widened(smooth), regulators),
        log_scale(widened(smooth), regulators, len(data.genes)),
    )
    if "hill" in (settings.priors or {}):
        scales = scales[0], scales[1]._replace(steepness=scales[0].steepness)
    design, loading = Design(**fields), np.zeros(fields["depth"].shape[:-1])
    loading[layout.places] = rough.loading
    design, scales, calibration = jax.tree.map(
        lambda each: np.asarray(each, dtype if np.result_type(each).kind == "f" else None),
        (design, scales, first_calibration(design, scales[0], loading)),
    )
    required = int(knowledge.required[:, : len(regulators)].sum(axis=1).max())
    known = sources.known
    model = PathModel(
        design,
        knowledge,
        calibration,
        priors_with(settings.priors or {}, sources.hub_shape, pairwise.confusable_share()),
        settings.observation or (Counts() if data.scale == "counts" else Intensities()),
        slots=min(max(settings.max_regulators, required + 1), len(regulators)),
        batches_multiply=len(batches) == 1 or data.scale in (*LOG_SCALES, "counts"),
        fixed_signs=bool(np.any(known.required & (known.sign != 0))),
        has_evidence=bool(knowledge.evidence.any()),
        signed_stimuli=bool(known.sign[:, len(sources.acting) :].any()),
    )
    return Problem(
        data=data,
        modelled=modelled,
        sources=sources,
        columns=columns,
        settings=settings,
        model=model,
        scales=scales,
        units=units,
        layout=layout,
        rough=rough,
        pairwise=pairwise,
        following=following_of(modelled, smooth, read),
        batches=batches,
        batch_contrasts=contrasts,
    )


def _units(data: Dataset, levels: Levels, courses: list[np.ndarray]) -> Units:
    high, largest = (np.nanquantile(np.abs(levels), each, axis=0) for each in (0.99, 1.0))
    # A gene that is on in only a few samples is scaled by those.
    peak = np.where(high > largest / 10, high, largest)
    span = float(np.median([np.ptp(each) for each in courses] or [0]))
    time = max(typical_gap(courses), span / _MOST_UNITS_PER_SERIES)
    return Units(time, np.where(peak > 0, peak, 1), dose_units(data))


def _known_log_decay(half_lives: HalfLives | None, data: Dataset, units: Units) -> np.ndarray:
    given = {} if half_lives is None else half_lives.in_unit(data.time_unit)
    given = dict(zip(data.symbols(list(given)), given.values(), strict=True))
    known = pd.Series(given, dtype=float).reindex(data.genes)
    if given:
        require(
            known.notna().any(),
            "No gene with a half-life is in the data. "
            f"{unknown_name('gene', next(iter(given)), data.genes)}",
        )
    if unused := [name for name in given if name not in known.index]:
        log.warning("%d half-lives are of genes not in the data: %s.", len(unused), listing(unused))
    return np.log(np.log(2) * units.time / known.to_numpy())


def _log_decay_range(courses: list[np.ndarray], units: Units, known: np.ndarray) -> np.ndarray:
    """A half-life that the user gave holds even if the sampling could not show it."""
    courses = courses or [units.time * np.arange(_MOST_UNITS_PER_SERIES)]
    longest, gaps = max(map(np.ptp, courses)), np.concatenate([np.diff(each) for each in courses])
    short = max(np.quantile(gaps, 0.1), units.time / 50)
    low, high = np.log(units.time * np.array([_SLOWEST_DECAY / longest, _FASTEST_DECAY / short]))
    return np.array([np.fmin(low, known - 2), np.fmax(high, known + 2)])
