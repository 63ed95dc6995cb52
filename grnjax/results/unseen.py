"""Experiments that a fit has not seen, laid over its genes and scale, ready to be predicted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset
from grnjax.errors import InputError, require, unknown_name
from grnjax.results.measurement import Samples, as_measured, comparable_values, control_drift
from grnjax.results.replay import Replay, replay_as
from grnjax.results.result import Result
from grnjax.results.scenario import unseen_culture
from grnjax.results.simulation import affordable_draws, chosen_models


class Unseen(NamedTuple):
    replay: Replay
    measured: Samples
    """NaN at a course's first time, which the prediction starts from."""
    first: Samples
    """The mean at the first time of each sample's course; NaN for samples without a time."""


def unseen_of(result: Result, other: Dataset, draws: int, *, same_depth: bool = False) -> Unseen:
    """`same_depth` says that counts were normalised together with those of the fit."""
    require(
        isinstance(other, Dataset), "The data must be a Dataset: pass them through grnjax.read."
    )
    values = _on_fitted_scale(result.data, other, same_depth) - control_drift(result, other)
    at_start = ~other.after_start[:, None]
    means = pd.DataFrame(np.where(at_start, values, np.nan)).groupby(other.experiment).mean()
    cultures = {
        name: unseen_culture(result, other, name, means.loc[name].to_numpy())
        for name in other.experiments
    }
    models = chosen_models(result, None, affordable_draws(result, len(other.time), draws))
    return Unseen(
        replay_as(result, models, other, cultures),
        np.where(at_start, np.nan, values),
        means.loc[other.experiment].to_numpy(),
    )


def _on_fitted_scale(data: Dataset, other: Dataset, same_depth: bool) -> Samples:
    if not set(data.genes) & set(other.genes):
        cause = unknown_name("gene", other.genes[0], data.genes)
        raise InputError(f"The new data share no gene with the fit. {cause}")
    table = pd.DataFrame(comparable_values(other), columns=list(other.genes))
    values = table.reindex(columns=list(data.genes)).to_numpy()
    if other.scale == data.scale and (same_depth or data.scale != "counts"):
        return values
    require(
        other.scale is not None and data.scale is not None,
        f"The fit's data have the scale {data.scale}, and the new data {other.scale}. Read both "
        "with a scale, or both without.",
    )
    levels = other.concentrations(values)
    if other.scale == "counts":
        # Size factors compare the samples of one table only.
        new, old = (pd.DataFrame(each).median() for each in (levels, data.concentrations()))
        ratios = (old / new)[(old > 0) & (new > 0)]
        levels = levels * (ratios.median() if len(ratios) else 1)
    return as_measured(levels, data)
