"""From the sampler's records to a `Result` in the user's units."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from grnjax.methods.path.confidence import Confidence, confidence_of
from grnjax.methods.path.convergence import Convergence
from grnjax.methods.path.diagnosis import diagnose, discounted_samples
from grnjax.methods.path.draws import DRAW, derived_of, labelled_draws, modelled_sources
from grnjax.methods.path.influence import effects, regulator_details
from grnjax.methods.path.problem import Problem
from grnjax.methods.path.single_models import filled_slots, single_models
from grnjax.results.edges import INTERVAL, edge_table
from grnjax.results.result import Result


def result_of(
    problem: Problem, records: dict[str, Any], convergence: Convergence, seed: int
) -> Result:
    data, sources, model = problem.data, problem.sources, problem.model
    genes, derived = len(data.genes), derived_of(problem, records, seed)
    effect = effects(problem, records, derived)
    draws = labelled_draws(problem, records, derived, effect)
    sampled = problem.of_edges(convergence.probability)
    confidence = confidence_of(problem, sampled, problem.of_edges(derived["prior_log_odds"]))
    by_edge = filled_slots(draws).groupby(["target", "source"])

    def matrix(figure: pd.Series, absent: float = 0.0) -> np.ndarray:
        whole = np.full(convergence.probability.shape, absent)
        whole[figure.index.get_level_values(0), figure.index.get_level_values(1)] = figure
        return problem.of_edges(whole)

    low, weight, high = (matrix(by_edge["weight"].quantile(q)) for q in np.insert(INTERVAL, 1, 0.5))
    edges = edge_table(
        data,
        sources.known.allowed,
        sources=(sources.names, sources.kinds),
        sign=np.where(weight == 0, _likely_sign(problem), weight),
        confidence=confidence.probability,
        selected=confidence.selected,
        weight=weight,
        weight_low=low,
        weight_high=high,
        prior_probability=confidence.prior,
        log10_bayes_factor=confidence.log10_bayes_factor,
        effect=matrix(by_edge["effect"].median()),
    )
    summaries = _summaries(problem, draws, convergence, confidence)
    full_share = np.mean(np.all(records["edges"].regulator[:, :, :genes] >= 0, axis=-1), (0, 1))
    value_weight = np.asarray(model.calibration.measurement_weight)[problem.layout.places]
    value_weight = np.where(np.isnan(data.values), np.nan, value_weight[:, :genes])
    loading = np.asarray(model.calibration.loading)[problem.layout.places]
    discounted = discounted_samples(loading, value_weight)
    by_pair = {
        "probability_error": problem.of_edges(convergence.error),
        "sampled_probability": sampled,
        "delay": matrix(by_edge["delay"].mean(), np.nan),
    }
    details = xr.Dataset(
        {
            **{name: (("target", "source"), values) for name, values in by_pair.items()},
            "full_share": ("target", full_share),
            "model_error": float(model.calibration.model_error),
            "power": ("target", np.asarray(model.calibration.power)[:genes]),
            "measurement_weight": (("row", "target"), value_weight),
            "discounted": ("row", discounted),
        },
        {"target": list(data.genes), "source": list(sources.names)},
    )
    if sources.latent.size:
        details["activity_estimate"] = ("row", "latent"), problem.modelled.values[:, genes:]
        details.coords["latent"] = [sources.names[each] for each in sources.latent]
    index = np.append(modelled_sources(problem), -1).astype(np.int32)
    draws, summaries = (
        each.assign(source=each["source"].copy(data=index[each["source"].values]))
        for each in (draws.drop_vars("effect"), summaries)
    )
    return Result(
        data=data,
        dynamics="hill",
        kind="posterior",
        edges=edges,
        draws=draws,
        summaries=summaries,
        stats=xr.Dataset(
            {name: (DRAW, records[name]) for name in ("acceptance_rate", "log_density")},
            {name: draws[name] for name in DRAW},
        ),
        diagnosis=diagnose(problem, convergence, full_share, discounted, loading),
        details=details.merge(regulator_details(problem, records, derived, effect)),
    )


def _summaries(
    problem: Problem, draws: xr.Dataset, convergence: Convergence, confidence: Confidence
) -> xr.Dataset:
    """A latent activity keeps those of its sources that are more likely than not."""
    probability = convergence.probability[: len(problem.modelled.genes)]
    selected = probability > 0.5
    selected[: len(problem.data.genes), problem.columns] = confidence.selected
    return single_models(draws, probability, selected).rename(effect="strength")


def _likely_sign(problem: Problem) -> np.ndarray:
    """For an edge that no draw has: the prior's sign, or its knockout's, or the correlation's."""
    sources, pairwise = problem.sources, problem.pairwise
    of_regulators = problem.of_pairs(pairwise.correlation) + sources.regulons.correlation
    of_regulators = np.where(np.abs(sources.knockouts) > 0.01, sources.knockouts, of_regulators)
    of_stimuli = pairwise.correlation[: len(problem.data.genes), len(pairwise.regulators) :]
    return sources.known.sign + np.hstack([of_regulators, of_stimuli]) / 3
