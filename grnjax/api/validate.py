"""`validate`: tests a method on the user's own data, where there is no gold standard."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import jax
import numpy as np

from grnjax.analysis.folds import folds_of, known_pairs, usual_folds, without_targets
from grnjax.analysis.surrogates import surrogate_data, surrogate_prior
from grnjax.analysis.validation import Validation, predictions_of, ranked_pairs, validation_of
from grnjax.api.infer import checked_inputs, infer
from grnjax.api.notes import without_notes
from grnjax.data.dataset import Dataset
from grnjax.data.prior import Prior
from grnjax.engine import processes
from grnjax.engine.hardware import on_accelerator, usable_cores
from grnjax.engine.job import Job
from grnjax.engine.lanes import in_threads
from grnjax.engine.progress import progress_bar
from grnjax.errors import InputError, located, require_count
from grnjax.methods.path import LatentPath
from grnjax.results.blocks import progress_shown
from grnjax.results.result import Method, Result

log = logging.getLogger("grnjax")

Task = tuple[str, Dataset, Prior | None]
"""A fit's label and inputs."""
_MOST_GENES_TOGETHER, _MOST_VALUES_TOGETHER = 200, 50_000


def validate(
    data: Dataset,
    method: Method | None = None,
    *,
    prior: Prior | None = None,
    regulators: Sequence[str] | None = None,
    folds: int | None = None,
    surrogates: int = 3,
    seed: int = 0,
    progress: bool = True,
    memory_gb: float | None = None,
) -> Validation:
    """Predict held-out experiments and prior edges, and count the edges found on surrogate data.

    It takes 1 + `folds` + `surrogates` fits. The other arguments are those of `infer`.

    Args:
        folds: each holds out this part of the experiments, and of the prior's targets. None is 3,
            or 4 for four courses.
        surrogates: how many data sets with decoupled regulators are fitted.
    """
    method = LatentPath() if method is None else method
    if folds is not None:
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
    rng, folds = np.random.default_rng(seed), folds or usual_folds(data)
    candidates = whole.edges[whole.edges["source_type"] != "stimulus"]
    known = known_pairs(prior, data)
    usable = candidates[candidates["source"].isin({source for source, _ in known})]
    known &= set(zip(usable["source"], usable["target"], strict=True))
    targets = rng.permutation(sorted({target for _, target in known})).tolist()
    if prior is not None and len(targets) < 2 * folds:
        log.warning("The prior has too few targets to hold some out.")
        targets = []

    splits, tasks, withheld = folds_of(data, folds, rng), [], {}
    for number, fold in enumerate(splits):
        if fold.hidden.any() or targets[number::folds]:
            withheld[number] = set(targets[number::folds])
            training = fold.training(data, keep_shape=method.has_latent_states)
            less = prior and without_targets(prior, withheld[number], data)
            tasks.append((f"Fold {number + 1} of {folds}", training, less))
    acting = sorted(set(candidates["source"]) & set(data.genes))
    for number in range(surrogates if len(candidates) else 0):
        decoupled = surrogate_data(data, acting, rng), prior and surrogate_prior(prior, data, rng)
        tasks.append((f"Surrogate data {number + 1} of {surrogates}", *decoupled))
    results = _fitted_together(tasks, method, regulators, Job(int(seed), progress, memory_gb))

    predictions, pairs = [], []
    for (number, lacking), result in zip(withheld.items(), results, strict=False):
        if lacking:
            pairs.append(ranked_pairs(whole, result, known, lacking))
        if splits[number].hidden.any():
            try:
                with progress_shown(progress):
                    predictions.append(predictions_of(result, data, splits[number], seed))
            except InputError as error:
                log.warning("Fold %d is not predicted. %s", number + 1, error)
    return validation_of(whole, splits, predictions, pairs, results[len(withheld) :])


def _fitted_together(
    tasks: list[Task], method: Method, regulators: Sequence[str] | None, job: Job
) -> list[Result]:
    """Side by side, since one fit's chains fill neither a GPU nor a workstation's cores."""
    large = any(
        len(data.genes) > _MOST_GENES_TOGETHER or data.values.size > _MOST_VALUES_TOGETHER
        for _, data, _ in tasks
    )
    # Processes must make their exchanges in one order, and a large fit needs the memory.
    alone = processes.count() > 1 or job.memory_gb is not None or large

    def fitted(task: Task) -> Result:
        with located(task[0]):
            inputs = checked_inputs(task[1], method, task[2], regulators)
            return method.run(*inputs, replace(job, progress=False))

    results = []
    width = 1 if alone else len(tasks) if on_accelerator() else usable_cores()
    bar = progress_bar("Fitting folds and surrogates", len(tasks), job.progress)
    with bar as advance, without_notes(), jax.enable_x64(True):
        for result in in_threads(fitted, tasks, max(width, 1)):
            results.append(result)
            advance(1)
    return results
