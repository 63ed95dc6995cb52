"""Does the suggested knockout teach more about the network than a random one?

Each simulated network is fitted to three perturbation experiments. A knockout is then added, either
the best suggestion or one drawn evenly from all genes, and the network is fitted again. The arms
share the first three experiments, the noise of the fourth and the sampler's seed. Average precision
is over the edges between genes.
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

import grnjax
from benchmarks.common import write_json
from benchmarks.prediction.fits import fit_parser, kept_fit
from benchmarks.synthetic import dataset_of, measured, random_network
from grnjax.data.design import Intervention, Stimuli

GENES, FIRST_SEED = 10, 200
STIMULI = ("P1", "P2", "P3")
TIMES = np.arange(0.0, 1001, 50)


class Plan(NamedTuple):
    stimuli: tuple[str, ...] = ()
    knockouts: tuple[str, ...] = ()
    until: float = np.inf
    """When the stimuli are taken away."""

    def stimulus_rows(self) -> tuple[tuple[float, tuple[float, ...]], ...]:
        on = (0.0, tuple(float(name in self.stimuli) for name in STIMULI))
        return (on,) if self.until == np.inf else (on, (self.until, (0.0,) * len(STIMULI)))


FIRST_PLANS = [Plan((name,), until=500.0) for name in STIMULI]


class Laboratory:
    """A random network on which any plan can be carried out, as in `synthetic.perturbations`."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, GENES, 2])
        self.seed, self.network = seed, random_network(GENES, rng)
        pushed = rng.random((len(STIMULI), GENES)) < 1 / 3
        self._shifts = pushed * (rng.random(pushed.shape) - self.network.basal)
        self._rest = self.network.rest()

    def measure(self, plan: Plan, number: int) -> np.ndarray:
        """By (time, gene). The noise depends on `number`, not on the plan."""
        rng, network = np.random.default_rng([self.seed, number, 3]), self.network
        start = network.run(self._rest[None], np.array([200.0]), rng, noise=0.05)[:, 0]
        shift = np.isin(STIMULI, plan.stimuli) @ self._shifts
        left = 1.0 - np.isin(network.genes, plan.knockouts)
        course = network.run(
            start, TIMES, rng, shift=shift, until=plan.until, left=left, noise=0.05
        )
        return measured(course[0], rng, 0.02, 0.07)

    def fit(self, plans: Sequence[Plan], options: argparse.Namespace) -> grnjax.Fit:
        named = {str(number + 1): plan for number, plan in enumerate(plans)}
        data = dataset_of(
            self.network.genes,
            TIMES,
            np.array([self.measure(plan, number) for number, plan in enumerate(plans)]),
            stimuli=Stimuli(STIMULI, {name: plan.stimulus_rows() for name, plan in named.items()}),
            interventions=[
                Intervention(name, gene) for name, plan in named.items() for gene in plan.knockouts
            ],
        )
        label = "-".join((str(len(plans)), *plans[-1].stimuli, *plans[-1].knockouts))
        return kept_fit(data, options, f"laboratory-{self.seed}-{label}")

    def precision(self, fit: grnjax.Fit) -> float:
        edges = fit.edges().query("source_type == 'gene'")
        return grnjax.score(edges, self.network.truth(), self_edges=False).average_precision


def one_network(seed: int, options: argparse.Namespace) -> dict[str, object]:
    laboratory = Laboratory(seed)
    first = laboratory.fit(FIRST_PLANS, options)
    ranked, before = first.suggest_experiments()["knockout"], laboratory.precision(first)
    best = ranked[ranked != ""].iloc[0]
    drawn = np.random.default_rng([seed, 4]).permutation(first.data.genes)[: options.random]
    gains = {
        gene: laboratory.precision(laboratory.fit([*FIRST_PLANS, Plan((), (gene,))], options))
        - before
        for gene in sorted({best, *drawn.tolist()})
    }
    random = np.mean([gains[gene] for gene in drawn])
    return {
        "seed": seed,
        "gene": best,
        "before": before,
        "suggested": gains[best],
        "random": random,
    }


def main() -> None:
    arguments = fit_parser(__doc__, needs_data=False)
    arguments.add_argument("--networks", type=int, default=120)
    arguments.add_argument("--random", type=int, default=2, help="knockouts in the random arm")
    options = arguments.parse_args()
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + options.networks):
        rows.append(one_network(seed, options))
        print(rows[-1], flush=True)
        write_json(options.out, "closed_loop", rows)
    table = pd.DataFrame(rows)[["before", "suggested", "random"]]
    table["difference"] = table["suggested"] - table["random"]
    print("Average precision, and its gain in each arm:")
    print(table.agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main()
