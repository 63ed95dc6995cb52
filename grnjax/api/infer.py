"""`infer`: from a dataset to a fit."""

import json
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from grnjax.analysis.verdict import with_verdict
from grnjax.api.checkpoints import checkpoint_file
from grnjax.api.fit import Fit
from grnjax.data.candidates import Candidates, candidates
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.data.selection import ready_for_inference
from grnjax.engine import hardware, processes
from grnjax.engine.job import Job
from grnjax.errors import require, require_seed
from grnjax.methods.path import LatentPath
from grnjax.results.blocks import progress_shown
from grnjax.results.result import Method, Provenance, Result

log = logging.getLogger("grnjax")


def infer(
    data: Dataset,
    method: Method | None = None,
    *,
    prior: Prior | None = None,
    regulators: Sequence[str] | None = None,
    seed: int = 0,
    progress: bool = True,
    checkpoints: str | os.PathLike[str] | None = None,
    memory_gb: float | None = None,
) -> Fit:
    """Infer a network and its dynamics.

    Args:
        method: the settings of the method to use; `LatentPath()` by default.
        prior: known edges, from `read_prior`.
        regulators: the only genes that may regulate others.
        progress: show progress and the time left on standard error.
        checkpoints: a folder in which a long run saves its progress. The same call resumes it.
        memory_gb: the memory that the run may take, if that is less than the machine has.
    """
    method = LatentPath() if method is None else method
    require_seed(seed, 2**32 - 1)
    require(memory_gb is None or memory_gb > 0, "The memory must be a positive number of GB.")
    data, edges = checked_inputs(data, method, prior, regulators)
    checkpoint = None
    if checkpoints is not None:
        held = asdict(replace(data, files=()))  # A renamed file resumes its run.
        inputs = held, asdict(edges), method.name, _settings(method), int(seed), _versions()
        checkpoint = checkpoint_file(Path(checkpoints).expanduser(), inputs)
    job = Job(int(seed), progress and processes.index() == 0, memory_gb, checkpoint)
    _tell_device(job)
    with jax.enable_x64(True):
        result = method.run(data, edges, job)
    with progress_shown(job.progress):
        fit = fit_of(result, method, seed, prior, regulators)
    if not fit.diagnosis.ok:
        log.warning("%s", fit.diagnosis)
    return replace(fit, checkpoint=checkpoint)


def checked_inputs(
    data: Dataset, method: Method, prior: Prior | None, regulators: Sequence[str] | None
) -> tuple[Dataset, Candidates]:
    require(isinstance(data, Dataset), "The data must be a Dataset: pass them through grnjax.read.")
    require(
        hasattr(method, "run") and not isinstance(method, type),
        f"The method must be an object such as grnjax.SlopeMatching(), not {method!r}.",
    )
    require(
        prior is None or isinstance(prior, Prior),
        "The prior must be a Prior: pass it through grnjax.read_prior.",
    )
    require(not isinstance(regulators, str), "Give the regulators as a list of gene names.")
    data = ready_for_inference(data)
    return data, candidates(
        data,
        prior,
        regulators,
        self_regulation=method.self_regulation,
        with_unmeasured=method.has_latent_states,
    )


def fit_of(
    result: Result,
    method: Method,
    seed: int | None,
    prior: Prior | None,
    regulators: Sequence[str] | None,
) -> Fit:
    provenance = Provenance(
        method=method.name,
        settings=_settings(method),
        seed=None if seed is None else int(seed),
        versions=_versions(),
        prior=prior,
        regulators=None if regulators is None else tuple(regulators),
        device=_device(),
        data_files=result.data.files,
        date=date.today().isoformat(),
    )
    return Fit(with_verdict(replace(result, provenance=provenance)))


def _device() -> str:
    count = processes.count()
    return hardware.device_text() + (f" in each of {count} processes" if count > 1 else "")


def _tell_device(job: Job) -> None:
    if job.progress:
        print(f"Running on {_device()}.", file=sys.stderr)
    elif processes.index() == 0:
        log.info("Running on %s.", _device())
    if advice := hardware.unused_card():
        log.warning("%s", advice)


def _settings(method: Method) -> dict[str, Any]:
    """Through JSON now, so that a fresh fit and a loaded one hold the same."""
    given = {field.name: getattr(method, field.name) for field in fields(method)}
    return json.loads(json.dumps(given, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return value.tolist()
    # A distribution or an observation model.
    held = {name: each for name, each in vars(value).items() if not name.startswith("_")}
    return {"name": type(value).__name__, **held}


def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("grnjax", "jax", "numpyro", "diffrax", "optax")}
