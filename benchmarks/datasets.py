"""The public data sets with a known network, by group."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import grnjax

GROUPS = ("dream4-10", "dream4-100", "dream3-10", "dream3-50", "irma", "sos")


class Case(NamedTuple):
    name: str
    data: grnjax.Dataset
    gold: Path


def dream4(folder: Path, size: int, network: int) -> Case:
    stem = f"{folder}/dream4/insilico_size{size}_{network}"
    stimuli = folder / f"dream4/stimuli_size{size}.csv"
    data = grnjax.read(f"{stem}_timeseries.tsv", scale="linear", stimuli=stimuli)
    return Case(str(network), data, Path(f"{stem}_goldstandard_signed.tsv"))


def cases(folder: Path, group: str) -> Iterator[Case]:
    kind, _, size = group.partition("-")
    if kind == "dream4":
        yield from (dream4(folder, int(size), network) for network in (1, 2, 3))
    elif kind == "dream3":
        for name in ("Ecoli1", "Yeast1", "Yeast3"):
            table = folder / f"dream3/InSilicoSize{size}-{name}-trajectories.tsv"
            gold = folder / f"dream3/DREAM3GoldStandard_InSilicoSize{size}_{name}.txt"
            yield Case(name, grnjax.read(table, scale="linear"), gold)
    elif kind == "irma":
        table = pd.concat(
            pd.read_csv(folder / f"irma/switch{way}_replicates.csv") for way in ("on", "off")
        )
        data = grnjax.read(table, scale="linear", stimuli=folder / "irma/stimuli.csv")
        yield Case("irma", data, folder / "irma/goldstandard_signed.tsv")
    else:
        data = grnjax.read(sorted(folder.glob("sos/Exp*.txt")), scale="linear")
        # The zeros at time 0 stand for no measurement.
        measured = data.time > 0
        columns = ("values", "time", "experiment", "replicate")
        data = replace(
            data, **{name: np.asarray(getattr(data, name))[measured] for name in columns}
        )
        yield Case("sos", data, folder / "sos/goldstandard.tsv")
