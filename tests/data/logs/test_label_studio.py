import pytest

from trueup.data.fields import field
from trueup.data.files import read_rows, read_table
from trueup.data.logs.label_studio import authors


def annotation(person, choice, at="1", **more):
    chosen = [{"from_name": "ok", "type": "choices", "value": {"choices": [choice]}}]
    return {"completed_by": person, "result": chosen, "updated_at": at, **more}


@pytest.mark.parametrize(
    ("annotations", "answer"),
    [
        ([], None),
        ([annotation(1, "yes", was_cancelled=True)], "skipped"),
        ([annotation(1, "yes"), annotation(2, "no", was_cancelled=True)], "yes"),
        ([annotation(1, "yes"), annotation(2, "no")], "unsettled"),
        ([annotation(1, "yes"), annotation(2, "no"), annotation({"id": 3}, "no")], "no"),
        ([annotation(1, "no", at="2"), annotation(1, "yes"), annotation(1, "yes")], "no"),
    ],
)
def test_label_studio_answers_are_settled(items, annotations, answer):
    task = {"id": 1, "data": {"ok": "shown"}, "drafts": [annotation(1, "yes")]}
    other = {"id": 2, "data": {}, "annotations": [annotation(1, "yes")]}
    item, _ = items([task | {"annotations": annotations}, other])
    assert (item["ok"], field(item, "data.ok")) == (answer, "shown")


def test_label_studio_predictions_keep_their_versions_apart(items):
    old, new = (annotation(0, c, model_version=v) for c, v in [("no", "v1"), ("yes", "v2")])
    [item] = items([{"id": 1, "data": {"id": "007"}, "predictions": [old]}])
    assert (item["id"], field(item, "scores.ok.value")) == ("007", "no")
    [item] = items([{"id": 1, "data": {}, "predictions": [old, new]}])
    assert [field(item, f"scores.ok.{version}.value") for version in ("v1", "v2")] == ["no", "yes"]


def test_json_min_ratings(items):
    row = {"id": 1, "annotation_id": 1, "annotator": 1, "lead_time": 2, "stars": [{"rating": 4}]}
    assert items([row]) == [{"id": 1, "stars": 4}]


@pytest.mark.parametrize("kind", ["rating", "number"])
def test_ratings_are_averaged_in_every_kind_of_export(items, save, kind):
    stars = dict(enumerate([1, 1, 4]))
    parts = {who: {"from_name": "s", "type": kind, "value": {kind: n}} for who, n in stars.items()}
    given = [{"completed_by": who, "result": [part]} for who, part in parts.items()]
    row = {"id": 1, "annotation_id": 1, "lead_time": 2}
    rows = [row | {"annotator": who, "s": [{kind: n}]} for who, n in stars.items()]
    expected = [{"id": 1, "s": 2, "s.votes": [1, 1, 4]}]
    assert items([{"id": 1, "data": {}, "annotations": given}]) == items(rows) == expected
    lines = [f'1,1,{who},2,"[{{""{kind}"": {n}}}]"' for who, n in stars.items()]
    table = save("\n".join(["id,annotation_id,annotator,lead_time,s", *lines]))
    assert [row["s"] for _, row in read_rows(table)] == [2]


def test_real_label_studio_exports(shared):
    def read(name):
        rows = read_rows(shared / "formats" / f"label_studio_{name}.json")
        return {
            r["id"]: {k: v for k, v in r.items() if v not in (None, "skipped")} for _, r in rows
        }

    assert read("chat") == read("chat.min")
    assert all(item["answer"] for item in read("qa").values())
    frame = read_table(shared / "formats" / "label_studio_edge_cases.json", ["verdict"])
    expected = "pass fail skipped pass skipped unsettled fail - skipped fail - -"
    assert " ".join(frame["verdict"].fillna("-")) == expected
    full = read("edge_cases")
    assert all(item == full[key] for key, item in read("edge_cases.min").items())


def test_a_label_studio_csv_has_a_row_for_each_annotation_not_each_item(save):
    rows = ["id,annotation_id,annotator,lead_time,ok", "1,1,1,2,yes", "1,2,2,2,no", "2,3,1,2,no"]
    frame = read_table(save("\n".join([*rows, "3,,,,"])), ["id", "ok"]).fillna("")
    assert frame.to_numpy().tolist() == [["1", "unsettled"], ["2", "no"], ["3", ""]]


def test_a_reviewer_who_accepts_equal_answers_leaves_each_vote():
    result = [{"from_name": "ok", "value": {"choices": ["no"]}}]
    accepted = [{"completed_by": user, "updated_by": 9, "result": result} for user in (1, 2)]
    assert authors(accepted) == ["1", "2"]
