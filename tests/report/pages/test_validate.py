import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.results import CASES, FLAT, WRONG_YES, case, contacts, priced, questions, validated

from trueup import Estimate
from trueup.report.blocks import Fold, Heading, Lead, Note, Plot, Table
from trueup.report.format import money, number, percent
from trueup.report.pages import describe
from trueup.report.pages.validate.distribution import blended


def blocks(result, kind):
    return [block for block in describe(result) if isinstance(block, kind)]


def lead(result):
    return blocks(result, Lead)[0].text


def table(result, title):
    """Its cells, by row and column."""
    (found,) = (t for t in blocks(result, Table) if title in (t.title or "".join(t.header[:1])))
    return {row[0].text: dict(zip(found.header, row, strict=True)) for row in found.marks}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_shape_of_result_renders(name):
    result = case(name)
    markdown, html = result.to_markdown(), result.to_html()
    assert not re.search(r"\b(nan|inf|None)\b", f"{result} {markdown}")
    assert html.count("<svg") == len(blocks(result, Plot)) > 0
    assert max(map(len, str(result).splitlines())) <= 80
    assert "draws" not in result.to_json()
    json.loads(result.to_json(), parse_constant=pytest.fail)


@pytest.mark.parametrize("name", ["plain", "all labelled", "messy", "likert", "study of three"])
def test_the_summary_fits_about_one_screen(name):
    assert len(str(case(name)).splitlines()) <= 28


def test_it_opens_with_the_sentence():
    result = replace(
        validated(costs=FLAT),
        raw_rate=Estimate(0.121, 0.11, 0.135),
        rate=Estimate(0.17, 0.14, 0.21),
        error_rate=Estimate(0.17, 0.14, 0.21),
        cost_per_1000=Estimate(209_300, 150_200, 290_400),
    )
    assert " ".join(str(result).split()).startswith(
        "The agent is wrong on 17% (14-21%) of items. "
        "Its mistakes cost $209,000 ($150,000-290,000) per 1,000 items."
    )
    assert 'The judge says 12% are "yes". Corrected: 17% (14-21%).' in " ".join(str(result).split())


@pytest.mark.parametrize(("found", "wrong", "text"), [(90, 45, "$209,000"), (50, 5, "$1,001,000")])
def test_an_exact_total_is_shown_exactly(found, wrong, text):
    agent = np.repeat(["yes", "no", "yes", "no"], [found, 100 - found, wrong, 900 - wrong])
    frame = pd.DataFrame({"agent": agent, "human": np.repeat(["yes", "no"], [100, 900])})
    costs = priced(WRONG_YES, {"decision": "no", "truth": "yes", "cost": 20_000})
    assert f"cost {text} (" in lead(validated(frame.assign(judge=agent), costs=costs))


@pytest.mark.parametrize("name", ["no labels", "hand-picked"])
def test_without_a_sample_nothing_is_corrected(name):
    assert "not known" in lead(case(name))
    assert re.search(r"Corrected +not known +not known", str(case(name)))


def test_a_figure_without_support_is_not_known():
    assert re.search(r"TPR \(recall\) +not known", str(case("no positives")))
    assert json.loads(case("no positives").to_json())["tpr"] == {"value": None, "low": 0, "high": 1}


def test_the_two_confusion_matrices_are_kept_apart():
    result, frame = case("all labelled"), contacts(2000)
    for title, column, says in (
        ("judge's verdict", "judge", "Judge says"),
        ("agent's decision", "agent", "Agent decided"),
    ):
        shown = table(result, title)
        for (said, truth), n in frame.groupby([column, "truth"]).size().items():
            assert shown[f'{says} "{said}"'][f'Truth "{truth}"'].text == f"{n:,}"
    both = f"{percent(result.tpr)} {percent(result.agent.tpr)}"
    assert f"Judge against truth Agent against truth - TPR (recall) {both}" in re.sub(
        "─+", "-", " ".join(str(result).split())
    )


def test_the_cost_matrix_shows_every_cell_and_its_source():
    matrix = table(case("range"), "The cost matrix")
    assert [[mark.text for mark in row.values()] for row in matrix.values()] == [
        ['Agent decided "no"', "$0", "low: 0.1 × deal\nhigh: 0.3 × deal"],
        ['Agent decided "yes"', "$200", "$0"],
    ]
    missed = table(case("range"), "prices come from")["Missed signer"]
    assert missed["Who pays"].text == "Revenue"
    assert missed["Source"].text.startswith("Sales leadership")


def test_a_forbidden_cell_is_not_shown_as_free():
    result = case("limits")
    cell = table(result, "The cost matrix")['Agent decided "no"']['Truth "yes"']
    assert 'Forbidden where region is "Americas"' in cell.text
    shown = table(result, "Forbidden mistake")
    assert [row["Status"].text for row in shown.values()] == [x.status for x in result.limits]
    assert lead(result).endswith("A limit is broken.")
    assert "30% are caught first, at $20" in result.to_html()


def test_a_range_is_shown_apart_from_the_interval():
    result = case("range")
    low, high = map(money, result.cost_per_1000_ends)
    assert f"{low} per 1,000 items at the low price" in lead(result)
    assert f"{high} at the high price" in lead(result)
    assert "not known" not in result.to_markdown()
    assert f"low price: {low.value}\nhigh price: {high.value}" in result.to_html()
    # Two amounts joined by a hyphen or by "to" are always an interval, in brackets.
    assert not re.search(r"(?<!\()\$[\d,]+(-| to \$)\d", result.to_markdown().replace("\\", ""))


def test_unjudged_and_unresolved_items_are_in_the_summary_once():
    notes = " ".join(note.text for note in blocks(case("messy"), Note))
    assert re.findall(r"\d+", notes) == ["40", "3"]
    assert "Unjudged" in table(case("messy"), "judge's verdict")


def test_a_scale_has_its_whole_matrix_and_weighted_kappa():
    result = case("likert")
    assert '"1" or "2"' in str(result)
    assert len(table(result, "judge's verdict")) == 5
    assert number(result.weighted_kappa) in str(result)


def test_no_segment_is_lost():
    result = case("many segments")
    folded = blocks(result, Fold)[0].blocks[0]
    names = [*table(result, "team"), *(row[0] for row in folded.rows)]
    assert sorted(names) == sorted(segment.name for segment in result.segments)
    assert f"The 20 largest of {len(names)} segments" in str(result)


def test_the_plotted_distribution_has_the_interval_and_no_gap():
    result = case("priced")
    draws = blended(result.draws["cost_low"])
    bounds = np.quantile(draws, [0.025, 0.975])
    assert bounds == pytest.approx([result.cost.low, result.cost.high], rel=0.02)
    steps = np.diff(np.quantile(draws, np.linspace(0.2, 0.8, 13)))
    assert steps.max() < 2 * np.median(steps)


def test_several_questions_give_their_sum_and_overlap():
    results = case("questions")
    assert money(results.cost_per_1000) in lead(results)
    text = " ".join(str(results).split())
    assert "assumes that costs add" in text
    assert percent(max((o.rate for o in results.overlaps), key=lambda e: e.value)) in text
    assert [h.text for h in blocks(results, Heading) if h.level == 1] == list(results.questions)


def test_segments_that_were_asked_for_are_in_the_summary_of_several_questions():
    text = str(questions(by="region"))
    assert text.count("Americas") == 4  # each question's rate, and the deciding agent's errors
    assert text.count("Labels  Agent is wrong") == 1
