import io
import re
from dataclasses import replace
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import grnjax
from grnjax.data.prior import KnownEdge
from grnjax.output.graph import graph_of
from tests.output.fits import TIMES, chain_fit

ODD_NAMES = ["<script>", 'say "hi"', "$\\nope{$", "ends\\", "_a&lt;b"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fit():
    """u -> A, A -| B, A -> C, B -| D, B -> E."""
    return chain_fit(list("ABCDE"))


def meanings(fit, **options):
    graph = graph_of(fit.result, **options)
    return {edge.source + edge.target: edge.style.meaning for edge in graph.edges}


def test_edges_are_judged_against_the_prior_by_kind_of_evidence():
    known = [
        KnownEdge("A", "B", -1, evidence=("literature", "binding site")),
        KnownEdge("A", "C", None, evidence=("binding site",)),
        KnownEdge("B", "D", 1),
        KnownEdge("B", "E", 0),
        KnownEdge("E", "A", 1),
        KnownEdge("C", "A", 0),
        KnownEdge("unmeasured", "A", 1),
    ]
    fit = chain_fit(list("ABCDE"), grnjax.Prior(tuple(known)))
    assert meanings(fit) == {
        "uA": "inferred",
        "AB": "agrees with prior: literature",
        "AC": "agrees with prior: binding site",
        "BD": "contradicts prior",
        "BE": "contradicts prior",
        "EA": "in prior, not inferred",
    }
    styles = {edge.source + edge.target: edge.style for edge in graph_of(fit.result).edges}
    assert (styles["AB"].colour, styles["AC"].colour) == ("#009E73", "#0072B2")
    assert len({styles[edge].line for edge in ("AB", "BD", "EA")}) == 3


def test_edges_are_judged_against_a_truth(fit):
    truth = pd.DataFrame(
        {"source": list("AABCA"), "target": list("BCDEA"), "weight": [-1, 1, 1, 1, -1]}
    )
    assert meanings(fit, truth=truth) == {
        "uA": "inferred",
        "AB": "true",
        "AC": "true",
        "BD": "false, or wrong sign",
        "BE": "false, or wrong sign",
        "CE": "missed",
    }
    with pytest.raises(grnjax.InputError, match="No edge of the truth"):
        grnjax.plot.network(fit, truth=pd.DataFrame({"source": ["x"], "target": ["y"]}))


def test_unmeasured_components_and_a_confidence_threshold(fit):
    extra = pd.DataFrame({"source": ["u", "SMAD"], "target": ["SMAD", "A"]})
    assert graph_of(fit.result, extra=extra).nodes["SMAD"] == "unmeasured"
    assert set(meanings(fit, extra=extra, min_confidence=0.8)) == {"uA", "AB", "uSMAD", "SMADA"}


def test_the_network_goes_on_the_given_axes_with_widths_for_confidence(fit):
    ax = Figure().subplots()
    assert grnjax.plot.network(fit, ax) is ax
    ax.figure.savefig(io.BytesIO())
    widths = {each.get_gid(): each.get_linewidth() for each in ax.patches if each.get_gid()}
    assert sorted(widths, key=widths.get) == ["B -> E", "B -> D", "A -> C", "A -> B", "u -> A"]


def test_self_regulation_is_drawn_as_a_loop(fit):
    edges = fit.edges()
    edges.loc[0, ["source", "target"]] = "A"
    ax = grnjax.plot.network(grnjax.Fit(replace(fit.result, edges=edges)))
    ax.figure.savefig(io.BytesIO())
    loop = next(each for each in ax.patches if each.get_gid() == "A -> A")
    assert loop.get_window_extent().height > 10


def test_a_hundred_labels_do_not_overlap():
    ax = grnjax.plot.network(chain_fit([f"GENE{number}" for number in range(100)]))
    ax.figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(boxes) == 101
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_broad_stimuli_are_left_out_of_the_network_with_a_note():
    result = chain_fit([f"G{number}" for number in range(70)]).result
    edges = result.edges.assign(selected=result.edges.eval("selected or source == 'u'"))
    fit = grnjax.Fit(replace(result, edges=edges))
    plain, full = (grnjax.plot.network(fit, stimuli=choice) for choice in (None, True))
    assert (len(plain.texts), len(full.texts)) == (70, 71)
    assert plain.get_legend().get_title().get_text().startswith("70 edges from stimuli")


def test_any_name_stays_text_in_dot(tmp_path):
    text = grnjax.plot.dot(chain_fit(ODD_NAMES), tmp_path / "network.dot")
    assert (tmp_path / "network.dot").read_text(encoding="utf-8") == text
    string = r'"((?:[^"\\]|\\.)*)"'
    labels = re.findall(rf"^  {string} \[label={string}", text, re.MULTILINE)
    shown = [re.sub(r"\\(.)", r"\1", label).replace("&amp;", "&") for _, label in labels]
    assert shown == ["u", *ODD_NAMES]
    outside_strings = re.sub(string, "", text)
    assert not set('<"$\\&') & set(outside_strings)
    assert (outside_strings.count("->"), outside_strings.count("tee")) == (5, 2)


def test_any_name_stays_text_in_figures():
    fit = chain_fit(ODD_NAMES)
    network = grnjax.plot.network(fit)
    by_gene, by_experiment = (grnjax.plot.time_courses(fit, by=by) for by in ("gene", "experiment"))
    for ax in (network, by_gene[0], by_experiment[0]):
        ax.figure.savefig(io.BytesIO())
    assert {text.get_text() for text in network.texts} >= set(ODD_NAMES)
    assert [ax.get_title() for ax in by_gene] == ODD_NAMES
    assert [text.get_text() for text in by_experiment[0].figure.legends[0].texts][:5] == ODD_NAMES


def test_time_courses_show_the_data_and_the_free_run(fit):
    ax = Figure().subplots()
    assert grnjax.plot.time_courses(fit, ax, genes=["A"], experiments=["on"]).tolist() == [ax]
    points, model = ax.lines
    np.testing.assert_array_equal(points.get_xydata().T, [TIMES, fit.data.values[:5, 0]])
    np.testing.assert_allclose(model.get_ydata(), 2 - np.exp(-model.get_xdata()), atol=1e-6)
    assert len(ax.collections) == 1
    with pytest.raises(grnjax.InputError, match="5 panels need as many axes"):
        grnjax.plot.time_courses(fit, ax)
    with pytest.raises(grnjax.InputError, match="no gene 'Z'"):
        grnjax.plot.time_courses(fit, genes=["Z"])
