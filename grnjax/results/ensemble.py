"""A result's models, made ready for cultures, and their levels there with and without noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array, Float, Int

from grnjax.data.design import Conditions, Schedule
from grnjax.errors import require
from grnjax.models.dynamics import Dynamics
from grnjax.models.exponential import Legs, smooth_path
from grnjax.models.noise import Noise
from grnjax.models.registry import DYNAMICS
from grnjax.models.stochastic import random_path
from grnjax.results.blocks import Task, by_draw, computed, padded
from grnjax.results.measurement import noise_of, on_data_scale, typical_interval
from grnjax.results.result import Result
from grnjax.results.scenario import Culture, plain_experiments

Paths = Float[np.ndarray, "draws times genes"]
Times = Float[np.ndarray, " times"]

FINE, COARSE = 3e-5, 3e-3
"""Tolerances for a step's second-order error. The paths are some ten times closer than that."""
_MOST_STEPS = 1_000_000
# No step is shorter than 1/250 of a sampling interval at FINE, and 1/8 at COARSE.
_SHORTEST_STEP = 10
# Coming to rest takes this many of the longest lifetime or delay, in at most so many steps.
_SETTLING, _SETTLING_STEPS = 24, 1024
# Noise about a resting state builds up over this many of the longest lifetime, in so many steps.
_SHAKING, _SHAKING_STEPS = 4, 16


class Ensemble(NamedTuple):
    """Chosen models, made ready for one culture."""

    models: xr.Dataset
    dynamics: Dynamics
    initial: Float[np.ndarray, "draws genes"]
    conditions: Conditions
    start: float


def ensembles_of(
    result: Result, models: xr.Dataset, cultures: Sequence[Culture], tolerance: float = FINE
) -> list[Ensemble]:
    kind, data = DYNAMICS[result.dynamics], result.modelled
    varying = [name for name in models if "experiment" in models[name].dims]
    sizes = {axis: models.sizes[axis] for axis in ("model", "gene")}
    ready: dict[str | None, tuple[xr.Dataset, Dynamics, np.ndarray]] = {}
    dynamics = None
    for course in dict.fromkeys(culture.course for culture in cultures):
        chosen = models.sel(experiment=plain_experiments(data) if course is None else [course])
        own = models.assign({n: chosen[n].mean("experiment", skipna=False) for n in varying})
        if dynamics is None or set(varying) & set(kind.axes):
            dynamics = _dynamics_of(own, kind, data.sources)
        ready[course] = own, dynamics, _spread(own["initial"].variable, sizes)
    ensembles = [Ensemble(*ready[each.course], each.conditions, each.start) for each in cultures]
    for ensemble in ensembles:
        ensemble.dynamics.check(ensemble.conditions, data.genes)
    starts = _at_rest(ensembles, cultures, tolerance)
    return [
        each._replace(initial=np.where(np.isnan(culture.given), start, culture.given))
        for each, start, culture in zip(ensembles, starts, cultures, strict=True)
    ]


def _dynamics_of(models: xr.Dataset, kind: type[Dynamics], sources: Sequence[str]) -> Dynamics:
    """A batch of dynamics, every field a view that is spread out to [model, its own axes]."""
    fields: dict[str, Any] = {}
    for name, axes in kind.axes.items():
        if name not in models:
            continue
        stored = models[name].variable
        if "regulator" in stored.dims:
            place = pd.Index(models["regulator"].values).get_indexer(sources)
            source = models["source"].variable
            stored = stored.isel(regulator=source.copy(data=place[source.values]))
        fields[name] = _spread(stored, {axis: models.sizes[axis] for axis in ("model", *axes)})
    dynamics = kind(**fields)
    return dynamics.streamlined() if models.sizes["model"] > 1 else dynamics


def _spread(stored: xr.Variable, sizes: dict[str, int]) -> np.ndarray:
    return stored.set_dims(sizes).transpose(*sizes).values


