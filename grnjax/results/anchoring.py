"""`like=`: from a model's path to a measured course, as shifts on the data's scale."""

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.results.association import ByGene, ByTime, associated_change
from grnjax.results.comparable import as_few, comparable_courses
from grnjax.results.ensemble import (
    COARSE,
    FINE,
    Paths,
    Times,
    ensembles_of,
    noisy_levels,
    smooth_levels,
    smooth_values,
)
from grnjax.results.measurement import Samples, corrected_values, roughness, shiftable
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of

_MEMORY = 4
"""The sampling intervals for which a miss lasts."""
_FEWEST_TIMES = 4
"""Fewer say too little about the size of a miss."""


def anchored(
    result: Result,
    models: xr.Dataset,
    name: str,
    new: Culture,
    times: Times,
    *,
    by_association: bool,
) -> Paths:
    """The measured course less each model's replay of it, as far as that is more than noise.

    Between the samples it is bridged by a Gaussian process, and after the last it fades.
    """
    data, values, genes = result.data, corrected_values(result), len(result.data.genes)
    (means, counts), fitted = _means(result, values), culture_of(result, Scenario(name))
    sampled = means.loc[name].index.to_numpy(float)
    replayed = smooth_values(result, models, [fitted], [sampled], FINE)
    known = np.arange(len(sampled))
    asked = np.interp(times, sampled, known)
    if len(known) > 1:
        asked += np.maximum(times - sampled[-1], 0) / np.diff(sampled)[-1]

    residuals, noise = means.loc[name].to_numpy() - replayed, roughness(data, values) ** 2
    both = _smoothed(residuals, counts.loc[name].to_numpy(), noise, np.append(known, asked))
    at_samples, shifts = np.split(both, [len(known)], axis=1)
    # A gene that is given a start has that one.
    shifts = shifts - ~np.isnan(new.given[:genes]) * _kernel(asked, known[:1]) * at_samples[:, :1]
    shifts *= _left_of_misses(result, new, fitted)
    if by_association:
        course = pd.DataFrame(np.nanmean(replayed + at_samples, axis=0), sampled)
        rivals = [np.nanmean(replayed, axis=0), *as_few(comparable_courses(data, means, name))]
        lost = np.maximum(fitted.left - new.left, 0)
        change = associated_change(result, course, np.array(rivals), means, lost)
        shifts += np.transpose([np.interp(times, sampled, each) for each in change.T])
    # A gene whose synthesis is changed does not keep its course.
    return shifts * (new.conditions.synthesis_left == fitted.conditions.synthesis_left)[:genes]


def excess_noise(result: Result, models: xr.Dataset, name: str, rng: np.random.Generator) -> ByGene:
    """The share of each gene's simulated noise that the measured course has already accounted for.

    A gene's own input stands in for all that the model misses, and `like=` has put that back. Two
    cultures that it missed independently would differ by √2 times the miss, so that is the most.
    So is √2 times what the strongest of other interventions has changed.
    """
    data, values = result.data, corrected_values(result)
    rows, fitted = data.experiment == name, culture_of(result, Scenario(name))
    if len(np.unique(times := data.time[rows])) < _FEWEST_TIMES:
        return np.zeros(len(data.genes))
    ensembles = ensembles_of(result, models, [fitted], COARSE)
    smooth = shiftable(result, smooth_levels(result, ensembles, [times], COARSE))
    noisy = shiftable(result, noisy_levels(result, ensembles, [times], [False], rng))
    means, _ = _means(result, values)
    changes = comparable_courses(data, means, name) - means.loc[name].to_numpy()
    changed = np.fmax.reduce([np.full(len(data.genes), np.nan), *map(_mean_square, changes)])
    missed, simulated = (_mean_square(each - smooth) for each in (values[rows], noisy))
    allowed = 2 * np.fmax(np.fmin(missed, changed), roughness(data, values) ** 2)
    return np.fmax(1 - np.sqrt(allowed / np.maximum(simulated, 1e-300)), 0)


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
