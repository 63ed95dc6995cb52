"""The network as it is drawn: which nodes and edges appear, and in which style."""

import os
import re
from dataclasses import dataclass
from itertools import cycle
from typing import Literal, NamedTuple, Protocol, TypeAlias

import pandas as pd

from grnjax.data.prior import KnownEdge
from grnjax.data.read import read_gold, read_prior
from grnjax.errors import listing, require
from grnjax.results.result import Result

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame
NodeKind = Literal["gene", "stimulus", "unmeasured"]


class HasResult(Protocol):
    """A `Fit`, as far as pictures need it."""

    @property
    def result(self) -> Result: ...


class Style(NamedTuple):
    meaning: str
    colour: str
    line: Literal["solid", "dashed", "dotted", "dashdot"] = "solid"


# The colour code of Weber et al. 2013 in Okabe and Ito's shades. Line styles part green from red.
_GREEN, _RED, _BLUE, _GREY = "#009E73", "#D55E00", "#0072B2", "#999999"
_MOST_STIMULUS_EDGES = 60
_MORE_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9")
_BINDING_SITE = re.compile("bind|tfbs|motif|chip", re.IGNORECASE)
INFERRED = Style("inferred", "#000000")
SUPPLIED = Style("supplied, not inferred", _GREY, "dotted")
NODE_FILL: dict[NodeKind, str] = {"gene": "#FFFFFF", "stimulus": "#F0E442", "unmeasured": "#EEEEEE"}


class Edge(NamedTuple):
    source: str
    target: str
    sign: int
    """0 where it is unknown."""
    confidence: float | None
    """None for an edge that was not inferred."""
    style: Style

    @property
    def width(self) -> float:
        """In points."""
        return 1.0 if self.confidence is None else 0.5 + 2.5 * self.confidence


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, NodeKind]
    edges: list[Edge]

    @property
    def stimulus_edges(self) -> int:
        return sum(self.nodes[edge.source] == "stimulus" for edge in self.edges)

    @property
    def crowded_by_stimuli(self) -> bool:
        """Broad perturbations would bury the edges between genes."""
        return _MOST_STIMULUS_EDGES < self.stimulus_edges < len(self.edges)

    def without_stimuli(self) -> "Graph":
        nodes: dict[str, NodeKind] = {
            name: kind for name, kind in self.nodes.items() if kind != "stimulus"
        }
        return Graph(nodes, [e for e in self.edges if e.source in nodes and e.target in nodes])


def shown_edges(result: Result, min_confidence: float | None) -> pd.DataFrame:
    """The selected rows of the edge table, or those with at least this confidence."""
    table = result.edges
    if min_confidence is None:
        return table[table["selected"]]
    require(0 <= min_confidence <= 1, "min_confidence must be from 0 to 1.")
    return table[table["confidence"] >= min_confidence]


def graph_of(
    result: Result,
    truth: Table | None = None,
    extra: Table | None = None,
    min_confidence: float | None = None,
) -> Graph:
    """The selected edges, judged against `truth` or else against the fit's prior."""
    data, table = result.data, result.edges
    nodes: dict[str, NodeKind] = dict.fromkeys(data.stimuli.names, "stimulus")
    nodes |= dict.fromkeys(data.genes, "gene")
    shown = shown_edges(result, min_confidence)[["source", "target", "sign", "confidence"]]
    edges = [Edge._make((*row, INFERRED)) for row in shown.itertuples(index=False)]
    candidates = set(zip(table["source"], table["target"], strict=True))
    if truth is not None:
        edges = _against_truth(edges, read_gold(truth), nodes, candidates)
    elif result.provenance is not None and result.provenance.prior is not None:
        known = [
            each for each in result.provenance.prior.edges if _drawable(each, nodes, candidates)
        ]
        edges = _against_prior(edges, known)
    drawn = {(edge.source, edge.target) for edge in edges}
    for each in () if extra is None else read_prior(extra).edges:
        if each.sign != 0 and (each.source, each.target) not in drawn:
            nodes |= {
                name: "unmeasured" for name in (each.source, each.target) if name not in nodes
            }
            edges.append(Edge(each.source, each.target, each.sign or 0, None, SUPPLIED))
    return Graph(nodes, edges)


def _drawable(
    edge: KnownEdge, nodes: dict[str, NodeKind], candidates: set[tuple[str, str]]
) -> bool:
    """Both ends were measured, and a loop is self-regulation, not decay."""
    if edge.source == edge.target:
        return (edge.source, edge.target) in candidates
    return edge.source in nodes and edge.target in nodes


def _against_truth(
    edges: list[Edge],
    gold: pd.DataFrame,
    nodes: dict[str, NodeKind],
    candidates: set[tuple[str, str]],
) -> list[Edge]:
    rows = gold.loc[gold["present"], ["source", "target", "sign"]].itertuples(index=False)
    known = [KnownEdge(source, target, int(sign) or None) for source, target, sign in rows]
    signs = {(k.source, k.target): k.sign or 0 for k in known if _drawable(k, nodes, candidates)}
    require(signs, f"No edge of the truth joins two of {listing(nodes)}. Check its names.")
    # A gold standard that names no stimulus says nothing about their targets.
    judges_stimuli = any(nodes.get(name) == "stimulus" for name in gold["source"])

    def style(edge: Edge) -> Style:
        if nodes[edge.source] == "stimulus" and not judges_stimuli:
            return INFERRED
        if signs.get((edge.source, edge.target)) in (0, edge.sign):
            return Style("true", _GREEN)
        return Style("false, or wrong sign", _RED, "dashdot")

    return [edge._replace(style=style(edge)) for edge in edges] + _missed(edges, signs, "missed")


def _against_prior(edges: list[Edge], known: list[KnownEdge]) -> list[Edge]:
    by_pair = {(each.source, each.target): each for each in known}
    kinds = sorted({_evidence(each) for each in known if each.sign != 0})
    others = [kind for kind in kinds if kind and not _BINDING_SITE.search(kind)]
    colours = dict(zip(others, cycle((_GREEN, *_MORE_COLOURS)))) | {"": _GREEN}

    def style(edge: Edge) -> Style:
        prior = by_pair.get((edge.source, edge.target))
        if prior is None:
            return INFERRED
        if prior.sign not in (None, edge.sign):
            return Style("contradicts prior", _RED, "dashdot")
        kind = _evidence(prior)
        return Style("agrees with prior" + (f": {kind}" if kind else ""), colours.get(kind, _BLUE))

    signs = {pair: each.sign or 0 for pair, each in by_pair.items() if each.sign != 0}
    judged = [edge._replace(style=style(edge)) for edge in edges]
    return judged + _missed(edges, signs, "in prior, not inferred")


def _evidence(edge: KnownEdge) -> str:
    """The edge's kind of evidence; a binding site counts only where there is no other."""
    return min(edge.evidence, key=lambda kind: (bool(_BINDING_SITE.search(kind)), kind), default="")


def _missed(edges: list[Edge], signs: dict[tuple[str, str], int], meaning: str) -> list[Edge]:
    found = {(edge.source, edge.target) for edge in edges}
    style = Style(meaning, _GREY, "dashed")
    return [Edge(*pair, sign, None, style) for pair, sign in signs.items() if pair not in found]
