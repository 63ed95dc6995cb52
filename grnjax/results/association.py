"""What a new intervention does to a measured course, where the draws' edges are in doubt.

The edge table's own edges then stand in for them. A target follows its regulator's fall by
regression, and a gene that is downstream loses some of its response. That forecast is then hedged
with others, none of which is reliable alone.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.special import ndtri

from grnjax.data.dataset import Dataset
from grnjax.data.scale import from_concentration
from grnjax.results.ensemble import Paths
from grnjax.results.result import Result
from grnjax.results.scenario import Culture
from grnjax.results.untried import doubted_edges

ByTime = Float[np.ndarray, "times genes"]
ByGene = Float[np.ndarray, " genes"]

_LOW_QUANTILE = 0.02
# A gene loses its response as far as the root of its reach, times this.
_FADING = 1.7
# An intervention may hasten a course or slow it. These changes of pace have an sd of 5%.
_PACE_CHANGES = 0.05 * ndtri((np.arange(15) + 0.5) / 15)


class Doubt(NamedTuple):
    """About what the draws make of an intervention."""

    confidence: Float[np.ndarray, "sources genes"]
    strength: ByGene
    """By source: the share of its effect that is taken away, times the share that is doubted."""
    hedged: ByGene
    """By target: how far the hedge takes the place of the draws' effect."""


def doubt_of(result: Result, fitted: Culture, new: Culture) -> Doubt | None:
    """None if nothing is lowered, or the edge table upholds all sampled edges."""
    genes = list(result.data.genes)
    # The targets of a latent activity do not follow the transcript.
    lost = np.maximum(fitted.left - new.left, 0)[: len(genes)]
    lost *= ~np.isin(genes, result.latent_regulators)
    doubted, sampled = doubted_edges(result).T
    if not (lost.any() and doubted.any()):
        return None
    # A regulator with few sampled edges is doubted as the whole network is.
    share = ((doubted + doubted.sum() / sampled.sum()) / (sampled + 1))[: len(genes)]
    confidence = result.confidence.T.reindex(index=genes, columns=genes, fill_value=0).to_numpy()
    # In full where a regulator, and the best path from any, are doubted more than believed.
    reach = np.max([_reach(confidence, hit) for hit in np.flatnonzero(lost).tolist()], axis=0)
    hedged = np.max(lost * np.minimum(2 * share, 1)) * np.minimum(2 * (1 - reach), 1)
    return Doubt(confidence, lost * share, hedged)


def associated_change(
    data: Dataset, course: pd.DataFrame, rivals: Paths, means: pd.DataFrame, doubt: Doubt
) -> ByTime:
    """On the data's scale. `means` are by experiment and time, and `course` is by time.

    `rivals` are other forecasts at its times.
    """
    levels = pd.DataFrame(data.concentrations(means.to_numpy()), means.index)
    floor = levels.where(levels > 0).min().fillna(1).to_numpy() / 2
    logs, now = (
        np.log(np.maximum(each, floor))
        for each in (levels.to_numpy(), data.concentrations(course.to_numpy()))
    )
    table = pd.DataFrame(logs, means.index)
    change = _following(table, now, doubt.confidence, doubt.strength)
    shared = table.groupby(level=1).mean().loc[course.index].to_numpy()
    plain = (np.where(np.isnan(shared), now, shared) + now.mean(axis=0)) / 2
    change += _fading(doubt.confidence, doubt.strength) * (plain - now)
    after, before = (
        from_concentration(np.exp(each), str(data.scale)) for each in (now + change, now)
    )
    hedge = _over_paces(course.index.to_numpy(float)) @ np.nanmedian([after, before, *rivals], 0)
    hedged = np.nan_to_num(after - before + doubt.hedged * (hedge - after))
    # A course starts where it was measured, as the intervention has had no time to act.
    hedged[0] *= len(hedged) == 1
    return hedged


def _over_paces(times: Float[np.ndarray, " times"]) -> Float[np.ndarray, "times times"]:
    """Weights that average a course over faster and slower runs of it. A straight one stays."""
    room = times[-1] - times[:, None]
    reached = times[:, None] + np.clip(np.outer(times - times[0], _PACE_CHANGES), -room, room)
    return np.transpose([np.interp(reached, times, one).mean(axis=1) for one in np.eye(len(times))])


def _following(
    logs: pd.DataFrame,
    now: ByTime,
    confidence: Float[np.ndarray, "sources genes"],
    strength: ByGene,
) -> ByTime:
    hit, centred = np.flatnonzero(strength), (logs - logs.mean()).fillna(0).to_numpy()
    products = centred[:, hit].T @ centred
    slope = products / np.maximum(np.diag(products[:, hit]), 1e-300)[:, None]
    fall = np.fmin(logs.quantile(_LOW_QUANTILE).to_numpy()[hit] - now[:, hit], 0)
    # Each regression takes all of the target's course for its own regulator's doing.
    weight = confidence[hit] / np.maximum(confidence[hit].sum(axis=0), 1)
    return (strength[hit] * fall) @ (weight * slope)


def _fading(confidence: Float[np.ndarray, "sources genes"], strength: ByGene) -> ByGene:
    """A sure target goes the way of its regression, and not towards a mean."""
    shares = (
        strength[hit] * np.minimum(_FADING * np.sqrt(_reach(confidence, hit)), 1 - confidence[hit])
        for hit in np.flatnonzero(strength).tolist()
    )
    return np.max(list(shares), axis=0)


def _reach(confidence: Float[np.ndarray, "sources genes"], source: int) -> ByGene:
    """The weakest edge of each gene's best path from the source."""
    reach, before = confidence[source], np.zeros(0)
    while not np.array_equal(reach, before):
        reach, before = np.maximum(reach, np.minimum(reach[:, None], confidence).max(axis=0)), reach
    return reach
