"""Redraws each gene's regulators, their responses, its stimuli and all its weights.

The columns of its regression are:

- Candidates: the gene's present regulators, filled up with draws from a proposal q over regulators
  and responses. Below, q is its density over the responses' prior.
- Variants: two of the present edges, each with its response moved by a symmetric step.
- The stimuli and the intercept.

A gene with k regulators can hold them in L!/(L - k)! ways in its L slots and in M!/(M - k)! ways
among M candidates, the other candidates being draws from q. On that larger space, a slot beside k
other regulators takes candidate c rather than none with the odds

    prior odds(c) × Bayes factor(c) / (q(c) (L - k) (M - k)).

The Bayes factor integrates over all weights under normal priors. To keep their signs' priors exact,
each weight is carried along as its standardised distance from its conditional mean, which leaves
volume as it is; the signs that each choice would give multiply its odds.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, Bool, Float, Int

from grnjax.methods.path import priors
from grnjax.methods.path.design import PathModel
from grnjax.methods.path.moves.blocks import in_blocks
from grnjax.methods.path.moves.regression import Prior, drawn_weights
from grnjax.methods.path.moves.timing import retimed
from grnjax.methods.path.proposal import Proposal, Tally, log_proposal, proposed
from grnjax.methods.path.randomness import normal, uniforms
from grnjax.methods.path.unknowns import Response, Unknowns
from grnjax.models.sweep import swept

NEW_CANDIDATES, VARIANTS = 8, 2
_FARTHEST = 5.0


class Columns(NamedTuple):
    source: Int[Array, " columns"]
    log_odds: Float[Array, " columns"]
    """Of inclusion, over the proposal's probability."""
    response_log_prior: Float[Array, " columns"]
    sd: Float[Array, " columns"]
    positive_share: Float[Array, " columns"]
    required: Bool[Array, " columns"]


class Sites(NamedTuple):
    """The slots, then the stimuli and the intercept."""

    column: Int[Array, " sites"]
    """-1 where a site is empty."""
    weight: Float[Array, " sites"]


def redraw_edges(
    key: Array,
    model: PathModel,
    unknowns: Unknowns,
    proposal: Proposal,
    with_timing: Bool[Array, ""],
) -> tuple[Unknowns, Tally]:
    """The tally is of each edge's inclusion probability, given all that this move holds fixed.

    The weights are redrawn first, alone or `with_timing`.
    """
    edges, count = unknowns.edges, len(unknowns.kinetics)
    first_fixed = model.slots + NEW_CANDIDATES + VARIANTS
    width = first_fixed + edges.stimulus_weight.shape[1] + 1
    for_noise, for_candidates, for_genes, for_timing = uniforms(
        key,
        (count, model.design.gap.size),
        (6, count, first_fixed),
        (count, 4, width),
        (count, 6 + model.slots),
    )
    regulator, response, varied = _candidates(for_candidates, model, unknowns, proposal)
    sd, positive_share = priors.of_columns(model, unknowns.pooled, regulator)
    own_column = np.append(np.arange(model.slots), np.arange(first_fixed, width))
    column = jnp.where(edges.weights != 0, own_column, -1)
    slot = jnp.column_stack(
        [column[:, : model.slots], np.full((count, NEW_CANDIDATES), -1), varied]
    )
    kinetics, response, gram, weight, _ = retimed(
        *(model, unknowns, regulator, response, slot),
        *(Prior(sd, normal(for_genes[:, 0]), column), positive_share[:, own_column]),
        *(model.narrowed(normal(for_noise)), for_timing, with_timing),
    )
    columns = _columns(model, unknowns, proposal, regulator, response, sd, positive_share)
    sites, inclusion = in_blocks(
        jax.vmap(partial(_redraw_gene, model, with_timing)),
        (gram, columns, Sites(column, weight), varied, for_genes[:, 1:]),
        (0,) * 5,
    )

    tally = _tally(model, columns.source, response, inclusion)
    held = sites.column[:, : model.slots]
    regulator, response = jax.tree.map(
        lambda each: jnp.take_along_axis(each, jnp.maximum(held, 0), axis=1), (regulator, response)
    )
    edges = edges.with_weights(sites.weight)
    edges = edges._replace(regulator=jnp.where(held >= 0, regulator, -1), response=response)
    return unknowns._replace(edges=edges, kinetics=kinetics), tally


