"""A result in the groups that ArviZ expects."""

from typing import Any

import xarray as xr

from grnjax.results.edges import edge_weights
from grnjax.results.result import Result

_MOST_WEIGHTS = 50_000_000


def to_datatree(result: Result) -> xr.DataTree:
    """Slots become one weight per edge; of a very large fit, only the best edges'."""
    draws, data = result.draws, result.data
    sampled = [
        name
        for name, variable in draws.data_vars.items()
        if "draw" in variable.dims and "slot" not in variable.dims and name != "initial"
    ]
    most = max(1, _MOST_WEIGHTS // (draws.sizes["chain"] * draws.sizes["draw"]))
    weight = edge_weights(draws, data, result.edges.head(most))
    observed = xr.Dataset(
        {"expression": (("sample", "gene"), data.normalized())},
        {
            "gene": list(data.genes),
            "experiment": ("sample", data.experiment),
            "replicate": ("sample", data.replicate),
            "time": ("sample", data.time),
        },
    )
    return xr.DataTree.from_dict(
        {
            "posterior": xr.merge([weight.rename("weight"), draws[sampled]]),
            "sample_stats": result.stats,
            "observed_data": observed,
        }
    )


def to_arviz(result: Result) -> Any:
    """A DataTree for ArviZ 1, which takes it as it is, and InferenceData before that."""
    import arviz

    tree = to_datatree(result)
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
