"""The network in Graphviz's DOT language."""

import os
from pathlib import Path

from grnjax.output.graph import NODE_FILL, Edge, Graph, HasResult, Table, graph_of

_HEADS = {1: "normal", -1: "tee", 0: "odot"}
# Graphviz has no dash-dot line, so that style is dotted, and supplied edges are told by colour.
_LINES = {"solid": "solid", "dashed": "dashed", "dotted": "dotted", "dashdot": "dotted"}
_SHAPES = {"gene": "ellipse", "stimulus": "box", "unmeasured": "octagon"}


def dot(
    fit: HasResult,
    path: str | os.PathLike[str] | None = None,
    *,
    truth: Table | None = None,
    extra: Table | None = None,
    min_confidence: float | None = None,
) -> str:
    """The network as DOT text, which is also written to `path` if one is given.

    The other arguments are those of `network`.
    """
    text = dot_text(graph_of(fit.result, truth, extra, min_confidence))
    if path is not None:
        Path(path).expanduser().write_text(text, encoding="utf-8")
    return text


def dot_text(graph: Graph) -> str:
    lines = ["digraph network {", "  node [style=filled, fontname=Helvetica];"]
    lines.append("  edge [fontname=Helvetica, fontsize=9];")
    for name, kind in graph.nodes.items():
        look = f'shape={_SHAPES[kind]}, fillcolor="{NODE_FILL[kind]}"'
        lines.append(f"  {_quoted(name)} [label={_label(name)}, {look}];")
    lines += map(_edge, graph.edges)
    return "\n".join([*lines, "}", ""])


def _edge(edge: Edge) -> str:
    look = [
        f'color="{edge.style.colour}"',
        f"style={_LINES[edge.style.line]}",
        f"arrowhead={_HEADS[edge.sign]}",
        f"penwidth={edge.width:.2f}",
        f"tooltip={_label(edge.style.meaning)}",
    ]
    if edge.confidence is not None:
        look.append(f'label="{edge.confidence:.0%}"')
    return f"  {_quoted(edge.source)} -> {_quoted(edge.target)} [{', '.join(look)}];"


def _quoted(text: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r")):
        text = text.replace(special, escaped)
    return f'"{text}"'


def _label(text: str) -> str:
    """Graphviz reads entities such as &lt; even in a quoted label."""
    return _quoted(text.replace("&", "&amp;"))
