"""The paper's structure search (its Figure 2), as one traceable function."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.netgenerator import screen, submodel
from grnjax.methods.netgenerator.lbfgs import choose, pick
from grnjax.methods.netgenerator.problem import (
    Courses,
    Grid,
    Layout,
    Model,
    Problem,
    Rules,
    rank_of,
)
from grnjax.methods.netgenerator.screen import Estimate
from grnjax.methods.netgenerator.submodel import Drive, Fitted, Target

_BASIC, _GROWING, _HIGHER_ORDER, _PRUNING, _DONE = range(5)
_FITTED_PER_MOVE = 3


class Assembly(NamedTuple):
    """The sub-models, along a leading axis of genes."""

    fitted: Fitted
    included_as: Int[Array, " genes"]
    """Each gene's turn in the outer loop; -1 until it has had one."""
    promise: Float[Array, "genes sources"]
    """How well each source explains the gene, alone or beside its connections; lower is better."""


def assemble(problem: Problem, courses: Courses, layout: Layout) -> Assembly:
    """The outer loop: include the gene whose basic sub-model fits best, improve it, and go on."""
    grid, genes = problem.grid, courses.shape[-1]
    targets = Target(
        jnp.moveaxis(courses, -1, 0), jnp.moveaxis(problem.measured.weight, -1, 0), problem.rules
    )
    stimulus = jnp.arange(problem.rules.allowed.shape[1]) >= genes

    def include(turn: Array, state: tuple[Assembly, Array]) -> tuple[Assembly, Array]:
        assembly, acting = state
        included = assembly.included_as >= 0
        drive = submodel.drive_of(grid, acting)
        rates, paths = screen.responses(grid, drive, layout.stages)
        forward = stimulus.at[:genes].set(included)

        def basic(target: Target) -> Estimate:
            gram = screen.products(paths[:, :1], target)
            return _basic_model(gram, rates, target.rules, stimulus, forward, layout)

        basics = jax.vmap(basic)(targets)
        gene = jnp.argmin(jnp.where(included, jnp.inf, jnp.nan_to_num(basics.cost, nan=1e30)))
        target = pick(targets, gene)
        gram = screen.products(paths, target)
        fitted = _improved(pick(basics, gene), gram, rates, grid, drive, target, layout)
        promise = _promise(fitted, gram, rates, target.rules, layout)
        # Later genes see this one's simulation; earlier ones saw its data, as global feedback.
        path = submodel.simulate(fitted.model, grid, drive, target.course[0], layout.stages)
        path = jnp.where(grid.knocked_out[:, gene], target.course, path)
        entry = Assembly(fitted, turn, promise)
        assembly = jax.tree.map(lambda rows, row: rows.at[gene].set(row), assembly, entry)
        return assembly, acting.at[..., gene].set(path)

    blank = Assembly(_unfitted(len(stimulus), layout), jnp.array(-1), jnp.zeros(len(stimulus)))
    empty = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (genes, *leaf.shape)), blank)
    return jax.lax.fori_loop(0, genes, include, (empty, courses))[0]


def _unfitted(sources: int, layout: Layout) -> Fitted:
    model = Model(
        jnp.zeros(sources, bool),
        jnp.ones((), int),
        -jnp.ones(()),
        jnp.zeros(sources),
        jnp.zeros(2 * layout.sigmoid),
    )
    return Fitted(
        model, jnp.full((), jnp.inf, float), jnp.full((), jnp.inf, float), jnp.array(False)
    )


def _estimates(
    structures: Array, order: Array, gram: Array, rates: Array, rules: Rules, layout: Layout
) -> Estimate:
    return jax.vmap(lambda each: screen.estimate(each, order, gram, rates, rules, layout))(
        structures
    )


def _additions(connected: Bool[Array, " sources"], rules: Rules) -> Bool[Array, " sources"]:
    return rules.allowed & ~connected & (connected.sum() < rules.most_connections)


def _worth_growing(old: Estimate | Fitted, new: Estimate | Fitted, rules: Rules) -> Array:
    return old.cost - new.cost > rules.grow_threshold * old.error


