"""An intervention that the fit has not seen: what of its effect to take back, and to doubt."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Bool, Float

from grnjax.results.ensemble import Paths, Times
from grnjax.results.measurement import corrected_values
from grnjax.results.result import Result
from grnjax.results.scenario import Culture
from grnjax.results.tried import as_far_as_tried, changes, still_made, tried_down_to

# In a gene's measured sd: how far it may be off, and the predicted change that brings half of that.
_UNFORESEEN, _HALF_REACHED = 2.0, 0.2
_PROBING_DRAWS, _NOTABLE_DOUBT = 64, 0.01


def untried_shifts(
    result: Result,
    models: xr.Dataset,
    cultures: Sequence[Culture],
    times: Sequence[Times],
    rng: np.random.Generator | None = None,
    *,
    take_back: bool = True,
    hedged: Float[np.ndarray, " genes"] | float = 0.0,
) -> Paths | None:
    """On the data's scale; None if there is nothing to shift.

    Under model error the draws hold edges that the edge table does not believe. They follow the
    fitted courses well enough, but a proxy does nothing when it is knocked out. So that share of
    the effect is taken back, and of the rest each gene's share that is `hedged` otherwise.

    With `rng`, the genes that are reached also get random errors. A regulator goes to levels that
    the data may never have shown, where the draws agree with each other more than with the cell.
    """
    hit = np.array([each.left for each in cultures]) < tried_down_to(result)
    if not hit.any():
        return None
    doubted, count = take_back * _doubted_share(result, hit), models.sizes["model"]
    shifted = doubted.any() or np.any(hedged)
    if not shifted:
        if rng is None:
            return None
        few = np.linspace(0, count - 1, min(count, _PROBING_DRAWS)).astype(int)
        models = models.isel(model=few)
    lengths = [len(each) for each in times]
    tried = [as_far_as_tried(result, each) for each in cultures]
    made = np.repeat([still_made(result, each) for each in cultures], lengths, axis=0)
    effects = made * changes(result, models, tried, cultures, times)
    share = np.repeat(doubted, lengths)[:, None]
    shifts = -(share + (1 - share) * hedged) * effects if shifted else np.zeros(())
    if rng is None:
        return shifts
    change = np.sqrt(np.mean(effects**2, axis=0))
    spread = pd.DataFrame(corrected_values(result)).std(ddof=0).fillna(0).to_numpy()
    reached = change / np.maximum(change + _HALF_REACHED * spread, 1e-300)
    sd = _UNFORESEEN * spread * (1 - share) * reached
    normals = rng.standard_normal((count, len(cultures), len(spread)))
    return shifts + sd * np.repeat(normals, lengths, axis=1)


def _doubted_share(result: Result, chosen: Bool[np.ndarray, "sets genes"]) -> np.ndarray:
    """Of the sampled edges from each set of genes, the share that the edge table doubts."""
    doubted, total = (chosen @ doubted_edges(result)).T
    return (doubted > _NOTABLE_DOUBT * total) * doubted / np.maximum(total, 1e-9)


def doubted_edges(result: Result) -> Float[np.ndarray, "genes 2"]:
    """How many sampled edges from each gene the edge table doubts, and how many there are."""
    sampled = result.sampled_probability
    lost = (sampled - result.confidence).clip(lower=0)
    by_source = pd.DataFrame({"lost": lost.sum(), "all": sampled.sum()})
    by_gene = by_source.set_axis(result.acting(by_source.index)).reindex(result.modelled.genes)
    return by_gene.fillna(0).to_numpy()
