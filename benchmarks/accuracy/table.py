"""The default method beside the baselines, on every real, simulated and null data set: one table.

First on time courses alone, then with priors and steady samples. Self-edges and stimulus edges are
not scored. Fits and rankings are kept in the results folder, and --reuse takes those there.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import grnjax
from benchmarks.accuracy.answers import figures_of, judged_pairs
from benchmarks.baselines.correlation import correlation_edges
from benchmarks.baselines.forest import forest_edges
from benchmarks.common import parser, write_json
from benchmarks.datasets import DREAM, GROUPS, INFORMED, Case, cases
from grnjax.method_names import METHODS

BASELINES = ("correlation", "forest")
SHORT = {
    "path": {"warmup": 64, "max_sweeps": 64},
    "slope": {"chains": 2, "warmup": 200, "draws": 300, "max_tree_depth": 6},
    "netgenerator": {"resamples": 4},
}
BINS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
_COUNTS = ["selected", "true", "wrong_signs", "false_above_half", "stimulus_targets"]


def ranking(
    method: str, case: Case, stem: Path, seed: int, changes: dict[str, int]
) -> pd.DataFrame:
    """Its `attrs` hold the figures that are no part of the ranking."""
    began = time.perf_counter()
    if method == "correlation":
        edges = correlation_edges(case.data)
    elif method == "forest":
        edges = forest_edges(case.data, seed, case.regulators)
    else:
        settings = getattr(grnjax, METHODS[method])(**changes)
        fit = grnjax.infer(
            case.data,
            settings,
            prior=case.prior,
            regulators=case.regulators,
            seed=seed,
            progress=False,
        )
        fit.save(stem.with_suffix(".nc"))
        edges = fit.edges()
        of_stimuli = edges.query("selected and source_type == 'stimulus'")
        edges.attrs = {
            "trusted": fit.diagnosis.findings[0].ok,
            "model_error": fit.result.model_error,
            "stimulus_targets": np.sum(~of_stimuli["target"].isin(case.regulators or ())),
            "half_life": float(np.log(2) / fit.result.draws["decay"].median()),
        }
    edges.attrs["seconds"] = time.perf_counter() - began
    return edges


def table_of(rows: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """Scores are means over a group's networks, and counts are sums."""
    scores = rows.pivot_table("score", "group", "method", sort=False, dropna=False)[methods]
    first = rows[rows["method"] == methods[0]].groupby("group", sort=False)
    means = first.mean(numeric_only=True).drop(columns="score")
    means.update(first.sum(numeric_only=True, min_count=1).filter(_COUNTS))
    return scores.join(means).reindex(rows["group"].unique())


def calibration(pairs: dict[str, list[pd.DataFrame]], folder: Path) -> None:
    """The share of true edges among those given about the same probability."""
    picture = Figure(figsize=(5, 4.6), layout="constrained")
    axes = picture.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for (group, tables), marker in zip(pairs.items(), "os^vDP", strict=False):
        table = pd.concat(tables)
        bins = table.groupby(pd.cut(table["confidence"], BINS, include_lowest=True), observed=True)
        curve = bins.agg(
            stated=("confidence", "mean"), true=("present", "mean"), edges=("confidence", "size")
        )
        print(f"Calibration, {group}:", curve.round(3).to_string(), sep="\n")
        error = np.sqrt(curve["true"] * (1 - curve["true"]) / curve["edges"])
        axes.errorbar(curve["stated"], curve["true"], error, marker=marker, label=group, capsize=2)
    axes.set(xlabel="stated probability", ylabel="share of edges that are true")
    axes.legend()
    picture.savefig(folder / "calibration.png", dpi=110)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--methods", nargs="+", choices=[*METHODS, *BASELINES], default=["path", *BASELINES]
    )
    arguments.add_argument("--groups", nargs="+", default=[*GROUPS, *INFORMED], help=cases.__doc__)
    arguments.add_argument("--networks", type=int, nargs="+", default=(1, 2, 3))
    arguments.add_argument("--short", action="store_true", help=f"use {SHORT}")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--reuse", action="store_true")
    options = arguments.parse_args()
    rows, calibrated = [], {}
    for group in options.groups:
        for number, case in enumerate(cases(options.data, group), 1):
            for method in options.methods if number in options.networks else ():
                stem = options.out / f"{group}-{case.name}-{method}"
                kept = stem.with_suffix(f".seed{options.seed}.pickle")
                if not (options.reuse and kept.exists()):
                    changes = SHORT.get(method, {}) if options.short else {}
                    ranking(method, case, stem, options.seed, changes).to_pickle(kept)
                edges = pd.read_pickle(kept)
                pairs = judged_pairs(case, edges)
                figures = figures_of(case, pairs) | edges.attrs
                rows.append({"group": group, "network": case.name, "method": method, **figures})
                print(group, case.name, method, f"{figures.get('score', np.nan):.3f}", flush=True)
                write_json(options.out, "accuracy", rows)
                if method == "path" and group in (*DREAM, "bsubtilis-a", "bsubtilis-b"):
                    calibrated.setdefault(group, []).append(pairs)
    if calibrated:
        calibration(calibrated, options.out)
    print("Average precision; for hpn-bt20, descendant AUROC. The rest is of the first method.")
    table = table_of(pd.DataFrame(rows), options.methods)
    print(table.to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    main()