def _basic_model(
    gram: Array, rates: Array, rules: Rules, stimulus: Array, forward: Array, layout: Layout
) -> Estimate:
    """The inner loop: decay, fixed edges and one input, grown from inputs and included genes."""
    toggles, first_order = jnp.eye(len(stimulus), dtype=bool), jnp.ones((), int)

    def grow(state: tuple[Estimate, Array, Array]) -> tuple[Estimate, Array, Array]:
        current, first, _ = state
        connected = current.model.connected
        needs_input = first & ~(connected & stimulus).any()
        needs_input &= (_additions(connected, rules) & stimulus).any()
        offered = _additions(connected, rules) & jnp.where(needs_input, stimulus, forward)
        options = _estimates(connected | toggles, first_order, gram, rates, rules, layout)
        best = pick(options, jnp.argmin(jnp.where(offered, options.cost, jnp.inf)))
        useful = (current.cost > rules.allowed_error) & _worth_growing(current, best, rules)
        grown = offered.any() & (needs_input | useful)
        return choose(grown, best, current), jnp.array(False), grown

    bare = screen.estimate(rules.required, first_order, gram, rates, rules, layout)
    yes = jnp.array(True)
    return jax.lax.while_loop(lambda state: state[2], grow, (bare, yes, yes))[0]


def _improved(
    basic: Estimate,
    gram: Array,
    rates: Array,
    grid: Grid,
    drive: Drive,
    target: Target,
    layout: Layout,
) -> Fitted:
    """Fits the basic sub-model, then grows it, raises its order and prunes it.

    All four phases are turns of one loop, so that the batched fit is compiled once.
    """
    rules, sources = target.rules, len(target.rules.allowed)
    toggles, only_one = jnp.eye(sources, dtype=bool), jnp.arange(sources) == 0

    def move(state: tuple[Fitted, Array]) -> tuple[Fitted, Array]:
        current, phase = state
        connected, order = current.model.connected, current.model.order
        offered = jnp.stack(
            [
                only_one,
                _additions(connected, rules),
                only_one & (order < layout.stages),
                connected & ~rules.required,
            ]
        )[phase]
        rewired = (phase == _GROWING) | (phase == _PRUNING)
        order = jnp.minimum(order + (phase == _HIGHER_ORDER), layout.stages)
        options = _estimates(connected ^ (toggles & rewired), order, gram, rates, rules, layout)
        rank = rank_of(jnp.where(offered, options.cost, jnp.inf))
        places = jnp.minimum(jnp.arange(_FITTED_PER_MOVE), offered.sum() - 1)
        ranked = (rank == places[:, None]) @ jnp.arange(sources)
        fits = jax.vmap(lambda guess: submodel.fit(guess, grid, drive, target, layout))(
            pick(options.model, ranked)
        )
        best = pick(fits, jnp.argmin(fits.cost))
        harmless = (best.cost <= rules.allowed_error) | (
            best.cost - current.cost <= rules.prune_threshold * current.error
        )
        wanted = jnp.where(phase == _PRUNING, harmless, _worth_growing(current, best, rules))
        taken = offered.any() & jnp.isfinite(best.cost) & (wanted | (phase == _BASIC))
        current = choose(taken, best, current)
        phase += ~taken | (phase == _BASIC)
        good_enough = current.cost <= rules.allowed_error
        return current, jnp.where(good_enough, jnp.maximum(phase, _PRUNING), phase)

    start = _unfitted(sources, layout)._replace(model=basic.model)
    return jax.lax.while_loop(lambda state: state[1] < _DONE, move, (start, jnp.array(_BASIC)))[0]


def _promise(fitted: Fitted, gram: Array, rates: Array, rules: Rules, layout: Layout) -> Array:
    sources, connected = len(rules.allowed), fitted.model.connected
    toggles = jnp.eye(sources, dtype=bool)
    roomy = layout._replace(slots=min(layout.slots + 1, sources))
    structures = jnp.concatenate([toggles, connected | toggles])
    costs = _estimates(structures, jnp.ones((), int), gram, rates, rules, roomy).cost.reshape(2, -1)
    ranks = rank_of(jnp.where(rules.allowed & ~connected, costs, jnp.inf))
    return jnp.minimum(ranks[0] + 0.5, ranks[1])
