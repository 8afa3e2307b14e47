"""Run by test_clients.py. The real clients ask a mock on loopback, so the objects are theirs."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit
from uuid import UUID

import langsmith
import phoenix.client
import pytest
from langfuse.api import LangfuseAPI

import trueup
from trueup.data.transcripts import turns

AT = "2027-01-03T12:00:00Z"
REPLIES = {}


class Mock(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length") or 0))
        path = urlsplit(self.path).path
        pages = next((v for end, v in REPLIES.items() if path.endswith(end)), [{}])
        body = json.dumps(pages.pop(0) if len(pages) > 1 else pages[0]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-phoenix-server-version", "20.26.1")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Mock)
threading.Thread(target=server.serve_forever, daemon=True).start()
URL = f"http://127.0.0.1:{server.server_port}"


def check(name, given, *, verdicts=1):
    """Two traces of one day. The first has a judge's verdict."""
    study = trueup.Study.init(name, from_file=given, runs_by="timestamp:day")
    records = list(study.store.items.records(study.run("2027-01-03")))
    assert [[t.content for t in turns(r, ["messages"])] for r in records] == [
        [f"Order {n}?", "Today."] for n in range(2)
    ], records
    assert study.table()["outcome.verdict"].notna().sum() == verdicts
    return study, records


def chat(n):
    return [{"role": "user", "content": f"Order {n}?"}], {"role": "assistant", "content": "Today."}


# Langfuse
def observations(n, cursor):
    asked, reply = map(json.dumps, chat(n))
    one = {"id": f"o{n}", "traceId": f"t{n}", "projectId": "p", "type": "GENERATION"}
    one |= {"startTime": AT, "level": "DEFAULT", "input": asked, "output": reply}
    return {"data": [one], "meta": {"cursor": cursor}}


score = {"id": "s", "projectId": "p", "name": "ok", "source": "EVAL", "environment": "default"}
score |= {"dataType": "BOOLEAN", "value": True, "subject": {"kind": "trace", "id": "t0"}}
score |= dict.fromkeys(("timestamp", "createdAt", "updatedAt"), AT)
REPLIES["/observations"] = [observations(0, "next"), observations(1, None)]
REPLIES["/scores"] = [{"data": [score], "meta": {"limit": 100}}]
api = LangfuseAPI(base_url=URL, username="made-up", password="made-up")
pages = [api.observations.get_many(), api.observations.get_many(cursor="next")]
study, _ = check("langfuse", [*pages, api.scores.get_many()])
with pytest.raises(trueup.InputError, match="the server has more"):
    study.add(pages[0], run="cut")


# Phoenix
def span(n):
    said = {"openinference.span.kind": "LLM"}
    for side, message in zip(("input", "output"), (chat(n)[0][0], chat(n)[1]), strict=True):
        said |= {f"llm.{side}_messages.0.message.{k}": v for k, v in message.items()}
    own = {"name": "chat", "span_kind": "LLM", "status_code": "OK", "attributes": said}
    ids = {"trace_id": f"{n:032x}", "span_id": f"{n + 1:016x}"}
    return own | {"context": ids, "start_time": AT, "end_time": AT}


note = {"name": "ok", "annotator_kind": "LLM", "result": {"label": "pass"}, "id": "a"}
note |= {"span_id": f"{1:016x}"}
REPLIES["/spans"] = [{"data": [span(0), span(1)], "next_cursor": None}]
REPLIES["/span_annotations"] = [{"data": [note], "next_cursor": None}]
spans = phoenix.client.Client(base_url=URL).spans
found = spans.get_spans(project_identifier="p")
study, _ = check(
    "phoenix", [found, spans.get_span_annotations(spans=found, project_identifier="p")]
)
REPLIES["/spans"] = [{"data": [span(n) for n in range(100)], "next_cursor": "more"}]
assert "exactly 100" in study.add(spans.get_spans(project_identifier="p"), run="cut").notes[0]


# LangSmith
def run(n):
    id, (asked, reply) = str(UUID(int=n + 1)), chat(n)
    own = {"id": id, "trace_id": id, "name": "chat", "run_type": "llm", "start_time": AT}
    return own | {"inputs": {"messages": asked}, "outputs": {"choices": [{"message": reply}]}}


def feedback(n, source, value):
    own = {"id": str(UUID(int=9)), "run_id": run(n)["id"], "trace_id": run(n)["id"], "key": "ok"}
    own |= {"created_at": AT, "modified_at": AT}
    return own | {"score": value, "feedback_source": {"type": source}}


smith = langsmith.Client(
    URL, api_key="made-up", auto_batch_tracing=False, info={"version": "0.17.0"}
)
REPLIES["/runs/query"] = [{"runs": [run(0), run(1)], "cursors": {}}]
REPLIES["/feedback"] = [[feedback(0, "model", 1), feedback(1, "app", 0)]]
_, records = check("old", [smith.list_runs(project_id=UUID(int=7)), smith.list_feedback()])
assert records[1]["labels"]["ok"]["value"] == 0


async def query():
    return [one async for one in smith.runs.query(project_ids=[str(UUID(int=7))])]


summed = {"run_type": "LLM", "feedback_stats": {"ok": {"n": 1, "avg": 1}}}
REPLIES["/runs/query"] = [{"items": [run(0) | summed, run(1)], "next_cursor": None}]
study, _ = check("new", asyncio.run(query()))
with pytest.raises(trueup.InputError, match="async for"):
    study.add(smith.runs.query(project_ids=[str(UUID(int=7))]), run="cut")
