"""Annotators read a transcript once for all its sampled criteria."""

import json

import pandas as pd
import pytest
from support.browser import is_annotation, log_in, open_tasks
from support.clones import files_with
from support.studio import Annotator, project_id
from support.tasks import POINTS, criteria, rubric_study

from trueup import InputError
from trueup.data.transcripts import Turn
from trueup.labeling import Task
from trueup.labeling.bundles import bundled
from trueup.study.state.question_data import QuestionData

SUBMIT = "bottombar-submit-button"


def truths(study):
    record = QuestionData(study, study.question(), study.run())
    return {record.items.ids[item]: truth.answer for item, truth in record.truths.items()}


def test_a_page_has_each_shared_turn_once_and_loses_no_other():
    def task(key, *contents, group="a"):
        return Task(key, [Turn("text", each) for each in contents], group=group)

    tasks = [task("1", "x", "long", "y"), task("2", "z", group=""), task("3", "w", "long")]
    page, alone = bundled(tasks)
    assert (page.key, page.parts, alone) == ("1+3", ("x\ny", "w"), tasks[1])
    assert [(turn.role[:6], turn.content) for turn in page.turns] == [
        *(("Item 1", "x"), ("Item 2", "w")),
        *(("text", "long"), ("Item 1", "y")),
    ]
    (swapped,) = bundled([task("1", "x", "y"), task("2", "y", "x")])
    assert [turn.content for turn in swapped.turns] == [*"xyyx"]


def test_a_sheet_has_each_transcript_once_and_its_first_rows_are_a_sample(tmp_path):
    frame = criteria().set_index("id", drop=False)
    study = rubric_study(tmp_path, frame)
    ids = study.sample(120).ids
    study.push(sheet=tmp_path / "sheet.csv")
    sheet = pd.read_csv(tmp_path / "sheet.csv", dtype=str)
    own = sheet.text.str.extract(r"Criterion (c\d+)")[0]
    assert tuple(own) == ids
    tasks = frame.task[own].to_numpy()
    first = pd.Series(tasks).diff() != 0
    assert first.sum() == len(set(tasks)) < 70 and list(tasks[first]) != sorted(tasks[first])
    assert (sheet.text.str.contains("Reply") == first).all()
    leading = sheet.task.where(first).ffill()
    assert all(key in text for key, text in zip(leading[~first], sheet.text[~first], strict=True))
    sheet = sheet.assign(met=frame.truth[own].to_numpy(), annotator="Ann")
    sheet[:60].to_csv(tmp_path / "sheet.csv", index=False)
    study.pull(tmp_path / "sheet.csv")
    counts = study.report().questions["met"].result.counts
    assert (counts.labels, counts.unresolved, counts.not_reached) == (60, 0, 60)


def test_removing_one_criterion_erases_its_page_from_an_import_file(tmp_path):
    study = rubric_study(tmp_path, criteria(3))
    study.sample(12)
    study.push(sheet=tmp_path / "import.json")
    pages = json.loads((tmp_path / "import.json").read_text())
    assert [len(page["data"]["parts"]) for page in pages] == [4, 4, 4]
    study.remove(item=pages[0]["data"]["parts"][2]["text"].split()[-1].rstrip("."), yes=True)
    assert len(json.loads((tmp_path / "import.json").read_text())) == 2
    assert "import.json" not in files_with(tmp_path, pages[0]["data"]["parts"][2]["text"][8:])


def shown_ids(page):
    page.locator(".part").first.wait_for()
    return [text.split()[-1].rstrip(".") for text in page.locator(".part").all_inner_texts()]


@pytest.mark.real
def test_one_page_gives_each_criterion_its_own_label(studio, page, tmp_path):
    study, server = rubric_study(tmp_path, criteria(2)), {"url": studio.url, "token": studio.token}
    study.sample(8)
    (sent,) = study.push(**server).deliveries
    log_in(page, person := Annotator(studio))
    open_tasks(page, sent.place)
    ids, blocks = shown_ids(page), page.locator(".question")
    assert len(ids) == 4 and page.inner_text(".turns").count("Reply") == 1
    assert page.inner_text(".questions").count("Is the criterion met?") == 1
    page.keyboard.press("1")
    assert not page.locator(".question input:checked").count()
    for place, answer in enumerate(["yes", "no", "not applicable"]):
        blocks.nth(place).get_by_text(answer).first.click()
    page.get_by_test_id(SUBMIT).click()
    page.get_by_role("dialog").filter(has_text="has no answer").get_by_role(
        "button", name="OK"
    ).click()
    blocks.nth(3).get_by_text("skip").click()
    with page.expect_response(is_annotation):
        page.get_by_test_id(SUBMIT).click()
    assert study.pull(**server).waiting == 4
    expected = dict(zip(ids, ["yes", "no", "not applicable", None], strict=True))
    assert truths(study) == expected
    assert study.push(**server).deliveries[0].added == 0
    assert len(person.tasks(project_id(sent.place))) == 2
    export = tmp_path / "export.json"
    export.write_text(json.dumps(person.export(project_id(sent.place))))
    study.pull(export)
    export.write_text(json.dumps(person.export(project_id(sent.place), "JSON_MIN")))
    with pytest.raises(InputError, match="JSON-MIN has no answers"):
        study.pull(export)
    assert truths(study) == expected
    assert (page.blocked, page.errors) == ([], [])


@pytest.mark.real
def test_each_result_of_a_query_gets_its_own_score(studio, page, tmp_path):
    frame, server = criteria(1).assign(gpt=2), {"url": studio.url, "token": studio.token}
    study = rubric_study(tmp_path, frame, f"scale = [0, 3]\n{POINTS}")
    study.sample(4)
    log_in(page, Annotator(studio))
    open_tasks(page, study.push(**server).deliveries[0].place)
    ids, blocks = shown_ids(page), page.locator(".question")
    blocks.nth(0).locator("input[name='3']").click()
    blocks.nth(1).get_by_text("not applicable").click()
    blocks.nth(2).locator(".box input").fill("1.5")
    blocks.nth(3).locator("input[name='0']").click()
    with page.expect_response(is_annotation):
        page.get_by_test_id(SUBMIT).click()
    study.pull(**server)
    assert truths(study) == dict(zip(ids, ["3", "not applicable", "1.5", "0"], strict=True))
