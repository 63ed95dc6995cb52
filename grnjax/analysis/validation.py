"""`Validation`: how a method does on the parts of the user's data that it was not shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from grnjax.analysis.curves import curve
from grnjax.analysis.design import evened, points_of
from grnjax.analysis.folds import Fold
from grnjax.analysis.verdict import in_words
from grnjax.data.correlation import correlations
from grnjax.data.dataset import Dataset
from grnjax.results.bands import central_band
from grnjax.results.result import Finding, Result
from grnjax.results.scenario import plain_experiments
from grnjax.results.unseen import unseen_of

BAND = 0.9
_DRAWS = 128
_ERRORS = ["rmse", "rmse_unchanged", "rmse_mean"]
# A prediction must have at most this share of each baseline's error.
_CLEAR_GAIN = 0.95
# The network must have more than this many edges for each one that surrogate data give.
_REAL_TO_SURROGATE = 2
_SIGNIFICANCE = 0.01


@dataclass(frozen=True, repr=False)
class Validation:
    """Print it, or test `.ok`. docs/validation.md explains the figures."""

    findings: tuple[Finding, ...]
    figures: dict[str, float]
    genes: pd.DataFrame
    """By gene: the errors of the model and both baselines, `coverage`, and the `values` scored."""
    predictions: pd.DataFrame
    """A row for each value that was held out."""
    prior_edges: pd.DataFrame
    """A row for each pair that was ranked without the prior's help."""

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.findings)

    def __repr__(self) -> str:
        return in_words(self.findings)


def predictions_of(result: Result, data: Dataset, fold: Fold, seed: int) -> pd.DataFrame:
    """Not scored: a gene's own knockout, and a sample of which the fit has seen a copy."""
    test, genes = fold.test(data), list(result.data.genes)
    known = {*genes, *result.latent_regulators}
    test = replace(test, interventions=tuple(i for i in test.interventions if i.gene in known))
    unseen = unseen_of(result, test, _DRAWS, same_depth=True)
    noisy = unseen.replay.noisy(np.random.default_rng(seed), as_values=True)
    low, high = central_band(noisy, BAND)

    seen = pd.DataFrame(result.data.normalized())
    plain = np.isin(result.data.experiment, plain_experiments(result.data))
    starts = plain & ~result.data.after_start
    at_rest = seen[starts if starts.any() else plain].mean().fillna(seen.mean()).to_numpy()
    columns = {
        "measured": unseen.measured.copy(),
        "predicted": unseen.replay.expected(),
        "low": low,
        "high": high,
        "unchanged": np.where(np.isnan(unseen.first), at_rest, unseen.first),
        "training_mean": np.broadcast_to(seen.mean().to_numpy(), low.shape),
    }
    copies = {row.tobytes() for row in data.values[~fold.hidden]}
    columns["measured"][[row.tobytes() in copies for row in test.values]] = np.nan
    for each in test.interventions:
        if each.kind == "synthesis" and each.gene in genes:
            columns["measured"][test.experiment == each.experiment, genes.index(each.gene)] = np.nan
    row, gene = np.nonzero(~np.isnan(columns["measured"] + columns["predicted"]))
    labels = {name: getattr(test, name)[row] for name in ("experiment", "replicate", "time")}
    values = {name: column[row, gene] for name, column in columns.items()}
    return pd.DataFrame({**labels, "gene": np.array(genes)[gene], **values})


def ranked_pairs(
    whole: Result, without: Result, known: set[tuple[str, str]], targets: set[str]
) -> pd.DataFrame:
    """From the prior's regulators to `targets`, whose known edges the fit `without` lacked."""
    data, edges, pair = whole.data, whole.edges, ["source", "target"]
    wanted = edges["source"].isin({source for source, _ in known}) & edges["target"].isin(targets)
    table = edges.loc[wanted, pair].merge(without.edges[[*pair, "confidence"]], "left", pair)
    means = pd.DataFrame(points_of(data, evened(data, data.normalized())).means, columns=data.genes)
    # An unmeasured regulator has no course to correlate.
    sources, named = (pd.Index(table[name].unique()) for name in pair)
    alike = correlations(means.reindex(columns=sources), means[named])
    place = sources.get_indexer(table["source"]), named.get_indexer(table["target"])
    return table.fillna({"confidence": 0}).assign(
        correlation=np.abs(alike[place]),
        known=[each in known for each in zip(table["source"], table["target"], strict=True)],
    )


def validation_of(
    whole: Result,
    folds: Sequence[Fold],
    predictions: Sequence[pd.DataFrame],
    pairs: Sequence[pd.DataFrame],
    surrogates: Sequence[Result],
) -> Validation:
    held_out, ranked = (
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        for parts in (predictions, pairs)
    )
    genes = _by_gene(held_out) if len(held_out) else pd.DataFrame(columns=[*_ERRORS, "coverage"])
    parts = [_predicts(whole.data, folds, genes)]
    if len(ranked) and 0 < ranked["known"].mean() < 1:
        parts.append(_recovers_prior(ranked))
    if surrogates and (whole.edges["source_type"] != "stimulus").any():
        parts.append(_beats_surrogates(whole, surrogates))
    figures = {name: float(value) for _, own in parts for name, value in own.items()}
    return Validation(tuple(finding for finding, _ in parts), figures, genes, held_out, ranked)