def _at_rest(
    ensembles: list[Ensemble], cultures: Sequence[Culture], tolerance: float
) -> list[np.ndarray]:
    """Each culture's start. Those that come to rest under the same conditions are solved once."""
    tasks: dict[bytes, Task] = {}
    keys = {}
    for number, (ensemble, culture) in enumerate(zip(ensembles, cultures, strict=True)):
        if (conditions := culture.rests_under) is None:
            continue
        doses = conditions.schedule.at(culture.start)
        keys[number] = key = np.concatenate([doses, *conditions[1:]]).tobytes()
        if key not in tasks:
            duration = _SETTLING * longest_lifetime(ensemble.dynamics)
            legs = _legs(np.array([duration]), np.array([_SETTLING_STEPS]), doses[None])
            shared = without_schedule(conditions), legs, np.asarray(tolerance)
            tasks[key] = Task((ensemble.dynamics, ensemble.initial), shared, np.zeros(1, int))
    starts = [each.initial for each in ensembles]
    if tasks:
        rest = by_draw(smooth_path, list(tasks.values()), starts[0].shape[1], "Coming to rest")
        by_key = dict(zip(tasks, rest.swapaxes(0, 1), strict=True))
        for number, key in keys.items():
            starts[number] = by_key[key]
    return starts


def longest_lifetime(batch: Dynamics) -> float:
    """Of a typical draw's slowest gene, but no less than four of its typical gene's."""
    lifetimes = 1 / np.abs(batch.decay)
    return float(max(np.nanmedian(lifetimes.max(axis=1)), 4 * np.nanmedian(lifetimes)))


def smooth_levels(
    result: Result,
    ensembles: Sequence[Ensemble],
    times: Sequence[Times],
    tolerance: float = FINE,
    genes: int | None = None,
) -> Paths:
    """Each culture at its times, one after another: the measured genes, or the first `genes`."""
    shortest, tasks = typical_interval(result.data) * _SHORTEST_STEP * tolerance**0.75, []
    for (_, dynamics, initial, conditions, start), own in zip(ensembles, times, strict=True):
        distinct, position = np.unique(own, return_inverse=True)
        legs, ends = legs_to(distinct, start, conditions.schedule, shortest)
        shared = without_schedule(conditions), legs, np.asarray(tolerance)
        tasks.append(Task((dynamics, initial), shared, ends[position]))
    return _finite(by_draw(smooth_path, tasks, genes or len(result.data.genes), "Simulating"))


def smooth_values(
    result: Result,
    models: xr.Dataset,
    cultures: Sequence[Culture],
    times: Sequence[Times],
    tolerance: float,
) -> Paths:
    """On the data's scale."""
    ensembles = ensembles_of(result, models, cultures, tolerance)
    return on_data_scale(result, smooth_levels(result, ensembles, times, tolerance))


def precise_levels(result: Result, ensemble: Ensemble, times: Times) -> Paths:
    """Of a single model. If it is too stiff for diffrax, the exponential steps take over."""
    # Importing diffrax takes a third of a second, and most runs never need it.
    from grnjax.models.solve import solve

    _, batch, initial, conditions, start = ensemble
    distinct, position = np.unique(times, return_inverse=True)
    model = jax.tree.map(lambda leaf: leaf[0], batch)
    shared = _padded_switches(conditions), np.asarray(start, float), padded(distinct, "edge")
    levels, solved = computed(solve, model, initial[0], *shared)
    if not solved:
        return smooth_levels(result, [ensemble], [times], FINE / 100)
    return levels[None, position, : len(result.data.genes)]


