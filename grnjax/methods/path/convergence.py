"""Whether the chains have settled, by ArviZ's R-hat and effective sample size."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from grnjax.methods.path.problem import Problem
from grnjax.results.convergence import Draws, bulk_ess, r_hat

LEAST_CHAINS = 4
MOST_R_HAT, LEAST_ESS = 1.2, 20
"""For the typical edge in doubt, and the typical continuous parameter."""
_IN_DOUBT, _WANTED_ERROR, _STUCK_R_HAT = 0.1, 0.05, 1.5
# ArviZ takes milliseconds for each, and a median needs no more.
_MOST_JUDGED = 64


class Mixing(NamedTuple):
    r_hat: float
    ess: float
    high_r_hat: float
    """A tenth lie above it."""

    @property
    def enough(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.ess >= LEAST_ESS


class Convergence(NamedTuple):
    probability: Float[np.ndarray, "genes sources"]
    error: Float[np.ndarray, "genes sources"]
    """The Monte Carlo standard error, from the spread between the chains."""
    doubtful: int
    typical_error: float
    edges: Mixing
    parameters: Mixing
    chains: int
    warmup: int
    """With the rounds that were not used."""
    sweeps: int

    @property
    def settled(self) -> bool:
        return self.edges.enough and self.parameters.enough and not self.partly_stuck

    @property
    def partly_stuck(self) -> bool:
        return self.parameters.high_r_hat > _STUCK_R_HAT

    @property
    def precise(self) -> bool:
        """Whether more sweeps would be wasted."""
        return self.settled and self.typical_error <= _WANTED_ERROR


def convergence_of(
    problem: Problem,
    records: dict[str, Any],
    sums: tuple[Float[np.ndarray, "chains genes sources"], ...],
    warmup: int,
    rounds: tuple[int, ...],
) -> Convergence:
    """`sums` are of the conditional probabilities, over each of the last two rounds."""
    probability = np.clip(np.mean(sums[0] + sums[1], axis=0, dtype=float) / sum(rounds[-2:]), 0, 1)
    # A chain that keeps an edge for long is one sample of it, however many rounds it has run.
    means = (sums[0] + sums[1]) / sum(rounds[-2:])
    if len(means) < LEAST_CHAINS:
        means = np.concatenate([each / n for each, n in zip(sums, rounds[-2:], strict=True)])
    error = means.std(axis=0, ddof=1, dtype=float) / np.sqrt(len(means))

    doubtful = np.argwhere(np.abs(probability - 0.5) < 0.5 - _IN_DOUBT)
    target, source = _some(doubtful).T
    edges, count = records["edges"], problem.model.regulator_count
    present = np.any(edges.regulator[:, :, target] == source[:, None], axis=-1)
    of_stimuli = edges.stimulus_weight[
        :, :, target[source >= count], source[source >= count] - count
    ]
    present[..., source >= count] = of_stimuli != 0

    kinetics = records["kinetics"][:, :, _some(np.arange(len(problem.modelled.genes)), 12)]
    return Convergence(
        probability,
        error,
        len(doubtful),
        float(error[tuple(doubtful.T)].mean()) if len(doubtful) else 0.0,
        _mixing(present),
        _mixing(kinetics.reshape(*kinetics.shape[:2], -1)),
        len(kinetics),
        warmup + sum(rounds[:-2]),
        sum(rounds[-2:]),
    )


def _mixing(draws: Draws) -> Mixing:
    if not draws.shape[2]:
        return Mixing(1.0, float(np.prod(draws.shape[:2])), 1.0)
    r_hats = r_hat(draws)
    high = np.quantile(r_hats, 0.9, method="nearest")
    return Mixing(float(np.median(r_hats)), float(np.median(bulk_ess(draws))), float(high))


def _some(rows: np.ndarray, most: int = _MOST_JUDGED) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
