"""From the outcomes of the search to a `Result`."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import xarray as xr

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.methods.netgenerator import stored
from grnjax.methods.netgenerator.courses import TimeCourses
from grnjax.methods.netgenerator.diagnosis import diagnose
from grnjax.methods.netgenerator.lbfgs import pick
from grnjax.methods.netgenerator.problem import Problem, disagreement
from grnjax.methods.netgenerator.search import Outcome
from grnjax.methods.units import Units, dose_units
from grnjax.results.edges import INTERVAL, edge_table
from grnjax.results.result import Diagnosis, Result
from grnjax.results.scenario import Scenario
from grnjax.results.simulation import simulate


def result_of(
    data: Dataset,
    edges: Candidates,
    courses: TimeCourses,
    problem: Problem,
    units: Units,
    outcomes: Outcome,
    rest: np.ndarray,
    noise: np.ndarray,
) -> Result:
    """`outcomes` and `rest` hold the nominal fit, then the resamples, with genes sorted by name."""
    method, models = courses.method, outcomes.model
    solved = 1 + np.flatnonzero(outcomes.solved[1:])
    drawn = solved if solved.size else np.zeros(1, int)
    in_order = {"gene": list(data.genes), "stimulus": list(data.stimuli.names)}
    shared, starts = stored.constants(courses, units), stored.starts(outcomes, rest, courses, units)

    most = int(problem.rules.most_connections.max())
    fitted = stored.parameters(pick(models, drawn), data, courses, units, most)
    draws = fitted.merge(starts.isel(model=drawn)).rename(model="draw").expand_dims("chain")
    numbered = {"chain": [0], "draw": np.arange(len(drawn))}
    mean = stored.mean_model(pick(models, drawn), method.max_order, stable=method.joint)
    both = jax.tree.map(lambda one, every: np.concatenate([one, every[:1]]), mean, models)
    both_starts = xr.concat([starts.isel(model=drawn).mean("model"), starts.isel(model=0)], "model")
    summaries = stored.parameters(both, data, courses, units, len(data.sources)).merge(both_starts)
    summaries = summaries.rename(model="summary").assign_coords(summary=["mean", "map"])

    poles = stored.slowest_pole(models, method.max_order) / units.time
    stats = {
        "error": outcomes.error.sum(axis=1),
        "connections": models.connected.sum(axis=(1, 2)),
        "converged": outcomes.converged,
        "slowest_pole": poles,
    }
    labelled = stored.weights(models, courses, units)
    matrices = labelled.sel(gene=list(data.genes), regulator=list(data.sources)).values
    result = Result(
        data=data,
        dynamics="sigmoid" if method.sigmoid else "linear",
        kind="refits",
        edges=_edges(data, edges, matrices[0], matrices[drawn]),
        draws=draws.merge(shared).sel(in_order).assign_coords(numbered),
        summaries=_with_strength(summaries.merge(shared).sel(in_order), data),
        stats=xr.Dataset(
            {name: (("chain", "draw"), values[None, drawn]) for name, values in stats.items()},
            numbered,
        ),
        diagnosis=Diagnosis(False, ""),
    )
    details = _details(result, courses, problem, units, pick(outcomes, 0))
    details = details.assign(noise=("gene", noise), slowest_pole=poles[0]).sel(
        gene=list(data.genes)
    )
    return replace(result, details=details, diagnosis=diagnose(result, details, outcomes, poles))


def _with_strength(models: xr.Dataset, data: Dataset) -> xr.Dataset:
    """Each weight's size, free of the genes' units and the stimuli's."""
    source_unit = np.append(models["level_unit"].values, dose_units(data))
    by_slot = models["source"].copy(data=source_unit[models["source"].values])
    return models.assign(strength=np.abs(models["weight"]) * by_slot / models["level_unit"])


def _edges(
    data: Dataset, edges: Candidates, nominal: np.ndarray, refits: np.ndarray
) -> pd.DataFrame:
    selected, present = nominal != 0, refits != 0
    ever, spread = present.any(axis=0), np.full((3, *nominal.shape), np.nan)
    spread[:, ever] = np.nanquantile(
        np.where(present, refits, np.nan)[:, ever], [*INTERVAL, 0.5], 0
    )
    weight = np.where(selected, nominal, np.nan_to_num(spread[2]))
    return edge_table(
        data,
        edges.allowed,
        sign=weight,
        confidence=present.mean(axis=0),
        selected=selected,
        weight=weight,
        weight_low=np.fmin(spread[0], weight),
        weight_high=np.fmax(spread[1], weight),
    )


def _details(
    result: Result, courses: TimeCourses, problem: Problem, units: Units, nominal: Outcome
) -> xr.Dataset:
    """The nominal model against the data, by the adaptive solve that users' simulations get."""
    genes, rules = list(courses.data.genes), problem.rules
    rest, paths = (each[0] for each in courses.nominal)
    interpolation, weight = rest + paths, np.asarray(problem.measured.weight)
    simulation, drift = np.full_like(paths, np.nan), np.zeros_like(paths)
    for index, name in enumerate(courses.experiments):
        first, nodes = problem.grid.first_sample[index], courses.nodes[:, index]
        path = simulate(result, nodes[first:], Scenario(name), summary="map")
        simulation[first:, index] = path.sel(gene=genes)
        interpolation[:, index, ~courses.measured[name].counts.any(axis=0)] = np.nan
        if courses.control is not None:
            control = courses.measured[courses.control].means[None]
            drift[first:, index] = courses.drift(control, nodes[first:])[0]
    squares = np.where(weight > 0, ((simulation - interpolation) / units.level) ** 2, 0)
    error = np.sum(weight * squares, axis=(0, 1))
    node, count = np.asarray(problem.measured.node)[..., None], np.asarray(problem.measured.counts)
    left, whole = (
        np.sum(count * np.take_along_axis(each, node, axis=0), axis=(0, 1))
        for each in (squares, (paths / units.level) ** 2)
    )
    model = nominal.model
    penalty = rules.prior_weight * np.sum(disagreement(rules, model.connected, model.gain), axis=1)
    on_nodes = ("node", "experiment", "gene")
    details = xr.Dataset(
        {
            "error": ("gene", error),
            "total_error": error.sum(),
            "prior_penalty": ("gene", np.asarray(penalty)),
            "submodel_error": ("gene", nominal.submodel_error),
            "explained": ("gene", 1 - left / np.where(whole > 0, whole, 1)),
            "allowed_error": ("gene", _allowed_error(problem, nominal)),
            "order": ("gene", model.order),
            "included_as": ("gene", 1 + nominal.included_as),
            "node_time": (on_nodes[:2], courses.nodes),
            "interpolation": (on_nodes, interpolation),
            "simulation": (on_nodes, simulation),
        },
        {"gene": genes, "experiment": courses.experiments},
    )
    return details if courses.control is None else details.assign(control_drift=(on_nodes, drift))


def _allowed_error(problem: Problem, nominal: Outcome) -> np.ndarray:
    """The noise variance of a mean over replicates, where the joint refit has learnt it."""
    count = np.asarray(problem.measured.counts)
    per_mean = np.sum(count > 0, axis=(0, 1)) / count.sum(axis=(0, 1))
    return np.where(nominal.variance > 0, nominal.variance * per_mean, problem.rules.allowed_error)
