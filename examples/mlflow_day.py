"""Audit one day's traces from MLflow, and write back the labels and the corrected rate.

    MLFLOW_TRACKING_URI=... python examples/mlflow_day.py EXPERIMENT 2027-01-03

It needs `pip install mlflow`. Run it again at any time: it goes on, and doubles nothing.
"""

import sys
from datetime import datetime
from pathlib import Path

import mlflow
from mlflow.entities import AssessmentSource, Feedback

import trueup

ASK = "Did the agent resolve the request?"
NAME = "resolved"  # of the labels in MLflow
FOLDER = Path("study")


def audit_day(experiment_name, day, **goal):
    experiment = mlflow.get_experiment_by_name(experiment_name).experiment_id
    start = int(datetime.fromisoformat(f"{day}T00:00Z").timestamp() * 1000)
    within = f"trace.timestamp_ms >= {start} AND trace.timestamp_ms < {start + 86_400_000}"
    traces = mlflow.search_traces(locations=[experiment], filter_string=within, return_type="list")

    if not FOLDER.exists():
        trueup.Study.init(FOLDER, from_file=traces, ask=ASK, run=day)
    study = trueup.Study(FOLDER)
    study.add(traces, run=day)
    audit = study.audit(run=day, **goal)
    print(audit)
    if audit.report is None:  # nothing is labelled yet
        return

    truths = study.table(run=day).set_index("id")["outcome.truth"]
    source = AssessmentSource("CODE" if "labeller" in goal else "HUMAN", "trueup")
    for trace in traces:
        write_label(trace.info, truths[trace.info.trace_id], source)
    write_rate(experiment, day, audit.report.questions["outcome"].result.rate)


def write_label(trace, truth, source):
    """`log_feedback` adds one each time it is called, so an earlier label is edited."""
    ours = (a for a in trace.assessments if (a.name, a.source.source_id) == (NAME, "trueup"))
    old, new = next(ours, None), Feedback(NAME, truth == "yes", source=source)
    if truth not in ("yes", "no"):
        if old:
            mlflow.delete_assessment(trace.trace_id, old.assessment_id)
    elif old is None:
        mlflow.log_assessment(trace.trace_id, new)
    elif old.value != new.value:
        mlflow.update_assessment(trace.trace_id, old.assessment_id, new)


def write_rate(experiment, day, rate):
    """One MLflow run for each day holds its figure."""
    client, name = mlflow.MlflowClient(), f"trueup {day}"
    found = client.search_runs([experiment], f"run_name = '{name}'")
    run = found[0] if found else client.create_run(experiment, run_name=name)
    for key, value in {
        NAME: rate.value,
        f"{NAME}_low": rate.low,
        f"{NAME}_high": rate.high,
    }.items():
        if run.data.metrics.get(key) != value:
            client.log_metric(run.info.run_id, key, value)
    client.set_terminated(run.info.run_id)


if __name__ == "__main__":
    audit_day(*sys.argv[1:3], margin=0.05)
