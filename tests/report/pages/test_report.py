import json
import re
from dataclasses import replace

import pytest
from support.browser import chromium, new_page
from support.pages import HOSTILE, hostile_page
from support.results import case, contacts, question, validated

from trueup.data.transcripts import Turn
from trueup.report.format import money, number
from trueup.report.pages.disagreements import MOST_MISTAKES
from trueup.results.disagreements import Mistake
from trueup.results.report import Report, Spend


def changed(**changes):
    report = case("study")
    return replace(report, questions={"signer": replace(report.questions["signer"], **changes)})


def test_the_summary_has_what_only_the_study_knows():
    report = case("study")
    text, signer = " ".join(str(report).split()), report.questions["signer"]
    assert "The labels are simulated." in text
    assert f"Known truth 17% {money(signer.known.cost[0])}" in text
    assert number(signer.agreement.kappa) in text
    assert "Spend on judging: $0.42. On labelling: 1.6 hours." in text


def test_an_unknown_spend_is_not_zero():
    assert "judging: not known" in str(replace(case("study"), spend=Spend()))
    assert "judging: $0." in str(replace(case("study"), spend=Spend(0.0)))


@pytest.mark.slow
def test_the_page_has_the_judge_its_mistakes_and_further_sections():
    people = case("study").questions["signer"].agreement
    html = changed(unjudged={"truncated": 7}, sections={"More on people": people}).to_html()
    for text in (
        "3f9a1c07be52d410",
        "The role is interim.",
        "She signs.",
        "changes the cost by $18,400",
    ):
        assert text in html
    assert "Unjudged: truncated" in html
    assert html.index("More on people") < html.index("Annotator against annotator")


def test_the_page_has_every_mistake_in_full_and_other_forms_say_what_they_leave_out():
    turns = (Turn("user", "x" * 5000 + "middle" + "x" * 5000), *[Turn("tool", "y")] * 50)
    many = tuple(Mistake(f"item-{n}:", turns, "no", "", "yes", "") for n in range(30))
    report = changed(mistakes=many[:20], more_mistakes=10, page_mistakes=many[20:])
    html, markdown = report.to_html(), report.to_markdown()
    assert html.count("item-") == html.count("xmiddlex") == 30
    assert "left out" not in html
    assert markdown.count("item-") == report.to_json().count("item-") == MOST_MISTAKES
    for text in ("first 20 of 30", "6,006 characters left", "11 turns left"):
        assert text in markdown


@pytest.mark.slow
def test_very_long_mistakes_do_not_make_the_page_too_large_to_mail():
    many = tuple(
        Mistake(f"{n}", (Turn("user", "x" * 10**6),), "no", "", "yes", "") for n in range(20)
    )
    html = changed(mistakes=many).to_html()
    assert "The first 5 of 20 mistakes" in html and "trueup disagreements --html" in html
    assert len(html) < 5_500_000


def test_json_holds_each_result_once():
    read = json.loads(case("study of three").to_json())
    assert read["total"]["questions"] == {}
    assert read["total"]["cost"]["value"] == case("questions").cost.value
    assert read["questions"]["rude"]["result"]["positive"] == ["yes"]


def hostile_report():
    """A real result in which every name that a user chooses is markup."""
    text = " ".join(HOSTILE[:-2])
    frame = contacts().replace({"yes": HOSTILE[0], "Asia": text})
    cell = {"truth": HOSTILE[0], "cost": 5, "name": text, "source": text, "absorbed_by": text}
    costs = {"unit": HOSTILE[1], "decision": "agent", "cell": [cell]}
    result = validated(frame, positive=HOSTILE[0], costs=costs, by="region")
    return Report(text, text, {text: replace(question(result, text), ask=text)}, labels_note=text)


@pytest.mark.real
def test_in_a_browser_no_script_runs_and_no_request_leaves(tmp_path):
    pages = {
        "blocks": hostile_page().to_html(),
        "report": hostile_report().to_html(),
        # A notebook has no content policy to fall back on.
        "notebook": f"<meta charset=utf-8>{hostile_report()._repr_html_()}",
        "control": f"<p>{HOSTILE[0]}{HOSTILE[1]}",
    }
    with chromium() as browser:
        for name, html in pages.items():
            path = tmp_path / f"{name}.html"
            path.write_text(html, encoding="utf-8")
            page, requests = new_page(browser), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(path.as_uri())
            safe = name != "control"  # which shows that these checks can fail
            assert (page.title() != "ran") == safe
            assert (requests == [path.as_uri()]) == safe
            assert (HOSTILE[0] in page.inner_text("body")) == safe
            assert (page.locator("script, img, a:not([href^='#']), link").count() == 0) == safe


@pytest.mark.real
def test_on_a_phone_nothing_is_cut_off():
    with chromium() as browser:
        page = new_page(browser, width=375)
        page.set_content(case("study").to_html())
        assert page.locator("svg").first.is_visible()
        too_wide = "parts => parts.filter(e => e.scrollWidth > e.clientWidth + 1).length"
        assert page.eval_on_selector_all("html, .scroll", too_wide) == 0


def test_with_many_questions_only_the_summary_has_plots():
    report = case("study")
    page = replace(report, questions={f"q{n}": report.questions["signer"] for n in range(11)})
    summary, sections = re.split("<h2[^>]*>q0: ", page.to_html())
    assert "<svg" in summary and "<svg" not in sections and "q10: " in sections
    assert "trueup report --question NAME" in summary