def _tally(
    model: PathModel,
    source: Int[Array, "genes columns"],
    response: Response,
    inclusion: Float[Array, "genes columns"],
) -> Tally:
    fields = model.narrowed(jnp.stack(response, axis=1))
    fields = jnp.pad(
        fields, ((0, 0), (1, 0), (0, source.shape[1] - fields.shape[2])), constant_values=1
    )
    of_source = model.narrowed(source[..., None] == jnp.arange(model.knowledge.allowed.shape[1]))
    return jnp.matmul(fields * model.narrowed(inclusion[:, None]), of_source, precision="highest")


def _candidates(
    uniform: Array, model: PathModel, unknowns: Unknowns, proposal: Proposal
) -> tuple[Int[Array, "genes candidates+variants"], Response, Int[Array, "genes variants"]]:
    """Also the slot that each variant belongs to, or -1."""
    edges = unknowns.edges
    for_drawn, for_variants = uniform[..., :-VARIANTS], uniform[..., -VARIANTS:]
    drawn = proposed(unknowns.pooled, proposal, for_drawn[:5])

    filled = edges.regulator >= 0
    order = jnp.argsort(for_drawn[5, :, : model.slots] - filled, axis=1)
    order = jnp.pad(order, ((0, 0), (0, VARIANTS)))[:, :VARIANTS]
    present = edges.regulator, edges.response
    regulator, response = jax.tree.map(lambda each: jnp.take_along_axis(each, order, 1), present)
    step, jump = 0.05 ** for_variants[2] * normal(for_variants[:2]), for_variants[3]
    moved = Response(
        response.threshold_log_odds + 1.5 * step[0],
        response.log_hill + 0.5 * step[1],
        response.delay + (jump < 0.2) - (jump > 0.8),
    )

    def joined(present: Array, drawn: Array, variant: Array) -> Array:
        own = jnp.where(filled, present, drawn[:, : model.slots])
        return jnp.column_stack([own, drawn[:, model.slots :], variant])

    regulator, response = jax.tree.map(joined, present, drawn, (jnp.maximum(regulator, 0), moved))
    return regulator, response, jnp.where(np.arange(VARIANTS) < filled.sum(1)[:, None], order, -1)


def _columns(
    model: PathModel,
    unknowns: Unknowns,
    proposal: Proposal,
    regulator: Array,
    response: Response,
    sd: Array,
    positive_share: Array,
) -> Columns:
    pooled, source = unknowns.pooled, priors.with_stimuli(model, regulator)
    cells, last = (np.arange(len(source))[:, None], source), ((0, 0), (0, 1))
    log_odds = priors.edge_prior(model, pooled, source)[0] - priors.edge_penalty(model)[cells]
    after = (0, 0), (0, source.shape[1] - regulator.shape[1] + 1)
    of_response = priors.response_log_prior(model, pooled, response)
    of_proposal = log_proposal(pooled, proposal, regulator, response) - of_response
    return Columns(
        jnp.pad(source, last, constant_values=model.knowledge.allowed.shape[1]),
        jnp.pad(log_odds, last) - jnp.pad(of_proposal, after),
        jnp.pad(of_response, after),
        sd,
        positive_share,
        jnp.pad(model.knowledge.required[cells], last, constant_values=True),
    )


