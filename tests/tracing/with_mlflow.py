"""Run by test_clients.py, in a process that has MLflow and the address of its server."""

import mlflow
import pytest
from mlflow.entities import AssessmentSource
from mlflow_day import audit_day

import trueup

DAY, NOON = "2027-01-03", 1_798_977_600 * 10**9
client = mlflow.MlflowClient()
experiment = mlflow.set_experiment("agent").experiment_id


def serve(n, at=NOON):
    reply = "I cannot help." if n % 4 == 0 else f"Order {n} leaves today."
    asked = {"question": f"Where is order {n}?"}
    span = mlflow.start_span_no_context(
        "agent", "AGENT", inputs=asked, start_time_ns=at + n * 10**9
    )
    span.end(outputs=reply, end_time_ns=at + n * 10**9 + 1000)
    return span.trace_id


def labeller(item):
    return "no" if "cannot" in str(item["messages"]) else "yes"


def written():
    traces = mlflow.search_traces(locations=[experiment], return_type="list")
    ours = [(t, a) for t in traces for a in t.info.assessments if a.name == "resolved"]
    assert all(a.value == ("cannot" not in t.data.response) for t, a in ours)
    [run] = client.search_runs([experiment])
    history = client.get_metric_history(run.info.run_id, "resolved")
    return sorted(t.info.trace_id for t, _ in ours), [m.value for m in history], run.data.metrics


ids = [serve(n) for n in range(110)]
serve(0, NOON + 86_400 * 10**9)
mlflow.flush_trace_async_logging()
judge = AssessmentSource("LLM_JUDGE", "judge")
for n, id in enumerate(ids[:-1]):
    mlflow.log_feedback(trace_id=id, name="helpful", value=n % 4 != 0, source=judge)

audit_day("agent", DAY, max_labels=40, labeller=labeller)
labelled, history, figure = first = written()
assert 25 <= len(labelled) == len(set(labelled)) <= 40 and len(history) == 1
assert figure["resolved_low"] < 82 / 110 < figure["resolved_high"]

audit_day("agent", DAY, max_labels=40, labeller=labeller)
assert written() == first

# A trace that gained a tag and a score is the same item, in every form that the client gives.
mlflow.set_trace_tag(ids[-1], "vip", "yes")
mlflow.log_feedback(trace_id=ids[-1], name="helpful", value=True, source=judge)
study = trueup.Study("study")
done = study.add(mlflow.search_traces(locations=[experiment]), runs_by="timestamp:day")
assert [(r.run, r.added, r.items) for r in done.runs] == [(DAY, 0, 110), ("2027-01-04", 1, 1)]
assert done.verdicts == 1
page = client.search_traces(locations=[experiment])
with pytest.raises(trueup.InputError, match="the server has more"):
    study.add(page, run="cut")
pages = [page, client.search_traces(locations=[experiment], page_token=page.token)]
assert study.add(pages, runs_by="timestamp:day").present == 111
