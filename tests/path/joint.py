"""The latent-path model written forwards in NumPy, as its documentation states it."""

import numpy as np
from scipy.special import expit, ndtr

from grnjax.methods.path import model as constants
from grnjax.methods.path.model import Pooled, Unknowns, Wiring
from grnjax.methods.path.scales import HUB_PRIOR_SD, VARIANCE_SHAPE, hub_prior_centre


def draw_parameters(rng, model):
    """From the prior, by rejecting whole draws that break a constraint."""
    known, regulators = model.knowledge, len(model.regulators)
    genes, sources = known.allowed.shape
    kind = (np.arange(sources) >= regulators) * 1
    hub_centre = np.asarray(hub_prior_centre(model))
    typical = np.append(constants.TRAIT_SPREAD, [constants.WEIGHT_SD] * 2)
    while True:
        sds = typical * np.sqrt(VARIANCE_SHAPE / rng.gamma(VARIANCE_SHAPE, size=6))
        hubs = rng.normal(hub_centre, HUB_PRIOR_SD)
        first, second = np.exp(hubs[:, 1])[kind], np.exp(hubs[:, 1] - hubs[:, 0])[kind]
        log_odds = np.log(rng.gamma(first) + 1e-300) - np.log(rng.gamma(second) + 1e-300)
        chance = expit(np.where(known.informed, known.log_odds, log_odds))
        present = known.required | (known.allowed & (rng.random(chance.shape) < chance))
        sign = np.where(rng.random(chance.shape) < known.positive_share, 1, -1)
        gain = present * sign * np.abs(rng.normal(size=chance.shape)) * sds[4:][kind]
        intercept = rng.normal(0, constants.INTERCEPT_SD, genes)
        basal = intercept + np.minimum(gain[:, :regulators], 0).sum(axis=1)
        if basal.min() >= 0 and present[:, :regulators].sum(axis=1).max() <= model.slots:
            break
    order = np.argsort(~present[:, :regulators], axis=1, kind="stable")[:, : model.slots]
    shares = rng.dirichlet(np.ones(model.design.filters.shape[2]))
    wiring = Wiring(
        np.where(np.take_along_axis(present, order, 1), order, -1),
        np.take_along_axis(gain, order, 1),
        rng.normal(size=(genes, model.slots, 2)),
        rng.choice(len(shares), (genes, model.slots), p=shares),
        gain[:, regulators:],
        intercept,
    )
    centre = rng.normal(constants.TRAIT_CENTRE, constants.TRAIT_CENTRE_SD)
    offsets = rng.normal(0, constants.BATCH_SD, (genes, model.batch_contrasts.shape[1]))
    traits = np.hstack([rng.normal(centre, sds[:4], (genes, 4)), offsets])
    return wiring, traits, Pooled(centre, sds[:4], sds[4:], hubs, log_odds, np.log(shares))


def draw_everything(rng, model):
    """Parameters, activities and the design with measurements, and the first levels."""
    wiring, traits, pooled = draw_parameters(rng, model)
    design = model.design
    decay, process, noise = np.exp(traits[:, :3].T) + np.array([[0], [1e-7], [1e-7]])
    relative = 0.999 * expit(traits[:, 3])
    low, high = np.sqrt(model.threshold_range)[:, wiring.regulator]
    threshold = (low + (high - low) * ndtr(wiring.shape[..., 0])) ** 2
    coefficient = 1 + 1.5 * np.exp(0.7 * wiring.shape[..., 1])
    offset = model.batch_contrasts @ traits[:, 4:].T

    activity = rng.normal(size=design.guess.shape)
    means, scatter = np.zeros((2, *design.counts.shape))
    first = rng.normal(constants.INITIAL_MEAN, constants.INITIAL_SD, activity.shape[1:])
    for e, level in enumerate(first):
        growths = 1 - relative + relative * design.loudness[:, e]
        for k in np.flatnonzero(design.real[:, e]):
            growth = growths[k]
            if k:
                active = activity[:, e, model.regulators] * design.activity_left[0, e]
                felt = (design.filters[k, e] @ active)[wiring.delay, wiring.regulator]
                felt = np.hypot(np.maximum(felt, 0), 1e-3)
                regulated = np.sum(wiring.gain / (1 + (threshold / felt) ** coefficient), axis=1)
                goal = wiring.intercept + regulated + wiring.stimulus_gain @ design.doses[k, e]
                kept = np.exp(-decay * design.gap[k, e])
                during = np.sqrt((growths[k - 1] + growth) / 2)
                variance = process * during * (1 - kept**2) / (1 - np.exp(-2 * decay))
                mean = kept * level + (1 - kept) * design.synthesis_left[0, e] * goal
                level = rng.normal(mean, np.sqrt(variance))
            activity[k, e] = rng.normal(level, np.sqrt(noise * growth * model.activity_noise))
            counts = design.counts[k, e]
            average = rng.normal(level, np.sqrt(noise * growth / np.maximum(counts, 1)))
            squares = noise * growth * 2 * rng.gamma(np.maximum(counts - 1, 0) / 2)
            if model.batches_multiply:
                average, squares = average * np.exp(offset), squares * np.exp(2 * offset)
            else:
                average = average + offset
            means[k, e], scatter[k, e] = average * (counts > 0), squares
    return Unknowns(activity, wiring, traits, pooled), (means, scatter), first