def _redraw_gene(
    model: PathModel,
    with_timing: Bool[Array, ""],
    gram: Float[Array, "columns columns+2"],
    columns: Columns,
    sites: Sites,
    varied: Int[Array, " variants"],
    uniform: Float[Array, "3 columns"],
) -> tuple[Sites, Float[Array, " columns"]]:
    width, count, slots = len(gram), len(sites.column), model.slots
    index, first_fixed = np.arange(width), slots + NEW_CANDIDATES + VARIANTS
    signed = count if model.signed_stimuli else slots
    # The regression's white noise serves one draw of the weights only.
    redrawn = _redraw_weights(gram, columns, sites, uniform[2], model.fixed_signs)
    sites = sites._replace(weight=jnp.where(with_timing, sites.weight, redrawn))

    def redraw_site(carry: tuple, item: tuple) -> tuple[tuple, Array]:
        (gram, sites, is_candidate), (site, variant, toss, distance) = carry, item
        # A variant that belongs to no slot changes nothing.
        active = site >= 0
        held = jnp.where(active, sites.column[site], -1)
        others = jnp.where(np.arange(count) == site, -1, sites.column)
        gram = swept(gram, held)

        log_prior, required = _site_log_prior(columns, others[:slots], site, held, is_candidate)
        either = (index == held) | (index == variant)
        of_variant = jnp.where(either, columns.response_log_prior, -jnp.inf)
        log_prior = jnp.where(active, jnp.where(variant >= 0, of_variant, log_prior), -jnp.inf)
        may_be_empty = ~required & (variant < 0)
        log_odds, weights = _choices(gram, columns, sites, site, others, distance, signed)
        log_odds += jnp.append(log_prior, jnp.where(may_be_empty | ~active, 0, -jnp.inf))
        probability = jax.nn.softmax(log_odds)
        choice = jnp.sum(probability.cumsum() <= toss * probability.sum())
        changes = active & jnp.isfinite(probability).all()
        choice = jnp.where(changes & (choice < width), choice, jnp.where(changes, -1, held))

        column = jnp.where(np.arange(count) == site, choice, sites.column)
        sites = Sites(column, jnp.where(changes, weights(choice), sites.weight))
        is_candidate ^= either & (variant >= 0) & (choice == variant)
        inclusion = jnp.where(changes, probability[:-1], index == held) * (variant < 0)
        return (swept(gram, choice), sites, is_candidate), inclusion

    # The intercept is always there, so it takes no turn.
    turns = VARIANTS + count - 1
    items = (
        jnp.append(varied, np.arange(count - 1)),
        np.append(np.arange(first_fixed - VARIANTS, first_fixed), np.full(count - 1, -1)),
        uniform[0, :turns],
        normal(uniform[1, :turns]),
    )
    start = gram, sites, jnp.asarray(index < first_fixed - VARIANTS)
    (_, sites, _), inclusion = jax.lax.scan(redraw_site, start, items)
    return sites, inclusion.sum(axis=0)


def _site_log_prior(
    columns: Columns,
    in_other_slots: Int[Array, " slots"],
    site: Array,
    held: Array,
    is_candidate: Bool[Array, " columns"],
) -> tuple[Float[Array, " columns"], Bool[Array, ""]]:
    """Each column's prior odds for this site, and whether the site holds a fixed edge."""
    slots, filled = len(in_other_slots), in_other_slots >= 0
    required = (held >= 0) & columns.required[held]
    taken = jnp.any(filled[:, None] & (columns.source[in_other_slots, None] == columns.source), 0)
    eligible = is_candidate & ~taken & (~required | (columns.source == columns.source[held]))
    arrangements = (slots - filled.sum()) * (slots + NEW_CANDIDATES - filled.sum())
    in_slot = jnp.where(eligible, -jnp.log(jnp.maximum(arrangements, 1)), -jnp.inf)
    own_column = np.arange(len(eligible)) == site + NEW_CANDIDATES + VARIANTS
    of_stimulus = jnp.where(own_column, 0, -jnp.inf)
    return columns.log_odds + jnp.where(site < slots, in_slot, of_stimulus), required


