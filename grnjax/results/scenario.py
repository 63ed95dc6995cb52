"""What to simulate: the conditions and the start of an experiment, real or imagined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float

from grnjax.data.activities import activity_name
from grnjax.data.dataset import Dataset
from grnjax.data.design import Conditions, Schedule, Stimuli
from grnjax.errors import InputError, require, unknown_name
from grnjax.models.registry import DYNAMICS
from grnjax.results.result import Result

Targets: TypeAlias = Sequence[str] | Mapping[str, float]
"""Genes, or genes with the share that is left."""
SharesLeft: TypeAlias = Mapping[tuple[str, str], float]
"""By gene and kind of intervention."""


@dataclass(frozen=True)
class Scenario:
    """An experiment to simulate: one of the data's or a plain culture, with changes laid over."""

    experiment: str | None = None
    stimuli: Stimuli | None = None
    """One schedule, which takes the place of the experiment's."""
    knockouts: Targets = ()
    initial: Mapping[str, float] | None = None
    inhibitors: Targets = ()
    anchored: bool = False
    """Whether what the model misses in `experiment` is taken to happen again."""


class Culture(NamedTuple):
    """An experiment as arrays over all that the dynamics follow."""

    course: str | None
    """The fitted course whose start it has, or None for the plain start."""
    rests_under: Conditions | None
    """If given, it has come to rest under these conditions before it starts."""
    given: Float[np.ndarray, " genes"]
    """Levels that it starts at in any case; NaN for the other genes."""
    conditions: Conditions
    start: float

    @property
    def left(self) -> Float[np.ndarray, " genes"]:
        """The share of each gene's effect that its interventions leave."""
        return np.minimum(self.conditions.synthesis_left, self.conditions.activity_left)


def culture_of(result: Result, scenario: Scenario) -> Culture:
    data, name = result.data, scenario.experiment
    if name is not None:
        data.check_experiment(name)
    schedule, left = data.stimuli.schedule(name or ""), shares_left(data, name)
    own = _conditions(result, schedule, left)
    if scenario.stimuli is not None:
        schedule = _schedule(data, scenario.stimuli, name)
    changes = _shares(scenario.knockouts, "synthesis") | _shares(scenario.inhibitors, "activity")
    return Culture(
        None if name in data.steady else name,
        own if name in data.steady else None,
        _given_levels(result, scenario.initial),
        _conditions(result, schedule, {**left, **changes}),
        plain_start(data) if name is None else float(data.time[data.experiment == name].min()),
    )


def unseen_culture(
    result: Result, other: Dataset, name: str, first: Float[np.ndarray, " genes"]
) -> Culture:
    """An experiment of `other`. A course starts at the values `first`, where they are not NaN."""
    data, given = result.data, _given_levels(result, None)
    schedule = _schedule(data, other.stimuli.of([name]), name)
    conditions = _conditions(result, schedule, shares_left(other, name))
    start = float(other.time[other.experiment == name].min())
    if name in other.steady:
        return Culture(None, conditions, given, conditions, start)
    on_concentrations = DYNAMICS[result.dynamics].on_concentrations
    given[: len(first)] = np.maximum(data.concentrations(first), 0) if on_concentrations else first
    return Culture(None, None, given, conditions, start)


def courses(data: Dataset) -> list[str]:
    steady = set(data.steady)
    return [name for name in data.experiments if name not in steady]


def plain_experiments(data: Dataset) -> list[str]:
    """Those whose mean start is a plain culture's: courses if possible, and untouched ones."""
    intervened = {each.experiment for each in data.interventions}
    treated = {name for name in data.steady if data.stimuli.schedule(name).doses.any()}
    pool = courses(data) or list(data.experiments)
    untouched = [name for name in pool if name not in intervened]
    return [name for name in untouched if name not in treated] or untouched or pool


def plain_start(data: Dataset) -> float:
    return float(data.time[np.isin(data.experiment, courses(data) or data.steady)].min())


def constant_stimuli(data: Dataset, doses: Mapping[str, float]) -> Stimuli:
    """Doses that hold from the data's first time on."""
    held = _numbers(
        doses, "Each stimulus needs one number as its dose. For doses that change, give a table."
    )
    return Stimuli(tuple(doses), {"": ((float(data.time.min()), tuple(held.tolist())),)})


def shares_left(data: Dataset, experiment: str | None) -> SharesLeft:
    return {(i.gene, i.kind): i.remaining for i in data.interventions if i.experiment == experiment}


def _shares(targets: Targets, kind: str) -> dict[tuple[str, str], float]:
    targets = [targets] if isinstance(targets, str) else targets
    left = targets if isinstance(targets, Mapping) else dict.fromkeys(targets, 0.0)
    message = f"The share of {kind} that is left must lie between 0 and 1."
    shares = _numbers(left, message)
    require(np.all((shares >= 0) & (shares <= 1)), message)
    return {(name, kind): share for name, share in zip(left, shares, strict=True)}


def _conditions(result: Result, schedule: Schedule, shares: SharesLeft) -> Conditions:
    """Whatever is done to a regulator lowers the synthesis of its latent activity too."""
    genes, latent = result.modelled.genes, result.latent_regulators
    left = {"synthesis": np.ones(len(genes)), "activity": np.ones(len(genes))}
    for (name, kind), share in shares.items():
        if name in result.data.genes:
            left[kind][genes.index(name)] = share
        elif name not in latent:
            raise unknown_name("gene", name, (*result.data.genes, *latent))
        if name in latent:
            left["synthesis"][genes.index(activity_name(name))] *= share
    return Conditions(schedule, left["synthesis"], left["activity"])


def _schedule(data: Dataset, stimuli: Stimuli, experiment: str | None) -> Schedule:
    if experiment is None or experiment not in stimuli.rows:
        require(
            len(stimuli.rows) <= 1,
            "The stimuli describe several experiments. Keep the rows of the one to simulate.",
        )
        experiment = next(iter(stimuli.rows), "")
    switches, given = stimuli.schedule(experiment)
    doses = np.zeros((len(given), len(data.stimuli.names)))
    for name, column in zip(stimuli.names, given.T, strict=True):
        if name not in data.stimuli.names:
            raise unknown_name("stimulus", name, data.stimuli.names)
        doses[:, data.stimuli.names.index(name)] = column
    return Schedule(switches, doses)


def _given_levels(result: Result, initial: Mapping[str, float] | None) -> np.ndarray:
    data, levels = result.data, np.full(len(result.modelled.genes), np.nan)
    if initial is not None:
        require(hasattr(initial, "keys"), "Give the initial values by gene name.")
        given = dict(initial)
        values = _numbers(given, "Each gene needs one number as its initial value.")
        require(np.isfinite(values).all(), "Initial values must be finite.")
        if DYNAMICS[result.dynamics].on_concentrations:
            values = data.concentrations(values)
            require(np.all(values >= 0), "A concentration cannot be negative.")
        levels[data.gene_indices(list(given))] = values
    return levels


def _numbers(by_name: Mapping[str, float], message: str) -> np.ndarray:
    try:
        values = np.array(list(by_name.values()), float)
    except (TypeError, ValueError):
        raise InputError(message) from None
    require(values.ndim == 1, message)
    return values
