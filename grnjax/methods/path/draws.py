"""From the sampler's records to labelled draws in the user's units."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jaxtyping import Array, Int
from scipy.special import ndtri

from grnjax.engine.programs import NO_OPTIMISATION, compiled_call
from grnjax.methods.path import likelihood, priors, regulation
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.grid import rounded_up
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.unknowns import KINETICS, column
from grnjax.results.edges import INTERVAL

DRAW = ("chain", "draw")
# Fits to data of one shape then have one shape too, and share their simulations' compilation.
_UNCUT_SLOTS = 16
_FAINTEST = -10.0


def modelled_sources(problem: Problem) -> Int[np.ndarray, " sources"]:
    """Where each of the model's sources stands in `modelled.sources`."""
    stimuli = len(problem.modelled.genes) + np.arange(len(problem.units.dose))
    return np.append(problem.model.design.regulators, stimuli)


def derived_of(problem: Problem, records: dict[str, Any], seed: int) -> dict[str, np.ndarray]:
    """Starts and the activities' bands are from the warm-up's mean and variance of the paths."""
    mean, first = problem.model.calibration.path, tuple(problem.layout.first_nodes)
    sd = np.sqrt(problem.model.calibration.path_variance)
    size = *records["kinetics"].shape[:2], rounded_up(len(first[0]), 4), mean.shape[-1]
    normals = np.random.default_rng(seed).standard_normal(size, np.float32)
    states = {
        "initial": np.resize(mean[first], size[2:]) + np.resize(sd[first], size[2:]) * normals,
        "band": mean + np.multiply.outer(ndtri([0.5, *INTERVAL]), sd),
    }
    derived = compiled_call(_derived, problem.model, records | states, **NO_OPTIMISATION)
    return jax.device_get(derived)


def labelled_draws(
    problem: Problem, records: dict[str, Any], derived: dict[str, np.ndarray], effect: np.ndarray
) -> xr.Dataset:
    """Without the padding. `source` indexes the model's sources."""
    data, model, time_unit = problem.modelled, problem.model, problem.units.time
    edges, kinetics, pooled = records["edges"], records["kinetics"], records["pooled"]
    peak, scale = np.asarray(model.design.peak, float), model.calibration.scale
    # A working unit of state, as a concentration at the gene's typical level.
    typical, unit = peak * scale.typical, peak * scale.typical * scale.unit
    decay = derived["decay"] / time_unit
    design = model.design
    steps = design.real & ~(design.starts & design.has_courses)
    volatility = model.calibration.volatility[steps].mean()
    by_gene = {
        "synthesis": (edges.intercept + np.minimum(edges.weight, 0).sum(axis=-1)) * decay * unit,
        "decay": decay,
        "noise_sd": derived["noise_sd"] * typical,
        "process_sd": np.sqrt(derived["diffusion"] / time_unit) * unit,
        "input_sd": np.exp(column(kinetics, "input_sd")) * np.sqrt(volatility) * unit,
        "relative_noise": derived["relative_noise"],
    }
    loading = np.asarray(model.calibration.loading, float)[problem.layout.places]
    by_slot = _by_slot(problem, records, derived | {"effect": effect}, decay * unit, typical)
    initial = derived["initial"][:, :, : len(data.experiments)]
    draws = xr.Dataset(
        {
            **{name: ((*DRAW, "gene", "slot"), values) for name, values in by_slot.items()},
            **{name: ((*DRAW, "gene"), values) for name, values in by_gene.items()},
            "initial": ((*DRAW, "experiment", "gene"), np.maximum(initial, 0) * peak),
            "sample_factor": ("row", np.exp(loading) / problem.rough.depth_correction),
            "level_unit": ("gene", typical),
            "input_lifetime": likelihood.INPUT_LIFETIME * time_unit,
            "regulator_count": (DRAW, np.sum(edges.weight != 0, axis=(-1, -2))),
            "hub_shape": (DRAW, derived["hub_shape"]),
            "gain_sd": (DRAW, np.exp(pooled.log("weight_sd"))),
            **({"knee": ("gene", model.link.knee * typical)} if problem.on_log_scale else {}),
        },
        {
            **{name: np.arange(size) for name, size in zip(DRAW, decay.shape, strict=False)},
            "experiment": list(data.experiments),
        },
        {"observation": model.observation.to_json()},
    )
    if evidence := list(problem.sources.known.evidence_names):
        for index, name in enumerate(("prior_trust", "sign_trust")):
            draws[name] = (*DRAW, "evidence"), pooled.trust[:, :, index, : len(evidence)]
        draws.coords["evidence"] = evidence
    if len(problem.batches) > 1:
        offset = kinetics[..., len(KINETICS) :] @ problem.batch_contrasts.T
        name = "batch_factor" if model.batches_multiply else "batch_offset"
        values = np.exp(offset) if model.batches_multiply else offset * peak[:, None]
        draws[name] = (*DRAW, "gene", "batch"), values
        draws.coords["batch"] = list(problem.batches)
    return draws.isel(gene=slice(len(data.genes))).assign_coords(gene=list(data.genes))


