"""`like=`: from a model's path to a measured course, as shifts on the data's scale."""

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float

from grnjax.data.scale import LOG_SCALES
from grnjax.results.ensemble import FINE, Paths, Times, smooth_values
from grnjax.results.measurement import Samples, corrected_values, roughness
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of
from grnjax.results.untried import doubted_share

ByTime = Float[np.ndarray, "times genes"]
ByGene = Float[np.ndarray, " genes"]

_MEMORY = 4
"""The sampling intervals for which a miss lasts."""
_LOW_QUANTILE = 0.02
# A gene loses its response as far as the root of its reach, times this.
_FADING = 1.7


def anchored(result: Result, models: xr.Dataset, name: str, new: Culture, times: Times) -> Paths:
    """The measured course less each model's replay of it, as far as that is more than noise, and
    what association adds to a new intervention.

    Between the samples it is bridged by a Gaussian process, and after the last it fades.
    """
    data, values = result.data, corrected_values(result)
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
    course = np.nanmean(replayed + at_samples, axis=0)
    lost = np.maximum(fitted.left - new.left, 0)[: len(data.genes)]
    if data.scale in LOG_SCALES or np.any(means <= 0):
        change = _by_association(result, means, sampled, course, lost)
    else:
        logs = np.log(np.maximum(course, means.min().to_numpy()))
        change = course * np.expm1(
            _by_association(result, means.apply(np.log), sampled, logs, lost)
        )
    shifts = shifts * _left_of_misses(result, new, fitted)
    shifts += _kernel(asked, known) @ np.linalg.solve(_kernel(known, known), change)
    # A gene whose synthesis is changed does not keep its course.
    kept = new.conditions.synthesis_left == fitted.conditions.synthesis_left
    return shifts * kept[: len(data.genes)]


def _means(result: Result, values: Samples) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By experiment and time, and the values that each counts for. Outliers count for little."""
    data, weight = result.data, 1.0 * ~np.isnan(values)
    if "measurement_weight" in result.details:
        weight *= np.nan_to_num(result.details["measurement_weight"].values)
    if data.weight is not None:
        weight *= data.weight[:, None]
    sums, counts = (
        pd.DataFrame(each).groupby([data.experiment, data.time]).sum()
        for each in (weight * values, weight)
    )
    return sums / counts, counts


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


def _by_association(
    result: Result, means: pd.DataFrame, times: Times, course: ByTime, lost: ByGene
) -> ByTime:
    """Where the edge table doubts the draws' edges, its own stand in for them.

    A target follows its regulator's fall by regression, weighted by the edge's confidence. A gene
    that is downstream loses some of its response: it moves towards its own mean, and towards the
    course that all experiments share.
    """
    genes, hit = list(result.data.genes), np.flatnonzero(lost)
    everyone = np.ones((1, len(result.modelled.genes)), bool)
    if not hit.size or not (doubted := doubted_share(result, everyone)[0]):
        return np.zeros_like(course)
    table = result.edges.pivot(index="source", columns="target", values="confidence")
    confidence = table.reindex(index=genes, columns=genes).fillna(0).to_numpy()

    centred = (means - means.mean()).fillna(0).to_numpy()
    products = centred[:, hit].T @ centred
    slope = products / np.maximum(np.diag(products[:, hit]), 1e-300)[:, None]
    fall = np.fmin(means.quantile(_LOW_QUANTILE).to_numpy()[hit] - course[:, hit], 0)
    following = (lost[hit] * fall) @ (confidence[hit] * slope) / len(hit)

    shared = means.groupby(level=1).mean().loc[times].to_numpy()
    plain = (np.where(np.isnan(shared), course, shared) + course.mean(axis=0)) / 2
    fading = np.minimum(_FADING * np.sqrt(_reach(confidence, hit)), 1) * lost.max()
    return doubted * np.nan_to_num(following + fading * (plain - course))


def _reach(confidence: Float[np.ndarray, "sources genes"], hit: np.ndarray) -> ByGene:
    """The weakest edge of each gene's best path from those that are hit."""
    reach, before = confidence[hit].max(axis=0), None
    while not np.array_equal(reach, before):
        reach, before = np.maximum(reach, np.minimum(reach[:, None], confidence).max(axis=0)), reach
    return reach


def _left_of_misses(result: Result, culture: Culture, fitted: Culture) -> ByGene:
    """What the model misses in a latent activity's targets, it misses in that activity. So lowering
    the activity takes it away."""
    genes, left = result.data.genes, np.ones(len(result.data.genes))
    now, before = (each.conditions.synthesis_left[len(genes) :] for each in (culture, fitted))
    for index in np.flatnonzero(now < before):
        own = result.edges[result.edges["source"] == result.latent_regulators[index]]
        confidence = own.set_index("target")["confidence"].reindex(genes, fill_value=0)
        left *= 1 - (1 - now[index] / before[index]) * confidence.to_numpy()
    return left