def _by_gene(held_out: pd.DataFrame) -> pd.DataFrame:
    measured = held_out["measured"]
    squares = held_out[["predicted", "unchanged", "training_mean"]].sub(measured, axis=0) ** 2
    inside = measured.between(held_out["low"], held_out["high"])
    by_gene = squares.assign(coverage=inside).groupby(held_out["gene"], sort=False)
    table = by_gene.mean().set_axis([*_ERRORS, "coverage"], axis=1).assign(values=by_gene.size())
    return table.assign(**np.sqrt(table[_ERRORS]))


def _predicts(
    data: Dataset, folds: Sequence[Fold], genes: pd.DataFrame
) -> tuple[Finding, dict[str, float]]:
    question = "Does the model predict what it has not seen?"
    if genes.empty:
        text = (
            "Nothing could be held out and predicted. It takes a second course, a course of four "
            "times, or samples without a time whose interventions or stimuli are given."
        )
        return Finding(question, False, text), {}
    # Each gene counts alike, whatever its units and range.
    variance = pd.DataFrame(data.normalized(), columns=data.genes).var()[genes.index]
    totals = (genes[_ERRORS] ** 2).mul(genes["values"] / variance, axis=0).sum()
    to_unchanged, to_mean = np.sqrt(totals["rmse"] / totals[_ERRORS[1:]].clip(lower=1e-300))
    coverage = np.average(genes["coverage"], weights=genes["values"])
    better = np.sum(genes["rmse"] < genes[_ERRORS[1:]].min(axis=1))
    whole = {name for fold in folds for name in fold.whole}
    in_blocks = {name for fold in folds for name in data.experiment[fold.hidden]} - whole
    held_out = [f"{len(whole)} whole experiment{'s' * (len(whole) > 1)}"] * bool(whole)
    held_out += [f"blocks of time in {len(in_blocks)} course{'s' * (len(in_blocks) > 1)}"] * bool(
        in_blocks
    )
    ok = bool(max(to_unchanged, to_mean) <= _CLEAR_GAIN)
    text = (
        f'On {" and ".join(held_out)}, its error is {to_unchanged:.2f} times that of "nothing '
        f'changes" and {to_mean:.2f} times that of the training mean. It beats both for {better} '
        f"of {len(genes)} genes, and its {BAND:.0%} bands hold {coverage:.0%} of the values."
    )
    figures = {"error_to_unchanged": to_unchanged, "error_to_mean": to_mean, "coverage": coverage}
    return Finding(question, ok, text + ("" if ok else " Do not rely on simulations.")), figures


def _recovers_prior(pairs: pd.DataFrame) -> tuple[Finding, dict[str, float]]:
    known = pairs["known"].to_numpy()
    model, correlation = (
        curve(pairs[name].to_numpy(), known).average_precision()
        for name in ("confidence", "correlation")
    )
    # Within each regulator: the rest of the prior already says which ones have many targets.
    ranks = pairs.groupby("source")["confidence"].transform(lambda c: (c.rank() - 0.5) / len(c))
    ok = bool(mannwhitneyu(ranks[known], ranks[~known], alternative="greater")[1] < _SIGNIFICANCE)
    text = (
        f"It ranks {known.sum()} known edges that it was not given with an average precision of "
        f"{model:.2f}; correlation has {correlation:.2f}, and chance {known.mean():.2f}."
    )
    if not ok:
        text += (
            " It finds a regulator's targets no better than luck might, so either the prior does "
            "not hold in these conditions, or edges beyond it deserve little trust."
        )
    figures = {
        "prior_precision": model,
        "prior_precision_of_correlation": correlation,
        "prior_precision_of_chance": known.mean(),
    }
    return Finding("Does it recover prior knowledge?", ok, text), figures


def _beats_surrogates(
    whole: Result, surrogates: Sequence[Result]
) -> tuple[Finding, dict[str, float]]:
    real, *counts = map(_found_edges, (whole, *surrogates))
    false = float(np.mean(counts))
    ok = bool(real > _REAL_TO_SURROGATE * false)
    text = (
        f"Edges between genes: {real} selected on the data, and {false:.3g} on surrogate data, "
        "in which no regulator acts."
    )
    if not ok:
        text += (
            " Smooth courses alone can give as many." if real else " There is no network to use."
        )
    question = "Are there more edges than chance gives?"
    return Finding(question, ok, text), {"selected": real, "selected_on_surrogates": false}


def _found_edges(result: Result) -> int:
    """Those between genes that are selected, and not just because the prior fixes them."""
    prior = result.provenance and result.provenance.prior
    known = prior.edges if prior else ()
    fixed = {tuple(result.data.symbols([e.source, e.target])) for e in known if e.mode == "fix"}
    edges = result.edges.query("selected and source_type != 'stimulus'")
    return len(set(zip(edges["source"], edges["target"], strict=True)) - fixed)
