"""From the sampler's records to a `Result` in the user's units."""

from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Bool, Float

from grnjax.methods.path.diagnosis import Agreement, diagnose
from grnjax.methods.path.model import (
    LOG_DECAY,
    LOG_NOISE,
    LOG_PROCESS,
    POOLED_TRAITS,
    basal_level,
    hill_shape,
    relative_share,
)
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.single_models import filled_slots, single_models
from grnjax.results.edges import INTERVAL, edge_table
from grnjax.results.result import Result

_DRAW = ("chain", "draw")
# Fits to data of one shape then have one shape too, and share their simulations' compilation.
_UNCUT_SLOTS = 16


def result_of(problem: Problem, records: dict[str, Any], agreement: Agreement) -> Result:
    data, known = problem.data, problem.candidates
    draws = _labelled(problem, records)
    stats = xr.Dataset(
        {name: (_DRAW, records[name]) for name in ("acceptance_rate", "joint_log_likelihood")},
        {name: draws[name] for name in _DRAW},
    )
    probability, error = np.zeros((2, *known.allowed.shape))
    probability[:, problem.sources] = agreement.probability
    error[:, problem.sources] = agreement.error
    probability[known.required] = 1
    selected = within_rate(probability * known.allowed, problem.settings.false_discovery_rate)

    by_edge = filled_slots(draws).groupby(["target", "source"])
    weights = by_edge["weight"]
    low, high = (_matrix(weights.quantile(share), known.allowed.shape) for share in INTERVAL)
    weight = _matrix(weights.mean(), known.allowed.shape)
    edges = edge_table(
        data,
        known.allowed,
        sign=np.where(weight == 0, known.sign, weight),
        confidence=probability,
        selected=selected,
        weight=weight,
        weight_low=low,
        weight_high=high,
    )
    full_share = np.mean(records["wiring"].regulator[..., -1] >= 0, axis=(0, 1))
    delay = _matrix(by_edge["delay"].mean(), error.shape, np.nan)
    summaries = single_models(draws, probability, selected)
    unit = problem.units.weight[np.arange(len(data.genes))[:, None], summaries["source"].values]
    return Result(
        data=data,
        dynamics="hill",
        kind="posterior",
        edges=edges,
        draws=draws,
        summaries=summaries.assign(strength=np.abs(summaries["weight"]) / unit),
        stats=stats,
        diagnosis=diagnose(problem, agreement, full_share),
        details=xr.Dataset(
            {
                "probability_error": (("target", "source"), error),
                "delay": (("target", "source"), delay),
                "full_share": ("target", full_share),
            },
            {"target": list(data.genes), "source": list(data.sources)},
        ),
    )


def within_rate(
    probability: Float[np.ndarray, "*edges"], rate: float
) -> Bool[np.ndarray, "*edges"]:
    """The most edges whose expected false share is within `rate`, each more likely than not."""
    ranked = np.sort(probability.ravel())[::-1]
    false_share = np.cumsum(1 - ranked) / np.arange(1, len(ranked) + 1)
    refused = ranked[false_share > rate]
    return probability > refused.max(initial=0.5)


def _labelled(problem: Problem, records: dict[str, Any]) -> xr.Dataset:
    data, model, units = problem.data, problem.model, problem.units
    wiring, traits, pooled = records["wiring"], records["traits"], records["pooled"]
    rate = np.exp(traits[..., LOG_DECAY])
    threshold, hill = jax.device_get(jax.jit(hill_shape)(model, wiring.regulator, wiring.shape))
    regulator = model.regulators[wiring.regulator]
    stimulus = len(data.genes) + np.arange(len(units.dose))
    gain = np.concatenate([wiring.gain, wiring.stimulus_gain], axis=-1)

    def slots(of_regulators: np.ndarray, of_stimuli: np.ndarray | float) -> np.ndarray:
        filler = np.broadcast_to(of_stimuli, wiring.stimulus_gain.shape)
        return np.concatenate([of_regulators, filler], axis=-1)

    source = np.where(gain != 0, slots(regulator, stimulus), -1)
    # Filled slots first, so that those that no draw uses can be cut off.
    width = max(np.sum(gain != 0, -1).max(), _UNCUT_SLOTS)
    order = np.argsort(gain == 0, axis=-1, kind="stable")[..., :width]
    by_slot = {
        "source": source.astype(np.int32),
        "weight": gain
        * rate[..., None]
        * units.weight[np.arange(len(data.genes))[:, None], source],
        "threshold": slots(threshold * units.level[regulator], 1.0),
        "hill": slots(hill, 1.0),
        "delay": slots(problem.delays[wiring.delay] * (wiring.gain != 0), 0.0),
    }
    per_unit_time = np.exp(traits[..., LOG_PROCESS]) * 2 * rate / -np.expm1(-2 * rate)
    by_gene = {
        "synthesis": np.maximum(basal_level(wiring), 0) * rate * units.synthesis,
        "decay": rate / units.time,
        "noise_sd": np.exp(traits[..., LOG_NOISE] / 2) * units.level,
        "process_sd": np.sqrt(per_unit_time / units.time) * units.level,
        "relative_noise": np.asarray(relative_share(traits)),
    }
    draws = xr.Dataset(
        {
            **{
                name: ((*_DRAW, "gene", "slot"), np.take_along_axis(values, order, axis=-1))
                for name, values in by_slot.items()
            },
            **{name: ((*_DRAW, "gene"), values) for name, values in by_gene.items()},
            "initial": (
                (*_DRAW, "experiment", "gene"),
                np.maximum(records["initial"], 0) * units.level,
            ),
            "level_unit": ("gene", model.typical_level * units.level),
            "regulator_count": (_DRAW, np.sum(wiring.gain != 0, axis=(-1, -2))),
            "hub_shape": (_DRAW, np.exp(pooled.hub_prior[..., 0, 1])),
            "gain_sd": (_DRAW, pooled.gain_sd[..., 0]),
        },
        {
            **{name: np.arange(size) for name, size in zip(_DRAW, rate.shape, strict=False)},
            "gene": list(data.genes),
            "experiment": list(data.experiments),
        },
    )
    if len(problem.batches) == 1:
        return draws
    offset = traits[..., POOLED_TRAITS:] @ model.batch_contrasts.T
    name, values = (
        ("batch_factor", np.exp(offset))
        if model.batches_multiply
        else ("batch_offset", offset * units.level[:, None])
    )
    return draws.assign({name: ((*_DRAW, "gene", "batch"), values)}).assign_coords(
        batch=list(problem.batches)
    )


def _matrix(by_edge: pd.Series, shape: tuple[int, ...], absent: float = 0.0) -> np.ndarray:
    matrix = np.full(shape, absent)
    target, source = (by_edge.index.get_level_values(name) for name in ("target", "source"))
    matrix[target, source] = by_edge
    return matrix
