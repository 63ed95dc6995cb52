"""What the report says, and the data behind its network and tables."""

import json
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from grnjax.data.tables.writing import escaped
from grnjax.errors import listing
from grnjax.method_names import METHODS
from grnjax.output.graph import NODE_FILL, Graph, graph_of
from grnjax.output.layout import FONT_SIZE, box_size, boxes_of, extent_of
from grnjax.output.report.courses import courses_of
from grnjax.output.report.edges import MOST_ERROR, SURE_CONFIDENCE, listed_edges
from grnjax.output.report.regulators import leading_regulators
from grnjax.output.routes import Line, routes_of
from grnjax.results.result import Finding, Provenance, Result


def content_of(result: Result) -> dict[str, Any]:
    """The template's variables. Its scripts get `payload`, in which nodes go by their index."""
    provenance, (edges, slider) = result.provenance, listed_edges(result)
    graph = graph_of(result).without_missed()
    index = {name: place for place, name in enumerate(graph.nodes)}
    charts, goodness, course_notes = courses_of(result)
    regulators, activities, regulator_count = leading_regulators(result)
    findings = result.diagnosis.findings or _former_findings(result, goodness["explained"].dropna())
    return {
        "genes": len(result.data.genes),
        "candidates": len(result.edges),
        "selected": int(result.edges["selected"].sum()),
        "listed_selected": int(edges["selected"].sum()),
        "slider": slider,
        "columns": list(edges),
        "sure_confidence": SURE_CONFIDENCE,
        "most_error": MOST_ERROR,
        "has_stimuli": bool(result.data.stimuli.names),
        "show_stimuli": not graph.crowded_by_stimuli,
        "description": result.data.describe(),
        "findings": findings,
        "passed": result.diagnosis.ok and all(finding.ok for finding in findings),
        "regulators": regulators,
        "regulator_count": regulator_count,
        "course_notes": course_notes,
        "data_files": listing(provenance.data_files, most=4) if provenance else "",
        "fitted_on": provenance and provenance.date,
        "written_on": date.today().isoformat(),
        "run": _run(provenance),
        "settings": _settings(provenance),
        "payload": {
            "nodes": _table(_nodes(graph, goodness)),
            "edges": _table(edges.assign(**{e: edges[e].map(index) for e in ("source", "target")})),
            "slider": slider._asdict(),
            "map": _map(graph, edges, index),
            "look": {"fills": NODE_FILL, "font_size": FONT_SIZE, "height": box_size("")[1]},
            "courses": charts,
            "regulators": _table(regulators.assign(regulator=regulators["regulator"].map(index))),
            "activities": activities,
        },
    }


def _former_findings(result: Result, explained: pd.Series) -> list[Finding]:
    """For a fit that was stored with one text, which spoke of the computation only."""
    findings = [Finding("Did the computation settle?", result.diagnosis.ok, result.diagnosis.text)]
    if len(explained):
        median = max(explained.median(), 0)
        text = f"Running freely, it explains {median:.0%} of the median gene's variation."
        if poor := listing(explained[explained < 0.5].sort_values().index):
            text += f" It explains less than half for {poor}: doubt the edges into these."
        findings.append(Finding("Does the model describe the data?", median >= 0.5, text))
    return findings


def _nodes(graph: Graph, goodness: pd.DataFrame) -> pd.DataFrame:
    nodes = pd.DataFrame({"name": list(graph.nodes), "kind": list(graph.nodes.values())})
    nodes["in_csv"] = nodes["name"].map(escaped)
    nodes["width"] = [box_size(name)[0] for name in graph.nodes]
    return nodes.join(goodness[["explained", "rmse"]], on="name")


def _map(graph: Graph, edges: pd.DataFrame, index: dict[str, int]) -> dict[str, Any]:
    """The selected edges place the boxes. Every listed edge between them gets its way."""
    shaping = graph.without_stimuli().edges if graph.crowded_by_stimuli else graph.edges
    part = Graph(graph.nodes, shaping).legible_part()
    boxes = boxes_of(part)
    inside = edges[edges["source"].isin(boxes) & edges["target"].isin(boxes)]
    routes = routes_of(boxes, list(zip(inside["source"], inside["target"], strict=True)))
    return {
        "of_regulators": bool(part.target_counts),
        "extent": extent_of(boxes),
        "boxes": [{"node": index[name], **box._asdict()} for name, box in boxes.items()],
        "routes": dict(zip(inside.index.tolist(), map(_svg_path, routes), strict=True)),
    }


def _svg_path(route: Line) -> str:
    start, *others = (f"{x:g},{y:g}" for x, y in route.round(1).tolist())
    return f"M{start}Q{' '.join(others)}"


def _table(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """By column, with numbers in four digits, or None unless they are finite."""
    return {
        str(name): [float(f"{x:.4g}") if np.isfinite(x) else None for x in column]
        if column.dtype.kind == "f"
        else column.tolist()
        for name, column in frame.items()
    }


def _run(provenance: Provenance | None) -> dict[str, str]:
    if provenance is None:
        return {}
    prior, regulators = provenance.prior, provenance.regulators
    return {
        "method": METHODS.get(provenance.method, provenance.method),
        "seed": "none" if provenance.seed is None else str(provenance.seed),
        "prior": "none" if prior is None else f"{len(prior.edges):,} known edges",
        "regulators": "all genes" if regulators is None else listing(regulators, most=100),
        **provenance.versions,
    }


def _settings(provenance: Provenance | None) -> dict[str, str]:
    settings = {} if provenance is None else provenance.settings
    return {name: json.dumps(value) for name, value in settings.items()}