def noisy_levels(
    result: Result,
    ensembles: Sequence[Ensemble],
    times: Sequence[Times],
    rested: Sequence[bool],
    rng: np.random.Generator,
    disturbance: Float[np.ndarray, " genes"] | None = None,
) -> Paths:
    """A new culture for each draw, measured once at each of its times, repeats included.

    `disturbance` multiplies the measured genes' own inputs and process noise.
    """
    noise, genes = noise_of(result, ensembles[0].models), len(result.data.genes)
    if disturbance is not None:
        factor = np.pad(disturbance, (0, len(result.latent_regulators)), constant_values=1)
        noise = replace(
            noise, process_sd=factor * noise.process_sd, input_sd=factor * noise.input_sd
        )
    if noise.process_sd.any() or noise.input_sd.any():
        step, tasks = fixed_step(result, ensembles[0].dynamics), []
        for ensemble, own, has_rested in zip(ensembles, times, rested, strict=True):
            _, dynamics, initial, conditions, start = ensemble
            shaking = _SHAKING * longest_lifetime(dynamics) if has_rested else 0.0
            legs, ends = legs_to(own, start, conditions.schedule, step, (shaking, _SHAKING_STEPS))
            require(
                legs.steps.sum() <= _MOST_STEPS,
                f"With process noise, a path can be {_MOST_STEPS * step:g} time units long at "
                "most. Simulate a shorter time, or without noise.",
            )
            keys = rng.integers(2**32, size=(len(initial), 2), dtype=np.uint32)
            shared = without_schedule(conditions), legs
            tasks.append(Task((dynamics, noise, initial, keys), shared, ends))
        levels = _finite(by_draw(random_path, tasks, genes, "Simulating"))
    else:
        levels = smooth_levels(result, ensembles, times)
    return _measured(jax.tree.map(lambda field: field[:, :genes], noise), levels, rng)


def _measured(noise: Noise, levels: Paths, rng: np.random.Generator) -> Paths:
    freedom, size = noise.observation.degrees_of_freedom, 32
    count = levels.shape[1]
    levels = np.pad(levels, ((0, 0), (0, -count % size), (0, 0)), "edge")
    shape = levels.shape
    errors = rng.standard_normal(shape) if np.isinf(freedom) else rng.standard_t(freedom, shape)
    tasks = [
        Task((levels[:, at : at + size], errors[:, at : at + size], noise), (), np.arange(size))
        for at in range(0, count, size)
    ]
    return by_draw(_read_off, tasks, shape[2], "Measuring")[:, :count]


def _read_off(draw: tuple[Array, Array, Noise]) -> Array:
    levels, errors, noise = draw
    return noise.measured(levels, errors)


def _finite(paths: Paths) -> Paths:
    paths[~np.isfinite(paths).all(axis=2)] = np.nan
    return paths


def fixed_step(result: Result, batch: Dynamics) -> float:
    """Half of the fastest gene's lifetime, within reason. Dense sampling is no fast biology."""
    interval, fastest = typical_interval(result.data), np.nanmax(np.mean(batch.decay, axis=0))
    longest = max(interval, np.ptp(result.data.time) / 50) / 4
    return float(np.clip(0.5 / fastest, interval / 8, longest))


def without_schedule(conditions: Conditions) -> Conditions:
    """For work that takes its doses from `Legs`, and should not compile anew for each schedule."""
    return conditions._replace(schedule=Schedule(np.zeros(0), conditions.schedule.doses[:1]))


def _padded_switches(conditions: Conditions) -> Conditions:
    switches, doses = conditions.schedule
    if not doses.size:
        return without_schedule(conditions)
    never = padded(switches, least=4, constant_values=np.inf)
    held = doses[np.minimum(np.arange(len(never) + 1), len(switches))]
    return conditions._replace(schedule=Schedule(never, held))


def legs_to(
    times: Times, start: float, schedule: Schedule, step: float, lead: tuple[float, int] = (0.0, 0)
) -> tuple[Legs, Int[np.ndarray, " times"]]:
    """Legs from `start` through the switches, and the leg that ends at each of `times`.

    `lead` is the duration and the steps of a leg that comes before the start, if it lasts at all.
    """
    switches = schedule.switches[(schedule.switches > start) & (schedule.switches < times.max())]
    marks = np.concatenate([[start] if lead[0] else [], times, switches])
    order = np.argsort(marks, kind="stable")
    duration = np.diff(marks[order], prepend=start)
    steps = np.ceil(np.minimum(duration / step, 2**50) - 1e-9)
    if lead[0]:
        duration[0], steps[0] = lead
    ends = np.argsort(order)[bool(lead[0]) :][: len(times)]
    return _legs(duration, steps, schedule.before(marks[order])), ends


def _legs(duration: np.ndarray, steps: np.ndarray, doses: np.ndarray) -> Legs:
    # Padding costs no time here, and so much of it lets the verdict and the report share a program.
    fields: Any = [padded(each, least=128) for each in (duration, steps.astype(int), doses)]
    return Legs._make([*fields, np.asarray(len(steps))])
