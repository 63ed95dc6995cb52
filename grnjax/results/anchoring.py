"""`like=`: from a model's path to a measured course, as shifts on the data's scale."""

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float

from grnjax.data.measurements import Course
from grnjax.results.ensemble import FINE, Paths, Times, smooth_values
from grnjax.results.measurement import Samples, corrected_values, roughness
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of
from grnjax.results.untried import doubted_share, untried_genes

ByTime = Float[np.ndarray, "times genes"]
ByGene = Float[np.ndarray, " genes"]

_MEMORY = 4
"""The sampling intervals for which a miss lasts."""
_LOW_QUANTILE = 0.02
# A gene loses its response as far as the root of its reach, times this.
_FADING = 1.7


def anchored(result: Result, models: xr.Dataset, name: str, new: Culture, times: Times) -> Paths:
    """The measured course less each model's replay of it, as far as that is more than noise, and
    what association adds to an untried intervention.

    Between the samples it is bridged by a Gaussian process, and after the last it fades.
    """
    data, values = result.data, corrected_values(result)
    course, fitted = data.course(name, values), culture_of(result, Scenario(name))
    replayed = smooth_values(result, models, [fitted], [course.times], FINE)
    noise, means = roughness(data, values) ** 2, _means(result, values)
    known = np.arange(len(course.times))
    asked = np.interp(times, course.times, known)
    if len(known) > 1:
        asked += np.maximum(times - course.times[-1], 0) / np.diff(course.times)[-1]

    both = _smoothed(course, course.means - replayed, noise, np.append(known, asked))
    at_samples, shifts = np.split(both, [len(known)], axis=1)
    smooth = np.nanmean(replayed + at_samples, axis=0)
    change = _by_association(result, means, course.times, smooth, new)
    shifts = shifts * _left_of_misses(result, new, fitted)
    shifts += _kernel(asked, known) @ np.linalg.solve(_kernel(known, known), change)
    # A gene whose synthesis is changed does not keep its course.
    kept = new.conditions.synthesis_left == fitted.conditions.synthesis_left
    return shifts * kept[: len(data.genes)]


def _means(result: Result, values: Samples) -> pd.DataFrame:
    return pd.DataFrame(values).groupby([result.data.experiment, result.data.time]).mean()


def _kernel(at: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.exp(-np.abs(at[:, None] - known) / _MEMORY)


def _smoothed(course: Course, residuals: Paths, noise: ByGene, asked: np.ndarray) -> Paths:
    """`asked` counts sampling intervals."""
    smooth = np.zeros((len(residuals), len(asked), len(noise)))
    for gene in np.flatnonzero(course.counts.any(axis=0)):
        seen = np.flatnonzero(course.counts[:, gene])
        own = np.nan_to_num(residuals[:, seen, gene])
        error = noise[gene] / course.counts[seen, gene]
        if (size := np.mean(own**2) - error.mean()) > 0:
            covariance = _kernel(seen, seen) + np.diag(error / size)
            smooth[..., gene] = (_kernel(asked, seen) @ np.linalg.solve(covariance, own.T)).T
    return smooth


def _by_association(
    result: Result, means: pd.DataFrame, times: Times, course: ByTime, new: Culture
) -> ByTime:
    """Where the edge table doubts the draws' edges, its own stand in for them.

    A target follows its regulator's fall by regression, weighted by the edge's confidence. A gene
    that is downstream loses some of its response: it moves towards its own mean, and towards the
    course that all experiments share.
    """
    genes = list(result.data.genes)
    untried = untried_genes(result, [new])
    hit = np.flatnonzero(untried[0, : len(genes)])
    if not hit.size or not (doubted := doubted_share(result, np.ones_like(untried))[0]):
        return np.zeros_like(course)
    table = result.edges.pivot(index="source", columns="target", values="confidence")
    confidence = table.reindex(index=genes, columns=genes).fillna(0).to_numpy()
    lost = 1 - np.minimum(new.conditions.synthesis_left, new.conditions.activity_left)[hit]

    centred = (means - means.mean()).fillna(0).to_numpy()
    products = centred[:, hit].T @ centred
    slope = products / np.maximum(np.diag(products[:, hit]), 1e-300)[:, None]
    fall = np.fmin(means.quantile(_LOW_QUANTILE).to_numpy()[hit] - course[:, hit], 0)
    following = (lost * fall) @ (confidence[hit] * slope) / len(hit)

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
