"""How long the chains run, how many draws are kept, and the memory that this takes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from grnjax.engine.memory import GB, Needs
from grnjax.methods.path.offer import column_count
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.settings import LatentPath

# The default warm-up is this many path values in all, a sweep counting as some more than it has.
_WARMUP_WORK, _SWEEP_OVERHEAD = 220_000_000, 7500
SHORTEST_WARMUP, _LONGEST_WARMUP = 80, 1000
_CAP_WARMUPS = 3
_USUAL_DRAWS, _FEWEST_DRAWS, _DRAWS_BYTES = 2000, 4, 1.5 * GB
_TUNINGS = 8


class Plan(NamedTuple):
    """Counts are for each chain."""

    warmup: int
    draws: int
    rounds: tuple[int, ...]
    """The sweeps of each round after warm-up. Two are always run, and the last two are used."""

    @property
    def draws_per_round(self) -> int:
        return -(-self.draws // 2)

    @property
    def tuning_spans(self) -> list[tuple[int, int]]:
        return list(pairwise(np.unique(np.linspace(0, self.warmup, _TUNINGS + 1, dtype=int))))


def plan_of(problem: Problem) -> Plan:
    settings = problem.settings
    work = min(settings.chains, LatentPath.chains) * (
        problem.model.design.guess.size + _SWEEP_OVERHEAD
    )
    usual = int(np.clip(_WARMUP_WORK // work, SHORTEST_WARMUP, _LONGEST_WARMUP))
    warmup = usual if settings.warmup is None else settings.warmup
    cap = settings.max_sweeps or max(_CAP_WARMUPS * usual, warmup)
    sweeps = min(warmup // 3, cap)
    affordable = int(min(_USUAL_DRAWS, _DRAWS_BYTES // _draw_bytes(problem))) // settings.chains
    draws = settings.draws or max(min(affordable, sweeps) // 2 * 2, _FEWEST_DRAWS)

    step = -(-draws // 2)
    rounds = [max(min(round(sweeps / 2 / step), cap // 2 // step), 1) * step] * 2
    while settings.chains > 1 and (left := (cap - sum(rounds)) // step * step) >= rounds[-1]:
        rounds.append(left if left < 4 * rounds[-1] else 2 * rounds[-1])
    return Plan(warmup, draws, tuple(rounds))


def needs_of(problem: Problem, plan: Plan, genes_at_once: int) -> Needs:
    model, chains = problem.model, problem.settings.chains
    (nodes, experiments, genes), columns = model.design.guess.shape, column_count(model)
    points, edges = nodes * experiments, model.knowledge.allowed.size
    delayed = len(model.regulators) * len(problem.delays)
    state = 4 * points * genes + 24 * edges
    fields = 4 * points * (genes * (30 + 3 * model.slots) + 4 * delayed)
    tables = 20 * genes_at_once * points * columns + 40 * genes * columns**2
    design = sum(each.nbytes for each in model.design)
    return Needs(
        lane=2 * state + fields + tables,
        lane_advice="Keep fewer genes (--top) or experiments (--experiments).",
        kept=chains * (plan.draws * _draw_bytes(problem) + 4 * state)
        + 2 * design
        + 100 * problem.candidates.allowed.size,
        kept_advice="Allow fewer regulators (--regulators), or keep fewer genes (--top), "
        "chains (--chains) or draws (--draws).",
    )


def _draw_bytes(problem: Problem) -> int:
    """As recorded, and while it is put into the user's units."""
    _, experiments, genes = problem.model.design.guess.shape
    stimuli = problem.model.design.doses.shape[-1]
    return genes * (200 * problem.model.slots + 90 * stimuli + 20 * experiments + 150)
