"""Every experiment of a dataset done again by a result's models, running freely."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Bool

from grnjax.data.dataset import Dataset
from grnjax.errors import InputError, listing
from grnjax.results.ensemble import COARSE, Ensemble, ensembles_of, noisy_levels, smooth_levels
from grnjax.results.measurement import Samples, on_data_scale
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, Scenario, culture_of
from grnjax.results.simulation import count_failures
from grnjax.results.untried import untried_shifts

log = logging.getLogger("grnjax")


@dataclass(frozen=True)
class Replay:
    """Outcomes lie along the rows of `data`, and the result's measured genes."""

    result: Result
    models: xr.Dataset
    data: Dataset
    cultures: dict[str, Culture]
    """Those that the dynamics can express. The rows of the others are NaN."""
    ensembles: list[Ensemble]

    @property
    def simulated(self) -> Bool[np.ndarray, " samples"]:
        return np.isin(self.data.experiment, list(self.cultures))

    def by_experiment(self) -> Iterator[tuple[str, Ensemble]]:
        return zip(self.cultures, self.ensembles, strict=True)

    def expected(self) -> Samples:
        """The median path of the draws, on the data's scale."""
        result, data, genes = self.result, self.data, len(self.result.data.genes)
        levels = np.full((self.models.sizes["model"], len(data.time), genes), np.nan)
        moving = {name: each for name, each in self.by_experiment() if name not in data.steady}
        if moving:
            times = [data.time[data.experiment == name] for name in moving]
            rows = np.isin(data.experiment, list(moving))
            levels[:, rows] = smooth_levels(result, list(moving.values()), times, COARSE)
        for name, ensemble in self.by_experiment():
            if name not in moving:
                levels[:, data.experiment == name] = ensemble.initial[:, None, :genes]
        shift = untried_shifts(result, self.models, list(self.cultures.values()), self._times())
        shifts = [] if shift is None else [self.in_rows(shift)]
        return _median(on_data_scale(result, levels, shifts, measured=True))

    def noisy(self, rng: np.random.Generator, *, as_values: bool) -> Samples:
        """What new cultures would show: the model's levels, or values on the data's scale."""
        result, cultures, times = self.result, list(self.cultures.values()), self._times()
        rested = [each.rests_under is not None for each in cultures]
        outcome = noisy_levels(result, self.ensembles, times, rested, rng)
        count_failures(outcome)
        if as_values:
            shifts = untried_shifts(result, self.models, cultures, times, rng)
            outcome = on_data_scale(result, outcome, [shifts], measured=True)
        return self.in_rows(outcome)

    def _times(self) -> list[np.ndarray]:
        return [self.data.time[self.data.experiment == name] for name in self.cultures]

    def in_rows(self, outcome: Samples) -> Samples:
        if self.simulated.all():
            return outcome
        rows = np.full((len(outcome), len(self.simulated), outcome.shape[2]), np.nan)
        rows[:, self.simulated] = outcome
        return rows


def replay_of(result: Result, models: xr.Dataset) -> Replay:
    """Of the data that were fitted."""
    cultures = {name: culture_of(result, Scenario(name)) for name in result.data.experiments}
    return replay_as(result, models, result.data, cultures)


def replay_as(
    result: Result, models: xr.Dataset, data: Dataset, cultures: Mapping[str, Culture]
) -> Replay:
    """Raises only if the dynamics can express none of the cultures."""
    plain = ensembles_of(result, models.isel(model=[0]), [culture_of(result, Scenario())])[0]
    refused = {}
    for name, culture in cultures.items():
        try:
            # The knockouts of a fitted course are part of the fit.
            if culture.course is None:
                plain.dynamics.check(culture.conditions, result.modelled.genes)
        except InputError as error:
            refused[name] = error
    kept = {name: culture for name, culture in cultures.items() if name not in refused}
    if refused:
        reason = next(iter(refused.values()))
        if not kept:
            raise reason
        log.warning("Not simulated: %s. %s", listing(refused), reason)
    ensembles = ensembles_of(result, models, list(kept.values()), COARSE)
    return Replay(result, models, data, kept, ensembles)


def _median(levels: np.ndarray) -> np.ndarray:
    """Over the draws whose solve succeeded."""
    if not np.isnan(levels).any():
        return np.median(levels, axis=0)
    return pd.DataFrame(levels.reshape(len(levels), -1)).median().values.reshape(levels.shape[1:])
