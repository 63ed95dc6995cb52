"""How far independent chains agree on the edge probabilities, in figures and in plain words."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from grnjax.errors import listing
from grnjax.methods.path.problem import Problem
from grnjax.results.result import Diagnosis

LEAST_CHAINS = 4
MOST_ERROR = 0.05
EXCUSED_SHARE = 0.001
# A gene is reported if all its slots are filled in this share of the draws.
_CROWDED_SHARE = 0.1


class Agreement(NamedTuple):
    probability: Float[np.ndarray, "genes sources"]
    error: Float[np.ndarray, "genes sources"]
    """The Monte Carlo standard error, from the spread between chains."""
    unsettled: int
    excused: int
    sweeps: int

    @property
    def reached(self) -> bool:
        return self.unsettled <= self.excused


def agreement_of(
    problem: Problem, by_chain: Float[np.ndarray, "chains genes sources"], sweeps: int
) -> Agreement:
    chains, allowed = len(by_chain), problem.model.knowledge.allowed
    error = by_chain.std(axis=0, ddof=1) / np.sqrt(chains) if chains > 1 else np.nan * allowed
    return Agreement(
        np.clip(by_chain.mean(axis=0), 0, 1),
        error,
        unsettled=int(np.sum(allowed & ~(error <= MOST_ERROR))),
        excused=int(EXCUSED_SHARE * allowed.sum()),
        sweeps=sweeps,
    )


def diagnose(
    problem: Problem, agreement: Agreement, full_share: Float[np.ndarray, " genes"]
) -> Diagnosis:
    settings, model = problem.settings, problem.model
    edges = int(model.knowledge.allowed.sum())
    sentences = []
    if settings.chains >= LEAST_CHAINS or (settings.chains > 1 and not agreement.reached):
        sentences.append(
            f"The chains {'agree' if agreement.reached else 'do not agree'}: after "
            f"{agreement.sweeps} sweeps, {agreement.unsettled} of {edges} edge probabilities have "
            f"a Monte Carlo error above {MOST_ERROR} ({agreement.excused} may; the largest is "
            f"{agreement.error.max():.3f})."
        )
    if settings.chains < LEAST_CHAINS:
        sentences.append(f"It takes {LEAST_CHAINS} chains to show agreement: raise chains.")
    elif not agreement.reached:
        sentences.append(
            "Raise chains or max_sweeps. fit.details['probability_error'] shows the edges to doubt."
        )
    has_more = model.knowledge.allowed[:, : len(model.regulators)].sum(axis=1) > model.slots
    crowded = np.array(problem.data.genes)[has_more & (full_share >= _CROWDED_SHARE)]
    if crowded.size:
        sentences.append(
            f"{listing(crowded)} filled all {model.slots} slots for regulators and may have more: "
            "raise max_regulators."
        )
    return Diagnosis(
        agreement.reached and settings.chains >= LEAST_CHAINS,
        " ".join(sentences),
        {
            "sweeps": agreement.sweeps,
            "unsettled_edges": agreement.unsettled,
            "crowded_genes": crowded.size,
        },
    )
