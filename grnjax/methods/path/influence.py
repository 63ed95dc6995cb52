"""What each regulator does: its course, the size of its effects, and the response it explains."""

from typing import Any

import numpy as np
import xarray as xr
from jaxtyping import Float

from grnjax.methods.path.problem import Problem
from grnjax.models.hill import hill_of_log
from grnjax.results.edges import INTERVAL

_LEVELS = 8


def effects(
    problem: Problem, records: dict[str, Any], derived: dict[str, np.ndarray]
) -> np.ndarray:
    """By slot and then stimulus: the sd of what it adds to the set point, over that of the target.

    Each source ranges over its measured levels.
    """
    design, edges = problem.model.design, records["edges"]
    sampled = design.share.any(axis=(2, 3))
    typical = problem.model.calibration.scale.typical
    levels = np.maximum(design.rough_level / typical, 1e-9)
    acting = (levels[..., design.regulators] * design.activity_left)[sampled]
    marks = np.log(np.quantile(acting, (np.arange(_LEVELS) + 0.5) / _LEVELS, axis=0) + 1e-30)
    log_threshold, moments = np.log(derived["threshold"]), np.zeros((2, *edges.weight.shape))
    for mark in marks:
        bound = np.asarray(hill_of_log(mark[edges.regulator], log_threshold, derived["hill"]))
        moments += np.stack([bound, bound**2]) / _LEVELS
    spread = np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))
    moved = edges.weight * spread, edges.stimulus_weight * design.doses[sampled].std(axis=0)
    return (
        np.abs(np.concatenate(moved, axis=-1))
        / (derived["states"][sampled].std(axis=0) + 1e-9)[:, None]
    )


def regulator_details(
    problem: Problem, records: dict[str, Any], derived: dict[str, np.ndarray], effect: np.ndarray
) -> xr.Dataset:
    """Along `regulator`; results/regulators.py turns them into tables."""
    sources, genes = problem.sources, len(problem.data.genes)
    columns = problem.columns[: len(sources.acting)]
    regulator = np.concatenate(records["edges"].regulator[:, :, :genes])
    squares = np.concatenate(effect[:, :, :genes]) ** 2
    # Between them, a target's sources explain no more than all of it.
    shares = (squares / np.maximum(squares.sum(axis=-1, keepdims=True), 1))[
        ..., : regulator.shape[2]
    ]

    def by_regulator(values: np.ndarray) -> Float[np.ndarray, "draws regulators"]:
        size = problem.model.regulator_count + 1
        pairs = zip(regulator + 1, np.broadcast_to(values, regulator.shape), strict=True)
        return np.array([np.bincount(a.ravel(), b.ravel(), size) for a, b in pairs])[:, 1 + columns]

    first = np.unique(problem.data.points, return_index=True)[1]
    node, lane = (each[first] for each in problem.layout.places[:2])
    courses = derived["log2_activity"][:, node, lane][..., columns]
    straying = np.where(sources.transcripts < 0, 1, sources.regulons.straying)
    targets = by_regulator(np.ones(()))
    return xr.Dataset(
        {
            "sampled_targets": ("regulator", targets.mean(axis=0)),
            "targets_sd": ("regulator", targets.std(axis=0)),
            "explained": (("figure", "regulator"), _figures(by_regulator(shares) / genes)),
            "straying": ("regulator", straying),
            "activity": (("figure", "point", "regulator"), courses),
            "point_row": ("point", first),
        },
        {"regulator": list(sources.names[: len(columns)]), "figure": ["mean", "low", "high"]},
    )


def _figures(draws: np.ndarray) -> np.ndarray:
    low, high = np.quantile(draws, INTERVAL, axis=0)
    return np.stack([np.clip(draws.mean(axis=0), low, high), low, high])
