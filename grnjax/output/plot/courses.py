"""Measured, interpolated and simulated time courses."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from grnjax.data.batches import without_batch_offsets
from grnjax.errors import InputError, require
from grnjax.output.graph import HasResult
from grnjax.results.edges import INTERVAL
from grnjax.results.result import Result
from grnjax.results.simulation import Scenario, simulate

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
_MARKERS = "os^DvP<X>"
_BACKGROUND: dict[str, Any] = {"color": "#CCCCCC", "marker": ".", "zorder": 1}
_POINTS = 200


class _Curves(NamedTuple):
    """One experiment: pairs of times and values by (time, gene)."""

    measured: tuple[np.ndarray, np.ndarray]
    simulated: tuple[np.ndarray, np.ndarray]
    interpolated: tuple[np.ndarray, np.ndarray] | None
    band: np.ndarray | None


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

    Points are measurements, the solid line is the freely running model, and the dashed line is
    the method's interpolation, if it has one.

    Args:
        draws: how many draws give the model's 90% band; 0 for no band.
    """
    result, data = fit.result, fit.result.data
    require(by in ("gene", "experiment"), f"by must be 'gene' or 'experiment', not {by!r}.")
    genes = _names(genes, data.genes)
    fitted = result.details.coords.get("experiment")
    experiments = _names(
        experiments, data.experiments if fitted is None else fitted.values.tolist()
    )
    require(genes and experiments, "Choose at least one gene and one experiment.")
    columns = dict(zip(genes, data.gene_indices(genes), strict=True))
    curves = {name: _curves(result, name, draws) for name in experiments}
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
    labels = _axis_labels(result)
    if own_figure:
        flat[0].figure.supxlabel(labels[0], fontsize=10)
        flat[0].figure.supylabel(labels[1], fontsize=10)
    else:
        flat[0].set(xlabel=labels[0], ylabel=labels[1])
    if legend:
        _legend(flat[0], looks, curves[experiments[0]], own_figure, len(series) > len(looks))
    return flat[: len(panels)]


def _names(chosen: Sequence[str] | None, default: Sequence[str]) -> list[str]:
    return [chosen] if isinstance(chosen, str) else list(default if chosen is None else chosen)


def _curves(result: Result, experiment: str, draws: int) -> _Curves:
    data, details = result.data, result.details
    data.check_experiment(experiment)
    rows = data.experiment == experiment
    try:
        values = without_batch_offsets(data, "The plot")[rows]
    except InputError:  # Batches that share no sample are shown as they were measured.
        values = data.normalized()[rows]
    sampled, interpolated = data.time[rows], None
    if "interpolation" in details:
        own = details.sel(experiment=experiment) if experiment in details["experiment"] else None
        if own is not None:
            nodes = own["node_time"].values
            interpolated = nodes, own["interpolation"].values
            if "control_drift" in own:
                values = values - own["control_drift"].values[np.searchsorted(nodes, sampled)]
    # As dense as the samples are, so that a fast start on a long course is drawn smoothly.
    knots = np.unique(sampled)
    times = np.interp(np.linspace(0, len(knots) - 1, _POINTS), np.arange(len(knots)), knots)
    scenario = Scenario(experiment)
    line = simulate(result, times, scenario, summary="map" if result.kind == "refits" else "mean")
    band = None
    if draws and result.draws.sizes["chain"] * result.draws.sizes["draw"] > 1:
        paths = simulate(result, times, scenario, draws=draws).values
        if (solved := ~np.isnan(paths).any(axis=(1, 2))).any():
            band = np.quantile(paths[solved], INTERVAL, axis=0, method="nearest")
    return _Curves((sampled, values), (times, line.values), interpolated, band)


def _most_responsive(columns: dict[str, int], curves: dict[str, _Curves]) -> list[str]:
    """As many genes as there are colours; the others form a grey background."""
    values = np.ma.masked_invalid(np.concatenate([each.measured[1] for each in curves.values()]))
    spread = np.ma.filled(values.max(axis=0) - values.min(axis=0), 0)
    strongest = sorted(columns, key=lambda gene: -spread[columns[gene]])[: len(_COLOURS)]
    return [gene for gene in columns if gene in strongest]


def _looks(names: list[str]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "color": _COLOURS[k % len(_COLOURS)],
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


def _draw_panel(ax: Axes, drawn: list[tuple[_Curves, int, dict[str, Any]]]) -> None:
    for curves, gene, look in drawn:
        line: dict[str, Any] = look | {"marker": ""}
        times, values = curves.measured
        crowded = len(times) > 60
        ax.plot(
            times,
            values[:, gene],
            ls="",
            ms=2 if crowded else 4,
            alpha=0.3 if crowded else 0.9,
            **look,
        )
        ax.plot(curves.simulated[0], curves.simulated[1][:, gene], linewidth=1.6, **line)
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


def _axis_labels(result: Result) -> tuple[str, str]:
    data = result.data
    level = "expression" if data.scale is None else f"expression ({data.scale})"
    return (
        "time" if data.time_unit is None else f"time ({data.time_unit})",
        level + (", less the control's drift" if "control_drift" in result.details else ""),
    )


def _legend(
    ax: Axes, looks: dict[str, dict[str, Any]], example: _Curves, outside: bool, others: bool
) -> None:
    entries = [(name, Line2D([], [], **look)) for name, look in looks.items()]
    if others:
        entries.append(("other genes", Line2D([], [], **_BACKGROUND)))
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
        handles, ["."] * len(names), frameon=False, **where
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
