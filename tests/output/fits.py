"""Fits that are built by hand, so that pictures and files are tested without inference."""

from dataclasses import replace

import numpy as np
import xarray as xr

from grnjax import Dataset, Fit
from grnjax.data.design import Intervention, Stimuli
from grnjax.results.edges import edge_table
from grnjax.results.result import Diagnosis, Provenance, Result

TIMES = np.array([0.0, 1, 2, 4, 8])


def chain_fit(genes, prior=None):
    """u acts on the first gene, and every other gene is regulated by an earlier one."""
    count, rng = len(genes), np.random.default_rng(0)
    data = Dataset(
        genes=tuple(genes),
        values=rng.uniform(0.5, 2, (10, count)),
        time=np.tile(TIMES, 2),
        experiment=np.repeat(["on", "off"], 5),
        replicate=np.repeat("1", 10),
        scale="linear",
        stimuli=Stimuli(("u",), {"on": ((0.0, (1.0,)),)}),
    )
    source = np.append(count, np.arange(count - 1) // 2)
    weight = np.where(np.arange(count) % 2, -1.0, 1.0)
    by_slot, ones = ("gene", "slot"), np.ones((count, 1))
    model = xr.Dataset(
        {
            **{name: ("gene", np.ones(count)) for name in ("synthesis", "decay", "level_unit")},
            "source": (by_slot, source[:, None]),
            "weight": (by_slot, weight[:, None]),
            "threshold": (by_slot, ones),
            "hill": (by_slot, 2 * ones),
            "initial": (("experiment", "gene"), np.ones((2, count))),
        },
        {"gene": list(genes), "experiment": ["on", "off"]},
    )
    matrix = weight[:, None] * (source[:, None] == np.arange(count + 1))
    edges = edge_table(
        data,
        ~np.eye(count, count + 1, dtype=bool),
        sign=matrix,
        confidence=np.where(matrix != 0, np.linspace(1, 0.5, count)[:, None], 0.1),
        selected=matrix != 0,
        **dict.fromkeys(("weight", "weight_low", "weight_high"), matrix),
    )
    spread = xr.DataArray([[0.9, 1, 1.1]], dims=("chain", "draw"))
    result = Result(
        data,
        "hill",
        "posterior",
        edges,
        model.assign(decay=model["decay"] * spread),
        model.expand_dims(summary=["mean", "map"]),
        xr.Dataset(),
        Diagnosis(True, ""),
        provenance=Provenance("by hand", {}, 0, {}, prior),
    )
    return Fit(result)


def hill_fit(delay=0.0):
    """The stimulus v inhibits C so strongly that its synthesis stops."""
    by_slot = ("gene", "slot")
    fields = {
        "synthesis": ("gene", [0.3, 0.1, 0.2]),
        "threshold": (by_slot, [[1, 0.8], [1.1, 1], [0.7, 1]]),
        "hill": (by_slot, [[1, 2.5], [4, 1], [1.5, 1]]),
        "delay": (by_slot, delay * np.array([[0, 1], [2, 0], [0, 0]])),
    }
    return _loop_fit("hill", fields)


def linear_fit(sigmoid=False):
    """Orders 1, 3 and 2. The knocked-down gene follows its measured course."""
    fields = {
        "order": ("gene", [1, 3, 2]),
        "rest": ("gene", [1.0, 0.7, 1.3]),
        "rest_dose": ("stimulus", [0.2, 0]),
        "head_start": (("stage", "gene"), [[0, 0, 0], [0, 0.2, -0.1], [0, 0.3, 0]]),
        "log_unit": 0.0,
        "pseudocount": 0.0,
        "course_time": ("point", [0.0, 2, 5, 5]),
        "course": (("point", "gene"), np.outer([1, 0.4, 0.2, 0.2], np.ones(3))),
        "course_share": (("experiment", "gene"), [[np.nan] * 3, [np.nan, np.nan, 0.3]]),
    }
    if sigmoid:
        fields |= {"height": ("gene", [1.5, 0.8, 2]), "offset": ("gene", [0.5, -1, 0])}
    return _loop_fit("sigmoid" if sigmoid else "linear", fields)


def _loop_fit(dynamics, fields):
    """u -> A -> B -> C -| A and v -| C, from time 1: a pulse, or an inhibitor and a knockdown."""
    pulse = ((0.0, (0.2, 0.0)), (2.0, (1.5, 0.0)), (2.3, (0.0, 1.0)), (6.0, (1.0, 0.0)))
    treated = ((-np.inf, (0.2, 0.0)), (0.5, (1.0, 0.0)), (1.0, (0.6, 0.1)), (4.0, (0.0, 0.0)))
    data = Dataset(
        genes=tuple("ABC"),
        values=np.random.default_rng(0).uniform(0.5, 2, (10, 3)),
        time=np.tile(1 + TIMES, 2),
        experiment=np.repeat(["pulse", "treated"], 5),
        replicate=np.repeat("1", 10),
        scale="linear",
        stimuli=Stimuli(("u", "v"), {"pulse": pulse, "treated": treated}),
        interventions=(
            Intervention("treated", "A", 0.6, "activity"),
            Intervention("treated", "C", 0.3),
        ),
    )
    source = np.array([[3, 2], [0, -1], [1, 4]])
    weight = np.array([[1.4, -0.9], [1.2, 0], [0.8, -2]])
    model = xr.Dataset(
        {
            "decay": ("gene", [1.1, 0.7, 0.9]),
            "level_unit": ("gene", [0.5, 2, 3]),
            "source": (("gene", "slot"), source),
            "weight": (("gene", "slot"), weight),
            "initial": (("experiment", "gene"), [[0.4, 1.5, 0.9], [1.2, 0.3, 1]]),
            **fields,
        },
        {"gene": list("ABC"), "experiment": ["pulse", "treated"]},
    )
    matrix = np.sum(weight[..., None] * (source[..., None] == np.arange(5)), axis=1)
    edges = edge_table(
        data,
        ~np.eye(3, 5, dtype=bool),
        sign=matrix,
        confidence=np.where(matrix != 0, 0.9, 0.1),
        selected=matrix != 0,
        **dict.fromkeys(("weight", "weight_low", "weight_high"), matrix),
    )
    by_draw = xr.DataArray([[0.9, 1, 1.1]], dims=("chain", "draw"))
    by_summary = xr.DataArray([1, 1.2], {"summary": ["mean", "map"]})
    draws, summaries = (model.assign(model[["weight", "decay"]] * x) for x in (by_draw, by_summary))
    kind = "posterior" if dynamics == "hill" else "refits"
    result = Result(
        data, dynamics, kind, edges, draws, summaries, xr.Dataset(), Diagnosis(True, "")
    )
    return Fit(replace(result, provenance=Provenance("by hand", {}, 0, {})))
