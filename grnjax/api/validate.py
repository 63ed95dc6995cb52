"""`validate`: tests a method on the user's own data, where there is no gold standard."""

import logging
import sys
from collections.abc import Sequence

import jax
import numpy as np

from grnjax.analysis.folds import folds_of, known_pairs, without_targets
from grnjax.analysis.surrogates import surrogate_data, surrogate_prior
from grnjax.analysis.validation import Validation, predictions_of, ranked_pairs, validation_of
from grnjax.api.infer import checked_inputs, infer
from grnjax.api.notes import without_notes
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.engine.job import Job
from grnjax.errors import InputError, located, require_count
from grnjax.methods.path import LatentPath
from grnjax.results.blocks import progress_shown
from grnjax.results.result import Method, Result

log = logging.getLogger("grnjax")


def validate(
    data: Dataset,
    method: Method | None = None,
    *,
    prior: Prior | None = None,
    regulators: Sequence[str] | None = None,
    folds: int = 3,
    surrogates: int = 3,
    seed: int = 0,
    progress: bool = True,
    memory_gb: float | None = None,
) -> Validation:
    """Predict held-out experiments and prior edges, and count the edges found on surrogate data.

    It takes 1 + `folds` + `surrogates` fits. The other arguments are those of `infer`.

    Args:
        folds: each holds out this part of the experiments, and of the prior's targets.
        surrogates: how many data sets with decoupled regulators are fitted.
    """
    method = LatentPath() if method is None else method
    require_count("folds", folds, 2)
    require_count("surrogates", surrogates, 0)
    whole = infer(
        data,
        method,
        prior=prior,
        regulators=regulators,
        seed=seed,
        progress=progress,
        memory_gb=memory_gb,
    ).result
    # The first fit has given the notes on the input.
    with without_notes():
        data, _ = checked_inputs(data, method, prior, regulators)
    rng, job = np.random.default_rng(seed), Job(int(seed), progress, memory_gb)

    def fitted(label: str, data: Dataset, prior: Prior | None) -> Result:
        if progress:
            print(f"{label}:", file=sys.stderr)
        with located(label), without_notes(), jax.enable_x64(True):
            return method.run(*checked_inputs(data, method, prior, regulators), job)

    candidates = whole.edges[whole.edges["source_type"] != "stimulus"]
    known = known_pairs(prior, data)
    usable = candidates[candidates["source"].isin({source for source, _ in known})]
    known &= set(zip(usable["source"], usable["target"], strict=True))
    targets = rng.permutation(sorted({target for _, target in known})).tolist()
    if prior is not None and len(targets) < 2 * folds:
        log.warning("The prior has too few targets to hold some out.")
        targets = []

    splits, predictions, pairs = folds_of(data, folds, rng), [], []
    for number, fold in enumerate(splits):
        withheld = set(targets[number::folds])
        if not (fold.hidden.any() or withheld):
            continue
        training = fold.training(data, keep_shape=method.has_latent_states)
        less = prior and without_targets(prior, withheld, data)
        result = fitted(f"Fold {number + 1} of {folds}", training, less)
        if withheld:
            pairs.append(ranked_pairs(whole, result, known, withheld))
        if fold.hidden.any():
            try:
                with progress_shown(progress):
                    predictions.append(predictions_of(result, data, fold, seed))
            except InputError as error:
                log.warning("Fold %d is not predicted. %s", number + 1, error)

    acting = sorted(set(candidates["source"]) & set(data.genes))
    decoupled = [
        fitted(
            f"Surrogate data {number + 1} of {surrogates}",
            surrogate_data(data, acting, rng),
            prior and surrogate_prior(prior, data, rng),
        )
        for number in range(surrogates if len(candidates) else 0)
    ]
    return validation_of(whole, splits, predictions, pairs, decoupled)
