"""`Result`: the outcome of any method, and the interface that methods share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.data.activities import activity_name, with_activities
from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.engine.job import Job

Summary = Literal["mean", "map"]
NOTABLE_MODEL_ERROR = 0.35
"""From here on, edges may only stand in for causes that were not measured."""


@dataclass(frozen=True)
class Finding:
    """One part of the verdict: its answer, what follows for the edges, and what to do."""

    question: str
    ok: bool
    text: str


@dataclass(frozen=True)
class Diagnosis:
    """Whether a run can be trusted, in plain words and in figures."""

    ok: bool
    text: str
    figures: dict[str, float] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat a run."""

    method: str
    settings: dict[str, Any]
    seed: int | None
    versions: dict[str, str]
    prior: Prior | None = None
    regulators: tuple[str, ...] | None = None
    device: str | None = None
    """What the run computed on, in words."""
    data_files: tuple[str, ...] = ()
    date: str | None = None
    """The day of the run, as in 2026-03-31."""


@dataclass(frozen=True, eq=False)
class Result:
    """Everything is in the user's units.

    `draws` has the dimensions (chain, draw). It holds the fields of the class that `dynamics`
    names, `initial` (experiment, gene), and any further parameters of the method. Edges lie in
    padded slots per target: `source` indexes `modelled.sources` (-1 for an empty slot) and `weight`
    goes with it. The dimension `gene` is `modelled.genes`. A variable leaves out the dimensions
    along which it does not change, and a slot field that depends only on the source may lie along
    `regulator` instead.
    """

    data: Dataset
    dynamics: str
    kind: Literal["posterior", "refits"]
    edges: pd.DataFrame
    draws: xr.Dataset
    summaries: xr.Dataset
    """Single models laid out like `draws`, along `summary` = mean, map."""
    stats: xr.Dataset
    """Sampler or optimiser statistics by (chain, draw), under ArviZ's names where it has one."""
    diagnosis: Diagnosis
    details: xr.Dataset = field(default_factory=xr.Dataset)
    """Whatever else the method reports."""
    provenance: Provenance | None = None
    """Filled in by `infer`."""

    @property
    def latent_regulators(self) -> tuple[str, ...]:
        """Those whose targets read an activity inferred from known targets, not a transcript."""
        return tuple(self.details["latent"].values.tolist()) if "latent" in self.details else ()

    @property
    def subtracts_control(self) -> bool:
        """Whether the models describe the data less the control's drift."""
        return "control_drift" in self.details

    @property
    def model_error(self) -> float:
        """0 for a method that does not measure it."""
        return float(self.diagnosis.figures.get("model_error", 0))

    @property
    def measurement_weight(self) -> np.ndarray:
        """By [sample, gene]: low for the values that the method took for outliers."""
        return np.asarray(self.details.get("measurement_weight", np.ones(self.data.values.shape)))

    @cached_property
    def confidence(self) -> pd.DataFrame:
        """By target and source; 0 where there is no candidate."""
        return self.edges.pivot(index="target", columns="source", values="confidence").fillna(0)

    @property
    def sampled_probability(self) -> pd.DataFrame:
        """Like `confidence`, but as the draws have it."""
        return self._by_pair("sampled_probability", self.confidence)

    @property
    def probability_error(self) -> pd.DataFrame:
        """The Monte Carlo error of that; 0 where the method states none."""
        return self._by_pair("probability_error", 0 * self.confidence)

    def _by_pair(self, name: str, neutral: pd.DataFrame) -> pd.DataFrame:
        if name not in self.details:
            return neutral
        stored = pd.DataFrame(self.details[name].transpose("target", "source").to_pandas())
        return stored.reindex_like(neutral).fillna(0)

    @cached_property
    def modelled(self) -> Dataset:
        """The data with a further column for each latent activity: all that the dynamics follow."""
        if not self.latent_regulators:
            return self.data
        estimates = self.details["activity_estimate"].values
        return with_activities(self.data, self.latent_regulators, estimates)

    def acting(self, sources: Iterable[str]) -> list[str]:
        """For sources as the edge table names them, those of `modelled` that their targets read."""
        latent = set(self.latent_regulators)
        return [activity_name(name) if name in latent else name for name in sources]


class Method(Protocol):
    """A frozen dataclass of checked settings."""

    name: ClassVar[str]
    has_latent_states: ClassVar[bool]
    """Whether it infers what was not measured: a regulator's activity, or a whole missing course.
    A method that interpolates would take the latter for a flat one."""
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def self_regulation(self) -> bool: ...

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        """Called with 64-bit floats switched on."""
