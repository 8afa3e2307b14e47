"""`plan`: how many more labels a margin takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.core.errors import InputError
from trueup.data.store.items import Run
from trueup.study.commands.sample import aims
from trueup.study.state.about import with_about
from trueup.study.state.judge_samples import item_sizes
from trueup.study.state.judges import judges_on
from trueup.study.state.question_table import QuestionTable, question_table, question_tables
from trueup.study.state.record import QuestionRecord, read_records
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.plan.api import plan_tables
from trueup.validation.plan.results import Plan, VerdictPlan
from trueup.validation.plan.simulation import Assumed
from trueup.validation.plan.verdicts import plan_verdicts, read_figures, split_budget
from trueup.validation.plan.wish import Wish, assume
from trueup.validation.table.columns import listed
from trueup.validation.table.sample_columns import SampleColumns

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
    chosen, given = study.pool(run), assume(tpr, tnr, skips)
    time = _seconds(study, chosen) if seconds is None else seconds
    wish = Wish(margin, cost_margin, listed(labels), time, budget, label_price)
    records = read_records(study, chosen, study.questions(question))
    found = question_tables(records, judge, weighted=True)
    assumed = {each.question.name: _assumed(each, given, seed) for each in found}
    tables = {each.question.name: each.table for each in found}
    names = {table.spec.human: name for name, table in tables.items()}
    aimed = [(names[each.spec.human], bool(each.spec.costs)) for each in aims(found, aim)]
    made = plan_tables(tables, wish, assumed, seed, aimed)
    verdicts = _verdicts(made, found, assumed, wish, seed)
    if budget is not None and verdicts is None:
        raise InputError(
            "--budget needs one run, and a judge in trueup.toml that has graded it or a sample of "
            "it. Run `trueup judge --sample 1000` first."
        )
    return with_about(replace(made, verdicts=verdicts), records)


def _verdicts(
    made: Plan,
    found: Sequence[QuestionTable],
    assumed: Mapping[str, Assumed],
    wish: Wish,
    seed: int,
) -> VerdictPlan | None:
    record = found[0].record
    if record.members or record.items.outsiders:
        return None
    if not all(t.judge.model and t.judge.tally.judged and not t.table.spec.trial for t in found):
        return None
    samples = [SampleColumns(each.table.frame).judge_sample() for each in found]
    judged = min(s.size if s else t.judge.tally.tried for s, t in zip(samples, found, strict=True))
    if judged < made.items and not all(samples):
        return None
    analyses = {each.question.name: analyse_table(each.table, seed=seed) for each in found}
    sizes = item_sizes(record.study, record.run)[1]
    if not (figures := read_figures(made, analyses, assumed, sizes, judged, seed)):
        return None
    price = _price([each.record for each in found])
    verdicts = plan_verdicts(made, figures, judged, price)
    if wish.budget is None or wish.label_price is None:
        return verdicts
    if price is None and judged < made.items:
        raise InputError("The price of the judge's verdicts is not known. Drop --budget.")
    split = split_budget(made, figures, judged, wish.budget, price or 0, wish.label_price)
    return replace(verdicts, split=split)


def _price(records: Sequence[QuestionRecord]) -> float | None:
    """Of one more item, for all the models that `judge` would call."""
    prices = [
        record.store.verdicts.spend(each.version, record.run)[1]
        for record in records
        for each in judges_on(record).values()
        if each.judge and each.version and each.tally.judged
    ]
    return sum(filter(None, prices)) if prices and None not in prices else None


def _seconds(study: Workspace, run: Run) -> float | None:
    """The annotators' time for one item, with all its questions and second opinions."""
    for each in (*runs_in(run), *reversed(study.store.items.runs())):
        timed = [stored for stored in study.store.labels.current(each) if stored.label.seconds]
        tasks = {(s.label.task, s.item, s.label.annotator): s.label.seconds for s in timed}
        if tasks:
            times = np.array(list(tasks.values()), float)
            worked = np.minimum(times, IDLE * np.median(times)).sum()
            return float(worked / len({stored.item for stored in timed}))
    return None


def _assumed(own: QuestionTable, given: Assumed, seed: int) -> Assumed:
    """Another run's accuracy is a fair guess for a plan, though never for a result."""
    study, version = own.record.study, own.judge.version
    if own.question.scale or own.usable.truths or version is None or given.tpr or given.tnr:
        return given
    for run in reversed(study.store.items.runs()):
        record = QuestionRecord(study, own.question, run)
        if run not in runs_in(own.record.run) and record.tally(version).judged:
            analysis = analyse_table(question_table(record, version.fingerprint).table, seed=seed)
            tpr, tnr = analysis.tpr(), analysis.tnr()
            if tpr.supported and tnr.supported:
                source = f", as on the run {run.name!r}"
                return replace(given, tpr=tpr.value, tnr=tnr.value, source=source)
    return given