def _choices(
    gram: Array,
    columns: Columns,
    sites: Sites,
    site: Array,
    others: Int[Array, " sites"],
    distance: Array,
    signed: int,
) -> tuple[Float[Array, " columns+1"], Callable[[Array], Float[Array, " sites"]]]:
    """For each column in `site`, and last for none: the log Bayes factor, and all the weights.

    Only the first `signed` sites can have a prior that favours a sign.
    """
    held, now = sites.column[site], sites.weight[site]
    precision = jnp.maximum(jnp.diagonal(gram), columns.sd**-2)
    mean = gram[:, -2] / precision
    distance = jnp.where(held >= 0, (now - mean[held]) * jnp.sqrt(precision[held]), distance)
    own = mean + distance / jnp.sqrt(precision)
    without = (others >= 0) * (sites.weight + gram[others, held] * now)

    def weights(choice: Array) -> Array:
        chosen = jnp.where(choice >= 0, own[choice], 0)
        rest = without - (others >= 0) * gram[others, choice] * chosen
        return jnp.where(np.arange(len(others)) == site, chosen, rest)

    rows = others[:signed]
    given_way = without[:signed, None] - gram[rows, :-1] * jnp.append(own, 0)
    plus, minus = (
        jnp.where(rows >= 0, priors.sign_log_factor(side, columns.positive_share[rows]), 0)[:, None]
        for side in (1.0, -1.0)
    )
    log_bayes_factor = (precision * mean**2 - jnp.log(precision * columns.sd**2)) / 2
    log_bayes_factor += priors.sign_log_factor(own, columns.positive_share)
    signs = jnp.where(given_way > 0, plus, minus).sum(axis=0)
    # Early on, a weight can be far out. Its distance would make a wild weight of a vaguer column.
    stays = (jnp.abs(distance) > _FARTHEST) & (np.arange(len(signs)) != held % len(signs))
    return jnp.where(stays, -jnp.inf, jnp.append(log_bayes_factor, 0) + signs), weights


def _redraw_weights(
    gram: Array, columns: Columns, sites: Sites, uniform: Array, fixed_signs: bool
) -> Float[Array, " sites"]:
    """Proposes all weights from their normal conditional, and accepts by their signs' prior."""
    held, share = sites.column, columns.positive_share[sites.column]
    weight, free = sites.weight, held >= 0
    if fixed_signs:
        # Data that contradict a fixed sign would refuse every such proposal. So the others are
        # drawn given these weights, of which one is first drawn on its own side of 0.
        pinned = free & ((share == 0) | (share == 1))
        free &= ~pinned
        out = jnp.where(pinned, held, -1)
        gram = jax.lax.scan(lambda now, each: (swept(now, each), None), gram, out)[0]
        gram = gram.at[:, -2].add(-jnp.sum(gram[:, held] * pinned * weight, axis=1))
        site = jnp.sum(pinned.cumsum() <= uniform[0] * pinned.sum()) % len(held)
        sd, side = gram[held[site], held[site]] ** -0.5, 2 * share[site] - 1
        reach = jnp.maximum(side * (weight[site] / sd + gram[held[site], -2] * sd), -30)
        drawn = side * sd * (reach - ndtri((1 - uniform[1]) * ndtr(reach)))
        change = jnp.where(pinned[site] & (side * drawn > 0), drawn - weight[site], 0)
        gram = gram.at[:, -2].add(-gram[:, held[site]] * change)
        weight = weight.at[site].add(change)
    fresh = jnp.where(free, drawn_weights(gram, held), weight)
    new, old = (priors.sign_log_factor(each, share).sum() for each in (fresh, sites.weight))
    accepted = (jnp.log(uniform[2]) < new - old) & jnp.isfinite(fresh).all()
    return jnp.where(accepted, fresh, sites.weight)
