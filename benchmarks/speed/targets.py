"""The speed targets, each as a ratio of CPU times within one run.

Every time is that of a whole `grnjax infer` with its report, in a process of its own.
"""

import compileall
import io
import subprocess
import tarfile
import tempfile
import time
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import parallel_config

from benchmarks.baselines import forest
from benchmarks.common import parser, write_json
from benchmarks.datasets import dream4
from benchmarks.speed.timing import Costs, command_costs, in_own_process
from benchmarks.synthetic import perturbations
from grnjax.engine.hardware import on_accelerator

ROOT = Path(__file__).parents[2]
RELEASE = "8a92ad0"
# In units of the forest's time on DREAM4's 100 genes: the Inferelator 0.6.4 (BBSR, 5 bootstraps) on
# the genome, and the first release on 1000 genes, which took 71 minutes where the forest took 82 s.
INFERELATOR_FORESTS, RELEASE_FORESTS = 5.6, 71 * 60 / 82
GENOME_GB = 4
ON_CPU = {"JAX_PLATFORMS": "cpu"}
# Compilation takes as long for a short run as for a long one.
_SHORT = ["--chains", "2", "--warmup", "8", "--max-sweeps", "8"]
_TURNS = 3


class Row(NamedTuple):
    work: str
    value: float
    against: str
    reference: float
    must_reach: float
    aim: float = np.nan
    peak_gb: float = np.nan
    """Of the command that `value` is about."""


