"""Simulates a result's models, one path per draw."""

import logging

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from grnjax.errors import InputError, require, require_count, require_seed
from grnjax.results.anchoring import anchor_of, anchored, disturbance_left
from grnjax.results.association import doubt_of
from grnjax.results.ensemble import (
    FINE,
    Ensemble,
    Paths,
    Times,
    ensembles_of,
    noisy_levels,
    precise_levels,
    smooth_levels,
)
from grnjax.results.measurement import on_data_scale
from grnjax.results.result import Result, Summary
from grnjax.results.scenario import Scenario, culture_of
from grnjax.results.tried import unconfirmed_effect
from grnjax.results.untried import untried_shifts

log = logging.getLogger("grnjax")


def simulate(
    result: Result,
    times: ArrayLike,
    scenario: Scenario,
    *,
    summary: Summary | None = None,
    draws: int | None = None,
    noise: bool = False,
    seed: int = 0,
    tolerance: float = FINE,
) -> xr.DataArray:
    """Paths by (draw, time, measured gene) on the data's scale. A draw whose solve fails is NaN."""
    data, culture = result.data, culture_of(result, scenario)
    require_seed(seed)
    times = checked_times(times, culture.start)
    models = chosen_models(result, summary, draws)
    (ensemble,) = ensembles_of(result, models, [culture], tolerance)
    rng = np.random.default_rng(seed) if noise else None
    like, scaled = scenario.experiment if scenario.anchored else None, summary is None
    anchor = None if like is None else anchor_of(result, models, like)
    doubt = doubt_of(result, anchor.culture, culture) if anchor and scaled else None
    if rng is not None:
        left = disturbance_left(result, models, anchor, rng) if anchor and scaled else None
        rested = [culture.rests_under is not None]
        paths = noisy_levels(result, [ensemble], [times], rested, rng, left)
    elif summary is None:
        paths = smooth_levels(result, [ensemble], [times], tolerance)
    else:
        paths = precise_levels(result, ensemble, times)
    failed = count_failures(paths)
    hedged = doubt.hedged if doubt else 0.0
    shifts = [
        untried_shifts(result, models, [culture], [times], rng, take_back=scaled, hedged=hedged),
        anchored(result, anchor, culture, times, doubt) if anchor else None,
    ]
    if anchor and doubt:
        effect = unconfirmed_effect(result, models, anchor.means, anchor.culture, culture, times)
        shifts.append(-hedged * effect)
    labelled = xr.DataArray(
        on_data_scale(result, paths, shifts, measured=noise),
        dims=("draw", "time", "gene"),
        coords={"draw": np.arange(len(paths)), "time": times, "gene": list(data.genes)},
        name="expression",
        attrs={"failed_draws": failed},
    )
    return labelled if summary is None else labelled.squeeze("draw", drop=True)


def ensemble_of(result: Result, models: xr.Dataset, scenario: Scenario) -> Ensemble:
    return ensembles_of(result, models, [culture_of(result, scenario)])[0]


def count_failures(paths: Paths) -> int:
    """And blanks what the draws that failed had reached before."""
    failed = np.isnan(paths).any(axis=(1, 2))
    paths[failed] = np.nan
    if failed.any():
        log.warning(
            "The solve failed for %d of %d draws; their paths are NaN.", failed.sum(), len(paths)
        )
    return int(failed.sum())


def checked_times(times: ArrayLike, start: float) -> Times:
    message = f"Times must be a list of finite numbers from {start:g} on, where simulations start."
    try:
        times = np.atleast_1d(np.asarray(times, float))
    except (TypeError, ValueError):
        raise InputError(message) from None
    require(
        times.ndim == 1 and times.size and np.isfinite(times).all() and times.min() >= start,
        message,
    )
    return times


def chosen_models(result: Result, summary: Summary | None, draws: int | None) -> xr.Dataset:
    """The summary, or that many draws spread evenly over all chains, along `model`."""
    if summary is not None:
        require(summary in ("mean", "map"), f"summary must be 'mean' or 'map', not {summary!r}.")
        return result.summaries.sel(summary=[summary]).rename(summary="model")
    if draws is not None:
        require_count("draws", draws, 1)
    shape = result.draws.sizes["chain"], result.draws.sizes["draw"]
    total = shape[0] * shape[1]
    picks = np.linspace(0, total - 1, min(draws or total, total)).round().astype(int)
    chain, draw = (xr.DataArray(index, dims="model") for index in np.unravel_index(picks, shape))
    return result.draws.isel(chain=chain, draw=draw)


def affordable_draws(result: Result, values: int, most: int, budget: float = 2e6) -> int:
    """How many draws of so many values a gene are quick: from 8 to `most`, and a power of two."""
    fitting = budget / (values * result.draws.sizes["gene"])
    return int(np.clip(2 ** np.floor(np.log2(fitting)), 8, most))
