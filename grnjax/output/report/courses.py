"""Every gene's measured and simulated courses, packed small enough for a page."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grnjax.models.registry import DYNAMICS
from grnjax.output.curves import Curves, axis_labels, curves_of, fitted_experiments
from grnjax.results.measurement import as_measured
from grnjax.results.result import Result

# Draws × experiments × genes × slots that are solved in about ten seconds.
_MOST_WORK = 150_000
_DRAW_COUNTS = (32, 8)
# Levels travel as whole steps of each gene's range, which is finer than a chart's pixels.
_STEPS = 999
_MOST_NUMBERS = 700_000
_MOST_EXPERIMENTS = 24
_FEWEST_POINTS, _MOST_POINTS = 21, 64


class Courses(NamedTuple):
    charts: dict[str, Any]
    goodness: pd.DataFrame
    """By gene, the share of variance `explained` by the charts' lines, and their `rmse`."""
    notes: list[str]


def courses_of(result: Result) -> Courses:
    fitted, sizes = fitted_experiments(result), result.draws.sizes
    shown, points = _within_budget(result, fitted)
    affordable = _MOST_WORK / (len(shown) * sizes["gene"] * max(sizes["slot"], 1))
    draws = next((count for count in _DRAW_COUNTS if count <= affordable), 0)
    draws = min(draws, sizes["chain"] * sizes["draw"])
    curves = curves_of(result, shown, draws=draws, points=points)
    low, high = _ranges(list(curves.values()))

    def packed(values: np.ndarray) -> list[list[int | None]]:
        # A runaway path only has to leave the chart.
        steps = np.clip(_STEPS * (values - low) / (high - low), -_STEPS, 2 * _STEPS).T
        whole = np.nan_to_num(steps).round().astype(int).astype(object)
        whole[np.isnan(steps)] = None
        return whole.tolist()

    experiments = [
        {
            "name": name,
            "sampled": each.measured[0].tolist(),
            "measured": packed(each.measured[1]),
            "times": each.simulated[0].tolist(),
            "model": packed(each.simulated[1]),
            "band": None if each.band is None else [packed(bound) for bound in each.band],
        }
        for name, each in curves.items()
    ]
    charts = {
        "experiments": experiments,
        "steps": _STEPS,
        "low": low.tolist(),
        "high": high.tolist(),
        "labels": axis_labels(result),
    }
    goodness = _goodness(result, list(curves.values()))
    return Courses(charts, goodness, _notes(curves, draws, len(fitted)))


def _goodness(result: Result, curves: list[Curves]) -> pd.DataFrame:
    """As `goodness_of_fit` defines it, but from paths that are solved already."""
    data = result.data
    at_samples = [e.simulated[1][np.searchsorted(e.simulated[0], e.measured[0])] for e in curves]
    expected = np.concatenate(at_samples)
    if DYNAMICS[result.dynamics].on_concentrations:
        expected = as_measured(data.concentrations(expected), data)
    measured = pd.DataFrame(np.concatenate([e.measured[1] for e in curves]), columns=data.genes)
    squares, variance = ((measured - expected) ** 2).mean(), measured.var(ddof=0)
    return pd.DataFrame(
        {"explained": 1 - squares / variance.where(variance > 0), "rmse": np.sqrt(squares)}
    )


def _within_budget(result: Result, experiments: list[str]) -> tuple[list[str], int]:
    """As many experiments as there is room for, then as many points on their three curves."""
    data, experiments = result.data, experiments[:_MOST_EXPERIMENTS]
    room = _MOST_NUMBERS / len(data.genes)
    samples = np.array([np.sum(data.experiment == name) for name in experiments])
    sampled = [len(np.unique(data.time[data.experiment == name])) for name in experiments]
    fewest = np.maximum(sampled, _FEWEST_POINTS)
    count = max(1, int(np.sum(np.cumsum(samples + 3 * fewest) <= room)))
    points = (room - samples[:count].sum()) / (3 * count)
    return experiments[:count], int(np.clip(points, _FEWEST_POINTS, _MOST_POINTS))


def _ranges(curves: list[Curves]) -> tuple[np.ndarray, np.ndarray]:
    """The measurements' range, widened for the model by at most its own width on each side."""
    measured = np.ma.masked_invalid(np.concatenate([each.measured[1] for each in curves]))
    model = np.ma.masked_invalid(np.concatenate([each.simulated[1] for each in curves]))
    low, high = measured.min(axis=0).filled(0), measured.max(axis=0).filled(0)
    width = np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    low = np.clip(model.min(axis=0).filled(np.inf), low - width, low)
    high = np.clip(model.max(axis=0).filled(-np.inf), high, high + width)
    return low - 0.06 * width, high + 0.06 * width


def _notes(curves: dict[str, Curves], draws: int, fitted: int) -> list[str]:
    notes = ["Points are measurements, and the line is the model running freely from its start."]
    if draws > 1:
        extent = "holds 90% of" if draws > 10 else "spans"
        notes.append(f"The band {extent} {draws} draws, without noise.")
    elif draws == 0:
        notes.append("A fit of this size gets no bands here; grnjax.plot.time_courses draws them.")
    if failed := sum(each.failed_draws for each in curves.values()):
        notes.append(
            f"{failed} of the bands' {draws * len(curves)} solves failed and are left out."
        )
    if len(curves) < fitted:
        notes.append(
            f"To keep this file small, it shows the first {len(curves)} of {fitted} experiments; "
            "grnjax.plot.time_courses draws any."
        )
    return notes