class Bench:
    """Each public method gives the rows of one target."""

    def __init__(self, options: Namespace, scratch: Path) -> None:
        self._data, self._scratch = options.data.absolute(), scratch
        self._forest = cache(partial(in_own_process, _forest_seconds, self._data, options.trees))
        self._further = options.infer.split(",") if options.infer else []

    def dream4_100(self) -> list[Row]:
        return [self._compiled_before(100, must_reach=0.5, aim=0.2)]

    def dream4_10(self) -> list[Row]:
        return [self._compiled_before(10, must_reach=1.5, aim=0.5)]

    def genome(self) -> list[Row]:
        (costs,) = self._runs(self._genome())
        seconds = INFERELATOR_FORESTS * self._forest(100)
        work = "B. subtilis genome"
        return [
            Row(f"{work}, CPU s", costs.cpu_s, "the Inferelator", seconds, 0.5, 0.1, costs.peak_gb),
            Row(f"{work}, GB", costs.peak_gb, "the limit", GENOME_GB, 1),
        ]

    def thousand_genes(self) -> list[Row]:
        (costs,) = self._runs(self._simulated(1000, 100, experiments=20, points=21))
        seconds = RELEASE_FORESTS * self._forest(100)
        return [Row("1000 genes, CPU s", costs.cpu_s, "0.1.0", seconds, 0.1, np.nan, costs.peak_gb)]

    def growth(self) -> list[Row]:
        (small,), (large,) = (
            self._runs(self._simulated(genes, regulators, experiments=5, points=20))
            for genes, regulators in ((2500, 150), (5000, 300))
        )
        work, against = "5000 genes × 300 regulators", "4 × (2500 × 150)"
        return [
            Row(f"{work}, CPU s", large.cpu_s, against, 4 * small.cpu_s, 1, np.nan, large.peak_gb),
            Row(f"{work}, GB", large.peak_gb, against, 4 * small.peak_gb, 1),
        ]

    def compilation(self) -> list[Row]:
        """What a first run takes more than a second, here and in the first release."""
        release = self._scratch / "release"
        archive = subprocess.check_output(["git", "archive", RELEASE, "grnjax"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        for code in (ROOT, release):
            # Or the first run would also pay for Python's bytecode, which an install brings.
            compileall.compile_dir(code / "grnjax", quiet=1)
        # The difference of two times is noisy, so the versions take turns.
        pairs = [
            self._runs([*self._dream(10), *_SHORT], times=2, code=code)
            for code in (ROOT, release) * _TURNS
        ]
        extra = np.reshape([first.cpu_s - second.cpu_s for first, second in pairs], (_TURNS, 2))
        now, then = np.median(extra, axis=0).tolist()
        print("first compilation, here and in 0.1.0:", extra.round(1).tolist())
        return [
            Row("first compilation, CPU s", now, "0.1.0", then, 0.5, np.nan, pairs[0][0].peak_gb)
        ]

    def gpu(self) -> list[Row]:
        """On the clock and compiled before, against all cores of the card's own host."""
        if not in_own_process(on_accelerator):
            print("gpu: not measured, as there is no GPU.")
            return []
        card, host = (
            self._runs(self._genome(), times=2, platform=each)[1] for each in ({}, ON_CPU)
        )
        work = "B. subtilis genome on the GPU, s"
        return [Row(work, card.wall_s, "its host", host.wall_s, 1, 1 / 20, card.peak_gb)]

    def _compiled_before(self, size: int, must_reach: float, aim: float) -> Row:
        costs = self._runs(self._dream(size), times=2)[1]
        work, seconds = f"DREAM4, {size} genes, CPU s", self._forest(size)
        return Row(work, costs.cpu_s, "the forest", seconds, must_reach, aim, costs.peak_gb)

    def _runs(
        self, inputs: list[str], times: int = 1, code: Path = ROOT, platform: dict = ON_CPU
    ) -> list[Costs]:
        """From an empty cache."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        environment = platform | {
            "PYTHONPATH": str(code),
            "JAX_COMPILATION_CACHE_DIR": str(folder / "cache"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        costs = []
        for out in (folder / str(number) for number in range(times)):
            arguments = ["infer", *inputs, *self._further, "--out", str(out)]
            costs.append(command_costs(arguments, folder, environment))
            if not (out / "report.html").exists():
                raise SystemExit("The command wrote no report, so its time does not count.")
        return costs

    def _dream(self, size: int) -> list[str]:
        folder = self._data / "dream4"
        table = folder / f"insilico_size{size}_1_timeseries.tsv"
        return [str(table), "--scale=linear", f"--stimuli={folder}/stimuli_size{size}.csv"]

    def _genome(self) -> list[str]:
        folder = self._data / "real/bsubtilis-genome"
        tables = [f"--{name}={folder}/{name}.csv" for name in ("stimuli", "prior", "steady")]
        regulators = f"--regulators={folder}/regulators.txt"
        return [f"{folder}/expression.csv", "--scale=log2", regulators, *tables]

    def _simulated(self, genes: int, regulators: int, experiments: int, points: int) -> list[str]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        # A command's peak memory would start from this process's.
        in_own_process(_simulate, folder, genes, regulators, experiments, points)
        tables = f"--stimuli={folder}/stimuli.csv", f"--regulators={folder}/regulators.txt"
        return [f"{folder}/data.csv", "--scale=linear", *tables]


def _forest_seconds(data: Path, trees: int, size: int) -> float:
    case, forest.TREES, began = dream4(data, size, 1), trees, time.process_time()
    # Workers' time would not be counted.
    with parallel_config("sequential"):
        forest.forest_edges(case.data)
    return time.process_time() - began


def _simulate(folder: Path, genes: int, regulators: int, experiments: int, points: int) -> None:
    times = 50.0 * np.arange(points)
    data, network = perturbations(genes, 0, experiments, times=times, regulators=regulators)
    acting = dict.fromkeys([*(data.genes[k] for k in np.unique(network.source)), *data.genes])
    data.to_frame().to_csv(folder / "data.csv", index=False)
    data.stimuli.to_frame().to_csv(folder / "stimuli.csv", index=False)
    (folder / "regulators.txt").write_text("\n".join(list(acting)[:regulators]))


def main() -> None:
    names = [name.replace("_", "-") for name in vars(Bench) if not name.startswith("_")]
    arguments = parser(__doc__)
    arguments.add_argument("targets", nargs="*", help=f"by default all: {', '.join(names)}")
    arguments.add_argument("--infer", help="further options, as in --infer=--chains=8,--seed=1")
    arguments.add_argument("--trees", type=int, default=forest.TREES, help="of the forest")
    options = arguments.parse_args()
    for name in set(options.targets) - set(names):
        arguments.error(f"there is no target {name!r}; choose from {', '.join(names)}")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.targets or names:
            for row in getattr(bench, name.replace("-", "_"))():
                ratio = row.value / row.reference
                rows.append(row._asdict() | {"ratio": ratio, "met": ratio <= row.must_reach})
                print(rows[-1], flush=True)
                write_json(options.out, "targets", rows)
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
