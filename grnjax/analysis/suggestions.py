"""Ranks knockouts and stimulus combinations by what they are expected to tell about the network."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import entr

from grnjax.analysis.design import has_control, strongest_doses, uncontrolled_stimuli
from grnjax.analysis.information import STEPS_PER_INTERVAL, Question, expected_bits
from grnjax.data.dataset import Dataset
from grnjax.data.design import Conditions, Schedule
from grnjax.errors import InputError, require, require_count, require_seed
from grnjax.results.blocks import computed, progress_if_slow
from grnjax.results.ensemble import COARSE, Ensemble, smooth_levels
from grnjax.results.measurement import noise_of
from grnjax.results.networks import relevant_weights
from grnjax.results.result import Result
from grnjax.results.scenario import Scenario, constant_stimuli, culture_of, plain_start
from grnjax.results.simulation import (
    affordable_draws,
    checked_times,
    chosen_models,
    ensemble_of,
)

log = logging.getLogger("grnjax")

CONTROL = "untreated control"
# Outcomes per experiment; fewer in a large model, where the many genes even out their luck.
_COURSES, _FEW_COURSES, _LARGE_MODEL = 4, 2, 30
_MOST_DRAWS, _FEWEST_DRAWS = 256, 64
_MOST_TIMES, _FEW_TIMES = 25, 7
# Experiments × genes that are ranked in seconds, and the knockouts that are ranked in any case.
_QUICK_WORK, _FEWEST_KNOCKOUTS = 20_000, 12
_EDGES_PER_GENE = 10
# With more stimuli than this, only single ones and pairs are tried.
_ALL_COMBINATIONS = 4
# An edge is named if the experiment removes this share of the doubt about it, and this many bits.
_SETTLED_SHARE, _SETTLED_BITS = 0.25, 0.1
_KNOCKDOWN = 0.1
_ENOUGH_CHAINS = 8
_RANGE = 0.05, 0.99


class Candidate(NamedTuple):
    name: str
    doses: Mapping[str, float]
    knockout: str = ""
    inhibitor: str = ""
    remaining: float = 1.0


def suggest_experiments(
    result: Result,
    *,
    times: ArrayLike | None = None,
    replicates: int = 1,
    knockouts: Sequence[str] | None = None,
    inhibitors: Sequence[str] = (),
    remaining: float | None = None,
    background: Mapping[str, float] | None = None,
    draws: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each experiment, most informative first. `Fit.suggest_experiments` says more."""
    data = result.data
    require_seed(seed)
    require_count("replicates", replicates, 1)
    require(remaining is None or 0 <= remaining < 1, "remaining must be from 0 up to below 1.")
    if background is None:
        background = {name: strongest_doses(data)[name] for name in uncontrolled_stimuli(data)}
    candidates = [
        *_knockouts(result, knockouts, remaining, background),
        *_inhibitions(inhibitors, remaining or 0.0, background),
        *_stimulations(data),
    ]
    require(candidates, "There is no experiment to rank: no gene to knock out, and no stimulus.")
    conditions = [_conditions(result, candidate) for candidate in candidates]
    if draws is None:
        draws = max(affordable_draws(result, len(candidates), _MOST_DRAWS, 3e6), _FEWEST_DRAWS)
    models = chosen_models(result, None, draws)
    require(
        models.sizes["model"] > 1,
        "Experiments are ranked by how the draws disagree, so it takes more than one draw. With "
        "NetGenerator, fit again with resamples.",
    )
    large = models.sizes["gene"] > _LARGE_MODEL
    courses = min(_FEW_COURSES if large else _COURSES, models.sizes["model"])
    models = models.isel(model=slice(models.sizes["model"] // courses * courses))
    plain = ensemble_of(result, models, Scenario())
    times = _sampling_times(data, times, plain, _FEW_TIMES if large else _MOST_TIMES)

    sources, signs, doubt = _open_edges(models, len(data.genes))
    question = _question(result, plain, signs, times, replicates, courses, seed)
    names = np.array([*data.genes, *result.latent_regulators, *data.stimuli.names])[sources]
    bits = _bits(result, question, plain, conditions, times)
    rows, unexplored = [], _unexplored(result, plain, times)
    for candidate, own in zip(candidates, bits, strict=True):
        gene = candidate.knockout or candidate.inhibitor
        # No draw has a threshold below the measured levels, so none foresees what shows there.
        share = (names == gene) * max(unexplored.get(gene, 0) - candidate.remaining, 0)
        settled = (1 - share) * np.minimum(own, doubt) + share * doubt
        rows.append(_row(candidate, settled, doubt, names, data.genes))
    return pd.DataFrame(rows).sort_values(
        ["information", "experiment"], ascending=[False, True], ignore_index=True
    )


def _unexplored(result: Result, plain: Ensemble, times: np.ndarray) -> dict[str, float]:
    """By gene, the share of its range that lies below both its measurements and its start, as far
    as the experiment lasts for a typical gene to fall and for another to follow."""
    data = result.data
    if result.kind != "posterior" or data.scale is None:
        return {}
    low, high = pd.DataFrame(data.concentrations()).quantile(list(_RANGE)).to_numpy()
    low = np.minimum(low, np.nanmedian(plain.initial, axis=0)[: len(low)]) * data.least_left
    lifetimes = np.ptp(times) * np.median(plain.dynamics.decay)
    low *= 1 - (1 + lifetimes) * np.exp(-lifetimes)
    return {gene: low[k] / high[k] for k, gene in enumerate(data.genes) if high[k] > 0}


def _row(
    candidate: Candidate,
    bits: np.ndarray,
    doubt: np.ndarray,
    sources: np.ndarray,
    genes: Sequence[str],
) -> dict[str, object]:
    settled = np.argwhere(bits >= np.maximum(_SETTLED_SHARE * doubt, _SETTLED_BITS))
    return {
        "experiment": candidate.name,
        "knockout": candidate.knockout,
        "stimuli": ", ".join(f"{name}={dose:g}" for name, dose in candidate.doses.items()),
        "information": bits.sum(),
        "share": bits.sum() / (doubt.sum() or 1),
        "edges": ", ".join(
            f"{sources[gene, edge]} -> {genes[gene]}"
            for gene, edge in sorted(settled, key=lambda at: -bits[tuple(at)])
        ),
        "inhibitor": candidate.inhibitor,
    }


def _sampling_times(
    data: Dataset, times: ArrayLike | None, plain: Ensemble, most: int
) -> np.ndarray:
    start = plain_start(data)
    if times is None:
        each = (np.unique(data.time[data.experiment == name]) for name in data.experiments)
        longest = max(each, key=len)
        if len(longest) == 1:
            # Without a course to go by, it is followed until it has come to rest.
            longest = np.array([0, 2, 4, 8]) / np.median(plain.dynamics.decay)
        picks = np.linspace(0, len(longest) - 1, min(len(longest), most)).round()
        return start + (longest - longest[0])[picks.astype(int)]
    times = np.union1d(start, checked_times(times, start))
    require(len(times) > 1, f"An experiment needs a time after {start:g}, where it starts.")
    return times


def _knockouts(
    result: Result,
    genes: Sequence[str] | None,
    remaining: float | None,
    background: Mapping[str, float],
) -> list[Candidate]:
    """Left to itself, it takes knockdowns where the model has no level for an absent gene."""
    chosen = _regulators(result) if genes is None else [genes] if isinstance(genes, str) else genes
    dynamics = ensemble_of(result, chosen_models(result, None, 1), Scenario()).dynamics
    for share in (0.0, _KNOCKDOWN) if remaining is None else (remaining,):
        culture = culture_of(result, Scenario(knockouts=dict.fromkeys(chosen, share)))
        try:
            dynamics.check(culture.conditions, result.modelled.genes)
        except InputError as error:
            refusal = error
            continue
        label = "knockout of {}" if share == 0 else f"knockdown of {{}} to {100 * share:g}%"
        return [Candidate(label.format(gene), background, gene, "", share) for gene in chosen]
    if genes is not None or remaining is not None:
        raise refusal
    log.warning("Only stimuli are ranked. %s", refusal)
    return []


def _regulators(result: Result) -> list[str]:
    """All of them, or in a large network those whose edges are most in doubt."""
    edges = result.edges[result.edges["source_type"] != "stimulus"]
    doubt = (edges["confidence"] * (1 - edges["confidence"])).groupby(edges["source"]).sum()
    most = max(_QUICK_WORK // len(result.data.genes), _FEWEST_KNOCKOUTS)
    if len(doubt) > most:
        log.info(
            "Of %d regulators, the %d whose edges are most in doubt are ranked; knockouts= names "
            "others.",
            *(len(doubt), most),
        )
    return doubt.nlargest(most).index.tolist()


def _inhibitions(
    genes: Sequence[str], share: float, background: Mapping[str, float]
) -> list[Candidate]:
    label = "inhibitor of {}" + (f" to {100 * share:g}%" if share else "")
    chosen = [genes] if isinstance(genes, str) else genes
    return [Candidate(label.format(gene), background, "", gene, share) for gene in chosen]


def _stimulations(data: Dataset) -> list[Candidate]:
    """Each stimulus is off, or held at the strongest dose that the data have of it."""
    doses = strongest_doses(data)
    most = len(doses) if len(doses) <= _ALL_COMBINATIONS else 2
    if len(doses) ** 2 * len(data.genes) > _QUICK_WORK:
        most = 1
    fewest = 1 if has_control(data) else 0
    return [
        Candidate(" + ".join(chosen) or CONTROL, {name: doses[name] for name in chosen})
        for count in range(fewest, most + 1)
        for chosen in combinations(doses, count)
    ]


def _conditions(result: Result, candidate: Candidate) -> Conditions:
    knockouts, inhibitors = (
        {gene: candidate.remaining} if gene else {}
        for gene in (candidate.knockout, candidate.inhibitor)
    )
    stimuli = constant_stimuli(result.data, candidate.doses)
    conditions = culture_of(result, Scenario(None, stimuli, knockouts, None, inhibitors)).conditions
    return conditions._replace(schedule=Schedule(np.zeros(0), conditions.schedule.doses[-1:]))


def _open_edges(models: xr.Dataset, genes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each measured gene's most doubtful edges: their sources, sign in each draw, and entropy."""
    by_slot = xr.broadcast(models["source"], relevant_weights(models))
    source, weight = (each.transpose("gene", "model", "slot").values[:genes] for each in by_slot)
    # Empty slots, whose source is -1, fall into the first column, and have no sign.
    held = np.union1d(source, [-1])
    signs = np.zeros((*weight.shape[:2], len(held)), np.int8)
    sign = np.where(source < 0, 0, np.sign(weight))
    np.put_along_axis(signs, np.searchsorted(held, source), sign, axis=2)
    doubt = sum(entr(np.mean(signs == state, axis=1)) for state in (-1, 0, 1)) / np.log(2)
    columns = np.argsort(-doubt, axis=1, kind="stable")[:, :_EDGES_PER_GENE]
    chosen = np.take_along_axis(signs, columns[:, None], axis=2)
    return held[columns], chosen, np.take_along_axis(doubt, columns, axis=1)


def _question(
    result: Result,
    plain: Ensemble,
    signs: np.ndarray,
    times: np.ndarray,
    replicates: int,
    courses: int,
    seed: int,
) -> Question:
    genes, draws, _ = signs.shape
    noise = jax.tree.map(lambda field: field.mean(axis=0), noise_of(result, plain.models))
    # Without any noise there would be nothing to measure a difference by.
    error = np.fmax(noise.measurement_sd / np.sqrt(replicates), 1e-4 * noise.typical)
    shape = courses, genes, draws // courses, len(times) - 1
    # One chain's draws share more than the data tell, and would seem to foresee each other.
    chain = np.asarray(plain.models.coords.get("chain", 0))
    fields: dict[str, Any] = {
        "dynamics": plain.dynamics,
        "signs": signs,
        "family": chain if len(np.unique(chain)) >= _ENOUGH_CHAINS else np.arange(draws),
        "noise": replace(noise, measurement_sd=error),
        "decay": plain.models["decay"].mean("model").values,
        "times": times - times[0],
        "normals": np.random.default_rng(seed).standard_normal(shape, np.float32),
    }
    return Question(**fields)


def _bits(
    result: Result,
    question: Question,
    plain: Ensemble,
    conditions: list[Conditions],
    times: np.ndarray,
) -> Iterator[np.ndarray]:
    count, genes = len(question.normals), plain.initial.shape[1]
    picks = np.arange(count) * (len(plain.initial) // count)
    dynamics, initial = jax.tree.map(lambda leaf: leaf[picks], (plain.dynamics, plain.initial))
    places = np.arange((len(times) - 1) * STEPS_PER_INTERVAL + 1) / STEPS_PER_INTERVAL
    nodes = np.interp(places, np.arange(len(times)), times)
    few = [Ensemble(plain.models, dynamics, initial, each, plain.start) for each in conditions]
    outcomes = smooth_levels(result, few, [nodes] * len(few), COARSE, genes)
    if failed := np.isnan(outcomes).reshape(count * len(few), -1).any(axis=1).sum():
        log.warning("The solve failed for %d of %d outcomes.", failed, count * len(few))
    with jax.enable_x64(True):
        question = jax.device_put(question)
    with progress_if_slow("Ranking experiments", len(few)) as advance:
        for own, courses in zip(conditions, np.split(outcomes, len(few), axis=1), strict=True):
            solved = courses[~np.isnan(courses).any(axis=(1, 2))]
            bits = computed(expected_bits, question, np.resize(solved, courses.shape), own)
            advance()
            yield bits.astype(float) if len(solved) else np.full(bits.shape, np.nan)
