import json

import pytest

from trueup.core.errors import InputError
from trueup.data import archives, limits
from trueup.data.fields import field
from trueup.data.files import read_rows
from trueup.data.transcripts import turns

HI, YES = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}
HEADER = {"task": "quiz", "model": "mock"}
ZSTANDARD = 93


def sample(id, epoch=1, value="C"):
    return {
        "id": id,
        "epoch": epoch,
        "messages": [{"role": "user", "content": "attachment://abc"}, YES],
        "scores": {"fact": {"value": value, "explanation": "Matches"}},
        "attachments": {"abc": "A long question"},
    }


def archive(path, samples, header="header.json", **more):
    with archives.ZipFile(path, "w", ZSTANDARD) as file:
        file.writestr(header, json.dumps({"eval": HEADER}))
        for one in samples:
            file.writestr(f"samples/{one['id']}_epoch_{one['epoch']}.json", json.dumps(one))
        for name, content in more.items():
            file.writestr(name, content)
    return path


@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_inspect_json_and_archive_agree(items, tmp_path, header):
    samples = [sample(2), sample(10, value=float("nan")), sample(2, 2, "I")]
    found = items({"eval": HEADER, "samples": samples})
    assert [(item["id"], field(item, "scores.fact.value")) for item in found] == [
        (2, "C"),
        (10, None),
        ("2_epoch_2", "I"),
    ]
    assert turns(found[0], ["messages"])[0] == ("user", "A long question")
    assert field(found[0], "scores.fact.reason") == "Matches"
    path = archive(tmp_path / "log.eval", samples[::-1], header)
    assert [item for _, item in read_rows(path)] == found


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_retried_sample_counts_once(tmp_path):
    [(_, item)] = read_rows(archive(tmp_path / "log.eval", [sample(1, value="I"), sample(1)]))
    assert field(item, "scores.fact.value") == "C"


def test_archives_that_cannot_be_read_in_full(tmp_path, monkeypatch):
    path = tmp_path / "log.eval"
    for more, cause in [
        ({"samples/2_epoch_1/sample.json": "{}"}, "a layout that trueup does not know"),
        ({"samples/2_epoch_1.json": "{"}, "in the archive cannot be read"),
        ({"big": " " * 2 * limits.MB}, "once unpacked, it is over the limit of 1 MB"),
    ]:
        monkeypatch.setattr(limits, "ARCHIVE", limits.MB)
        with pytest.raises(InputError, match=cause):
            list(read_rows(archive(path, [sample(1)], **more)))


def test_an_inspect_grader_that_gave_no_grade_leaves_the_item_unjudged(items):
    score = {"value": "I", "explanation": "Grade not found in model output: Hmm"}
    [item] = items({"eval": HEADER, "samples": [sample(1) | {"scores": {"fact": score}}]})
    assert item["scores"]["fact"] == {"value": None, "reason": score["explanation"], "answer": None}


def test_an_output_that_no_message_holds_is_shown(items):
    [item] = items({"eval": HEADER, "samples": [sample(1) | {"output": {"completion": "42"}}]})
    assert turns(item, ["messages"])[1:] == [("assistant", "Yes"), ("assistant", "42")]


def test_an_agent_that_ran_as_a_tool_is_shown_before_its_result(items):
    asks = {"role": "assistant", "tool_calls": [{"id": "c", "function": "ask", "arguments": {}}]}
    model = {"event": "model", "input": [], "input_refs": [[1, 2]]}
    events = [
        {"event": "tool", "id": "c", "function": "ask", "agent_span_id": "agent"},
        {"event": "span_begin", "id": "step", "parent_id": "agent"},
        model | {"span_id": "step", "output": {"choices": [{"message": YES}]}},
        model | {"span_id": "scorer", "output": {"choices": [{"message": HI}]}},
    ]
    chat = [HI, asks, {"role": "tool", "tool_call_id": "c", "content": "Yes"}, YES]
    stored = {"messages": [HI, HI | {"content": "Is it?"}]}
    logged = {"id": 1, "messages": chat, "events": events, "events_data": stored}
    [item] = items({"eval": HEADER, "samples": [logged]})
    assert turns(item, ["messages"])[1:5] == [
        ("tool call", "ask({})"),
        ("sub-agent input", "Is it?"),
        ("sub-agent reply", "Yes"),
        ("tool result", "Yes"),
    ]


def test_a_score_that_a_person_edited_keeps_the_graders_verdict(items):
    graded, person = {"value": "I", "explanation": "Wrong."}, {"provenance": {"author": "ann"}}
    scores = {
        "overruled": {"value": "C", "history": [graded, person | {"value": "C"}]},
        "reworded": {"value": "I", "history": [graded, person | {"value": "UNCHANGED"}]},
        "given": {"value": "C", "history": [{"value": "C"}]},
    }
    sample = {"id": 1, "input": "Hi", "scores": scores}
    [item] = items({"eval": {"task": "t", "model": "m"}, "samples": [sample]})
    verdicts = [(one["value"], one["reason"]) for one in item["scores"].values()]
    assert verdicts == [("I", "Wrong."), ("I", "Wrong."), (None, None)]
    assert item["labels"] == {"overruled": {"value": "C"}, "given": {"value": "C"}}
