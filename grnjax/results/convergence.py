"""Rank-normalised split R-hat and effective sample size (Vehtari et al. 2021).

ArviZ gives the same figures, but takes seconds to import and loops over the parameters.
"""

import numpy as np
from jaxtyping import Float
from scipy import fft
from scipy.special import ndtri
from scipy.stats import rankdata

Draws = Float[np.ndarray, "chains draws parameters"]
Figures = Float[np.ndarray, " parameters"]


def r_hat(draws: Draws) -> Figures:
    halves = _split(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    return np.maximum(_plain_r_hat(_normal_scores(halves)), _plain_r_hat(_normal_scores(folded)))


def bulk_ess(draws: Draws) -> Figures:
    return _plain_ess(_normal_scores(_split(draws)))


def tail_ess(draws: Draws) -> Figures:
    bounds = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
    return np.minimum(*(_plain_ess(_split(draws <= bound).astype(float)) for bound in bounds))


def _split(draws: Draws) -> Draws:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Draws) -> Draws:
    ranks = rankdata(draws.reshape(-1, draws.shape[2]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)


def _variances(draws: Draws) -> tuple[Figures, Figures]:
    """Within the chains, and of all draws together."""
    length = draws.shape[1]
    within = draws.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (length - 1) / length + draws.mean(axis=1).var(axis=0, ddof=1)


def _plain_r_hat(draws: Draws) -> Figures:
    within, total = _variances(draws)
    return np.sqrt(np.divide(total, within, out=np.full_like(total, np.inf), where=within > 0))


def _plain_ess(draws: Draws) -> Figures:
    chains, length, _ = draws.shape
    spectrum = fft.rfft(draws - draws.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = fft.irfft(np.mean(np.abs(spectrum) ** 2, axis=0), axis=0)[:length] / length
    within, total = _variances(draws)
    correlation = 1 - (within - covariance) / np.where(total > 0, total, np.inf)
    correlation[0] = 1
    # Geyer's rule: sums of neighbouring correlations are positive and fall.
    pairs = correlation[: length // 2 * 2].reshape(length // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=0).sum(axis=0) - 1
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
