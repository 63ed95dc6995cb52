"""The times at which paths are sampled, and the filters that delay a regulator along them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from jaxtyping import Float

# However long an interval is, it gets at most this many times the typical number of steps.
_LONGEST_SPLIT = 4
_CLARITY_STEPS = (0.0, 0.25, 0.5)
_ENOUGH_NODES = 100


def substeps_for(series: Sequence[Float[np.ndarray, "times genes"]]) -> int:
    """More steps for clearer data, in which a step's error would pass for an edge.

    Successive changes of a gene are correlated by -1/2 if they are noise, and by up to 1 if they
    are its course.
    """
    changes = [np.diff(each, axis=0) for each in series]
    products = np.sum([np.nansum(each[1:] * each[:-1], axis=0) for each in changes], axis=0)
    squares = np.sum([np.nansum(each**2, axis=0) for each in changes], axis=0)
    clarity = np.median(products / np.maximum(squares, 1e-300))
    wanted = 1 + np.searchsorted(_CLARITY_STEPS, clarity, side="right")
    return int(np.clip(_ENOUGH_NODES // np.median([len(each) for each in series]), 1, wanted))


def nodes_of(
    samples: np.ndarray, switches: np.ndarray, typical: float, substeps: int
) -> Float[np.ndarray, " nodes"]:
    """Sample times, the stimuli's switches between them, and even steps in long intervals."""
    marks = np.union1d(samples, switches[(switches > samples[0]) & (switches < samples[-1])])
    pieces = []
    for start, end in pairwise(marks):
        # Rounds down at one and a half, whatever rounding the time unit has brought.
        steps = np.ceil(substeps * (end - start) / typical - 0.5 - 1e-6)
        count = int(np.clip(steps, 1, _LONGEST_SPLIT * substeps))
        pieces.append(np.linspace(start, end, count, endpoint=False))
    return np.concatenate([*pieces, marks[-1:]])


def delay_filters(
    nodes: np.ndarray, delays: Sequence[float], switches: np.ndarray
) -> Float[np.ndarray, "delays steps nodes"]:
    """Row k gives a regulator's delayed level in the middle of the step that ends at node k.

    It reads only the nodes before k. A step that saw its own end would need a Jacobian for every
    feedback loop, and could not tell cause from effect.
    """
    count, gaps = len(nodes), np.diff(nodes, prepend=nodes[0])
    at = np.eye(count)
    filters = np.zeros((len(delays), count, count))
    for rows, delay in zip(filters, delays, strict=True):
        rows[0] = lagging = at[0]
        trend = np.zeros(count)
        for k in range(1, count):
            # The last step's trend carries on, but no farther than it was seen, nor past a switch.
            reach = 0 if nodes[k - 1] in switches else min(gaps[k] / 2, gaps[k - 1])
            rows[k] = _lagged(lagging, at[k - 1], at[k - 1] + reach * trend, gaps[k] / 2, delay)
            lagging = _lagged(lagging, at[k - 1], at[k], gaps[k], delay)
            trend = (at[k] - at[k - 1]) / gaps[k]
    return filters


def _lagged(
    lagging: np.ndarray, start: np.ndarray, end: np.ndarray, time: float, delay: float
) -> np.ndarray:
    """The exact first-order lag of a level that goes straight from `start` to `end`."""
    if delay == 0:
        return end
    caught_up = -np.expm1(-time / delay)
    return lagging + caught_up * (start - lagging) + (1 - caught_up * delay / time) * (end - start)
