"""The network as a figure."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text

from grnjax.output.graph import NODE_FILL, Edge, Graph, HasResult, Table, graph_of
from grnjax.output.layout import MOST_ON_A_RING, positions

_BEND = 0.12
_MOST_LABELLED = 30
# On so small a ring, straight edges clear the nodes, and no two meet a node at the same angle.
_MOST_STRAIGHT = 10
_BOXES = {"gene": "round,pad=0.35,rounding_size=0.7", "stimulus": "square,pad=0.35"}
_HEADS = {1: "-|>,head_length=0.6,head_width=0.3", -1: "|-|,widthA=0,widthB=0.45", 0: "-"}


def network(
    fit: HasResult,
    ax: Axes | None = None,
    *,
    truth: Table | None = None,
    extra: Table | None = None,
    min_confidence: float | None = None,
    stimuli: bool | None = None,
    legend: bool = True,
) -> Axes:
    """The selected network. Arrows activate, bars inhibit, and width shows confidence.

    Colours show agreement with the prior that the fit was given.

    Args:
        truth: a gold standard, by which to colour the edges instead.
        extra: edges from elsewhere (`source,target[,sign]`), which may name unmeasured components.
        min_confidence: draw the edges with at least this confidence, not the selected ones.
        stimuli: whether to draw them. By default they are, unless their edges bury the others.
    """
    graph = graph_of(fit.result, truth, extra, min_confidence)
    note = None
    if stimuli is None and graph.crowded_by_stimuli:
        note = f"{graph.stimulus_edges} edges from stimuli are left out; stimuli=True draws them"
    if note or stimuli is False:
        graph = graph.without_stimuli()
    count, place = len(graph.nodes), positions(graph)
    if ax is None:
        side = min(4.5 + 0.85 * math.sqrt(count), 30)
        ax = plt.subplots(figsize=(side, side), layout="constrained")[1]
    small = count <= MOST_ON_A_RING
    labels = {
        name: ax.text(
            place[name][0],
            place[name][1],
            name,
            ha="center",
            va="center",
            fontsize=10 if small else 8,
            fontstyle="italic" if kind == "unmeasured" else "normal",
            parse_math=False,
            zorder=4,
            bbox={
                "boxstyle": _BOXES.get(kind, _BOXES["gene"]),
                "facecolor": NODE_FILL[kind],
                "edgecolor": "#555555",
                "linestyle": "dotted" if kind == "unmeasured" else "solid",
            },
        )
        for name, kind in graph.nodes.items()
    }
    pairs = {(edge.source, edge.target) for edge in graph.edges}
    for edge in reversed(graph.edges):
        start, end = place[edge.source], place[edge.target]
        if count <= _MOST_STRAIGHT:
            bend = _BEND if (edge.target, edge.source) in pairs else 0
        else:
            bend = _inward_bend(start, end) if small else _BEND
        _draw_edge(ax, edge, (labels[edge.source], labels[edge.target]), bend, 1 if small else 0.55)
        if small and len(graph.edges) <= _MOST_LABELLED and edge.confidence is not None:
            _write_confidence(ax, edge, start, end, bend)
    reach = 1.2 if small else 1.08
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    if legend:
        _legend(ax, graph, note)
    return ax


class _Arrow(FancyArrowPatch):
    """Runs between the boxes of two labels, whose size is known only when they are drawn."""

    def __init__(self, source: Text, target: Text, **look: Any) -> None:
        boxes: dict[str, Any] = {
            "patchA": source.get_bbox_patch(),
            "patchB": target.get_bbox_patch(),
        }
        super().__init__(source.get_position(), target.get_position(), **(boxes | look))
        self._labels = source, target
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        for label in self._labels:
            label.update_bbox_position_size(renderer)
        super().draw(renderer)


def _inward_bend(start: np.ndarray, end: np.ndarray) -> float:
    """On a ring, edges bow away from the nodes they pass, and the two directions differently."""
    way = end - start
    clockwise = start[0] * end[1] - start[1] * end[0] <= 1e-9
    nearness = 1 - math.hypot(*way) / 2
    return _BEND + 0.5 * nearness if clockwise else -0.1 * nearness


def _draw_edge(ax: Axes, edge: Edge, ends: tuple[Text, Text], bend: float, scale: float) -> None:
    source, target = ends
    look: dict[str, Any] = {
        "color": edge.style.colour,
        "linewidth": scale * edge.width,
        "shrinkB": 5,
    }
    look |= {"connectionstyle": f"arc3,rad={bend}", "mutation_scale": 5 + 8 * scale, "zorder": 2}
    if source is target:
        look |= {"connectionstyle": _loop, "patchA": None, "patchB": None}
    whole = ArrowStyle(_HEADS[edge.sign])

    def part(head: bool) -> Any:
        def style(*arguments: Any) -> tuple[list[Path], list[bool]]:
            paths, filled = whole(*arguments)  # type: ignore[operator]
            return ([paths[-1]], [filled[-1]]) if head else ([paths[0]], [False])

        return style

    # Drawn apart, so that the head of a dashed edge stays solid.
    line = _Arrow(source, target, arrowstyle=part(False), linestyle=edge.style.line, **look)
    line.set_capstyle("butt")
    line.set_gid(f"{edge.source} -> {edge.target}")
    ax.add_artist(line)
    if edge.sign:
        ax.add_artist(_Arrow(source, target, arrowstyle=part(True), joinstyle="miter", **look))


def _loop(start: Any, _: Any, *, shrinkB: float, **__: Any) -> Path:
    """A loop above a label. `shrinkB` arrives in pixels, so it scales with the resolution."""
    outline = np.array([(-1, 2.1), (-4.5, 6.5), (0, 6.5), (4.5, 6.5), (1.2, 2.5)])
    return Path(np.asarray(start) + shrinkB * outline, [Path.MOVETO, *[Path.CURVE3] * 4])


def _write_confidence(
    ax: Axes, edge: Edge, start: np.ndarray, end: np.ndarray, bend: float
) -> None:
    if edge.source == edge.target:
        return
    along, way = 0.42, end - start
    x, y = start + along * way + 2 * along * (1 - along) * bend * np.array([way[1], -way[0]])
    box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "edgecolor": "none", "alpha": 0.9}
    ax.text(
        x, y, f"{edge.confidence:.0%}", ha="center", va="center", fontsize=7, bbox=box, zorder=3
    )


def _legend(ax: Axes, graph: Graph, note: str | None) -> None:
    styles = sorted({edge.style for edge in graph.edges})
    if not styles:
        return
    handles = [
        Line2D([], [], color=each.colour, linestyle=each.line, linewidth=2) for each in styles
    ]
    handles += [Line2D([], [], color="black", linestyle="", marker=m, mew=2) for m in (">", "|")]
    legend = ax.legend(
        handles,
        [*(each.meaning for each in styles), "activates", "inhibits"],
        loc="upper center",
        bbox_to_anchor=(0.5, 0.0),
        ncols=3,
        title=note,
        title_fontsize=9,
        frameon=False,
        fontsize=9,
        handlelength=3,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
