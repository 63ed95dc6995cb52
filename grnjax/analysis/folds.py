"""Splits data and prior knowledge into what a fit may see and what it must predict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from grnjax.analysis.design import stimuli_by_experiment, unlabelled
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.results.scenario import courses

_FEWEST_TIMES = 4
"""A course with fewer loses no block."""


class Fold(NamedTuple):
    hidden: Bool[np.ndarray, " samples"]
    starts: Bool[np.ndarray, " samples"]
    """The last samples before those that are hidden: predictions start from them."""
    whole: list[str]
    """The experiments that are held out whole. The others lose a block of time at most."""

    def training(self, data: Dataset, *, keep_shape: bool) -> Dataset:
        """Masked values keep the shape, and with it the compilation."""
        if keep_shape:
            return replace(data, values=np.where(self.hidden[:, None], np.nan, data.values))
        return data.of_rows(~self.hidden & ~np.isin(data.experiment, self.whole))

    def test(self, data: Dataset) -> Dataset:
        return data.of_rows(self.hidden | self.starts)


def usual_folds(data: Dataset) -> int:
    """Of three folds of four courses, one would be fitted to only half of the data."""
    return 4 if len(set(courses(data)) - {data.control}) == 4 else 3


def folds_of(data: Dataset, count: int, rng: np.random.Generator) -> list[Fold]:
    """Every sample that can be predicted is hidden in one fold.

    A course is held out whole unless it is the only one, or has a stimulus that the rest would not
    show. Then it loses another block of time in each fold.
    """
    timed, left_in = courses(data), {data.control, *unlabelled(data)}
    candidates = [
        name
        for group in (timed, data.steady)
        for name in rng.permutation(group).tolist()
        if name not in left_in
    ]
    stimuli, lone = stimuli_by_experiment(data), set(timed or data.experiments) - {data.control}
    wholes = []
    for number in range(count):
        whole = candidates[number::count]
        unseen = stimuli.columns[~stimuli.drop(whole).any()]
        shown = [name for name in whole if not stimuli.loc[name, unseen].any()]
        wholes.append([name for name in shown if {name} != lone])
    in_blocks = [name for name in candidates if not any(name in whole for whole in wholes)]

    folds = []
    for number, whole in enumerate(wholes):
        hidden, starts = np.zeros((2, len(data.time)), bool)
        for place, name in enumerate([*whole, *in_blocks]):
            rows = data.experiment == name
            times = np.unique(data.time[rows])
            block = times[:0]
            if name in whole:
                block = times if name in data.steady else times[1:]
            elif len(times) >= _FEWEST_TIMES:
                block = np.array_split(times[1:], count)[(place - len(whole) + number) % count]
            if len(block):
                hidden |= rows & np.isin(data.time, block)
                starts |= rows & np.isin(data.time, times[times < block[0]][-1:])
        folds.append(Fold(hidden, starts, whole))
    return folds


def known_pairs(prior: Prior | None, data: Dataset) -> set[tuple[str, str]]:
    """The edges between genes that the prior calls present, under the data's names."""
    edges = () if prior is None else prior.edges
    pairs = (data.symbols([edge.source, edge.target]) for edge in edges if edge.sign != 0)
    return {(source, target) for source, target in pairs if source not in data.stimuli.names}


def without_targets(prior: Prior, targets: set[str], data: Dataset) -> Prior:
    """Stimuli keep their edges."""
    kept = (
        edge
        for edge in prior.edges
        if data.symbols([edge.target])[0] not in targets or edge.source in data.stimuli.names
    )
    return replace(prior, edges=tuple(kept))
