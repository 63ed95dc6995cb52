"""`like=`: from a model's path to a measured course, as shifts on the data's scale."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.results.association import ByGene, ByTime, Doubt, associated_change
from grnjax.results.comparable import as_few, comparable_courses
from grnjax.results.ensemble import (
    COARSE,
    FINE,
    Paths,
    Times,
    ensembles_of,
    noisy_levels,
    smooth_values,
)
from grnjax.results.measurement import Samples, corrected_values, on_data_scale, roughness
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of

_MEMORY = 4
"""The sampling intervals for which a miss lasts."""
_FEWEST_TIMES = 4
"""Fewer say too little about the size of a miss."""


class Anchor(NamedTuple):
    """A measured experiment, and the models' replays of it at its sampling times."""

    name: str
    culture: Culture
    times: Times
    replayed: Paths
    values: Samples
    """Of all experiments, as are the means and the counts."""
    means: pd.DataFrame
    counts: pd.DataFrame
    noise_variance: ByGene


def anchor_of(result: Result, models: xr.Dataset, name: str) -> Anchor:
    values, culture = corrected_values(result), culture_of(result, Scenario(name))
    means, counts = _means(result, values)
    times = means.loc[name].index.to_numpy(float)
    replayed = smooth_values(result, models, [culture], [times], FINE)
    noise = roughness(result.data, values) ** 2
    return Anchor(name, culture, times, replayed, values, means, counts, noise)


def anchored(
    result: Result, anchor: Anchor, new: Culture, times: Times, doubt: Doubt | None
) -> Paths:
    """The measured course less each model's replay of it, as far as that is more than noise.

    Between the samples it is bridged by a Gaussian process, and after the last it fades.
    """
    name, fitted, sampled, replayed, _, means, counts, noise = anchor
    genes, known = len(result.data.genes), np.arange(len(sampled))
    asked = np.interp(times, sampled, known)
    if len(known) > 1:
        asked += np.maximum(times - sampled[-1], 0) / np.diff(sampled)[-1]

    residuals = means.loc[name].to_numpy() - replayed
    both = _smoothed(residuals, counts.loc[name].to_numpy(), noise, np.append(known, asked))
    at_samples, shifts = np.split(both, [len(known)], axis=1)
    # A gene that is given a start has that one.
    shifts = shifts - ~np.isnan(new.given[:genes]) * _kernel(asked, known[:1]) * at_samples[:, :1]
    shifts *= _left_of_misses(result, new, fitted)
    if doubt is not None:
        course = pd.DataFrame(np.nanmean(replayed + at_samples, axis=0), sampled)
        others = as_few(comparable_courses(result.data, means, name))
        rivals = np.array([np.nanmean(replayed, axis=0), *others])
        change = associated_change(result.data, course, rivals, means, doubt)
        change = np.transpose([np.interp(times, sampled, each) for each in change.T])
        if len(sampled) == 1:
            # A culture at rest has no course to set the pace, so each gene's decay does.
            decay = result.draws["decay"].median(("chain", "draw")).values[:genes]
            change *= -np.expm1(-np.outer(times - sampled[0], decay))
        shifts += change
    # A gene whose synthesis is changed does not keep its course.
    return shifts * (new.conditions.synthesis_left == fitted.conditions.synthesis_left)[:genes]


def disturbance_left(
    result: Result, models: xr.Dataset, anchor: Anchor, rng: np.random.Generator
) -> ByGene:
    """The factor on each gene's own input and process noise about the measured course.

    They stand in for all that the model misses, and `like=` has put that back. Two cultures that it
    missed independently would differ by √2 times the miss, so that is the most. So is √2 times
    what the strongest of other interventions has changed.
    """
    data, error = result.data, anchor.noise_variance
    course, rows = anchor.means.loc[anchor.name].to_numpy(), data.experiment == anchor.name
    if not (known := _well_sampled(course)).any():
        return np.ones(len(data.genes))
    ensembles = ensembles_of(result, models, [anchor.culture], COARSE)
    noisy = on_data_scale(result, noisy_levels(result, ensembles, [data.time[rows]], [False], rng))
    smooth = anchor.replayed[:, np.searchsorted(anchor.times, data.time[rows])]
    missed, simulated = (_mean_square(each - smooth) for each in (anchor.values[rows], noisy))
    changed = [np.full(len(data.genes), np.nan)]
    for change in comparable_courses(data, anchor.means, anchor.name) - course:
        changed.append(np.where(_well_sampled(change), _mean_square(change), np.nan))
    allowed = np.maximum(2 * np.fmin(missed, np.fmax.reduce(changed)) - error, error)
    share = np.fmin(allowed / np.maximum(simulated - error, 1e-100), 1)
    return np.where(known, np.sqrt(share), 1)


def _well_sampled(course: ByTime) -> np.ndarray:
    return np.sum(~np.isnan(course), axis=0) >= _FEWEST_TIMES


def _mean_square(differences: np.ndarray) -> ByGene:
    return pd.DataFrame(differences.reshape(-1, differences.shape[-1]) ** 2).mean().to_numpy()


def _means(result: Result, values: Samples) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By experiment and time, and the values that each counts for. Outliers count for little."""
    data, weight = result.data, np.where(np.isnan(values), 0, result.measurement_weight)
    if data.weight is not None:
        weight *= data.weight[:, None]
    counts = data.by_point(weight).sum()
    return data.by_point(weight * values).sum() / counts, counts


def _kernel(at: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.exp(-np.abs(at[:, None] - known) / _MEMORY)


def _smoothed(residuals: Paths, counts: ByTime, noise: ByGene, asked: np.ndarray) -> Paths:
    """`asked` counts sampling intervals."""
    smooth = np.zeros((len(residuals), len(asked), len(noise)))
    for gene in np.flatnonzero(counts.any(axis=0)):
        seen = np.flatnonzero(counts[:, gene])
        own = np.nan_to_num(residuals[:, seen, gene])
        error = noise[gene] / counts[seen, gene]
        if (size := np.mean(own**2) - error.mean()) > 0:
            covariance = _kernel(seen, seen) + np.diag(error / size)
            smooth[..., gene] = (_kernel(asked, seen) @ np.linalg.solve(covariance, own.T)).T
    return smooth


def _left_of_misses(result: Result, culture: Culture, fitted: Culture) -> ByGene:
    """What the model misses in a latent activity's targets, it misses in that activity. So lowering
    the activity takes it away."""
    genes, left = result.data.genes, np.ones(len(result.data.genes))
    now, before = (each.conditions.synthesis_left[len(genes) :] for each in (culture, fitted))
    for index in np.flatnonzero(now < before):
        confidence = result.confidence[result.latent_regulators[index]].reindex(genes, fill_value=0)
        left *= 1 - (1 - now[index] / before[index]) * confidence.to_numpy()
    return left
