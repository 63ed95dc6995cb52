"""What a run says of itself, in figures and in plain words."""

import numpy as np
from jaxtyping import Bool, Float

from grnjax.data.dataset import Dataset
from grnjax.errors import listing
from grnjax.methods.path.convergence import LEAST_CHAINS, LEAST_ESS, MOST_R_HAT, Convergence
from grnjax.methods.path.problem import Problem
from grnjax.results.result import Diagnosis

# A gene is reported if all its slots are filled in this share of the draws.
_CROWDED_SHARE = 0.1
_LOW_WEIGHT, _FAR_FACTOR, _NOTABLE_LOADING = 0.5, 1.5, 0.1


def discounted_samples(
    loading: Float[np.ndarray, " samples"], weight: Float[np.ndarray, "samples genes"]
) -> Bool[np.ndarray, " samples"]:
    """Those that are far too high or low as a whole, or in which most values are outliers."""
    outliers = np.sum(weight < _LOW_WEIGHT, axis=1) > np.sum(~np.isnan(weight), axis=1) / 2
    return outliers | (np.abs(loading) > np.log(_FAR_FACTOR))


def diagnose(
    problem: Problem,
    convergence: Convergence,
    full_share: Float[np.ndarray, " genes"],
    discounted: Bool[np.ndarray, " samples"],
    loading: Float[np.ndarray, " samples"],
) -> Diagnosis:
    model, enough_chains = problem.model, convergence.chains >= LEAST_CHAINS
    sentences = _about_chains(convergence, enough_chains)
    allowed = problem.sources.known.allowed[:, : len(problem.sources.acting)]
    full = (allowed.sum(axis=1) > model.slots) & (full_share >= _CROWDED_SHARE)
    if (crowded := np.array(problem.data.genes)[full]).size:
        sentences.append(
            f"{listing(crowded)} filled all {model.slots} slots for regulators and may have more: "
            "raise max_regulators."
        )
    return Diagnosis(
        convergence.settled and enough_chains,
        " ".join(sentences + _about_samples(problem.data, discounted, loading)),
        {
            "warmup": convergence.warmup,
            "sweeps": convergence.sweeps,
            "doubtful_edges": convergence.doubtful,
            "probability_error": convergence.typical_error,
            "edge_r_hat": convergence.edges.r_hat,
            "edge_ess": convergence.edges.ess,
            "parameter_r_hat": convergence.parameters.r_hat,
            "parameter_ess": convergence.parameters.ess,
            "crowded_genes": crowded.size,
            "discounted_samples": int(discounted.sum()),
            "model_error": float(model.calibration.model_error),
        },
    )


def _about_chains(convergence: Convergence, enough_chains: bool) -> list[str]:
    if not enough_chains:
        return [f"It takes {LEAST_CHAINS} chains to show that a run has settled: raise chains."]
    error = f"about {max(convergence.typical_error, 0.01):.2f}"
    if convergence.settled:
        # The chains share the warm-up's estimates, so their spread leaves out the luck in those.
        return [
            f"The chains agree on doubtful probabilities to {error}. Another run can move them up "
            "to three times as far."
        ]
    kinds = {"edges in doubt": convergence.edges, "rates and noise": convergence.parameters}
    faults = [
        f"{name}: typically R-hat is {_r_hat_text(mixing.r_hat)} and the effective sample size "
        f"{mixing.ess:.0f}, where at most {MOST_R_HAT} and at least {LEAST_ESS} are needed"
        for name, mixing in kinds.items()
        if not mixing.enough
    ] or [
        f"rates and noise of some genes: R-hat is {_r_hat_text(convergence.parameters.high_r_hat)}"
    ]
    return [
        f"The chains do not agree on the {faults[0]}.",
        f"Doubtful probabilities are off by {error} or more, so rely on the surest edges only, or "
        "raise warmup, which lengthens the whole run.",
    ]


def _r_hat_text(r_hat: float) -> str:
    """Chains that never move have an astronomical one."""
    return "above 10" if r_hat > 10 else f"{r_hat:.2f}"


def _about_samples(data: Dataset, discounted: np.ndarray, loading: np.ndarray) -> list[str]:
    sentences = []
    if (spread := 1.48 * np.median(np.abs(loading))) > _NOTABLE_LOADING:
        sentences.append(
            f"All genes move together from sample to sample, by about {np.expm1(spread):.0%}, as "
            "with uneven loading or depth; the fit takes that out."
        )
    names = []
    for row in sorted(np.flatnonzero(discounted), key=lambda row: -abs(loading[row])):
        factor = np.exp(abs(loading[row]))
        off = f"{factor:.2g} times too {'high' if loading[row] > 0 else 'low'}"
        names.append(
            f"{data.experiment[row]}, replicate {data.replicate[row]}, time {data.time[row]:g} "
            f"({off if factor > _FAR_FACTOR else 'mostly outliers'})"
        )
    if names:
        more = f"; and {len(names) - 4} more in fit.details['discounted']" if names[4:] else ""
        sentences.append(f"Discounted samples: {'; '.join(names[:4])}{more}.")
    return sentences
