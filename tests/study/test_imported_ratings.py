"""Several people's ratings in a Label Studio export are settled as the question's labels are."""

import json

import pytest
from support.studies import SETTINGS, make_study

ANSWERS = 'answers = ["yes", "no"]\npositive = "yes"'


def export(folder, ratings, kind="rating"):
    def given(person, stars):
        value = {kind: [str(stars)] if kind == "choices" else stars}
        return {
            "completed_by": person,
            "result": [{"from_name": "s", "type": kind, "value": value}],
        }

    tasks = [
        {"id": id, "data": {"text": f"t{id}"}, "annotations": [*map(given, range(1, 9), stars)]}
        for id, stars in enumerate(ratings)
    ]
    (folder / "export.json").write_text(json.dumps(tasks))
    return folder / "export.json"


@pytest.mark.parametrize("kind", ["rating", "number", "choices"])
@pytest.mark.parametrize(
    ("question", "means", "truths"),
    [
        ("scale = [1, 5]", [], ["2.0", "4.5", "3.0"]),
        ('answers = ["1", "2", "3", "4", "5"]\npositive = "5"', [], ["1", "skipped", "3"]),
        (ANSWERS, ["1..3=no", "4..5=yes"], ["no", "yes", "no"]),
    ],
)
def test_scores_are_averaged_and_answers_are_voted_on(tmp_path, kind, question, means, truths):
    study = make_study(tmp_path, settings=SETTINGS.replace(ANSWERS, question))
    study.add(export(tmp_path, [[1, 1, 4], [4, 5], [3]], kind), human="s", means=means)
    found = study.table()["bad.truth"]
    assert [str(x if "answers" in question else float(x)) for x in found] == truths


def test_a_later_export_with_more_ratings_corrects_the_mean(tmp_path):
    study = make_study(tmp_path, settings=SETTINGS.replace(ANSWERS, "scale = [1, 5]"))
    for ratings in ([[1, 2], [3]], [[1, 2, 3], [3, 5]]):
        study.add(export(tmp_path, ratings), human="s")
    assert list(map(float, study.table()["bad.truth"])) == [2, 4]
