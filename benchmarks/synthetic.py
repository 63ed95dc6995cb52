"""Random networks to judge defaults on, from a model that none of our methods assumes.

Each gene has mRNA and protein. Its regulators form modules that multiply, and the modules' effects
add up between no and full transcription. Molecular noise follows the chemical Langevin equation.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from grnjax.data.dataset import Dataset
from grnjax.data.design import Intervention, Stimuli

_STEP = 1.0
_TIMES = np.arange(0.0, 1001, 50)
_MODULES = 3
_BOUND = np.array(list(itertools.product([0, 1], repeat=_MODULES)), bool)


@dataclass(frozen=True)
class Network:
    source: np.ndarray
    target: np.ndarray
    module: np.ndarray
    opposes: np.ndarray
    """Whether the regulator keeps its module from working."""
    threshold: np.ndarray
    hill: np.ndarray
    module_effect: np.ndarray
    basal: np.ndarray
    decay: np.ndarray
    protein_decay: np.ndarray | None

    @property
    def genes(self) -> tuple[str, ...]:
        return tuple(f"G{k + 1}" for k in range(len(self.basal)))

    def truth(self) -> pd.DataFrame:
        activates = (self.module_effect[self.target, self.module] > 0) != self.opposes
        genes = np.array(self.genes)
        return pd.DataFrame(
            {
                "source": genes[self.source],
                "target": genes[self.target],
                "sign": np.where(activates, "+", "-"),
            }
        )

    def transcription(self, acting: np.ndarray, shift: np.ndarray | float) -> np.ndarray:
        ratio = (acting[:, self.source] / self.threshold) ** self.hill
        working = np.ones((len(acting), *self.module_effect.shape))
        factors = np.where(self.opposes, 1, ratio) / (1 + ratio)
        np.multiply.at(working, (slice(None), self.target, self.module), factors)
        chance = np.where(_BOUND, working[:, :, None], 1 - working[:, :, None]).prod(axis=-1)
        rate = np.clip((self.basal + shift)[..., None] + self.module_effect @ _BOUND.T, 0, 1)
        return np.sum(chance * rate, axis=-1)

    def run(
        self,
        start: np.ndarray,
        times: np.ndarray,
        rng: np.random.Generator,
        *,
        shift: np.ndarray | float = 0.0,
        until: float = np.inf,
        left: np.ndarray | float = 1.0,
        noise: float = 0.0,
    ) -> np.ndarray:
        """mRNA by [experiment, time, gene]. `shift` moves basal transcription until `until`."""
        mrna, protein, courses = start.copy(), start.copy(), []
        marks = np.round(times / _STEP).astype(int)

        def advanced(level: np.ndarray, made: np.ndarray, rate: np.ndarray) -> np.ndarray:
            kick = noise * np.sqrt(rate * (made + level) * _STEP) * rng.normal(size=level.shape)
            return np.maximum(level - np.expm1(-rate * _STEP) * (made - level) + kick, 0)

        for step in range(marks[-1] + 1):
            if step in marks:
                courses.append(mrna)
            made = left * self.transcription(protein, shift * (step * _STEP < until))
            if self.protein_decay is not None:
                protein = advanced(protein, mrna, self.protein_decay)
            mrna = advanced(mrna, made, self.decay)
            if self.protein_decay is None:
                protein = mrna
        return np.stack(courses, axis=1)

    def rest(self) -> np.ndarray:
        start = np.full((1, len(self.basal)), 0.5)
        return self.run(start, np.array([1500.0]), np.random.default_rng(0))[0, 0]


class Study(NamedTuple):
    data: Dataset
    network: Network


def random_network(
    genes: int, rng: np.random.Generator, *, proteins: bool = True, regulators: int | None = None
) -> Network:
    """Between 1.2 and 2.2 edges a gene, with or without hubs."""
    rank = np.arange(1, genes + 1)
    popularity = rng.permutation(rank ** -rng.uniform(0.3, 1.3) * (rank <= (regulators or genes)))
    chance = (popularity * (1 - np.eye(genes))).ravel()
    count = round(genes * rng.uniform(1.2, 2.2))
    pairs = rng.choice(genes**2, count, replace=False, p=chance / chance.sum())
    target, source = np.divmod(np.sort(pairs), genes)
    module = rng.integers(_MODULES, size=count)
    leads = ~pd.MultiIndex.from_arrays([target, module]).duplicated()
    effect = np.zeros((genes, _MODULES))
    effect[target, module] = rng.uniform(0.3, 1, count) * rng.choice([1, -1], count, p=[0.6, 0.4])
    up, down = (effect > 0).any(axis=1), (effect < 0).any(axis=1)
    basal = np.select([up & ~down, down & ~up], [rng.uniform(0, 0.15, genes), 1.0], 0.5)
    half_lives = np.clip(rng.normal(28, 9, (2, genes)), 5, 50)
    return Network(
        source,
        target,
        module,
        opposes=~leads & (rng.random(count) < 0.4),
        threshold=rng.uniform(0.05, 0.9, count),
        hill=np.clip(np.abs(rng.normal(2, 2, count)), 1, 8),
        module_effect=effect,
        basal=basal,
        decay=np.log(2) / half_lives[0],
        protein_decay=np.log(2) / half_lives[1] if proteins else None,
    )


def dataset_of(
    genes: Sequence[str], times: np.ndarray, courses: np.ndarray, **design: object
) -> Dataset:
    """Experiments are named 1, 2, ..."""
    return Dataset(
        genes=tuple(genes),
        values=courses.reshape(-1, len(genes)),
        time=np.tile(times, len(courses)),
        experiment=np.repeat(np.arange(1, len(courses) + 1), len(times)),
        replicate=np.ones(courses.shape[0] * len(times), int),
        scale="linear",
        **design,
    )


def measured(
    courses: np.ndarray, rng: np.random.Generator, absolute: float, relative: float
) -> np.ndarray:
    factor = np.exp(relative * rng.normal(size=courses.shape))
    return np.maximum(courses * factor + absolute * rng.normal(size=courses.shape), 0)


def perturbations(
    genes: int,
    seed: int,
    experiments: int = 5,
    knockouts: int = 0,
    *,
    times: np.ndarray = _TIMES,
    regulators: int | None = None,
) -> Study:
    """Noisy cells at rest, each pushed for half the time by a stimulus with unknown targets.

    The last `knockouts` experiments lose one regulator each instead.
    """
    rng = np.random.default_rng([seed, genes, 0])
    network = random_network(genes, rng, regulators=regulators)
    total = experiments + knockouts
    shift, left = np.zeros((total, genes)), np.ones((total, genes))
    pushed = rng.random((experiments, genes)) < 1 / 3
    shift[:experiments] = pushed * (rng.random((experiments, genes)) - network.basal)
    lost = rng.permutation(np.unique(network.source))[:knockouts]
    left[experiments + np.arange(len(lost)), lost] = 0
    start = np.tile(network.rest(), (total, 1))
    start = network.run(start, np.array([200.0]), rng, noise=0.05)[:, 0]
    courses = network.run(start, times, rng, shift=shift, until=500, left=left, noise=0.05)
    on = np.eye(experiments)
    stimuli = Stimuli(
        tuple(f"P{k + 1}" for k in range(experiments)),
        {str(k + 1): ((0.0, tuple(on[k])), (500.0, tuple(0 * on[k]))) for k in range(experiments)},
    )
    declared = [
        Intervention(str(experiments + k + 1), network.genes[g]) for k, g in enumerate(lost)
    ]
    values = measured(courses, rng, 0.02, 0.07)
    data = dataset_of(network.genes, times, values, stimuli=stimuli, interventions=declared)
    return Study(data, network)


def relaxations(genes: int, seed: int, experiments: int = 4) -> Study:
    """Cells without molecular noise, relaxing from random starts."""
    rng = np.random.default_rng([seed, genes, 1])
    network = random_network(genes, rng, proteins=bool(seed % 2))
    times = np.arange(0.0, 201, 10)
    courses = network.run(rng.random((experiments, genes)), times, rng)
    return Study(dataset_of(network.genes, times, measured(courses, rng, 0.05, 0.0)), network)
