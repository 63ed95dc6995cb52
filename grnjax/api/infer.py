"""`infer`: from a dataset to a fit."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version

import jax
import numpy as np

from grnjax.api.fit import Fit
from grnjax.data.candidates import Candidates, candidates
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.data.selection import ready_for_inference
from grnjax.errors import require
from grnjax.methods.path import LatentPath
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
) -> Fit:
    """Infer a network and its dynamics.

    Args:
        method: the settings of the method to use; `LatentPath()` by default.
        prior: known edges, from `read_prior`.
        regulators: the only genes that may regulate others.
        progress: show progress and the time left on standard error.
    """
    method = LatentPath() if method is None else method
    require(0 <= seed < 2**32, "The seed must be a whole number from 0 to 4294967295.")
    data, edges = checked_inputs(data, method, prior, regulators)
    with jax.enable_x64(True):
        result = method.run(data, edges, seed=seed, progress=progress)
    if not result.diagnosis.ok:
        log.warning("%s", result.diagnosis)
    return fit_of(result, method, seed, prior, regulators)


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
    return data, candidates(data, prior, regulators, self_regulation=method.self_regulation)


def fit_of(
    result: Result,
    method: Method,
    seed: int | None,
    prior: Prior | None,
    regulators: Sequence[str] | None,
) -> Fit:
    provenance = Provenance(
        method=method.name,
        # Through JSON now, so that a fresh fit and a loaded one hold the same.
        settings=json.loads(
            json.dumps(asdict(method), default=lambda value: np.asarray(value).tolist())
        ),
        seed=None if seed is None else int(seed),
        versions={name: version(name) for name in ("grnjax", "jax", "numpyro", "diffrax", "optax")},
        prior=prior,
        regulators=None if regulators is None else tuple(regulators),
    )
    return Fit(replace(result, provenance=provenance))
