"""The part of an intervention that the fit has seen, and whether the data bear its effect out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Bool, Float

from grnjax.data.design import Conditions
from grnjax.results.comparable import course_beside, is_comparable
from grnjax.results.ensemble import COARSE, Paths, Times, smooth_values
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of

# A milder knockdown shows little of what a knockout does.
_MOST_LEFT = 0.5


def tried_down_to(result: Result) -> Float[np.ndarray, " genes"]:
    """The share of each gene's effect below which a prediction extrapolates."""
    left = result.modelled.least_left
    return np.where(left > _MOST_LEFT, left, 0)


def as_far_as_tried(result: Result, culture: Culture) -> Culture:
    return _leaving(culture, *[tried_down_to(result)] * 2)


def unconfirmed_effect(
    result: Result,
    models: xr.Dataset,
    means: pd.DataFrame,
    fitted: Culture,
    new: Culture,
    times: Times,
) -> Paths:
    """Of what the tried part of `new`'s further interventions changes, all that the data do not
    bear out. `means` are by experiment and time."""
    tried = as_far_as_tried(result, new)
    if not (lowered := tried.left < fitted.left).any():
        return np.zeros(())
    effect = changes(result, models, [_leaving(tried, *fitted.conditions[1:])], [tried], [times])
    return (1 - _confirmed_share(result, models, means, lowered)) * still_made(result, new) * effect


def _confirmed_share(
    result: Result, models: xr.Dataset, means: pd.DataFrame, lowered: Bool[np.ndarray, " genes"]
) -> float:
    """The slope of the measured changes on the draws', wherever an experiment that lowers one of
    these genes has a control. The genes' own inputs can have hidden a wrong effect in the fit."""
    data, before, after, times, measured = result.data, [], [], [], []
    for other in dict.fromkeys(each.experiment for each in data.interventions):
        hit = culture_of(result, Scenario(other))
        if np.all(hit.left[lowered] == 1):
            continue
        for name in data.experiments:
            if is_comparable(data, name, other):
                control = culture_of(result, Scenario(name))
                before.append(control)
                after.append(hit._replace(course=control.course, start=control.start))
                times.append(means.loc[name].index.to_numpy(float))
                measured.append(course_beside(data, means, name, other) - means.loc[name].values)
    if not measured:
        return 0.0
    found, predicted = np.vstack(measured), changes(result, models, before, after, times).mean(0)
    weighted = predicted * ~np.isnan(found) / means.var().where(lambda each: each > 0).to_numpy()
    slope = np.nansum(weighted * found) / max(np.nansum(weighted * predicted), 1e-300)
    return float(np.clip(slope, 0, 1))


def changes(
    result: Result,
    models: xr.Dataset,
    before: Sequence[Culture],
    after: Sequence[Culture],
    times: Sequence[Times],
) -> Paths:
    plain, changed = (
        smooth_values(result, models, each, times, COARSE) for each in (before, after)
    )
    return np.nan_to_num(changed - plain)


def still_made(result: Result, culture: Culture) -> Bool[np.ndarray, " genes"]:
    """What a knockout does to its own gene is not in doubt."""
    return culture.conditions.synthesis_left[: len(result.data.genes)] == 1


def _leaving(culture: Culture, *least: Float[np.ndarray, " genes"]) -> Culture:
    """With at least these shares of synthesis and of activity."""

    def milder(conditions: Conditions) -> Conditions:
        return Conditions(conditions.schedule, *map(np.maximum, conditions[1:], least))

    rests_under = culture.rests_under and milder(culture.rests_under)
    return culture._replace(conditions=milder(culture.conditions), rests_under=rests_under)
