"""`Measurements`: expression values and their design, immutable and validated once."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Shaped
from pandas.api.typing import DataFrameGroupBy

from grnjax.data import scale as scales
from grnjax.data.depth import size_factors
from grnjax.data.design import Conditions, Intervention, Stimuli
from grnjax.data.sampling import without_rounding
from grnjax.data.sharing import shared_weights
from grnjax.errors import InputError, listing, require, unknown_name

log = logging.getLogger("grnjax")

PER_SAMPLE = ("values", "time", "experiment", "replicate", "batch", "size_factor", "weight")


class Course(NamedTuple):
    """One experiment as sufficient statistics; `means` is NaN where `counts` is 0."""

    times: Float[np.ndarray, " times"]
    counts: Float[np.ndarray, "times genes"]
    means: Float[np.ndarray, "times genes"]
    scatter: Float[np.ndarray, "times genes"]
    """The replicates' sum of squares about their mean."""


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """Samples in rows, sorted by experiment (in order of appearance), replicate and time."""

    genes: tuple[str, ...]
    values: Float[np.ndarray, "samples genes"]
    """As read; NaN is missing."""
    time: Float[np.ndarray, " samples"]
    experiment: Shaped[np.ndarray, " samples"]
    replicate: Shaped[np.ndarray, " samples"]
    batch: Shaped[np.ndarray, " samples"] | None = None
    scale: str | None = None
    stimuli: Stimuli = field(default_factory=Stimuli)
    interventions: tuple[Intervention, ...] = ()
    control: str | None = None
    size_factor: Float[np.ndarray, " samples"] | None = None
    """For counts; computed once, so that selecting genes does not change it."""
    weight: Float[np.ndarray, " samples"] | None = None
    """1/n for each of the n copies of a sample that several experiments share."""
    time_unit: str | None = None
    """s, min, h, d or w, where the input said so. Only a label: equality ignores it."""
    identifiers: Mapping[str, str] = field(default_factory=dict)
    """Genes that go by their symbols, under the identifiers by which input may name them too."""
    files: tuple[str, ...] = ()
    """The names of the files that were read, without their folders. A label, like `time_unit`."""

    def __post_init__(self) -> None:
        self._freeze()
        self._check_samples()
        self._check_design()
        times = dict(zip(self.experiment.tolist(), self.time.tolist(), strict=True))
        held = self.stimuli.at_rest({name: times[name] for name in self.steady})
        object.__setattr__(self, "stimuli", held)

    def _freeze(self) -> None:
        object.__setattr__(self, "genes", tuple(self.genes))
        object.__setattr__(self, "interventions", tuple(self.interventions))
        columns = {
            name: np.asarray(column, str if name in ("experiment", "replicate", "batch") else float)
            for name in PER_SAMPLE
            if (column := getattr(self, name)) is not None
        }
        samples = len(columns["time"])
        require(samples and self.genes, "The data hold no samples or no genes.")
        require(
            columns["values"].shape == (samples, len(self.genes))
            and all(len(column) == samples for column in columns.values()),
            "The values need a row for every sample and a column for every gene.",
        )
        if self.scale == "counts" and self.size_factor is None:
            for row in np.flatnonzero(np.fmax.reduce(columns["values"], axis=1) == 0)[:1]:
                raise InputError(
                    f"The sample of experiment {str(columns['experiment'][row])!r} at time "
                    f"{columns['time'][row]:g} has no count above zero, so it cannot be "
                    "normalised. Leave it out, or normalise the counts and give the scale linear."
                )
            columns["size_factor"] = size_factors(columns["values"])
        require(np.isfinite(columns["time"]).all(), "Every sample needs a finite time.")
        columns["time"] = without_rounding(columns["time"])
        labels = sorted(set(columns["replicate"]), key=lambda label: (len(label), label))
        order = np.lexsort(
            (
                columns["time"],
                pd.Index(labels).get_indexer(columns["replicate"]),
                pd.factorize(columns["experiment"])[0],
            )
        )
        for name, column in columns.items():
            frozen = column[order]
            frozen.flags.writeable = False
            object.__setattr__(self, name, frozen)

    def _check_samples(self) -> None:
        repeated = [gene for gene, count in Counter(self.genes).items() if count > 1]
        require(not repeated, f"Gene names are repeated: {listing(repeated)}. Keep one of each.")
        require(not np.isnan(self.values).all(), "Every value in the data is missing.")
        infinite = np.array(self.genes)[np.isinf(self.values).any(axis=0)]
        require(
            not infinite.size,
            f"Infinite values in {listing(infinite)}. Leave them empty to mark them missing.",
        )
        scales.check_name(self.scale)

    def _check_design(self) -> None:
        named = [*self.stimuli.rows, *(each.experiment for each in self.interventions)]
        for experiment in named if self.control is None else [*named, self.control]:
            self.check_experiment(experiment)
        both = set(self.genes) & set(self.stimuli.names)
        require(not both, f"{listing(sorted(both))} names both a gene and a stimulus. Rename one.")
        self.gene_indices([each.gene for each in self.interventions])
        targets = Counter((each.experiment, each.gene, each.kind) for each in self.interventions)
        for (experiment, gene, kind), count in targets.items():
            require(count == 1, f"Experiment {experiment!r} lists the {kind} of {gene!r} twice.")

    @cached_property
    def experiments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.experiment.tolist()))

    @cached_property
    def steady(self) -> tuple[str, ...]:
        """The experiments without a course: sampled once, and taken to be at rest."""
        times = pd.Series(self.time).groupby(self.experiment, sort=False).nunique()
        return tuple(times.index[times == 1])

    @cached_property
    def points(self) -> Shaped[np.ndarray, " samples"]:
        """A number that replicates share, in the order of the experiments and their times."""
        places = np.column_stack([pd.factorize(self.experiment)[0], self.time])
        return np.unique(places, axis=0, return_inverse=True)[1]

    @cached_property
    def after_start(self) -> Bool[np.ndarray, " samples"]:
        """All but the first samples of each course."""
        first = pd.Series(self.time).groupby(self.experiment).transform("min").to_numpy()
        return (self.time > first) | np.isin(self.experiment, self.steady)

    @cached_property
    def least_left(self) -> Float[np.ndarray, " genes"]:
        """The lowest share of each gene that an intervention with a measured outcome leaves."""
        shown = set(self.experiment[self.after_start & ~np.isnan(self.values).all(axis=1)])
        left = np.ones(len(self.genes))
        for each in self.interventions:
            if each.experiment in shown:
                np.minimum.at(left, self.genes.index(each.gene), each.remaining)
        return left

    @cached_property
    def doses(self) -> Shaped[np.ndarray, "samples stimuli"]:
        """Those that held up to each sample."""
        samples = zip(self.experiment, self.time, strict=True)
        return np.array([self.stimuli.schedule(name).before(time) for name, time in samples])

    @property
    def sources(self) -> tuple[str, ...]:
        """Whatever can act on a gene: the genes, then the stimuli."""
        return self.genes + self.stimuli.names

    def symbols(self, names: Sequence[str]) -> list[str]:
        return [self.identifiers.get(name, name) for name in names]

    def gene_indices(self, names: Sequence[str]) -> list[int]:
        position = {gene: index for index, gene in enumerate(self.genes)}
        for name in names:
            if name not in position:
                raise unknown_name("gene", name, self.genes)
        return [position[name] for name in names]

    def check_experiment(self, name: str) -> None:
        if name not in self.experiments:
            raise unknown_name("experiment", name, self.experiments)

    def normalized(self) -> Float[np.ndarray, "samples genes"]:
        """The values on their own scale; counts are divided by their size factors."""
        return self.values if self.size_factor is None else self.values / self.size_factor[:, None]

    def concentrations(self, values: np.ndarray | None = None) -> np.ndarray:
        """The normalised values, or others on the same scale, as concentrations."""
        if self.scale is None:
            raise InputError(
                "This method models concentrations, so it must know the scale of the values: give "
                f"--scale or scale=, one of {listing(scales.SCALES)}. "
                + scales.appearance(self.values)
            )
        levels = scales.to_concentration(
            self.normalized() if values is None else values, self.scale
        )
        require(
            not np.any(levels > 1e30),
            f"The values are too large to be on the scale {self.scale}. "
            + scales.appearance(self.values),
        )
        return levels

    def course(self, experiment: str, values: Float[np.ndarray, "samples genes"]) -> Course:
        """One experiment's rows of `values`, gathered by time point."""
        rows = self.experiment == experiment
        times, slot = np.unique(self.time[rows], return_inverse=True)
        membership = (slot == np.arange(len(times))[:, None]).astype(float)
        if self.weight is not None:
            membership *= self.weight[rows]
        seen = ~np.isnan(values[rows])
        counts = membership @ seen
        sums = membership @ np.where(seen, values[rows], 0)
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        scatter = membership @ np.where(seen, values[rows] - means[slot], 0) ** 2
        return Course(times, counts, means, scatter)

    def by_point(self, values: Float[np.ndarray, "samples columns"]) -> DataFrameGroupBy:
        """Grouped by experiment and time, both in ascending order."""
        return pd.DataFrame(values).groupby([self.experiment, self.time])

    def conditions(self, experiment: str) -> Conditions:
        left = {"synthesis": np.ones(len(self.genes)), "activity": np.ones(len(self.genes))}
        for each in self.interventions:
            if each.experiment == experiment:
                left[each.kind][self.genes.index(each.gene)] = each.remaining
        return Conditions(self.stimuli.schedule(experiment), left["synthesis"], left["activity"])

    def of_genes(self, names: Collection[str]) -> Self:
        """These genes, where they were measured, and those that have an intervention."""
        wanted = {*names, *(each.gene for each in self.interventions)}
        kept = [index for index, gene in enumerate(self.genes) if gene in wanted]
        if len(kept) == len(self.genes):
            return self
        return replace(self, genes=tuple(self.genes[k] for k in kept), values=self.values[:, kept])

    def of_experiments(self, experiments: Sequence[str]) -> Self:
        for name in experiments:
            self.check_experiment(name)
        if self.control is not None and self.control not in experiments:
            log.warning("The control %r is not among the chosen experiments.", self.control)
        return self.of_rows(np.isin(self.experiment, list(experiments)))

    def of_rows(self, rows: Bool[np.ndarray, " samples"]) -> Self:
        experiments = list(dict.fromkeys(self.experiment[rows].tolist()))
        columns: dict[str, Any] = {
            name: column[rows] for name in PER_SAMPLE if (column := getattr(self, name)) is not None
        }
        if self.weight is not None:
            columns["weight"] = shared_weights(
                columns["values"], columns["time"], columns["experiment"], columns["weight"] < 1
            )
        return replace(
            self,
            **columns,
            stimuli=self.stimuli.of(experiments),
            interventions=tuple(i for i in self.interventions if i.experiment in experiments),
            control=self.control if self.control in experiments else None,
        )

    def to_frame(self) -> pd.DataFrame:
        """The long table, with the values as read. A sample without a time has the time steady."""
        design = {"experiment": self.experiment, "replicate": self.replicate, "time": self.time}
        if (untimed := np.isin(self.experiment, self.steady) & (self.time == 0)).any():
            design["time"] = np.where(untimed, "steady", self.time.astype(object))
        if self.batch is not None:
            design["batch"] = self.batch
        expression = pd.DataFrame(self.values, columns=list(self.genes))
        return pd.concat([pd.DataFrame(design), expression], axis=1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Measurements):
            return NotImplemented
        plain = ("genes", "scale", "stimuli", "interventions", "control")
        return all(getattr(self, name) == getattr(other, name) for name in plain) and all(
            _same(getattr(self, name), getattr(other, name)) for name in PER_SAMPLE
        )

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(genes={len(self.genes)}, samples={len(self.time)}, "
            f"experiments={len(self.experiments)}, scale={self.scale!r})"
        )


def _same(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    if one is None or other is None:
        return one is other
    return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
