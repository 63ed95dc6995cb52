"""Which genes change when one regulator is knocked out or inhibited, in samples without a time.

A Hill function that was fitted in a regulator's usual range can miss what happens at zero.
"""

from collections import Counter

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from grnjax.data.dataset import Dataset
from grnjax.methods.path.rough import Levels

_FEWEST_REFERENCES = 6
# The robust z-score that counts half, and the probability of an edge behind a clear change.
_CLEAR_CHANGE, _DIRECT_SHARE = 4.0, 0.3


def knockout_evidence(
    data: Dataset, levels: Levels, regulators: tuple[str, ...], expected: float
) -> Float[np.ndarray, "genes regulators"]:
    """A probability, with the sign of the edge. A target's `expected` regulators share it out.

    Each sample is held against the others at rest under the same doses, most of which leave any one
    gene as it is.
    """
    at_rest = np.isin(data.experiment, data.steady)
    hits = Counter(each.experiment for each in data.interventions)
    doses, starts = data.doses, ~data.after_start
    usable = at_rest | (starts & ~np.isin(data.experiment, list(hits)))
    roots, score = np.sqrt(np.maximum(levels, 0)), np.zeros((len(data.genes), len(regulators)))
    for each in data.interventions:
        own = data.experiment == each.experiment
        if each.gene not in regulators or hits[each.experiment] > 1 or not at_rest[own].all():
            continue
        others = np.ma.masked_invalid(roots[usable & ~own & (doses == doses[own][0]).all(axis=1)])
        if len(others) < _FEWEST_REFERENCES:
            continue
        usual = np.ma.median(others, axis=0)
        spread = 1.48 * np.ma.median(np.abs(others - usual), axis=0)
        change = np.ma.masked_invalid(roots[own]).mean(axis=0) - usual
        found = (-change / (spread + usual / 100)).filled(0) * np.sign(1 - each.remaining)
        column = score[:, regulators.index(each.gene)]
        np.copyto(column, found, where=np.abs(found) > np.abs(column))
    score[np.array(data.genes)[:, None] == np.array(regulators)] = 0
    clear = expit(2 * (np.abs(score) - _CLEAR_CHANGE))
    rivals = np.maximum(clear.sum(axis=1, keepdims=True) / (2 * expected), 1)
    return np.sign(score) * _DIRECT_SHARE * clear / rivals
