"""What to simulate: the conditions and the start of an experiment, real or imagined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from grnjax.data.dataset import Dataset
from grnjax.data.design import Conditions, Schedule, Stimuli
from grnjax.errors import InputError, require, unknown_name


@dataclass(frozen=True)
class Scenario:
    """An experiment to simulate: one of the data's or a plain culture, with changes laid over."""

    experiment: str | None = None
    stimuli: Stimuli | None = None
    """One schedule, which takes the place of the experiment's."""
    knockouts: Sequence[str] | Mapping[str, float] = ()
    initial: Mapping[str, float] | None = None


def constant_stimuli(data: Dataset, doses: Mapping[str, float]) -> Stimuli:
    """Doses that hold from the data's first time on."""
    held = _numbers(
        doses, "Each stimulus needs one number as its dose. For doses that change, give a table."
    )
    return Stimuli(tuple(doses), {"": ((float(data.time.min()), tuple(held.tolist())),)})


def conditions_of(data: Dataset, scenario: Scenario) -> Conditions:
    if scenario.experiment is None:
        off = Schedule(np.zeros(0), np.zeros((1, len(data.stimuli.names))))
        conditions = Conditions(off, np.ones(len(data.genes)), np.ones(len(data.genes)))
    else:
        data.check_experiment(scenario.experiment)
        conditions = data.conditions(scenario.experiment)
    knockouts = [scenario.knockouts] if isinstance(scenario.knockouts, str) else scenario.knockouts
    left = knockouts if isinstance(knockouts, Mapping) else dict.fromkeys(knockouts, 0.0)
    message = "The share of synthesis that a knockdown leaves must lie between 0 and 1."
    shares = _numbers(left, message)
    require(np.all((shares >= 0) & (shares <= 1)), message)
    conditions.synthesis_left[data.gene_indices(list(left))] = shares
    if scenario.stimuli is None:
        return conditions
    return conditions._replace(schedule=_schedule(data, scenario.stimuli, scenario.experiment))


def _schedule(data: Dataset, stimuli: Stimuli, experiment: str | None) -> Schedule:
    if experiment is None or experiment not in stimuli.rows:
        require(
            len(stimuli.rows) == 1,
            "The stimuli describe several experiments. Keep the rows of the one to simulate.",
        )
        experiment = next(iter(stimuli.rows))
    switches, given = stimuli.schedule(experiment)
    doses = np.zeros((len(given), len(data.stimuli.names)))
    for name, column in zip(stimuli.names, given.T, strict=True):
        if name not in data.stimuli.names:
            raise unknown_name("stimulus", name, data.stimuli.names)
        doses[:, data.stimuli.names.index(name)] = column
    return Schedule(switches, doses)


def in_experiment(models: xr.Dataset, data: Dataset, experiment: str | None) -> xr.Dataset:
    """What differs by experiment takes this one's value, or the mean of the plain ones."""
    intervened = {each.experiment for each in data.interventions}
    plain = [name for name in data.experiments if name not in intervened] or data.experiments
    chosen = models.sel(experiment=list(plain) if experiment is None else [experiment])
    varying = [name for name in models if "experiment" in models[name].dims]
    return models.assign({name: chosen[name].mean("experiment", skipna=False) for name in varying})


def initial_levels(
    models: xr.Dataset, data: Dataset, scenario: Scenario, on_concentrations: bool
) -> np.ndarray:
    stored = models["initial"].variable
    sizes = {axis: models.sizes[axis] for axis in ("model", "gene")}
    initial = np.array(stored.set_dims(sizes).transpose(*sizes).values)
    if scenario.initial is not None:
        require(hasattr(scenario.initial, "keys"), "Give the initial values by gene name.")
        given = dict(scenario.initial)
        values = _numbers(given, "Each gene needs one number as its initial value.")
        require(np.isfinite(values).all(), "Initial values must be finite.")
        levels = data.concentrations(values) if on_concentrations else values
        require(not on_concentrations or np.all(levels >= 0), "A concentration cannot be negative.")
        initial[:, data.gene_indices(list(given))] = levels
    return initial


def _numbers(by_name: Mapping[str, float], message: str) -> np.ndarray:
    try:
        values = np.array(list(by_name.values()), float)
    except (TypeError, ValueError):
        raise InputError(message) from None
    require(values.ndim == 1, message)
    return values
