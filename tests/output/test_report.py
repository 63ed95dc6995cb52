import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import grnjax
from grnjax.data.prior import KnownEdge
from grnjax.output.report import content, courses
from grnjax.results.result import Diagnosis
from tests.output.fits import chain_fit

pytestmark = pytest.mark.slow

NAMES = ["<script>", "</script><script>alert(1)</script>", "<!--", '"{{ 7*7 }}&amp;', "NF-κB"]
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def fit():
    """u -> 0, 0 -| 1, 0 -> 2, 1 -| 3, 1 -> 4, with confidences from 1 down to 0.5."""
    result = chain_fit(NAMES, grnjax.Prior((KnownEdge(NAMES[0], NAMES[1], 1),))).result
    values = result.data.values.copy()
    values[1, 1] = np.nan
    return grnjax.Fit(
        replace(
            result,
            data=replace(result.data, values=values),
            diagnosis=Diagnosis(False, "The chains disagree on <script>."),
            provenance=replace(
                result.provenance, seed=42, settings={"chains": 3}, versions={"jax": "9.9"}
            ),
        )
    )


@pytest.fixture(scope="module")
def report(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    fit.report(path)
    return path


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, report):
    """The open report, which must raise no error, open no dialog and load no other file."""
    with browser.new_context(offline=True, viewport={"width": 1300, "height": 1100}) as context:
        page, troubles = context.new_page(), []
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: troubles.append(request.url))
        page.goto(report.as_uri())
        yield page
        assert troubles == [report.as_uri()]


def column(page, number):
    return page.locator(f"#edges td:nth-child({number})").all_text_contents()


def drawn_edges(page):
    return page.evaluate("network.graph.edges().length")


def payload(path):
    text = path.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="payload">(.*?)</script>', text)[1])


def test_the_page_says_what_was_run_and_any_name_stays_text(page, fit):
    assert page.text_content("#description") == fit.data.describe()
    assert "did not pass" in page.text_content("#diagnosis")
    assert page.text_content("#diagnosis p") == fit.diagnosis.text
    facts = page.locator("#provenance tr").all_text_contents()
    assert {"seed42", "chains3", "jax9.9"} <= set(facts)
    assert page.evaluate("network.graph.nodes().map(node => node.style('label'))") == [*NAMES, "u"]
    assert set(column(page, 3)) == set(NAMES)
    assert column(page, 9)[:3] == ["", "contradicts prior", ""]
    assert page.locator("script").count() == 5


def test_the_slider_and_the_boxes_choose_the_edges(page):
    assert drawn_edges(page) == 5
    for threshold, count in [("80", 2), ("5", 25), ("100", 1)]:
        page.fill("#threshold", threshold)
        assert drawn_edges(page) == count
    page.check("#only-selected")
    page.uncheck("#stimuli")
    assert drawn_edges(page) == 4


def test_a_click_on_a_gene_shows_its_fit_and_regulators(page):
    place = page.evaluate("network.graph.getElementById('1').renderedPosition()")
    page.click("#network", position=place)
    assert page.input_value("#gene") == "1"
    first = page.locator("#regulators tr").first.locator("td")
    assert first.all_text_contents() == ["<script>", "inhibits", "88%"]
    assert page.locator("#charts figcaption").all_text_contents() == [
        "experiment on",
        "experiment off",
    ]
    marks = [page.locator(f"#charts {tag}").count() for tag in ("circle", "polyline", "polygon")]
    assert marks == [9, 2, 2]
    page.select_option("#gene", label="u")
    assert page.locator("#charts figure").count() == 0
    assert page.locator("#targets button").first.text_content() == "<script>"


def test_the_table_sorts_and_filters(page, fit):
    weights = sorted(fit.edges()["weight"])
    for expected in (weights[::-1], weights):
        page.click("#edges th >> text=weight")
        assert list(map(float, column(page, 6))) == expected
    page.fill("#search", "nf-κ")
    pairs = list(zip(column(page, 1), column(page, 3), strict=True))
    assert len(pairs) == 9
    assert all("NF-κB" in pair for pair in pairs)


def test_the_charts_hold_the_data_and_the_free_run(fit, report):
    charts = payload(report)["courses"]
    low, high, first = np.array(charts["low"]), np.array(charts["high"]), charts["experiments"][0]

    def levels(name):
        return low + (high - low) * np.array(first[name], float).T / charts["steps"]

    paths = fit.simulate(first["times"], experiment="on")
    np.testing.assert_allclose(levels("measured"), fit.data.values[:5], atol=2e-3)
    np.testing.assert_allclose(levels("model"), paths.median("draw"), atol=2e-3)
    figures = pd.DataFrame(payload(report)["nodes"][:5])[["explained", "rmse"]]
    np.testing.assert_allclose(figures, fit.goodness_of_fit()[list(figures)], rtol=5e-3)


def test_a_page_that_leaves_something_out_says_so(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(content, "MOST_EDGES", 3)
    monkeypatch.setattr(courses, "_MOST_NUMBERS", 600)
    monkeypatch.setattr(courses, "_MOST_WORK", 10)
    fit.report(tmp_path / "report.html")
    text, held = (tmp_path / "report.html").read_text("utf-8"), payload(tmp_path / "report.html")
    assert (len(held["edges"]), len(held["courses"]["experiments"])) == (10, 1)
    assert "the best 10 of 25 candidate edges" in text
    assert "the first 1 of 2 experiments" in text
    assert "no bands here" in text
