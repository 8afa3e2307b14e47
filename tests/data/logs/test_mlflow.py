import json

import pandas as pd
import pytest

from trueup.data.files import frame_rows, read_rows
from trueup.data.transcripts import turns


def span(id, name, kind, given, made):
    known = {"spanType": kind, "spanInputs": given, "spanOutputs": made}
    return {
        **{"span_id": str(id), "parent_span_id": "1" if id > 1 else None},
        **{"name": name, "start_time_unix_nano": id},
        "attributes": {f"mlflow.{key}": json.dumps(value) for key, value in known.items()},
    }


def feedback(id, name, source, value, **more):
    names = {"assessment_id": id, "assessment_name": name, "source": {"source_type": source}}
    return names | {"feedback": {"value": value}, "valid": True} | more


SPANS = [
    span(1, "agent", "AGENT", {"question": "Q"}, "A"),
    span(2, "f", "TOOL", {"day": 7}, "R"),
    span(3, "chat", "CHAT_MODEL", {"messages": [{"role": "user", "content": "Q"}]}, "A"),
]
ASSESSMENTS = [
    feedback("a", "right", "LLM_JUDGE", "no", valid=False),
    feedback("b", "right", "HUMAN", "yes", overrides="a"),
    feedback("c", "tone", "LLM_JUDGE", 1, valid=False),
    feedback("d", "tone", "LLM_JUDGE", 2, overrides="c"),
    feedback("e", "safe", "CODE", None),
]
TRACE = {"info": {"trace_id": "t", "assessments": ASSESSMENTS}, "data": {"spans": SPANS}}
ROW = {"trace_id": "t", "request": {"question": "Q"}, "response": "A"}


@pytest.mark.parametrize("columns", [{"trace": json.dumps(TRACE)}, {}])
def test_a_trace_reads_the_same_as_json_a_frame_or_its_csv(items, save, columns):
    frame = pd.DataFrame([ROW | {"spans": SPANS, "assessments": ASSESSMENTS} | columns])
    rows = [*frame_rows(frame), *read_rows(save(frame.to_csv(index=False)))]
    for spell in (str.upper, lambda name: name.replace("_", " ").title()):
        rows += read_rows(save(frame.rename(columns=spell).to_csv(index=False)))
    found = items(TRACE) + [item for _, item in rows]
    assert len(found) == 5
    for item in found:
        shown = [words for _, words in turns(item, ["messages"])]
        assert shown == ["Q", 'f({"day": 7})', "R", "A"]
        verdicts = {name: score["value"] for name, score in item["scores"].items()}
        assert verdicts == {"right": "no", "tone": 2, "safe": None}
        assert (item["id"], item["labels"]["right"]["value"]) == ("t", "yes")
