"""Simulates a result's models, one path per draw."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array
from numpy.typing import ArrayLike

from grnjax.data.dataset import Dataset
from grnjax.data.design import Conditions, Schedule, Stimuli
from grnjax.data.scale import from_concentration
from grnjax.errors import require, unknown_name
from grnjax.models.dynamics import Dynamics
from grnjax.models.registry import DYNAMICS
from grnjax.models.solve import solve
from grnjax.results.result import Result, Summary

log = logging.getLogger("grnjax")


@dataclass(frozen=True)
class Scenario:
    """An experiment to simulate: one of the data's or a plain culture, with changes laid over."""

    experiment: str | None = None
    stimuli: Stimuli | None = None
    """One schedule, which takes the place of the experiment's."""
    knockouts: Sequence[str] | Mapping[str, float] = ()
    initial: Mapping[str, float] | None = None


def simulate(
    result: Result,
    times: ArrayLike,
    scenario: Scenario,
    *,
    summary: Summary | None = None,
    draws: int | None = None,
) -> xr.DataArray:
    """Paths by (draw, time, gene) on the data's scale. A draw whose solve fails is NaN."""
    data, kind = result.data, DYNAMICS[result.dynamics]
    conditions = _conditions(data, scenario)
    start = data.time[data.experiment == scenario.experiment if scenario.experiment else ...].min()
    times = np.atleast_1d(np.asarray(times, float))
    require(
        times.ndim == 1 and times.size and np.isfinite(times).all() and times.min() >= start,
        f"Times must be a list of finite numbers from {start:g} on, where the simulation starts.",
    )
    models = _in_experiment(chosen_models(result, summary, draws), data, scenario.experiment)
    initial = _initial(models, data, scenario, kind.on_concentrations)
    ascending, position = np.unique(times, return_inverse=True)
    with jax.enable_x64(True):
        batch = dynamics_of(models, kind, data)
        batch.check(conditions, data.genes)
        paths = solve_draws(batch, initial, conditions, np.asarray(start), ascending)[:, position]
    failed = int(np.isnan(paths).any(axis=(1, 2)).sum())
    if failed:
        log.warning("The solve failed for %d of %d draws; their paths are NaN.", failed, len(paths))
    if kind.on_concentrations and data.scale is not None:
        paths = from_concentration(paths, data.scale)
    labelled = xr.DataArray(
        paths,
        dims=("draw", "time", "gene"),
        coords={"draw": np.arange(len(paths)), "time": times, "gene": list(data.genes)},
        name="expression",
        attrs={"failed_draws": failed},
    )
    return labelled if summary is None else labelled.squeeze("draw", drop=True)


def chosen_models(result: Result, summary: Summary | None, draws: int | None) -> xr.Dataset:
    """The summary, or that many draws spread evenly over all chains, along `model`."""
    if summary is not None:
        require(summary in ("mean", "map"), f"summary must be 'mean' or 'map', not {summary!r}.")
        return result.summaries.sel(summary=[summary]).rename(summary="model")
    require(draws is None or draws >= 1, "draws must be at least 1.")
    shape = result.draws.sizes["chain"], result.draws.sizes["draw"]
    total = shape[0] * shape[1]
    picks = np.linspace(0, total - 1, min(draws or total, total)).round().astype(int)
    chain, draw = (xr.DataArray(index, dims="model") for index in np.unravel_index(picks, shape))
    return result.draws.isel(chain=chain, draw=draw)


def dynamics_of(models: xr.Dataset, kind: type[Dynamics], data: Dataset) -> Dynamics:
    """A batch of dynamics, every field spread out to [model, its own axes]."""
    fields = {}
    for name, axes in kind.axes.items():
        if name not in models:
            continue
        stored = models[name].variable
        if "regulator" in stored.dims:
            place = pd.Index(models["regulator"].values).get_indexer(data.sources)
            source = models["source"].variable
            stored = stored.isel(regulator=source.copy(data=place[source.values]))
        sizes = {axis: models.sizes[axis] for axis in ("model", *axes)}
        fields[name] = np.array(stored.set_dims(sizes).transpose(*sizes).values)
    return kind(**fields)


