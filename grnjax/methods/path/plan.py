"""How long the chains run, how many draws are kept, and the memory that this takes."""

from typing import NamedTuple

import numpy as np

from grnjax.engine.memory import GB, Needs
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.moves.edges import NEW_CANDIDATES, VARIANTS
from grnjax.methods.path.problem import Problem

# Warm-up's span at whose end the link is chosen, and the first whose estimates are averaged.
LINK, AVERAGED = 6, 12
# Between the two, half of the chains go twice as far: what the genes share is slow to settle.
_SPANS = np.cumsum([0] + [1 + (LINK < span < AVERAGED) for span in range(1, 17)]).tolist()
# By the work of one sweep: the default sweeps of warm-up, and of sampling.
_WORK = (2_500, 4_500, 10_000, 25_000, 50_000, 600_000)
_WARMUPS, _SAMPLING = (168, 126, 294, 294, 294, 105), (1200, 160, 400, 400, 264, 96)
_USUAL_DRAWS, _FEWEST_DRAWS, _DRAWS_BYTES = 1000, 4, 0.5 * GB
# By default, chains sample on for so many times as long: up to this work, and beyond it.
_CHEAP, _PATIENCE, _COSTLY_PATIENCE = 40_000, 3, 2
_SMALL = 20_000
_TIMING_STRIDE, _LARGE = 4, 300_000


class Plan(NamedTuple):
    """Sweeps and draws are for each chain."""

    chains: int
    warmup: int
    splits: int
    """Of each averaged span, so that a longer warm-up averages over more draws."""
    draws: int
    rounds: tuple[int, ...]
    """The sweeps of each round after warm-up. Two are always run, and the last two are used."""
    timing_stride: int
    """The move in decay and delays is costly, and pays best where the data are few and clear."""
    alternate_from: int
    """In a large fit the edges mix most slowly, so the kinetics then move half as often."""
    small: bool
    """Whether compiling for speed would cost more time than it saves."""
    thrifty: bool
    """Whether it stops once the chains have settled, however large the Monte Carlo error is."""

    @property
    def draws_per_round(self) -> int:
        return -(-self.draws // 2)

    @property
    def span_ends(self) -> list[int]:
        """In sweeps of warm-up, from 0."""
        ends = [each * self.warmup // _SPANS[-1] for each in _SPANS[:AVERAGED]]
        count, left = (len(_SPANS) - AVERAGED) * self.splits, self.warmup - ends[-1]
        return ends + [ends[-1] + left * span // count for span in range(1, count + 1)]


def plan_of(problem: Problem) -> Plan:
    settings, model = problem.settings, problem.model
    size = len(model.design.peak) * (model.design.gap.size + _columns(model) ** 2 // 3)
    usual, sweeps = (
        round(np.interp(np.log(size), np.log(_WORK), each)) for each in (_WARMUPS, _SAMPLING)
    )
    # Some genes' edges change slowly, and there more chains gain more than longer ones.
    chains = settings.chains or (8 if size < _LARGE else 4)
    asked = usual if settings.warmup is None else settings.warmup
    warmup = _SPANS[-1] * max(round(asked / _SPANS[-1]), 1)
    sweeps = max(sweeps * asked // usual, 1)
    cap = settings.max_sweeps or sweeps * (_PATIENCE if size <= _CHEAP else _COSTLY_PATIENCE)
    sweeps = min(sweeps, cap)
    affordable = int(min(_USUAL_DRAWS, _DRAWS_BYTES // _draw_bytes(problem))) // chains
    thin = -(-sweeps // max(affordable, 1))
    draws = settings.draws or max(sweeps // thin // 2 * 2, _FEWEST_DRAWS)

    step = -(-draws // 2)
    rounds = [max(min(round(sweeps / 2 / step), cap // 2 // step), 1) * step] * 2
    while chains > 1 and (left := (cap - sum(rounds)) // step * step) >= rounds[-1]:
        rounds.append(left if left < 4 * rounds[-1] else 2 * rounds[-1])
    timing_stride = 2 if size <= _WORK[0] else _TIMING_STRIDE
    small = size <= _SMALL
    if size >= _LARGE:
        alternate_from = warmup * LINK // _SPANS[-1]
    else:
        alternate_from = warmup + sum(rounds) if small else warmup
    thrifty = size > _CHEAP and settings.max_sweeps is None
    return Plan(
        chains=chains,
        warmup=warmup,
        splits=max(round(warmup / usual), 1),
        draws=draws,
        rounds=tuple(rounds),
        timing_stride=timing_stride,
        alternate_from=alternate_from,
        small=small,
        thrifty=thrifty,
    )


def needs_of(problem: Problem, plan: Plan) -> Needs:
    model, chains = problem.model, plan.chains
    points, genes = model.design.gap.size, len(model.design.peak)
    edges = model.knowledge.allowed.size
    columns = _columns(model)
    delayed = model.regulator_count * len(model.design.delays)
    state = 4 * points * (3 * genes + delayed) + 40 * edges
    fields = 4 * points * (genes * (30 + 3 * model.slots) + 4 * delayed)
    tables = 20 * genes * points * columns + 40 * genes * columns**2 + 4 * edges * columns
    design = sum(each.nbytes for each in model.design)
    return Needs(
        lane=2 * state + fields + tables,
        lane_advice="Keep fewer genes (--top) or experiments (--experiments).",
        kept=chains * (plan.draws * _draw_bytes(problem) + 4 * state) + 2 * design + 400 * edges,
        kept_advice="Allow fewer regulators (--regulators), or keep fewer genes (--top), "
        "chains (--chains) or draws (--draws).",
    )


def _columns(model: PathModel) -> int:
    return model.slots + NEW_CANDIDATES + VARIANTS + model.design.doses.shape[-1] + 3


def _draw_bytes(problem: Problem) -> int:
    """As recorded, and while it is put into the user's units."""
    model, experiments = problem.model, len(problem.data.experiments)
    by_gene = 200 * model.slots + 90 * model.design.doses.shape[-1] + 20 * experiments + 150
    return len(model.design.peak) * by_gene
