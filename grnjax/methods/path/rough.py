"""What the data say before any model: smoothed courses, and which samples are too high or low."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from grnjax.data.dataset import Course, Dataset
from grnjax.data.depth import size_factors

Levels = Float[np.ndarray, "samples genes"]
_FEWEST_GENES = 3


class Rough(NamedTuple):
    depth: Float[np.ndarray, " samples"]
    depth_correction: Float[np.ndarray, " samples"]
    """The model's values over the data's normalised ones."""
    loading: Float[np.ndarray, " samples"]
    """A first guess."""
    levels: Levels
    """Concentrations, corrected for both."""


def rough_of(data: Dataset) -> Rough:
    depth = trusted_depth(data)
    correction = np.ones_like(depth) if data.size_factor is None else data.size_factor / depth
    levels = data.concentrations() * correction[:, None]
    loading = first_loading(data, levels)
    return Rough(depth, correction, loading, levels / np.exp(loading)[:, None])


def rough_course(
    course: Course, usual: Float[np.ndarray, " genes"], nodes: np.ndarray
) -> Float[np.ndarray, "nodes genes"]:
    """Smoothed, or a measurement that happens to be low would count as a precise one."""
    means = pd.DataFrame(course.means, course.times)
    if np.isnan(course.means).any():
        means = means.interpolate("index", limit_direction="both").fillna(pd.Series(usual))
    padded = np.pad(means.to_numpy(), ((1, 1), (0, 0)), "edge")
    near = np.stack([padded[:-2], padded[1:-1], padded[1:-1], padded[2:]])
    # Where a course climbs by orders of magnitude, a plain mean would be its highest neighbour.
    positive = np.all(near > 0, axis=0)
    geometric = np.exp(np.log(np.where(positive, near, 1)).mean(axis=0))
    smooth = np.where(positive, geometric, near.mean(axis=0))
    blend = np.transpose([np.interp(nodes, course.times, each) for each in np.eye(len(smooth))])
    return blend @ smooth


def trusted_depth(data: Dataset) -> Float[np.ndarray, " samples"]:
    """Size factors, shrunk by as much of them as could be the genes' own biology.

    Depth jumps from sample to sample. What is smooth in the factors is suspect, but only up to
    their standard error, which is large in a small panel.
    """
    if data.size_factor is None:
        return np.ones(len(data.time))
    own = size_factors(data.values)
    if not np.allclose(own / own.mean(), data.size_factor / data.size_factor.mean()):
        return data.size_factor
    log_factor = np.log(data.size_factor)
    ratios = pd.DataFrame(np.log(np.where(data.values > 0, data.normalized(), np.nan)))
    error = np.pi / 2 * (ratios - ratios.mean()).var(axis=1).mean() / len(data.genes)
    total = log_factor.var()
    smooth = np.fmax(total - pd.Series(_jumps(data, log_factor) ** 2).mean(), 0)
    return data.size_factor ** (1 - np.fmin(error, smooth) / total if total else 1)


def first_loading(data: Dataset, levels: Levels) -> Float[np.ndarray, " samples"]:
    """The logarithm of the factor by which all genes stand out from the neighbouring samples."""
    loading = np.zeros(len(levels))
    if len(data.genes) < _FEWEST_GENES:
        return loading
    logs = np.log(np.where(levels > 0, levels, np.nan))
    for name in data.experiments:
        rows = np.flatnonzero(data.experiment == name)
        rows = rows[np.argsort(data.time[rows], kind="stable")]
        if len(rows) > 2:
            # A running median leaves a steady rise or fall as it is.
            near = np.median(sliding_window_view(logs[rows], 3, axis=0), axis=-1)
            excess = pd.DataFrame(logs[rows[1:-1]] - near, rows[1:-1]).dropna(how="all")
            loading[excess.index] = excess.median(axis=1)
    return loading


def _jumps(data: Dataset, values: Float[np.ndarray, " samples"]) -> Float[np.ndarray, " jumps"]:
    """Second differences along each experiment, scaled to keep the variance of white noise."""
    order = np.lexsort((data.time, data.experiment))
    within = data.experiment[order][2:] == data.experiment[order][:-2]
    return np.diff(values[order], 2)[within] / np.sqrt(6)
