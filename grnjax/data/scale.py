"""The scales that expression values come in, and the way to concentrations and back."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from grnjax.errors import InputError, listing, require

log = logging.getLogger("grnjax")

Conversion = Callable[[np.ndarray], np.ndarray]

# For `counts`, Dataset has divided by the size factors before these apply.
_CONVERSIONS: dict[str, tuple[Conversion, Conversion]] = {
    "linear": (np.asarray, np.asarray),
    "log2": (np.exp2, np.log2),
    "log10": (lambda values: 10.0**values, np.log10),
    "ln": (np.exp, np.log),
    "log2p1": (lambda values: np.exp2(values) - 1, lambda levels: np.log2(levels + 1)),
    "neglog2": (lambda values: np.exp2(-values), lambda levels: -np.log2(levels)),
    "counts": (np.asarray, np.asarray),
}
SCALES = tuple(_CONVERSIONS)
LOG_SCALES = ("log2", "log10", "ln", "log2p1", "neglog2")


def to_concentration(values: np.ndarray, scale: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        return _CONVERSIONS[scale][0](values)


def from_concentration(levels: np.ndarray, scale: str) -> np.ndarray:
    """On a log scale, a concentration of zero is infinitely far down."""
    with np.errstate(divide="ignore"):
        return _CONVERSIONS[scale][1](np.maximum(levels, 0))


def check_name(scale: str | None) -> None:
    require(
        scale is None or scale in SCALES,
        f"Unknown scale {scale!r}. Choose one of {listing(SCALES)}.",
    )


def check_values(values: np.ndarray, genes: Sequence[str], scale: str | None) -> None:
    """Refuses values that cannot be on the declared scale."""
    if not np.isfinite(values).any() or np.isinf(values).any():
        return  # Dataset says why.
    lowest = np.fmin.reduce(values, axis=0)
    if np.any(lowest < 0):
        worst = f"{genes[int(np.nanargmin(lowest))]} falls to {np.nanmin(lowest):.4g}"
        require(scale != "counts", f"{worst}, and a count cannot be negative. Give the raw counts.")
        require(
            scale not in ("linear", "log2p1") or not _too_negative(values),
            f"{worst}, too far below zero for noise on the scale {scale}. For log ratios, give "
            "their base as the scale (log2, log10 or ln). z-scores have lost their levels: give "
            "the values before standardising, or use NetGenerator without a scale.",
        )
    elif scale != "counts" and (spread := _library_spread(values)) > 1.25:
        message = (
            "The values look like raw counts: they are whole numbers, and the samples' totals "
            f"differ {spread:.2g}-fold. Give the scale counts to have them normalised. If they are "
            "not counts, divide them by 1000 and keep the decimals."
        )
        # In a handful of genes, the total can move with the biology.
        if scale is not None and len(genes) >= 10:
            raise InputError(message)
        log.warning("%s", message)


def _too_negative(values: np.ndarray) -> bool:
    """Noise about zero is small beside the signal, and no gene stays well below zero."""
    seen = ~np.isnan(values)
    scaled = np.where(seen, values, 0) / np.nanmax(np.abs(values))
    size = np.sqrt(np.sum(scaled**2) / seen.sum())
    below = np.sqrt(np.sum(np.minimum(scaled, 0) ** 2) / seen.sum())
    means = scaled.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return bool(below > 0.2 * size or means.min() < -0.2 * size)


def _library_spread(values: np.ndarray) -> float:
    """How far both the totals and the size factors of whole numbers differ; 1 for other values."""
    if any(np.any(sample % 1 > 0) for sample in values) or not 50 < np.nanmax(values) < 2**53:
        return 1.0
    totals, factors = np.nansum(values, axis=1), size_factors(values)
    totals = totals[totals > 0]
    spread = totals.max() / totals.min()
    return float(spread if factors is None else min(spread, factors.max() / factors.min()))


def appearance(values: np.ndarray) -> str:
    """What the values look like, as a help in choosing the scale."""
    seen = values[~np.isnan(values)]
    low, high = seen.min(), seen.max()
    if np.mean(seen < 0) > 0.1:
        guess = "log ratios or ΔCt values"
    elif np.all(seen == np.round(seen)) and high > 50:
        guess = "counts"
    elif 2 < high < 30 and low > high / 20:
        guess = "either logarithms or concentrations"
    else:
        guess = "concentrations"
    return f"The values run from {low:.4g} to {high:.4g} and look like {guess}."


def size_factors(counts: np.ndarray) -> np.ndarray | None:
    """Median-of-ratios factor of each sample; None if no gene is counted in every sample."""
    measured = ~np.isnan(counts).all(axis=1)
    everywhere = np.all(counts[measured] > 0, axis=0)
    if not everywhere.any() or not measured.any():
        return None
    logs = np.log(counts[np.ix_(measured, everywhere)])
    factors = np.ones(len(counts))
    factors[measured] = np.exp(np.median(logs - logs.mean(axis=0), axis=1))
    return factors
