"""An experiment's measured and simulated courses, as the plots and the report show them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from grnjax.models.registry import DYNAMICS
from grnjax.results.edges import INTERVAL
from grnjax.results.ensemble import FINE, Paths, smooth_levels
from grnjax.results.measurement import as_measured, corrected_values
from grnjax.results.regulators import activities
from grnjax.results.replay import replay_as
from grnjax.results.result import Result, Summary
from grnjax.results.scenario import Scenario, culture_of
from grnjax.results.simulation import chosen_models

# Okabe and Ito's colours, with a wine red in place of the yellow that is hard to see on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")


class Curves(NamedTuple):
    """Pairs of times and values by (time, gene)."""

    measured: tuple[np.ndarray, np.ndarray]
    simulated: tuple[np.ndarray, np.ndarray]
    interpolated: tuple[np.ndarray, np.ndarray] | None
    band: np.ndarray | None
    """The lower and upper bound at the simulated times."""
    failed_draws: int


def usual_summary(result: Result) -> Summary:
    """The nominal model of refits, and the mean of a posterior."""
    return "map" if result.kind == "refits" else "mean"


def fitted_experiments(result: Result) -> list[str]:
    """All but a control that the method subtracted."""
    left_out = result.data.control if result.subtracts_control else None
    return [name for name in result.data.experiments if name != left_out]


def split_experiments(result: Result, experiments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those with a course, and those without a time."""
    steady = set(result.data.steady)
    return [e for e in experiments if e not in steady], [e for e in experiments if e in steady]


def curves_of(
    result: Result, experiments: Sequence[str], *, draws: int, points: int, tolerance: float = FINE
) -> dict[str, Curves]:
    """The simulated times are the sampled ones, and others between them up to `points`."""
    data, values = result.data, corrected_values(result)
    times = {name: _between(data.time[data.experiment == name], points) for name in experiments}
    has_band = draws > 0 and result.draws.sizes["chain"] * result.draws.sizes["draw"] > 1
    # By experiment: the band's lower bound, the line, and the upper bound.
    lines = {name: np.full((3, len(own), len(data.genes)), np.nan) for name, own in times.items()}
    failed = dict.fromkeys(times, 0)
    if has_band:
        for name, paths in _paths(result, chosen_models(result, None, draws), times, tolerance):
            solved = paths[~np.isnan(paths).any(axis=(1, 2))]
            failed[name] = len(paths) - len(solved)
            if len(solved):
                lines[name][::2] = np.quantile(solved, INTERVAL, axis=0, method="nearest")
                lines[name][1] = np.median(solved, axis=0)
    # A model of a posterior's mean parameters is no draw, and can run outside the draws' band.
    if not has_band or result.kind == "refits":
        single = chosen_models(result, usual_summary(result), None)
        for name, paths in _paths(result, single, times, tolerance):
            lines[name][1] = paths[0]
    levels = np.concatenate(list(lines.values()), axis=1)
    if DYNAMICS[result.dynamics].on_concentrations:
        levels = as_measured(levels, data)
    parts = np.split(levels, np.cumsum([len(own) for own in times.values()])[:-1], axis=1)
    return {
        name: Curves(
            _measured(result, values, name),
            (times[name], part[1]),
            _interpolated(result, name),
            part[::2] if has_band else None,
            failed[name],
        )
        for name, part in zip(times, parts, strict=True)
    }


def activity_curves(result: Result, regulators: list[str]) -> dict[str, Curves]:
    """By experiment, with a column for each regulator and no measurements."""
    table = activities(result)
    table = table[table["regulator"].isin(regulators)]
    wide = table.pivot(index=["experiment", "time"], columns="regulator")
    low, mean, high = (wide[name][regulators].to_numpy(float) for name in ("low", "mean", "high"))
    experiment, time = (wide.index.get_level_values(name).to_numpy() for name in wide.index.names)
    nothing, band = (time[:0], mean[:0]), np.stack([low, high])
    return {
        name: Curves(nothing, (time[rows], mean[rows]), None, band[:, rows], 0)
        for name in result.data.experiments
        if (rows := experiment == name).any()
    }


def side_by_side(steady: Sequence[Curves]) -> Curves:
    """Experiments without a time as one, in which each one's number takes the place of time."""
    numbers = np.arange(len(steady))
    of_sample = np.repeat(numbers, [len(each.measured[0]) for each in steady])
    bands = [each.band for each in steady if each.band is not None]
    return Curves(
        (of_sample, np.concatenate([each.measured[1] for each in steady])),
        (numbers, np.concatenate([each.simulated[1] for each in steady])),
        None,
        np.concatenate(bands, axis=1) if len(bands) == len(steady) else None,
        sum(each.failed_draws for each in steady),
    )


def axis_labels(result: Result) -> tuple[str, str]:
    data = result.data
    level = "expression" if data.scale is None else f"expression ({data.scale})"
    return (
        "time" if data.time_unit is None else f"time ({data.time_unit})",
        level + (", less the control's drift" if result.subtracts_control else ""),
    )


def activity_labels(result: Result) -> tuple[str, str]:
    level = "activity" if result.data.scale is None else "log2 activity"
    return axis_labels(result)[0], f"{level}, relative to its typical level"


def _between(sampled: np.ndarray, points: int) -> np.ndarray:
    """As dense as the samples are, so that a fast start on a long course is drawn smoothly."""
    knots = np.unique(sampled)
    parts = max(1, (points - 1) // max(len(knots) - 1, 1))
    return np.interp(np.arange((len(knots) - 1) * parts + 1) / parts, np.arange(len(knots)), knots)


def _paths(
    result: Result, models: xr.Dataset, times: dict[str, np.ndarray], tolerance: float
) -> Iterator[tuple[str, Paths]]:
    """One experiment at a time, but none that the dynamics cannot express."""
    data = result.data
    cultures = {name: culture_of(result, Scenario(name)) for name in times}
    for name, ensemble in replay_as(result, models, data, cultures).by_experiment():
        if name in data.steady:
            yield name, ensemble.initial[:, None, : len(data.genes)]
        else:
            yield name, smooth_levels(result, [ensemble], [times[name]], tolerance)


def _measured(result: Result, values: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    rows = result.data.experiment == name
    fitted = name in fitted_experiments(result)
    return result.data.time[rows], (values if fitted else result.data.normalized())[rows]


def _interpolated(result: Result, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    if "interpolation" not in result.details or name not in fitted_experiments(result):
        return None
    own = result.details.sel(experiment=name)
    return own["node_time"].values, own["interpolation"].values