def solve_draws(
    batch: Dynamics,
    initial: np.ndarray,
    conditions: Conditions,
    start: np.ndarray,
    times: np.ndarray,
) -> np.ndarray:
    """An explicit solve of every draw, then an implicit one of those that it could not finish."""
    paths, solved = map(np.array, _solve_batch(batch, initial, conditions, start, times, False))
    for index in np.flatnonzero(~solved):
        one = jax.tree.map(lambda leaf, k=index: leaf[k : k + 1], (batch, initial))
        path, success = _solve_batch(one[0], one[1], conditions, start, times, True)
        paths[index] = path[0] if success[0] else np.nan
    return paths


@eqx.filter_jit
def _solve_batch(
    batch: Dynamics, initial: Any, conditions: Conditions, start: Any, times: Any, stiff: bool
) -> tuple[Array, Array]:
    return jax.vmap(
        lambda dynamics, levels: solve(dynamics, levels, conditions, start, times, stiff=stiff)
    )(batch, initial)


def _conditions(data: Dataset, scenario: Scenario) -> Conditions:
    if scenario.experiment is None:
        off = Schedule(np.zeros(0), np.zeros((1, len(data.stimuli.names))))
        conditions = Conditions(off, np.ones(len(data.genes)), np.ones(len(data.genes)))
    else:
        data.check_experiment(scenario.experiment)
        conditions = data.conditions(scenario.experiment)
    knockouts = [scenario.knockouts] if isinstance(scenario.knockouts, str) else scenario.knockouts
    left = knockouts if isinstance(knockouts, Mapping) else dict.fromkeys(knockouts, 0.0)
    require(
        all(0 <= share <= 1 for share in left.values()),
        "The share of synthesis that a knockdown leaves must lie between 0 and 1.",
    )
    conditions.synthesis_left[data.gene_indices(list(left))] = list(left.values())
    if scenario.stimuli is None:
        return conditions
    return conditions._replace(schedule=_schedule(data, scenario.stimuli, scenario.experiment))


def _schedule(data: Dataset, stimuli: Stimuli, experiment: str | None) -> Schedule:
    if experiment is None or experiment not in stimuli.rows:
        require(
            len(stimuli.rows) == 1,
            "The stimuli describe several experiments. Keep the rows of the one to simulate.",
        )
        experiment = next(iter(stimuli.rows))
    switches, given = stimuli.schedule(experiment)
    doses = np.zeros((len(given), len(data.stimuli.names)))
    for name, column in zip(stimuli.names, given.T, strict=True):
        if name not in data.stimuli.names:
            raise unknown_name("stimulus", name, data.stimuli.names)
        doses[:, data.stimuli.names.index(name)] = column
    return Schedule(switches, doses)


def _in_experiment(models: xr.Dataset, data: Dataset, experiment: str | None) -> xr.Dataset:
    """What differs by experiment takes this one's value, or the mean of the plain ones."""
    intervened = {each.experiment for each in data.interventions}
    plain = [name for name in data.experiments if name not in intervened] or data.experiments
    chosen = models.sel(experiment=list(plain) if experiment is None else [experiment])
    varying = [name for name in models if "experiment" in models[name].dims]
    return models.assign(chosen[varying].mean("experiment", skipna=False).data_vars)


def _initial(
    models: xr.Dataset, data: Dataset, scenario: Scenario, on_concentrations: bool
) -> np.ndarray:
    stored = models["initial"].variable
    sizes = {axis: models.sizes[axis] for axis in ("model", "gene")}
    initial = np.array(stored.set_dims(sizes).transpose(*sizes).values)
    if scenario.initial is not None:
        given = dict(scenario.initial)
        values = np.array(list(given.values()), float)
        require(np.isfinite(values).all(), "Initial values must be finite.")
        levels = data.concentrations(values) if on_concentrations else values
        require(not on_concentrations or np.all(levels >= 0), "A concentration cannot be negative.")
        initial[:, data.gene_indices(list(given))] = levels
    return initial
