"""The scales that expression values come in, and the way to concentrations and back."""

from collections.abc import Callable

import numpy as np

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
    everywhere = np.all(counts > 0, axis=0)
    if not everywhere.any():
        return None
    logs = np.log(counts[:, everywhere])
    return np.exp(np.median(logs - logs.mean(axis=0), axis=1))
