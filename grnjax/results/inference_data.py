"""A result in the groups that ArviZ expects."""

import logging
from typing import Any

import numpy as np
import xarray as xr

from grnjax.data.dataset import Dataset
from grnjax.errors import require_count, require_seed
from grnjax.results.edges import edge_weights
from grnjax.results.predictive import predictive_values
from grnjax.results.result import Result

log = logging.getLogger("grnjax")

_MOST_WEIGHTS = 50_000_000
# Draws × values × slots up to which the predictive groups take seconds, and come unasked.
_QUICK_WORK = 25_000_000
_DRAW = ("chain", "draw")


def to_datatree(
    result: Result, *, predictive: bool | None = None, draws: int | None = None, seed: int = 0
) -> xr.DataTree:
    """Slots become one weight per edge; of a very large fit, only the best edges'."""
    require_seed(seed)
    if draws is not None:
        require_count("draws", draws, 1)
    data, length = result.data, result.draws.sizes["draw"]
    picks = np.linspace(0, length - 1, min(draws or length, length)).round().astype(int)
    kept = result.draws if draws is None else result.draws.isel(draw=picks)
    count = kept.sizes["chain"] * kept.sizes["draw"]
    sampled = [
        name
        for name, variable in kept.data_vars.items()
        if "draw" in variable.dims and "slot" not in variable.dims and name != "initial"
    ]
    weight = edge_weights(kept, result, result.edges.head(max(1, _MOST_WEIGHTS // count)))
    groups = {
        "posterior": xr.merge([weight.rename("weight"), kept[sampled]]),
        "sample_stats": result.stats.isel(draw=picks, missing_dims="ignore"),
        "observed_data": _by_measurement(data.normalized(), data),
    }
    if predictive is None:
        predictive = count * data.values.size * kept.sizes["slot"] <= _QUICK_WORK
        if not predictive:
            log.info("The fit is large: predictive=True adds the predictive groups.")
    if predictive:
        groups |= _predictive_groups(result, kept, seed)
    return xr.DataTree.from_dict(groups)


def to_arviz(result: Result, **options: Any) -> Any:
    """A DataTree for ArviZ 1, which takes it as it is, and InferenceData before that."""
    import arviz

    tree = to_datatree(result, **options)
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def _predictive_groups(result: Result, draws: xr.Dataset, seed: int) -> dict[str, xr.Dataset]:
    shape = draws.sizes["chain"], draws.sizes["draw"]
    chain, draw = (xr.DataArray(index.ravel(), dims="model") for index in np.indices(shape))
    models = draws.isel(chain=chain, draw=draw)
    groups = predictive_values(result, models, seed)
    return {
        name: _by_measurement(values.reshape(*shape, *values.shape[1:]), result.data).assign_coords(
            {axis: draws[axis].values for axis in _DRAW}
        )
        for name, values in groups.items()
    }


def _by_measurement(values: np.ndarray, data: Dataset) -> xr.Dataset:
    """By `row` of the long table (ArviZ keeps the name `sample` for itself) and `gene`.

    ArviZ cannot skip missing values, so if there are any, the others lie along `measurement`.
    """
    labelled = xr.Dataset(
        {"expression": ((*_DRAW, "row", "gene")[-values.ndim :], values)},
        {
            "row": np.arange(len(data.time)),
            "gene": list(data.genes),
            "experiment": ("row", data.experiment),
            "replicate": ("row", data.replicate),
            "time": ("row", data.time),
        },
    )
    seen = ~np.isnan(data.values)
    if seen.all():
        return labelled
    row, gene = (xr.DataArray(index, dims="measurement") for index in np.nonzero(seen))
    return labelled.isel(row=row, gene=gene).assign_coords(measurement=np.arange(seen.sum()))
