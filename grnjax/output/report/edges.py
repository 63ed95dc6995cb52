"""The edges that a page holds, with their place on its slider and the reasons to doubt them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grnjax.output.graph import INFERRED, PRIOR_ALONE, against_prior
from grnjax.results.edges import EVIDENCE_COLUMNS
from grnjax.results.result import Result

_MOST_SELECTED, _FEWEST_OTHERS = 20_000, 600
_LIKELIEST_PER_GENE = 2
SURE_CONFIDENCE, MOST_ERROR = 0.8, 0.05


class Slider(NamedTuple):
    """An edge is shown if its `level` is at least the slider's value.

    The level is its confidence in whole percent. Where unselected edges are as confident as
    selected ones, theirs are lowered by `overlap`, so that they too come in by degrees.
    """

    lowest: int
    cut: int
    overlap: int


def listed_edges(result: Result) -> tuple[pd.DataFrame, Slider]:
    """The selected edges, then all others from some confidence up, and each gene's likeliest."""
    table = result.edges
    percent, selected = np.floor(100 * table["confidence"] + 1e-9).astype(int), table["selected"]
    others = np.sort(percent[~selected])[::-1]
    room = max(_FEWEST_OTHERS, 2 * len(result.data.genes))
    least = others[room] + 1 if room < len(others) else 0
    above_others = others.max(initial=0) + 1
    cut = percent[selected].min() if selected.any() else above_others
    overlap = max(0, above_others - cut) if len(others) else 0
    slider = Slider(int(min(least - overlap, cut)), int(cut), int(overlap))

    likeliest = (table.groupby("target").cumcount() < _LIKELIEST_PER_GENE) & (percent > 0)
    kept = np.where(selected, selected.cumsum() <= _MOST_SELECTED, likeliest | (percent >= least))
    edges = table.assign(level=percent - overlap * ~selected)[kept]
    edges = edges.sort_values("selected", ascending=False, kind="stable", ignore_index=True)
    empty = [
        name for name in EVIDENCE_COLUMNS if name in edges and not np.isfinite(edges[name]).any()
    ]
    return _with_judgements(result, edges.drop(columns=empty)), slider


def _with_judgements(result: Result, edges: pd.DataFrame) -> pd.DataFrame:
    styles = [edge.style for edge in against_prior(result, edges)]
    reasons: dict[str, Any] = {
        "low confidence": edges["confidence"] < SURE_CONFIDENCE,
        "sign unsure": (edges["weight_low"] < 0) & (edges["weight_high"] > 0),
        "prior alone": [style == PRIOR_ALONE for style in styles],
        "chains disagree": _monte_carlo_error(result, edges) > MOST_ERROR,
    }
    holds = np.column_stack(list(reasons.values())) & edges[["selected"]].to_numpy()
    edges = edges.assign(doubt=[", ".join(np.array(list(reasons))[row]) for row in holds])
    prior = [
        "" if style == INFERRED else style.meaning if selected else "listed in the prior"
        for style, selected in zip(styles, edges["selected"], strict=True)
    ]
    return edges.assign(prior=prior) if any(prior) else edges


def _monte_carlo_error(result: Result, edges: pd.DataFrame) -> np.ndarray:
    error = result.probability_error
    row, column = (ends.get_indexer(edges[ends.name]) for ends in error.axes)
    return np.where(column < 0, 0, error.to_numpy()[row, column])
