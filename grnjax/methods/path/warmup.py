"""Warm-up: the chains settle, and calibrate the density between spans of sweeps."""

from typing import Any, TypeAlias

import jax
import numpy as np

from grnjax.engine.chains import Chains
from grnjax.engine.job import Job
from grnjax.engine.lanes import spread, taken
from grnjax.engine.programs import NO_OPTIMISATION, QUICK_COMPILATION, compiled_call, packed
from grnjax.engine.progress import progress_bar
from grnjax.methods.path.calibration import FIRST_MODEL_ERROR, recalibrated
from grnjax.methods.path.kernel import next_round
from grnjax.methods.path.plan import AVERAGED, LINK, Plan
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.start import start_of
from grnjax.methods.path.unknowns import KINETICS

States: TypeAlias = Any
"""A `kernel.State` of NumPy arrays, with the chains first."""

# The spans at whose end the network comes in, and the edges are judged.
_NETWORK, _JUDGED = 2, 9
_INPUT_SHIFT, _RESTART_ERROR = 1.2, 0.45
_LOOKS, _FEW_VALUES = 8, 4000
# In log likelihood per measurement. The comparison is about this noisy, and the linear scale is
# that of mass action.
_LINK_MARGIN = 0.02


def warm_up(chains: Chains, problem: Problem, plan: Plan, job: Job) -> None:
    ends = plan.span_ends
    if chains.steps == 0:
        # Noise and loadings are found first, or edges would stand in for them.
        states = _half_on_the_log_scale(problem, chains.states)
        chains.states = _without_network(problem, states, ends[_NETWORK])
    with progress_bar("Warm-up", plan.warmup, job.progress) as advance:
        for span in range(1, len(ends)):
            if chains.reach(ends[span], advance=advance):
                chains.states = _after_span(problem, plan, chains.states, span)


def _after_span(problem: Problem, plan: Plan, states: States, span: int) -> States:
    ends = plan.span_ends
    states = next_round(problem.model, states, ends[span] - ends[span - 1])
    if span <= LINK:
        states = _compared_links(problem, states, span)
    else:
        states, _ = _calibrated(problem, states, span, _LOOKS)
    if span == AVERAGED - 1:
        return taken(states, np.arange(plan.chains) % len(states.sweeps))
    if span == _NETWORK:
        # Own inputs have stood in for the network so far, and would keep its edges out.
        return _with_inputs_shifted(problem, states, -_INPUT_SHIFT)
    if span == _JUDGED and states.calibration.model_error[0] > _RESTART_ERROR:
        # Edges that came in under a lower standard would keep each other in.
        states = _without_network(problem, states, ends[span + _NETWORK])
        return _with_inputs_shifted(problem, states, _INPUT_SHIFT)
    return states


def _with_inputs_shifted(problem: Problem, states: States, log_factor: float) -> States:
    unknowns, column = states.unknowns, KINETICS.index("input_sd")
    kinetics, log_scalars = unknowns.kinetics.copy(), unknowns.pooled.log_scalars.copy()
    kinetics[..., column] += log_factor
    # A centre outside a bounded prior could never move again.
    allowed = problem.model.priors["input_sd"].support(np.exp(log_scalars[:, column] + log_factor))
    log_scalars[:, column] += log_factor * np.asarray(allowed)
    pooled = unknowns.pooled._replace(log_scalars=log_scalars)
    calibration = states.calibration._replace(
        volatility=np.ones_like(states.calibration.volatility)
    )
    return states._replace(
        unknowns=unknowns._replace(kinetics=kinetics, pooled=pooled), calibration=calibration
    )


def _without_network(problem: Problem, states: States, until: int) -> States:
    edges = spread(states.unknowns.edges, start_of(problem).edges)
    return states._replace(
        unknowns=states.unknowns._replace(edges=edges),
        network_from=np.full_like(states.sweeps, until),
    )


def _half_on_the_log_scale(problem: Problem, states: States) -> States:
    even, odd = _halves(states)
    calibration = problem.model.calibration._replace(scale=problem.scales[1])
    return _interleaved(states, even, odd._replace(calibration=calibration))


def _compared_links(problem: Problem, states: States, span: int) -> States:
    """Each link's chains are calibrated apart, at one model error. The better half goes on."""
    halves = []
    for half in _halves(states):
        half, fit = _calibrated(problem, half, span, _LOOKS // 2)
        halves.append(half._replace(link_log_likelihood=half.link_log_likelihood + fit))
    if span == LINK:
        linear, logarithmic = (each.link_log_likelihood[0] / LINK for each in halves)
        return halves[int(logarithmic - linear > _LINK_MARGIN * problem.model.design.share.sum())]
    states = _interleaved(states, *halves)
    errors = states.calibration.model_error
    calibration = states.calibration._replace(model_error=np.full_like(errors, FIRST_MODEL_ERROR))
    return states._replace(calibration=calibration)


def _calibrated(problem: Problem, states: States, span: int, looks: int) -> tuple[States, float]:
    """From so many `looks` at the chains in turn. Also returns their median log likelihood."""
    calibration, model = taken(states.calibration, 0), jax.device_put(packed(problem.model))
    fits = []
    options = NO_OPTIMISATION if calibration.path.size <= _FEW_VALUES else QUICK_COMPILATION
    for look in range(looks):
        # The last spans are averaged, or their luck would stay in every chain's density.
        rate = 1 / (2 + (span >= AVERAGED) * (looks * (span - AVERAGED) + look))
        rate = 1 if (span, look) == (1, 0) else rate
        unknowns = taken(states.unknowns, (span * looks + look) % len(states.sweeps))
        arguments = model, calibration, unknowns, np.float32(rate)
        calibration, fit = jax.device_get(compiled_call(recalibrated, *arguments, **options))
        fits.append(fit)
    calibration = spread(states.calibration, calibration)
    return states._replace(calibration=calibration), float(np.median(fits))


def _halves(states: States) -> list[States]:
    """The even chains and the odd ones."""
    return [taken(states, slice(first, None, 2)) for first in (0, 1)]


def _interleaved(like: States, even: States, odd: States) -> States:
    def of_leaf(like: np.ndarray, even: np.ndarray, odd: np.ndarray) -> np.ndarray:
        both = np.empty_like(like)
        both[::2], both[1::2] = even, odd
        return both

    return jax.tree.map(of_leaf, like, even, odd)
