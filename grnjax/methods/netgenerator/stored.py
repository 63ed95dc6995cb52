"""Fitted models in the user's units, laid out for `LinearDynamics` and `SigmoidDynamics`."""

import jax
import numpy as np
import xarray as xr
from jaxtyping import Float

from grnjax.data.dataset import Dataset
from grnjax.data.scale import LOG_SCALES, LogScale
from grnjax.methods.netgenerator.courses import TimeCourses
from grnjax.methods.netgenerator.problem import Model
from grnjax.methods.netgenerator.search import Outcome
from grnjax.methods.netgenerator.system import STABILITY_MARGIN, jacobian_at_rest
from grnjax.methods.units import Units

_jacobians = jax.jit(jax.vmap(jacobian_at_rest, (0, None)), static_argnums=1)


def slowest_pole(models: Model, stages: int) -> Float[np.ndarray, " models"]:
    """The largest real part among each model's poles, in standardised time."""
    return np.linalg.eigvals(np.nan_to_num(_jacobians(models, stages))).real.max(axis=1)


def mean_model(models: Model, stages: int, *, stable: bool) -> Model:
    """The mean of A and B over models, with each gene's median order.

    A mean of stable systems need not be stable. With `stable`, its edges between genes are then
    shrunk until it is.
    """
    pace = np.exp(-models.log_time)
    mean = Model(
        models.connected.any(axis=0, keepdims=True),
        np.quantile(models.order, 0.5, axis=0, method="lower", keepdims=True),
        -np.log(pace.mean(axis=0, keepdims=True)),
        np.sum((pace / pace.sum(axis=0))[..., None] * models.gain, axis=0, keepdims=True),
        models.sigmoid.mean(axis=0, keepdims=True),
    )
    from_gene = np.arange(mean.gain.shape[2]) < mean.gain.shape[1]
    while stable and slowest_pole(mean, stages)[0] > -STABILITY_MARGIN / 2:
        mean = mean._replace(gain=mean.gain * np.where(from_gene, 0.97, 1))
    return mean


def weights(models: Model, courses: TimeCourses, units: Units) -> xr.DataArray:
    """The entries of A and B."""
    per_time = np.exp(-models.log_time) * units.level / units.time
    return xr.DataArray(
        np.asarray(models.gain) * per_time[..., None] / np.append(units.level, units.dose),
        dims=("model", "gene", "regulator"),
        coords={"gene": list(courses.data.genes), "regulator": list(courses.data.sources)},
    )


def parameters(
    models: Model, data: Dataset, courses: TimeCourses, units: Units, most: int
) -> xr.Dataset:
    """What the search has fitted, along `model`. The `most` slots index `data.sources`."""
    matrix = weights(models, courses, units).sel(regulator=list(data.sources)).values
    slots = np.argsort(matrix == 0, axis=2, kind="stable")[..., :most]
    weight = np.take_along_axis(matrix, slots, axis=2)
    by_gene, by_slot = ("model", "gene"), ("model", "gene", "slot")
    fields = {
        "decay": (by_gene, np.expm1(-models.log_time) / units.time),
        "order": (by_gene, models.order),
        "source": (by_slot, np.where(weight != 0, slots, -1)),
        "weight": (by_slot, weight),
    }
    if models.sigmoid.shape[-1]:
        height = np.exp(models.sigmoid[..., 0] - models.log_time) * units.level / units.time
        fields |= {"height": (by_gene, height), "offset": (by_gene, models.sigmoid[..., 1])}
    return xr.Dataset(fields, {"gene": list(courses.data.genes)})


def starts(outcomes: Outcome, rest: np.ndarray, courses: TimeCourses, units: Units) -> xr.Dataset:
    """Where each model rests and starts in each experiment."""
    rest = rest + outcomes.rest_shift * units.level
    state = np.nan_to_num(outcomes.first_state)
    by_experiment = ("model", "experiment", "gene")
    fitted = xr.Dataset(
        {
            "rest": (by_experiment, rest),
            "initial": (by_experiment, rest + state[:, 0] * units.level),
            "head_start": (("model", "stage", "experiment", "gene"), state - state[:, :1]),
        },
        {"experiment": courses.experiments, "gene": list(courses.data.genes)},
    )
    # A control that was subtracted stays at rest.
    filled = fitted.reindex(experiment=list(courses.data.experiments))
    usual = fitted["rest"].mean("experiment")
    return filled.map(lambda each: each.fillna(0.0 if each.name == "head_start" else usual))


def constants(courses: TimeCourses, units: Units) -> xr.Dataset:
    """The fields that all models share."""
    data = courses.data
    rest, paths = (each[0] for each in courses.nominal)
    points = len(paths) if courses.knocked_out.any() else 2
    course_time = np.tile(np.arange(points, dtype=float), (len(data.experiments), 1))
    course = np.zeros((len(data.experiments), points, len(data.genes)))
    share = np.full((len(data.experiments), len(data.genes)), np.nan)
    for index, name in enumerate(courses.experiments):
        if (knocked_out := courses.knocked_out[index]).any():
            row = data.experiments.index(name)
            course_time[row] = courses.nodes[:, index] - courses.measured[name].times[0]
            course[row] = rest[index] + paths[:, index]
            share[row, knocked_out] = data.conditions(name).synthesis_left[knocked_out]
    # A unit of 0 stands for a linear scale, and NaN for an unknown one.
    scale = LOG_SCALES.get(str(data.scale), LogScale(0.0 if data.scale else np.nan))
    return xr.Dataset(
        {
            "level_unit": ("gene", units.level),
            "rest_dose": (("experiment", "stimulus"), [*map(courses.rest_dose, data.experiments)]),
            "log_unit": scale.unit,
            "pseudocount": scale.pseudocount,
            "course_time": (("experiment", "point"), course_time),
            "course": (("experiment", "point", "gene"), course),
            "course_share": (("experiment", "gene"), share),
        },
        {
            "gene": list(data.genes),
            "experiment": list(data.experiments),
            "stimulus": list(data.stimuli.names),
        },
    )
