"""What a new intervention does to a measured course, where the draws' edges are in doubt.

The edge table's own edges then stand in for them. A target follows its regulator's fall by
regression, and a gene that is downstream loses some of its response. That forecast is then hedged
with others, none of which is reliable alone.
"""

import numpy as np
import pandas as pd
from jaxtyping import Float

from grnjax.data.scale import from_concentration
from grnjax.results.ensemble import Paths
from grnjax.results.result import Result
from grnjax.results.untried import doubted_edges

ByTime = Float[np.ndarray, "times genes"]
ByGene = Float[np.ndarray, " genes"]

_LOW_QUANTILE = 0.02
# A gene loses its response as far as the root of its reach, times this.
_FADING = 1.7


def associated_change(
    result: Result, course: pd.DataFrame, rivals: Paths, means: pd.DataFrame, lost: ByGene
) -> ByTime:
    """On the data's scale. `means` are by experiment and time, and `course` is by time.

    `rivals` are other forecasts at its times. `lost` is the share of each gene's effect that the
    intervention takes away.
    """
    data, genes = result.data, list(result.data.genes)
    doubted, sampled = doubted_edges(result).T
    # The targets of a latent activity do not follow the transcript.
    lost = lost[: len(genes)] * ~np.isin(genes, result.latent_regulators)
    if not (lost.any() and doubted.any()):
        return np.zeros(course.shape)
    # A regulator with few sampled edges is doubted as the whole network is.
    doubt = ((doubted + doubted.sum() / sampled.sum()) / (sampled + 1))[: len(genes)]
    confidence = result.confidence.T.reindex(index=genes, columns=genes, fill_value=0).to_numpy()

    levels = pd.DataFrame(data.concentrations(means.to_numpy()), means.index)
    floor = levels.where(levels > 0).min().fillna(1).to_numpy() / 2
    logs, now = (
        np.log(np.maximum(each, floor))
        for each in (levels.to_numpy(), data.concentrations(course.to_numpy()))
    )
    table, strength = pd.DataFrame(logs, means.index), lost * doubt
    change = _following(table, now, confidence, strength)
    shared = table.groupby(level=1).mean().loc[course.index].to_numpy()
    plain = (np.where(np.isnan(shared), now, shared) + now.mean(axis=0)) / 2
    change += _fading(confidence, strength) * (plain - now)
    after, before = (
        from_concentration(np.exp(each), str(data.scale)) for each in (now + change, now)
    )
    median = np.nanmedian([after, before, *rivals], axis=0)
    # The median takes over wholly where a regulator and its edge are doubted more than believed.
    unsure = np.minimum(2 * doubt, 1)[:, None] * np.minimum(2 * (1 - confidence), 1)
    unsure = np.max(lost[:, None] * unsure, axis=0)
    hedged = np.nan_to_num(after - before + unsure * (median - after))
    # A course starts where it was measured, as the intervention has had no time to act.
    hedged[0] *= len(hedged) == 1
    return hedged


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
