"""`Result`: the outcome of any method, and the interface that methods share."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

import pandas as pd
import xarray as xr

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.engine.job import Job

Summary = Literal["mean", "map"]


@dataclass(frozen=True)
class Diagnosis:
    """Whether a run can be trusted, in plain words and in figures."""

    ok: bool
    text: str
    figures: dict[str, float] = field(default_factory=dict)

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


@dataclass(frozen=True, eq=False)
class Result:
    """Everything is in the user's units.

    `draws` has the dimensions (chain, draw). It holds the fields of the class that `dynamics`
    names, `initial` (experiment, gene), and any further parameters of the method. Edges lie in
    padded slots per target: `source` indexes `data.sources` (-1 for an empty slot) and `weight`
    goes with it. A variable leaves out the dimensions along which it does not change, and a slot
    field that depends only on the source may lie along `regulator` instead.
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


class Method(Protocol):
    """A frozen dataclass of checked settings."""

    name: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def self_regulation(self) -> bool: ...

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        """Called with 64-bit floats switched on."""
