"""`SlopeMatching`: the method's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from grnjax.data.candidates import Candidates
from grnjax.data.dataset import Dataset
from grnjax.engine.job import Job
from grnjax.errors import listing, require
from grnjax.methods.checks import require_between, require_counts
from grnjax.results.result import Result

START_NAMES = ("synthesis", "decay", "weight", "threshold", "hill", "smoothing")


@dataclass(frozen=True, kw_only=True)
class SlopeMatching:
    """Mazur et al. 2009: a Hill ODE fitted to the slopes of smoothing splines.

    The defaults scale time and genes, learn both variances and leave self-regulation out.
    Gamma priors are (shape, rate). With `rescale`, priors and variances are in scaled units.
    docs/slope-matching.md explains every setting.
    """

    name: ClassVar[str] = "slope"

    chains: int = 4
    warmup: int = 500
    draws: int = 1000
    thin: int = 1
    """Sweeps per kept draw."""

    rescale: bool = True
    self_regulation: bool = False
    grid_points: int | None = None
    """T2, the even grid of each experiment. None takes two points in each sampling interval."""
    data_variance: float | Literal["learn", "balance"] = "learn"
    """σ1². "balance" is the paper's T1 / T2."""
    slope_variance: float | Literal["learn"] = "learn"
    """σ2². A number makes every grid point count as one observation, as in the paper."""

    synthesis_prior: tuple[float, float] = (2.0, 1.0)
    decay_prior: tuple[float, float] = (2.0, 1.0)
    hill_prior: tuple[float, float] = (5.0, 1.5)
    threshold_prior: tuple[float, float] | None = None
    """None centres each threshold on its gene's mean, with `threshold_spread` of its sd."""
    threshold_spread: float = 1.0
    smoothing_prior: tuple[float, float] = (1.0, 1.0)
    """The Beta prior of λ."""
    weight_q: float = 0.5
    weight_scale: float | None = None
    """s of the L_q prior. None shrinks it as a gene's candidate regulators grow in number."""

    sampler: Literal["nuts", "hmc"] = "nuts"
    """"hmc" is the paper's Algorithm 1."""
    reparameterize: bool = True
    target_accept: float = 0.8
    max_tree_depth: int = 10
    leapfrog_steps: int = 50
    step_size: tuple[float, float] | None = None
    """For "hmc", the range that each step size is drawn from. None adapts it during warm-up."""
    momentum_scale: float = 1.0
    start: Mapping[str, ArrayLike] | None = None
    """Start values in the data's units; what is not given starts at random."""

    @classmethod
    def paper(cls, **changes: Any) -> "SlopeMatching":
        """The paper's model with its settings for simulated data, in the data's own units."""
        published: dict[str, Any] = {
            "rescale": False,
            "self_regulation": True,
            "grid_points": 1000,
            "data_variance": "balance",
            "slope_variance": 1.0,
            "smoothing_prior": (100.0, 10.0),
            "weight_scale": 1.0,
        }
        return cls(**published | changes)

    def __post_init__(self) -> None:
        require_counts(self, chains=1, warmup=0, draws=4, thin=1)
        require_counts(self, max_tree_depth=1, leapfrog_steps=1)
        if self.grid_points is not None:
            require_counts(self, grid_points=2)
        for name in ("synthesis", "decay", "hill", "smoothing"):
            self._require_positive(f"{name}_prior", (2,))
        for name in ("threshold_spread", "weight_q", "momentum_scale"):
            self._require_positive(name, ())
        self._require_positive("threshold_prior", (2,), None)
        self._require_positive("step_size", (2,), None)
        self._require_positive("weight_scale", (), None)
        self._require_positive("data_variance", (), "learn", "balance")
        self._require_positive("slope_variance", (), "learn")
        require_between(self, target_accept=1)
        require(self.sampler in ("nuts", "hmc"), 'sampler must be "nuts" or "hmc".')
        require(
            self.sampler == "hmc" or self.step_size is None,
            'step_size is a setting of sampler="hmc"; NUTS adapts its own.',
        )
        unknown = set(self.start or ()).difference(START_NAMES)
        require(not unknown, f"start takes {listing(START_NAMES)}, not {listing(sorted(unknown))}.")

    def _require_positive(self, name: str, shape: tuple[int, ...], *others: str | None) -> None:
        value = getattr(self, name)
        if value is None or isinstance(value, str):
            valid = value in others
        else:
            numbers = np.asarray(value, float)
            valid = numbers.shape == shape and bool(np.all(np.isfinite(numbers) & (numbers > 0)))
        choices = ["two positive numbers" if shape else "a positive number", *map(repr, others)]
        require(valid, f"{name} must be {' or '.join(choices)}, not {value!r}.")

    def run(self, data: Dataset, edges: Candidates, job: Job) -> Result:
        from grnjax.methods.slope.run import run

        return run(self, data, edges, job)
