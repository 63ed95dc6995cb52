"""The scales that expression values come in, and the way to concentrations and back."""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from grnjax.data.depth import depth_spread
from grnjax.errors import listing, require

Conversion = Callable[[np.ndarray], np.ndarray]

# For `counts`, Dataset has divided by the size factors before these apply.
_CONVERSIONS: dict[str, tuple[Conversion, Conversion]] = {
    "linear": (np.asarray, np.asarray),
    "log2": (np.exp2, np.log2),
    "log10": (lambda values: 10.0**values, np.log10),
    "ln": (np.exp, np.log),
    "log2p1": (lambda values: np.exp2(values) - 1, lambda levels: np.log2(levels + 1)),
    "log1p": (np.expm1, np.log1p),
    "neglog2": (lambda values: np.exp2(-values), lambda levels: -np.log2(levels)),
    "counts": (np.asarray, np.asarray),
}
SCALES = tuple(_CONVERSIONS)


class LogScale(NamedTuple):
    """A value is `unit` × ln(concentration + `pseudocount`)."""

    unit: float
    pseudocount: float = 0.0


LOG_SCALES = {
    "log2": LogScale(1 / log(2)),
    "log10": LogScale(1 / log(10)),
    "ln": LogScale(1.0),
    "log2p1": LogScale(1 / log(2), 1.0),
    "log1p": LogScale(1.0, 1.0),
    "neglog2": LogScale(-1 / log(2)),
}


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
            scale not in ("linear", "log2p1", "log1p") or not _too_negative(values),
            f"{worst}, too far below zero for noise on the scale {scale}. For log ratios, give "
            "their base as the scale (log2, log10 or ln). z-scores have lost their levels: give "
            "the values before standardising, or use NetGenerator without a scale.",
        )


def _too_negative(values: np.ndarray) -> bool:
    """Noise about zero is small beside the signal, and no gene stays well below zero."""
    seen = ~np.isnan(values)
    scaled = np.where(seen, values, 0) / np.nanmax(np.abs(values))
    size = np.sqrt(np.sum(scaled**2) / seen.sum())
    below = np.sqrt(np.sum(np.minimum(scaled, 0) ** 2) / seen.sum())
    means = scaled.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return bool(below > 0.2 * size or means.min() < -0.2 * size)


def appearance(values: np.ndarray) -> str:
    """What the values look like, as a help in choosing the scale."""
    seen = values[~np.isnan(values)]
    low, high = seen.min(), seen.max()
    if np.mean(seen < 0) > 0.1:
        guess = "log ratios or ΔCt values"
    elif np.all(seen == np.round(seen)) and high > 50:
        guess = "counts"
    elif depth_spread(values) > 2:
        guess = "estimated counts, or concentrations that move together"
    elif 2 < high < 30 and low > high / 20:
        guess = "either logarithms or concentrations"
    else:
        guess = "concentrations"
    return f"The values run from {low:.4g} to {high:.4g} and look like {guess}."
