"""Fits with Hill dynamics that are built by hand, so that pictures are tested without inference."""

import numpy as np
import xarray as xr

from grnjax import Dataset, Fit
from grnjax.data.design import Stimuli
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