def _derived(model: PathModel, records: dict[str, Any]) -> dict[str, Array]:
    edges, kinetics = records["edges"], records["kinetics"]
    threshold, hill = regulation.hill_parameters(model, edges.regulator, edges.response)
    cells = np.indices(model.knowledge.allowed.shape, sparse=True)
    trust = records["pooled"].trust.mean(axis=(0, 1))
    scale, regulators = model.calibration.scale, model.design.regulators
    states = model.of_regulators(records["band"]) * scale.unit[regulators]
    log_activity = model.link.of(regulators).log_inverse(states) + jnp.log(
        model.design.activity_left
    )
    return {
        "prior_log_odds": priors.trusted(model, trust, *cells)[0],
        "states": model.state_of(model.design.rough_level),
        "log2_activity": jnp.maximum(log_activity / np.log(2), _FAINTEST),
        "threshold": threshold,
        "hill": hill,
        "decay": likelihood.decay(model, kinetics),
        "diffusion": likelihood.diffusion(model, kinetics),
        "noise_sd": likelihood.noise_sd(kinetics),
        "relative_noise": likelihood.relative_noise(model, kinetics),
        "initial": model.level_of(records["initial"]),
        "hub_shape": priors.hub_shapes(model, records["pooled"].log_scalars)[0],
    }


def _by_slot(
    problem: Problem,
    records: dict[str, Any],
    derived: dict[str, np.ndarray],
    synthesis_unit: np.ndarray,
    typical: np.ndarray,
) -> dict[str, np.ndarray]:
    design, units, edges = problem.model.design, problem.units, records["edges"]
    regulator = design.regulators[edges.regulator]
    weight = np.concatenate([edges.weight, edges.stimulus_weight / units.dose], axis=-1)

    def slots(of_regulators: Any, of_stimuli: np.ndarray | float) -> np.ndarray:
        filler = np.broadcast_to(of_stimuli, edges.stimulus_weight.shape)
        return np.concatenate([of_regulators, filler], axis=-1)

    source = slots(edges.regulator, problem.model.regulator_count + np.arange(len(units.dose)))
    delay = design.delays[edges.response.delay] * units.time
    fields = {
        "source": np.where(weight != 0, source, -1).astype(np.int32),
        "weight": weight * synthesis_unit[..., None],
        "threshold": slots(derived["threshold"] * typical[regulator], 1.0),
        "hill": slots(derived["hill"], 1.0),
        "delay": slots(delay * (edges.weight != 0), 0.0),
        "effect": derived["effect"],
    }
    # Filled slots first, so that those that no draw uses can be cut off.
    width = max(np.sum(weight != 0, -1).max(), _UNCUT_SLOTS)
    order = np.argsort(weight == 0, axis=-1, kind="stable")[..., :width]
    return {name: np.take_along_axis(values, order, axis=-1) for name, values in fields.items()}
