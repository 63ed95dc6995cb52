"""What the report says, and the data behind its network and table."""

import json
from typing import Any

import numpy as np
import pandas as pd

from grnjax.errors import listing
from grnjax.output.graph import Graph, graph_of
from grnjax.output.layout import MOST_ON_A_RING, positions
from grnjax.output.report.courses import courses_of
from grnjax.results.result import Provenance, Result

MOST_EDGES = 2000
_MOST_SELECTED = 20_000
_FEWEST_PER_GENE = 2
_METHODS = {"path": "LatentPath", "slope": "SlopeMatching", "netgenerator": "NetGenerator"}


def content_of(result: Result) -> dict[str, Any]:
    """The template's variables. Its scripts get `payload`, in which nodes go by their index."""
    data, edges, graph = result.data, _listed_edges(result.edges), graph_of(result)
    courses, fit, course_notes = courses_of(result)
    explained = fit["explained"].dropna()
    return {
        "genes": len(data.genes),
        "candidates": len(result.edges),
        "selected": int(result.edges["selected"].sum()),
        "listed": len(edges),
        "listed_selected": int(edges["selected"].sum()),
        "has_stimuli": bool(data.stimuli.names),
        "show_stimuli": not graph.crowded_by_stimuli,
        "description": data.describe(),
        "diagnosis": result.diagnosis,
        "median_explained": float(explained.median()) if len(explained) else None,
        "worst_genes": listing(explained[explained < 0.5].sort_values().index),
        "course_notes": course_notes,
        "run": _run(result.provenance),
        "settings": _settings(result.provenance),
        "payload": {
            "nodes": _nodes(result, graph, fit),
            "edges": _edges(result, graph, edges),
            "courses": courses,
        },
    }


def _listed_edges(edges: pd.DataFrame) -> pd.DataFrame:
    """The best edges, the selected ones first, and the best few into every gene."""
    count = max(MOST_EDGES, min(edges["selected"].sum(), _MOST_SELECTED))
    best = edges.sort_values("selected", ascending=False, kind="stable").index[:count]
    leading = edges.groupby("target").cumcount() < _FEWEST_PER_GENE
    return edges[edges.index.isin(best) | leading]


def _nodes(result: Result, graph: Graph, fit: pd.DataFrame) -> list[dict[str, Any]]:
    count = len(graph.nodes)
    shaping = graph.without_stimuli() if graph.crowded_by_stimuli else graph
    place = positions(Graph(graph.nodes, shaping.edges))
    # In pixels at full zoom, so that neighbouring labels keep apart.
    reach = 110 + 12 * count if count <= MOST_ON_A_RING else 52 * np.sqrt(count)
    by_gene = fit[["explained", "rmse"]].map(_rounded).astype(object)
    figures = by_gene.where(by_gene.notna(), None).to_dict("index")
    return [
        {
            "name": name,
            "kind": graph.nodes[name],
            "x": round(reach * place[name][0]),
            "y": round(-reach * place[name][1]),
            **figures.get(name, {}),
        }
        for name in result.data.sources
    ]


def _edges(result: Result, graph: Graph, edges: pd.DataFrame) -> list[dict[str, Any]]:
    index = {name: place for place, name in enumerate(result.data.sources)}
    has_prior = result.provenance is not None and result.provenance.prior is not None
    verdict = {
        (edge.source, edge.target): edge.style.meaning
        for edge in graph.edges
        if has_prior and "prior" in edge.style.meaning
    }
    return [
        {
            "source": index[row["source"]],
            "target": index[row["target"]],
            "sign": row["sign"],
            "confidence": round(row["confidence"], 4),
            "selected": row["selected"],
            "weight": _rounded(row["weight"]),
            "low": _rounded(row["weight_low"]),
            "high": _rounded(row["weight_high"]),
        }
        | ({"prior": verdict.get((row["source"], row["target"]), "")} if has_prior else {})
        for row in edges.to_dict("records")
    ]


def _rounded(value: float) -> float | None:
    return float(f"{value:.3g}") if np.isfinite(value) else None


def _run(provenance: Provenance | None) -> dict[str, str]:
    if provenance is None:
        return {}
    prior, regulators = provenance.prior, provenance.regulators
    return {
        "method": _METHODS.get(provenance.method, provenance.method),
        "seed": "none" if provenance.seed is None else str(provenance.seed),
        "prior": "none" if prior is None else f"{len(prior.edges)} known edges",
        "regulators": "all genes" if regulators is None else listing(regulators, most=100),
        **provenance.versions,
    }


def _settings(provenance: Provenance | None) -> dict[str, str]:
    settings = {} if provenance is None else provenance.settings
    return {name: json.dumps(value) for name, value in settings.items()}
