"""Measured, interpolated and simulated time courses."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from grnjax.errors import require
from grnjax.output.curves import COLOURS, Curves, axis_labels, curves_of, fitted_experiments
from grnjax.output.graph import HasResult

_MARKERS = "os^DvP<X>"
_BACKGROUND: dict[str, Any] = {"color": "#D8D8D8", "marker": ".", "zorder": 0}
_POINTS = 200


def time_courses(
    fit: HasResult,
    axes: Sequence[Axes] | np.ndarray | Axes | None = None,
    *,
    by: Literal["gene", "experiment"] = "gene",
    genes: Sequence[str] | None = None,
    experiments: Sequence[str] | None = None,
    draws: int = 50,
    legend: bool = True,
) -> np.ndarray:
    """A panel per gene or per experiment; returns their axes in a flat array.

    Points are measurements, the solid line is the freely running model (of a posterior, the median
    of the draws), and the dashed line is the method's interpolation, if it has one.

    Args:
        draws: how many draws give the model's 90% band; 0 for no band.
    """
    result, data = fit.result, fit.result.data
    require(by in ("gene", "experiment"), f"by must be 'gene' or 'experiment', not {by!r}.")
    genes = _names(genes, data.genes)
    experiments = _names(experiments, fitted_experiments(result))
    require(genes and experiments, "Choose at least one gene and one experiment.")
    columns = dict(zip(genes, data.gene_indices(genes), strict=True))
    curves = curves_of(result, experiments, draws=draws, points=_POINTS)
    panels, series = (genes, experiments) if by == "gene" else (experiments, genes)
    looks = _looks(series if by == "gene" else _most_responsive(columns, curves))
    own_figure = axes is None
    flat = _grid(len(panels)) if own_figure else np.ravel(np.asarray(axes, object))
    require(len(flat) >= len(panels), f"{len(panels)} panels need as many axes, not {len(flat)}.")

    for ax, panel in zip(flat, panels, strict=False):
        pairs = [(panel, each) if by == "gene" else (each, panel) for each in series]
        drawn = [
            (curves[experiment], columns[gene], looks.get(name, _BACKGROUND))
            for name, (gene, experiment) in zip(series, pairs, strict=True)
        ]
        _draw_panel(ax, drawn)
        ax.set_title(panel, fontsize=10, parse_math=False)
    labels = axis_labels(result)
    if own_figure:
        flat[0].figure.supxlabel(labels[0], fontsize=10)
        flat[0].figure.supylabel(labels[1], fontsize=10)
    else:
        flat[0].set(xlabel=labels[0], ylabel=labels[1])
    if legend:
        if len(series) > len(looks):
            looks = looks | {"other genes": _BACKGROUND}
        title = "experiment" if by == "gene" else "gene"
        _legend(flat[0], title, looks, curves[experiments[0]], own_figure)
    return flat[: len(panels)]


def _names(chosen: Sequence[str] | None, default: Sequence[str]) -> list[str]:
    return [chosen] if isinstance(chosen, str) else list(default if chosen is None else chosen)


def _most_responsive(columns: dict[str, int], curves: dict[str, Curves]) -> list[str]:
    """As many genes as there are colours; the others form a grey background."""
    values = np.ma.masked_invalid(np.concatenate([each.measured[1] for each in curves.values()]))
    spread = np.ma.filled(values.max(axis=0) - values.min(axis=0), 0)
    strongest = sorted(columns, key=lambda gene: -spread[columns[gene]])[: len(COLOURS)]
    return [gene for gene in columns if gene in strongest]


def _looks(names: list[str]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "color": COLOURS[k % len(COLOURS)],
            "marker": _MARKERS[k % len(_MARKERS)],
            "zorder": 2,
        }
        for k, name in enumerate(names)
    }


def _grid(panels: int) -> np.ndarray:
    columns = panels if panels <= 3 else math.ceil(math.sqrt(panels))
    rows = math.ceil(panels / columns)
    width = 4.2 if panels <= 3 else 3.0 if panels <= 16 else 1.9
    size = (width * columns + 1.5, 0.75 * width * rows + 0.5)
    flat = plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")[1].ravel()
    for spare in flat[panels:]:
        spare.remove()
    return flat[:panels]


def _draw_panel(ax: Axes, drawn: list[tuple[Curves, int, dict[str, Any]]]) -> None:
    busy = sum(len(curves.measured[0]) for curves, _, _ in drawn) > 100
    for curves, gene, look in drawn:
        line: dict[str, Any] = look | {"marker": ""}
        width = 0.5 if look is _BACKGROUND else 1.2 if busy else 1.6
        times, values = curves.measured
        crowded = len(times) > 60
        ax.plot(
            times,
            values[:, gene],
            ls="",
            ms=2 if busy or crowded else 4,
            alpha=0.3 if crowded else 0.9,
            **look,
        )
        ax.plot(
            curves.simulated[0],
            curves.simulated[1][:, gene],
            linewidth=width,
            **line,
        )
        if curves.interpolated is not None and look is not _BACKGROUND:
            ax.plot(
                curves.interpolated[0],
                curves.interpolated[1][:, gene],
                "--",
                lw=0.9,
                color=look["color"],
            )
    # One runaway draw must not squeeze the data out of sight.
    ax.set_ylim(ax.get_ylim())
    for curves, gene, look in drawn:
        if curves.band is not None and look is not _BACKGROUND:
            low, high = curves.band[..., gene]
            ax.fill_between(curves.simulated[0], low, high, color=look["color"], alpha=0.15, lw=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=8)


def _legend(
    ax: Axes, title: str, looks: dict[str, dict[str, Any]], example: Curves, outside: bool
) -> None:
    entries = [(name, Line2D([], [], **look)) for name, look in looks.items()]
    kinds: dict[str, dict[str, Any]] = {"measured": {"ls": "", "marker": "o", "ms": 4}, "model": {}}
    if example.interpolated is not None:
        kinds["interpolation"] = {"ls": "--", "lw": 0.9}
    if example.band is not None:
        kinds["90% of draws"] = {"lw": 7, "alpha": 0.2}
    entries += [(name, Line2D([], [], color="#555555", **look)) for name, look in kinds.items()]
    names, handles = zip(*entries, strict=True)
    # Names are set afterwards, since a legend drops those that begin with an underscore.
    where: dict[str, Any] = {"loc": "outside right upper" if outside else "best", "fontsize": 9}
    legend = (ax.figure if outside else ax).legend(
        handles, ["."] * len(names), title=title, alignment="left", frameon=False, **where
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
