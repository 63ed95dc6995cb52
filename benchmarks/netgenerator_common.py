"""Arguments, data and output shared by the NetGenerator benchmarks."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import grnjax

RESULTS = Path(__file__).parent / "results"


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    folder = os.environ.get("GRNJAX_DATA")
    made.add_argument("--data", type=Path, default=folder, help="the public data; or GRNJAX_DATA")
    return made


def data_folder(arguments: argparse.Namespace) -> Path:
    if arguments.data is None:
        raise SystemExit("Give the folder of public benchmark data by --data or GRNJAX_DATA.")
    return arguments.data


def crosstalk(folder: Path, kind: str) -> Iterator[tuple[grnjax.Dataset, pd.DataFrame]]:
    """The data and the true edges of every system of one kind: lct, fct or nct."""
    folder = folder / "crosstalk"
    for truth in sorted(folder.glob(f"{kind}_*_truth.csv")):
        table = truth.with_name(truth.name.replace("_truth", ""))
        yield grnjax.read(table, stimuli=folder / "stimuli.csv"), pd.read_csv(truth)


def measures(fit: grnjax.Fit, truth: pd.DataFrame) -> dict[str, float]:
    """The paper's measures, with the diagonal counted."""
    score = grnjax.score(fit.edges(), truth, count_decay=True).selection
    names = ("sensitivity", "specificity", "precision", "f_measure")
    return {name: getattr(score, name) for name in names} | {"J": float(fit.details["total_error"])}


def result_path(name: str) -> Path:
    RESULTS.mkdir(exist_ok=True)
    return RESULTS / name
