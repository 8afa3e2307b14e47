"""`plan`: how many more labels a margin takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.core.options import build
from trueup.data.store.items import Run
from trueup.study.commands.judge_sample_plan import verdict_plan
from trueup.study.commands.sample import aims
from trueup.study.state.about import with_about
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import QuestionTable, question_table, question_tables
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.plan.api import plan_tables
from trueup.validation.plan.options import PlanOptions
from trueup.validation.plan.results import Plan
from trueup.validation.plan.simulation import Assumed

IDLE = 10  # a task that took over this many times the median was left open


def plan(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    aim: str = "both",
    margin: float | None = None,
    cost_margin: float | None = None,
    labels: int | Sequence[int] = (),
    seconds: float | None = None,
    tpr: float | None = None,
    tnr: float | None = None,
    skips: float = 0.0,
    budget: float | None = None,
    label_price: float | None = None,
    seed: int = 0,
) -> Plan:
    """How many more labels give each rate this `margin`, and the run's cost this `cost_margin`.

    The options are those of `trueup.plan`. `seconds` defaults to the annotators' measured time, and
    `tpr` and `tnr` to the judge's on the latest other run that has labels.
    `aim` is that of `sample`. The plan also says how many items the judge need grade. A further
    `budget` in USD is split between verdicts, at their price so far, and labels at `label_price`.
    """
    options, chosen = build(PlanOptions, locals()), study.pool(run)
    if seconds is None:
        options = replace(options, seconds=seconds_per_item(study, chosen))
    return plan_run(study, chosen, question, judge, options)


def plan_run(
    study: Workspace,
    run: Run,
    question: str | None,
    judge: str | None,
    options: PlanOptions,
    price: float | None = None,
) -> Plan:
    """`price` is that of one item's verdicts, if the caller knows it."""
    records = read_question_data(study, run, study.questions(question))
    found = question_tables(records, judge)
    assumed = {each.question.name: _assumed(each, options.assumed, options.seed) for each in found}
    tables = {each.question.name: each.table for each in found}
    names = {table.spec.human: name for name, table in tables.items()}
    aimed = [(names[each.spec.human], bool(each.spec.costs)) for each in aims(found, options.aim)]
    made = plan_tables(tables, options, assumed, aimed)
    verdicts = verdict_plan(made, found, assumed, options, price)
    return with_about(replace(made, verdicts=verdicts), records)


def seconds_per_item(study: Workspace, run: Run) -> float | None:
    """The annotators' time for one item, with all its questions and second opinions."""
    for each in (*runs_in(run), *reversed(study.store.items.runs())):
        timed = [stored for stored in study.store.labels.current(each) if stored.label.seconds]
        tasks = {(s.label.task, s.item, s.label.annotator): s.label.seconds for s in timed}
        if tasks:
            times = np.array(list(tasks.values()), float)
            worked = np.minimum(times, IDLE * np.median(times)).sum()
            apart = study.settings.labels.second_opinions  # the plan then adds their time
            return float(worked / len({(s.item, apart and s.label.annotator) for s in timed}))
    return None


def _assumed(own: QuestionTable, given: Assumed, seed: int) -> Assumed:
    """Another run's accuracy is a fair guess for a plan, though never for a result."""
    study, version = own.record.study, own.judge.version
    known = own.usable.truths or given.tpr or given.tnr
    if known or version is None or not own.question.answers:
        return given
    for run in reversed(study.store.items.runs()):
        record = QuestionData(study, own.question, run)
        if run not in runs_in(own.record.run) and record.tally(version).judged:
            analysis = analyse_table(question_table(record, version.fingerprint).table, seed=seed)
            tpr, tnr = analysis.draws("tpr"), analysis.draws("tnr")
            if tpr.supported and tnr.supported:
                source = f", as on the run {run.name!r}"
                rate = analysis.rate().value
                return replace(given, tpr=tpr.value, tnr=tnr.value, source=source, rate=rate)
    return given
