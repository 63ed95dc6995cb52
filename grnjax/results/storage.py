"""`fit.nc`: a result as a netCDF-4 tree. docs/storage.md describes the format."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.data.dataset import PER_SAMPLE, Dataset
from grnjax.data.design import Intervention, Stimuli
from grnjax.data.prior import KnownEdge, Prior
from grnjax.errors import InputError, require
from grnjax.results.result import Diagnosis, Provenance, Result

FORMAT_VERSION = 1
_ARRAY_GROUPS = ("draws", "summaries", "stats", "details")


def save(result: Result, path: str | os.PathLike[str]) -> None:
    root = xr.Dataset(
        attrs={
            "grnjax_format": FORMAT_VERSION,
            "dynamics": result.dynamics,
            "kind": result.kind,
            "diagnosis": json.dumps(asdict(result.diagnosis)),
            "provenance": json.dumps(result.provenance and asdict(result.provenance)),
        }
    )
    edges = xr.Dataset({name: ("row", _plain(column)) for name, column in result.edges.items()})
    groups = {name: getattr(result, name) for name in _ARRAY_GROUPS}
    tree = xr.DataTree.from_dict(
        {"/": root, "data": _data_group(result.data), "edges": edges, **groups}
    )
    tree.to_netcdf(Path(path), engine="h5netcdf")


def load(path: str | os.PathLike[str]) -> Result:
    try:
        with xr.open_datatree(Path(path), engine="h5netcdf", decode_timedelta=False) as stored:
            tree = stored.load()
    except OSError as error:
        raise InputError(f"{path} cannot be opened as a stored fit: {error}") from error
    require("grnjax_format" in tree.attrs, f"{path} was not written by grnjax.")
    require(
        tree.attrs["grnjax_format"] <= FORMAT_VERSION,
        f"{path} was written by a newer grnjax. Upgrade grnjax to open it.",
    )
    edges = tree["edges"].to_dataset().to_dataframe().reset_index(drop=True)
    return Result(
        data=_data_from(tree["data"].to_dataset()),
        dynamics=tree.attrs["dynamics"],
        kind=tree.attrs["kind"],
        edges=edges.astype({"source": str, "target": str, "source_type": str}),
        diagnosis=Diagnosis(**json.loads(tree.attrs["diagnosis"])),
        provenance=_provenance_from(tree.attrs["provenance"]),
        **{name: tree[name].to_dataset() for name in _ARRAY_GROUPS},
    )


def _plain(column: pd.Series) -> np.ndarray:
    return column.to_numpy(None if pd.api.types.is_numeric_dtype(column) else str)


def _data_group(data: Dataset) -> xr.Dataset:
    design = {
        "scale": data.scale,
        "control": data.control,
        "stimuli": asdict(data.stimuli),
        "interventions": [asdict(each) for each in data.interventions],
    }
    columns = {
        name: (("sample", "gene")[: column.ndim], column)
        for name in PER_SAMPLE
        if (column := getattr(data, name)) is not None
    }
    return xr.Dataset(columns, {"gene": list(data.genes)}, {"design": json.dumps(design)})


def _data_from(group: xr.Dataset) -> Dataset:
    design = json.loads(group.attrs["design"])
    rows = {
        experiment: tuple((time, tuple(doses)) for time, doses in course)
        for experiment, course in design["stimuli"]["rows"].items()
    }
    return Dataset(
        genes=tuple(group["gene"].values.tolist()),
        scale=design["scale"],
        control=design["control"],
        stimuli=Stimuli(tuple(design["stimuli"]["names"]), rows),
        interventions=tuple(Intervention(**each) for each in design["interventions"]),
        **{name: group[name].values for name in PER_SAMPLE if name in group},
    )


def _provenance_from(text: str) -> Provenance | None:
    fields = json.loads(text)
    if fields is None:
        return None
    if fields["prior"] is not None:
        known = [{**edge, "evidence": tuple(edge["evidence"])} for edge in fields["prior"]["edges"]]
        fields["prior"] = Prior(tuple(KnownEdge(**edge) for edge in known))
    if fields["regulators"] is not None:
        fields["regulators"] = tuple(fields["regulators"])
    return Provenance(**fields)
