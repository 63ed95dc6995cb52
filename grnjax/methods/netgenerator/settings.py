"""`NetGenerator`: the method's settings."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.job import Job
from grnjax.errors import require
from grnjax.results.result import Result

MOST_CONNECTIONS = 12


@dataclass(frozen=True, kw_only=True)
class NetGenerator:
    """Weber et al. 2013. A setting left at None is chosen from the data.

    Errors and noise are in standardised units, where each gene's largest response is 1.
    """

    resamples: int = 100
    """Refits to perturbed data, which give the edges' frequencies."""
    allowed_error: float | None = None
    """The mean squared error J below which a gene's sub-model is not extended."""
    max_connections: int = 5
    """Regulators and stimuli per gene. Edges fixed by the prior may exceed it."""
    max_order: int = 3
    grow_threshold: float | None = None
    """The share of J that a new connection or a higher order must remove."""
    prune_threshold: float | None = None
    """The share by which removing a connection may raise J."""
    prior_weight: float | None = None
    """λ of equation 10: what contradicting a flexible edge of strength 1 adds to J."""
    sigmoid: bool = False
    joint: bool = True
    """Refit and rewire the assembled system as a whole, and keep it stable."""
    interpolated_points: int = 3
    """Spline points between neighbouring samples."""
    interpolation_weight: float = 0.1
    """The weight of a spline point, where a measured time point has 1."""
    initial: Literal["extrapolated", "measured"] = "extrapolated"
    """Where a stimulus precedes the first sample: go back to its onset, or start at the sample."""
    subtract_control: bool = True
    """Subtract the data's control experiment, if it has one, rather than fit it."""
    resample_noise: float | None = None
    """The standard deviation of the perturbations, for genes without replicates."""

    name: ClassVar[str] = "netgenerator"

    def __post_init__(self) -> None:
        self._check_whole("resamples", 0, 1_000_000)
        self._check_whole("max_connections", 1, MOST_CONNECTIONS)
        self._check_whole("max_order", 1, 6)
        self._check_whole("interpolated_points", 2, 50)
        self._check_number("interpolation_weight", 1)
        for name in ("allowed_error", "grow_threshold", "resample_noise"):
            self._check_number(name, 1, optional=True)
        for name in ("prune_threshold", "prior_weight"):
            self._check_number(name, 100, optional=True)
        for name in ("sigmoid", "joint", "subtract_control"):
            require(getattr(self, name) in (True, False), f"{name} must be True or False.")
        require(
            self.initial in ("extrapolated", "measured"),
            f"initial must be 'extrapolated' or 'measured', not {self.initial!r}.",
        )

    @classmethod
    def paper(cls, **overrides: Any) -> "NetGenerator":
        """The plain heuristic, with the allowed error and noise of the paper's benchmark."""
        published: dict[str, Any] = {
            "allowed_error": 0.001,
            "grow_threshold": 0.2,
            "prune_threshold": 0.2,
            "resample_noise": 0.05,
            "joint": False,
        }
        return cls(**published | overrides)

    @property
    def self_regulation(self) -> bool:
        """The diagonal of A is each gene's decay, which is always fitted and is no edge."""
        return False

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        from grnjax.methods.netgenerator.run import run

        return run(self, data, edges, job)

    def _check_whole(self, name: str, low: int, high: int) -> None:
        value = getattr(self, name)
        require(
            isinstance(value, Integral) and low <= int(value) <= high,
            f"{name} must be a whole number from {low} to {high}, not {value!r}.",
        )

    def _check_number(self, name: str, high: float, *, optional: bool = False) -> None:
        value = getattr(self, name)
        require(
            (optional and value is None) or (isinstance(value, Real) and 0 <= float(value) <= high),
            f"{name} must be a number from 0 to {high}, not {value!r}.",
        )
