"""The latent-path method's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpyro.distributions import Distribution

from grnjax.data.readers.half_lives import read_half_lives
from grnjax.errors import require
from grnjax.methods.checks import require_between, require_counts
from grnjax.methods.path.priors import check_priors
from grnjax.models.observation import Observation


@dataclass(frozen=True, kw_only=True)
class PathSettings:
    chains: int | None = None
    """None is 8, and 4 for a fit of about a thousand genes or more."""
    warmup: int | None = None
    """Sweeps per chain, in multiples of 21. None takes 105 to 294, by the size of the fit. Sampling
    grows with it."""
    draws: int | None = None
    """Kept per chain. None keeps up to 1000 in all, and fewer of a very large fit."""
    max_sweeps: int | None = None
    """Chains that have not settled sample on, up to this many sweeps after warm-up.

    None lets a small fit take three times as long, and a large one twice.
    """

    false_discovery_rate: float = 0.1
    """The expected share of false edges among those selected."""
    max_regulators: int = 6
    """Per target gene; stimuli do not count."""
    expected_regulators: float = 1.5
    """The centre of a wide prior on the number per gene."""
    delays: tuple[float, ...] | None = None
    """The lags that an edge can have, in the data's time unit. None spreads five from zero up."""
    substeps: int | None = None
    """Steps of the path per typical sampling interval. None takes more for clearer data."""
    activity_noise: float = 0.7
    """The variance by which a gene's activity strays from its path, over that of a measurement."""
    half_lives: Any = None
    """Of some or all genes, in the data's time unit: a dictionary, or a table `gene,half_life`."""
    priors: Mapping[str, Distribution] | None = None
    """NumPyro distributions that take the place of the default priors of these names."""
    observation: Observation | None = None
    """None is `Counts()` for counts, and else `Intensities()`."""

    def __post_init__(self) -> None:
        require_counts(self, max_regulators=1)
        counts = {"chains": 1, "warmup": 0, "draws": 4, "max_sweeps": 1, "substeps": 1}
        for name, least in counts.items():
            if getattr(self, name) is not None:
                require_counts(self, **{name: least})
        require_between(self, false_discovery_rate=1, expected_regulators=inf, activity_noise=inf)
        if self.delays is not None:
            delays = tuple(np.ravel(self.delays).tolist())
            require(
                delays
                and all(isinstance(delay, int | float) and 0 <= delay < inf for delay in delays),
                "delays must be a tuple of times, none negative. (0,) allows no delay.",
            )
            object.__setattr__(self, "delays", delays)
        if self.half_lives is not None:
            object.__setattr__(self, "half_lives", read_half_lives(self.half_lives))
        check_priors(self.priors or {})
        require(
            self.observation is None or isinstance(self.observation, Observation),
            f"observation must be a grnjax.Observation, not {self.observation!r}.",
        )
