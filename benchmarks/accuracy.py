"""Average precision and time of every method on the public data, beside a random-forest baseline.

Self-edges and stimulus edges are left out. Every run includes its own compilation. The fits are
kept in the results folder, where other scripts' --fits finds them.
"""

import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import grnjax
from benchmarks.common import parser, write_json
from benchmarks.datasets import GROUPS, Case, cases
from benchmarks.forest import forest_edges
from benchmarks.timing import peak_gb
from grnjax.analysis.pairs import aligned_pairs
from grnjax.data.read import read_gold

METHODS = {"path": "LatentPath", "slope": "SlopeMatching", "netgenerator": "NetGenerator"}
SHORT = {
    "slope": {"chains": 2, "warmup": 200, "draws": 300, "max_tree_depth": 6},
    "netgenerator": {"resamples": 4},
}
BINS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)


def run(
    method: str, case: Case, seed: int, short: bool, keep: Path
) -> tuple[dict[str, object], pd.DataFrame]:
    jax.clear_caches()
    began, row = time.perf_counter(), {}
    if method == "forest":
        edges = forest_edges(case.data, seed)
    else:
        settings = getattr(grnjax, METHODS[method])(**SHORT.get(method, {}) if short else {})
        fit = grnjax.infer(case.data, settings, seed=seed, progress=False)
        edges = fit.edges().query("source_type == 'gene'")
        row = {"trusted": fit.diagnosis.ok, "sweeps": fit.diagnosis.figures.get("sweeps")}
    row["seconds"] = time.perf_counter() - began
    row["peak_gb"] = peak_gb()
    if method != "forest":
        fit.save(keep)
    score = grnjax.score(edges, case.gold, self_edges=False)
    row |= {"average_precision": score.average_precision, "true_edges": score.true_edges}
    if (chosen := score.selection) is not None:
        row |= {
            "selected_true": chosen.true_positives + chosen.wrong_signs,
            "selected_false": chosen.false_positives,
            "wrong_signs": chosen.wrong_signs,
        }
    return row, aligned_pairs(edges, read_gold(case.gold), self_edges=False, count_decay=False)


def calibration(pairs: dict[str, list[pd.DataFrame]], folder: Path) -> None:
    """The share of true edges among those given about the same probability."""
    picture = Figure(figsize=(5, 4.6), layout="constrained")
    axes = picture.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for (group, tables), marker in zip(pairs.items(), "os^vDP", strict=False):
        table = pd.concat(tables)
        bins = table.groupby(pd.cut(table["rank"], BINS, include_lowest=True), observed=True)
        curve = bins.agg(stated=("rank", "mean"), true=("present", "mean"), edges=("rank", "size"))
        print(f"Calibration, {group}:", curve.round(3).to_string(), sep="\n")
        error = np.sqrt(curve["true"] * (1 - curve["true"]) / curve["edges"])
        axes.errorbar(curve["stated"], curve["true"], error, marker=marker, label=group, capsize=2)
    axes.set(xlabel="stated probability", ylabel="share of edges that are true")
    axes.legend()
    picture.savefig(folder / "calibration.png", dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    everything = [*METHODS, "forest"]
    arguments.add_argument("--methods", nargs="+", choices=everything, default=everything)
    arguments.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    arguments.add_argument("--networks", type=int, nargs="+", default=(1, 2, 3))
    arguments.add_argument("--short", action="store_true", help=f"use {SHORT}")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    jax.config.update("jax_enable_compilation_cache", False)
    rows, pairs = [], {}
    for group in options.groups:
        for method in options.methods:
            for number, case in enumerate(cases(options.data, group), 1):
                if number not in options.networks:
                    continue
                keep = options.out / f"{group}-{case.name}-{method}.nc"
                row, table = run(method, case, options.seed, options.short, keep)
                rows.append({"group": group, "network": case.name, "method": method, **row})
                print(rows[-1], flush=True)
                write_json(options.out, "accuracy", rows)
                table.to_csv(options.out / f"pairs_{group}_{case.name}_{method}.csv")
                if method == "path" and group.startswith("dream"):
                    pairs.setdefault(group, []).append(table)
    means = pd.DataFrame(rows).groupby(["group", "method"], sort=False).mean(numeric_only=True)
    print(means.round(3).to_string())
    if {"path", "forest"} <= set(options.methods):
        seconds = means["seconds"].unstack()
        print("Time of the latent path over the forest's:")
        print((seconds["path"] / seconds["forest"]).round(2).to_string())
    if pairs:
        calibration(pairs, options.out)


if __name__ == "__main__":
    main()
