"""What lies between a model's levels and the data: noise, scale, batches and a control's drift."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float

from grnjax.data.batches import without_batch_offsets
from grnjax.data.dataset import Dataset
from grnjax.data.sampling import typical_gap
from grnjax.data.scale import LOG_SCALES, from_concentration, to_concentration
from grnjax.errors import InputError
from grnjax.models.noise import Noise
from grnjax.models.observation import Observation
from grnjax.models.registry import DYNAMICS
from grnjax.results.result import Result

Samples = Float[np.ndarray, "*draws samples genes"]
_SAMPLE_TERMS = ("sample_factor", "batch_factor", "batch_offset")
_BACKGROUND, _ABSENT = 1 / 2, 1 / 128


def as_measured(levels: Float[np.ndarray, "*points genes"], data: Dataset) -> np.ndarray:
    """Concentrations on the data's scale, within what an instrument like the data's reports.

    On a log scale nothing lies below half of the gene's lowest measurement, and on a linear one
    nothing below zero, unless the data do.
    """
    if data.scale in LOG_SCALES:
        return _above(_BACKGROUND, levels, data)
    return levels if np.any(data.concentrations() < 0) else np.maximum(levels, 0)


def on_data_scale(
    result: Result,
    levels: Float[np.ndarray, "*points genes"],
    shifts: Sequence[np.ndarray | None] = (),
    *,
    measured: bool = False,
) -> np.ndarray:
    """A model's levels as values, with `shifts` added on that scale."""
    data, moves = result.data, [each for each in shifts if each is not None]
    if not DYNAMICS[result.dynamics].on_concentrations or data.scale is None:
        return sum(moves, levels)
    if moves:
        values = _above(_ABSENT, levels, data) if data.scale in LOG_SCALES else levels
        levels = to_concentration(sum(moves, values), data.scale)
    return as_measured(levels, data) if measured else _above(_ABSENT, levels, data)


def _above(share: float, levels: np.ndarray, data: Dataset) -> np.ndarray:
    """Zero has no logarithm, so there levels stop at this share of a gene's lowest measurement."""
    if data.scale in LOG_SCALES:
        lowest = np.nan_to_num(np.fmin.reduce(data.concentrations(), axis=0))
        levels = np.maximum(levels, share * lowest)
    return from_concentration(levels, str(data.scale))


def sample_terms(models: xr.Dataset, data: Dataset) -> tuple[Samples, Samples] | None:
    """A sample's concentration is `factor` × level + `offset`, where the method fits them."""
    if not any(name in models for name in _SAMPLE_TERMS):
        return None

    def of_batch(name: str, neutral: float) -> np.ndarray:
        if name not in models:
            return np.full(data.values.shape, neutral)
        batch = pd.Index(models["batch"].values).get_indexer(data.batch)
        return models[name].transpose(..., "batch", "gene").values[..., batch, : len(data.genes)]

    own = models["sample_factor"].values[..., None] if "sample_factor" in models else 1.0
    return own * of_batch("batch_factor", 1.0), of_batch("batch_offset", 0.0)


def corrected_values(result: Result) -> Samples:
    """The data as the model explains them: less sample factors, batch terms and a control's drift.

    The samples of a subtracted control are NaN.
    """
    data = result.data
    held = result.draws[[name for name in _SAMPLE_TERMS if name in result.draws]]
    terms = sample_terms(held.mean([axis for axis in ("chain", "draw") if axis in held.dims]), data)
    if terms is not None:
        levels = (data.concentrations() - terms[1]) / terms[0]
        return from_concentration(levels, data.scale) if data.scale in LOG_SCALES else levels
    values = comparable_values(data) - control_drift(result, data)
    if result.subtracts_control:
        values[data.experiment == data.control] = np.nan
    return values


def control_drift(result: Result, data: Dataset) -> Samples:
    """What the method subtracts from these samples, along the fitted genes."""
    drift = np.zeros((len(data.time), len(result.data.genes)))
    if not result.subtracts_control:
        return drift
    times, fitted = result.details["node_time"], result.details["control_drift"]
    longest = times.max("node").idxmax().item()
    for name in data.experiments:
        rows = data.experiment == name
        own = name if data is result.data and name in times["experiment"] else longest
        nodes, columns = (each.sel(experiment=own).values.T for each in (times, fitted))
        drift[rows] = np.transpose([np.interp(data.time[rows], nodes, each) for each in columns])
    return drift


def comparable_values(data: Dataset) -> Samples:
    """Less the batches' offsets. Batches that share no sample are taken as they were measured."""
    try:
        return np.array(without_batch_offsets(data, "The check"))
    except InputError:
        return np.array(data.normalized())


def learnt_noise(result: Result, models: xr.Dataset) -> dict[str, xr.DataArray]:
    """The fields of `Noise` that the method has learnt."""
    stored: Any = {**result.details.data_vars, **models.data_vars}
    return DYNAMICS[result.dynamics].noise_terms(stored, typical_interval(result.data))


def noise_of(result: Result, models: xr.Dataset) -> Noise:
    """The noise of each of `models`. What their method has not learnt comes from the data."""
    none = xr.zeros_like(models["decay"])
    fields = {
        **dict.fromkeys(("process_sd", "relative", "input_sd"), none),
        "input_lifetime": none + 1,
        "typical": models["level_unit"],
        **learnt_noise(result, models),
    }
    if "measurement_sd" not in fields:
        data, values = result.data, corrected_values(result)
        if DYNAMICS[result.dynamics].on_concentrations:
            values = data.concentrations(values)
        latent = 0, len(result.latent_regulators)
        fields["measurement_sd"] = xr.DataArray(
            np.pad(roughness(data, values), latent), dims="gene"
        )
    sizes = {axis: models.sizes[axis] for axis in ("model", "gene")}
    spread: Any = {name: field.variable.set_dims(sizes).values for name, field in fields.items()}
    if "observation" in result.draws.attrs:
        spread["observation"] = Observation.from_json(result.draws.attrs["observation"])
    return Noise(**spread)


def typical_interval(data: Dataset) -> float:
    return typical_gap(np.unique(data.time[data.experiment == name]) for name in data.experiments)


def roughness(data: Dataset, values: Samples) -> Float[np.ndarray, " genes"]:
    """The noise's sd, by how far each sample is off the line through its neighbours."""
    squares = []
    for name in data.experiments:
        rows = np.flatnonzero(data.experiment == name)
        rows = rows[np.argsort(data.time[rows], kind="stable")]
        time, level = data.time[rows, None], values[rows]
        width = time[2:] - time[:-2]
        late = np.divide(time[1:-1] - time[:-2], width, np.full_like(width, 0.5), where=width > 0)
        off = level[1:-1] - (1 - late) * level[:-2] - late * level[2:]
        squares.append(off**2 / (1 + late**2 + (1 - late) ** 2))
        # Two replicates at rest have no line.
        if len(rows) == 2 and not np.ptp(time):
            squares.append(np.diff(level, axis=0) ** 2 / 2)
    variance = pd.DataFrame(np.concatenate(squares)).mean().fillna(pd.DataFrame(values).var())
    return np.sqrt(variance.to_numpy())
