"""Single networks within a result: those of its summaries, and the patterns among its draws."""

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.errors import require
from grnjax.results.edges import edge_weights
from grnjax.results.result import Result, Summary
from grnjax.results.simulation import chosen_models


def summary_edges(result: Result, summary: Summary) -> pd.DataFrame:
    """The edge table of one model. Its confidence is the weight's size over the largest one's."""
    model = chosen_models(result, summary, None).squeeze("model", drop=True)

    def by_edge(values: xr.DataArray) -> np.ndarray:
        return edge_weights(model.assign(weight=values), result, result.edges).values

    weight = by_edge(model["weight"])
    strength = by_edge(model.get("strength", abs(model["weight"])))
    table = result.edges.assign(
        sign=np.where(weight == 0, result.edges["sign"], np.sign(weight)).astype(int),
        confidence=strength / (strength.max() or 1),
        selected=by_edge(relevant_weights(model)) != 0,
        weight=weight,
    )
    return table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)


def sign_patterns(result: Result, target: str | None, top: int) -> pd.DataFrame:
    """The most frequent patterns of signs (1, -1, or 0 for no edge), with their shares."""
    require(top >= 1, "top must be at least 1.")
    edges = result.edges
    if target is not None:
        result.data.gene_indices([target])
        edges = edges[edges["target"] == target]
    draws = result.draws.assign(weight=np.sign(relevant_weights(result.draws)).astype(np.int8))
    signs = edge_weights(draws, result, edges)
    rows = signs.values.reshape(draws.sizes["chain"] * draws.sizes["draw"], len(edges))
    patterns, counts = np.unique(rows, axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:top]
    shown = patterns[order].any(axis=0)
    table = pd.DataFrame(patterns[order][:, shown], columns=signs["edge"].values[shown])
    table.insert(0, "share", counts[order] / len(rows))
    return table


def relevant_weights(models: xr.Dataset) -> xr.DataArray:
    """A method whose weights are never exactly zero marks those that matter."""
    return models["weight"] * models["relevant"] if "relevant" in models else models["weight"]
