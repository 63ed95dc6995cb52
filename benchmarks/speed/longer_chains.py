"""How far the default run's doubtful edge probabilities lie from those of a much longer run.

An edge is in doubt if either run gives it between 0.1 and 0.9. Every run has a seed of its own.
`confidence` is what the edge table gives, and `sampled` the sampler's probability before it is
blended with association.
"""

import time

import pandas as pd

import grnjax
from benchmarks.common import parser, write_json
from benchmarks.datasets import GROUPS, Case, cases


def _run(case: Case, seed: int, **settings: int) -> tuple[pd.DataFrame, dict[str, float]]:
    began = time.process_time()
    method = grnjax.LatentPath(**settings)
    fit = grnjax.infer(case.data, method, regulators=case.regulators, seed=seed)
    edges = fit.edges().query("source_type == 'gene'").set_index(["target", "source"])
    edges["sampled"] = fit.details["sampled_probability"].to_series()
    lengths = {name: int(fit.diagnosis.figures[name]) for name in ("warmup", "sweeps")}
    return edges[["confidence", "sampled"]], lengths | {"cpu_s": time.process_time() - began}


def compared(case: Case, times: int, seeds: int) -> dict[str, object]:
    runs = [_run(case, seed) for seed in range(seeds)]
    figures = runs[0][1]
    long, long_figures = _run(
        case, seeds, warmup=times * figures["warmup"], max_sweeps=times * figures["sweeps"]
    )
    row: dict[str, object] = {}
    for kind in long:
        pairs = (pd.DataFrame({"usual": usual[kind], "long": long[kind]}) for usual, _ in runs)
        doubtful = [both[((both - 0.5).abs() < 0.4).any(axis=1)] for both in pairs]
        row[f"doubtful_{kind}"] = list(map(len, doubtful))
        row[f"difference_{kind}"] = [
            float((both["usual"] - both["long"]).abs().mean()) for both in doubtful
        ]
    return row | figures | {f"long_{name}": value for name, value in long_figures.items()}


def main() -> None:
    arguments = parser(__doc__)
    usual = ["dream4-100", "bsubtilis-a"]
    arguments.add_argument("--groups", nargs="+", choices=GROUPS, default=usual)
    arguments.add_argument("--times", type=int, default=20, help="how much longer")
    arguments.add_argument("--seeds", type=int, default=4, help="how many default runs")
    options = arguments.parse_args()
    rows = []
    for group in options.groups:
        case = next(cases(options.data, group))
        rows.append({"group": group, **compared(case, options.times, options.seeds)})
        print(rows[-1], flush=True)
        write_json(options.out, "longer_chains", rows)


if __name__ == "__main__":
    main()
