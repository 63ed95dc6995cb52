"""The edge table, and the way from slots to one weight per edge."""

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Bool, Float

from grnjax.data.dataset import Dataset

INTERVAL = (0.05, 0.95)


def edge_table(
    data: Dataset,
    allowed: Bool[np.ndarray, "genes sources"],
    *,
    sign: Float[np.ndarray, "genes sources"],
    confidence: Float[np.ndarray, "genes sources"],
    selected: Bool[np.ndarray, "genes sources"],
    weight: Float[np.ndarray, "genes sources"],
    weight_low: Float[np.ndarray, "genes sources"],
    weight_high: Float[np.ndarray, "genes sources"],
) -> pd.DataFrame:
    """A row for every allowed edge, best first. `sign` counts as positive unless it is negative."""
    target, source = np.nonzero(allowed)
    names = np.array(data.sources, dtype=object)
    table = pd.DataFrame(
        {
            "source": names[source],
            "target": names[target],
            "source_type": np.where(source < len(data.genes), "gene", "stimulus"),
            "sign": np.where(sign[allowed] < 0, -1, 1),
            "confidence": np.clip(confidence[allowed], 0.0, 1.0),
            "selected": selected[allowed],
            "weight": weight[allowed],
            "weight_low": weight_low[allowed],
            "weight_high": weight_high[allowed],
        }
    ).astype({"source": str, "target": str, "source_type": str})
    # Names break ties, so that the order of the data's columns does not.
    return table.sort_values(
        ["confidence", "selected", "source", "target"],
        ascending=[False, False, True, True],
        ignore_index=True,
    )


def edge_weights(models: xr.Dataset, data: Dataset, edges: pd.DataFrame) -> xr.DataArray:
    """The weight of each of `edges` in each model, 0 where no slot holds it."""
    target = xr.DataArray(data.gene_indices(list(edges["target"])), dims="edge")
    source = xr.DataArray(pd.Index(data.sources).get_indexer(edges["source"]), dims="edge")
    slots = models[["source", "weight"]].drop_vars("gene")
    weights = xr.zeros_like(slots["weight"].isel(slot=0, gene=target))
    for index in range(slots.sizes["slot"]):
        slot = slots.isel(slot=index, gene=target)
        weights += slot["weight"].where(slot["source"] == source, 0)
    return weights.transpose(..., "edge").assign_coords(
        edge=(edges["source"] + " -> " + edges["target"]).to_numpy(str),
        source=("edge", edges["source"].to_numpy(str)),
        target=("edge", edges["target"].to_numpy(str)),
    )
