"""The data and the measures that the NetGenerator benchmarks share."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import grnjax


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
