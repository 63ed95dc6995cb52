"""The verdict on a fit: did the computation settle, does the model fit, can the design tell."""

from dataclasses import replace

import numpy as np
import pandas as pd

from grnjax.analysis.design import (
    acting_values,
    as_felt,
    points_of,
    uncontrolled_stimuli,
    unlabelled,
)
from grnjax.data.correlation import CONFUSABLE, correlations
from grnjax.errors import listing
from grnjax.results.checks import expected_values, goodness
from grnjax.results.measurement import corrected_values, roughness
from grnjax.results.result import NOTABLE_MODEL_ERROR, Diagnosis, Finding, Result

_EXPLAINED = 0.5
"""A gene is explained if the model follows this share of what it does beyond noise."""
_MOVING = 0.5
"""A gene moves if this share of its variance is more than noise."""

Figures = dict[str, float]


def with_verdict(result: Result) -> Result:
    """The method's own diagnosis becomes the first of three findings."""
    own = result.diagnosis
    (fits, of_fit), (tells, of_design) = _describes_data(result), _tells_regulators_apart(result)
    findings = Finding("Did the computation settle?", bool(own.ok), own.text), fits, tells
    figures = own.figures | of_fit | of_design
    ok = all(each.ok for each in findings)
    return replace(result, diagnosis=Diagnosis(ok, in_words(findings), figures, findings))


def in_words(findings: tuple[Finding, ...]) -> str:
    return "\n".join(f"{f.question} {'Yes' if f.ok else 'No'}. {f.text}".strip() for f in findings)


def _explained(result: Result) -> pd.DataFrame:
    """By gene, the shares of its variance that are `explained`, and that are `signal`."""
    data, measured = result.data, corrected_values(result)
    noise = roughness(data, measured) ** 2
    # No model can foresee a condition that it was not told about.
    if not (unknown := np.isin(data.experiment, unlabelled(data))).all():
        measured[unknown] = np.nan
    table = goodness(result, measured, expected_values(result))
    variance = pd.DataFrame(measured, columns=table.index).var(ddof=0)
    return table.assign(signal=1 - noise / variance.where(variance > 0)).fillna(0)


def _describes_data(result: Result) -> tuple[Finding, Figures]:
    table = _explained(result)
    moving = table[table["signal"] >= _MOVING]
    # Sparse samples of a sharp response look like noise, so then all genes are judged.
    judged = moving if len(moving) >= len(table) / 10 else table
    shares = judged["explained"] / judged["signal"].clip(lower=_MOVING)
    missed, median = shares.index[shares < _EXPLAINED], max(table["explained"].median(), 0.0)
    hidden_causes = result.model_error > NOTABLE_MODEL_ERROR
    ok = bool(len(missed) <= len(judged) / 2 and not (hidden_causes and median < _EXPLAINED))
    genes = "genes" if len(judged) == len(table) else "genes that move beyond noise"
    sentences = [
        f"Running freely, it follows {len(judged) - len(missed)} of the {len(judged)} {genes}. Of "
        f"the median gene's variance, noise included, it explains {median:.0%}."
    ]
    if hidden_causes:
        sentences.append(
            "Causes that were not measured move these genes, so many true edges will be missing, "
            "and a selected one may stand for a common cause."
        )
    if not ok:
        sentences.append(
            "Take the edges as associations to test, not as the mechanism, and do not rely on "
            "simulations. Name any stimulus, intervention or batch that is missing, add the genes "
            "that may drive these, and run validate."
        )
    elif len(missed):
        sentences.append(f"Doubt the edges into {listing(shares[missed].sort_values().index, 5)}.")
    figures = {"explained": float(median), "unexplained_genes": len(missed)}
    return Finding("Does the model describe the data?", ok, " ".join(sentences)), figures


def _nearest_regulators(result: Result) -> pd.DataFrame:
    """For each regulator that moves beyond noise: its `rival`, and how `alike` the two are."""
    data, edges = result.modelled, result.edges
    names = np.array(sorted(set(edges["source"][edges["source_type"] != "stimulus"])))
    columns, values = data.gene_indices(result.acting(names)), acting_values(result)
    points = points_of(data, values)
    felt = pd.DataFrame(as_felt(data, points)[:, columns], columns=names)
    noise = roughness(data, values[:, columns]) ** 2 / points.counts[:, columns].mean(axis=0)
    if np.sum(moving := noise <= (1 - _MOVING) * felt.var()) > 1:
        felt = felt.loc[:, moving]
    sizes = np.abs(correlations(felt, felt)) * (1 - np.eye(felt.shape[1]))
    alike = pd.DataFrame(sizes, felt.columns, felt.columns)
    return pd.DataFrame({"rival": alike.idxmax(), "alike": alike.max()})


def _tells_regulators_apart(result: Result) -> tuple[Finding, Figures]:
    between_genes = result.edges[result.edges["source_type"] != "stimulus"]
    remedy = "Add experiments that move them differently, such as the knockouts that suggest ranks."
    ok, confusable = True, 0
    if between_genes.empty:
        sentences = ["Only stimuli may act here."]
    else:
        nearest = _nearest_regulators(result).sort_values("alike", ascending=False)
        twins = nearest[nearest["alike"] >= CONFUSABLE]
        confusable, ok = len(twins), len(twins) <= len(nearest) / 2
        if confusable:
            pairs = dict.fromkeys(" and ".join(sorted(pair)) for pair in twins["rival"].items())
            sentences = [
                f"{confusable} of the {len(nearest)} regulators that move have a course much like "
                f"another's ({listing(pairs, 3)}), so an edge from one may belong to the other."
            ]
        else:
            sentences = ["No two regulators move alike."]
        if not between_genes["selected"].any():
            ok = False
            sentences.append(
                f"{'No' if confusable else 'Yet no'} edge between genes is selected: the data "
                "single out no regulator, and the ranking is only a list of guesses."
            )
            unrestricted = set(between_genes["source"]) >= set(result.data.genes)
            if unrestricted and result.model_error > NOTABLE_MODEL_ERROR:
                sentences.append(
                    "Every gene may regulate every other here, so a pair that moves at the same "
                    "time has no direction: name the regulators, or give a prior."
                )
        sentences += [] if ok else [remedy]
    if always := uncontrolled_stimuli(result.data):
        sentences.append(
            f"{listing(always)} {'is' if len(always) == 1 else 'are each'} on in every experiment, "
            "so what would have happened anyway may be put down to it, or the other way round. "
            "Add a control without it."
        )
    question = "Can this design tell regulators apart?"
    return Finding(question, ok, " ".join(sentences)), {"confusable_regulators": confusable}
