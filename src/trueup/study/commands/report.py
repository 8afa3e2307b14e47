"""`report`: every question's corrected figures for one run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.results import Rendered
from trueup.data.store.items import Run
from trueup.judges.grader import is_function
from trueup.labeling import votes
from trueup.report.format import clipped, count
from trueup.report.pages.disagreements import MOST_MISTAKES
from trueup.report.pages.report import PAGE_MISTAKES
from trueup.results.report import JudgeVersion, QuestionReport, Report, Spend
from trueup.study.commands.disagreements import mistakes
from trueup.study.commands.failures import as_shown, can_fail, question_failures
from trueup.study.commands.report_runs import other_runs
from trueup.study.commands.run_failures import with_categories
from trueup.study.outputs import write_page
from trueup.study.state.about import with_about
from trueup.study.state.judge_samples import progress
from trueup.study.state.labels import SIMULATED, by_item, set_aside
from trueup.study.state.leakage.seen import READ_ONLY, mark_shown
from trueup.study.state.lineage import not_carried
from trueup.study.state.question_data import QuestionData, read_question_data, run_record
from trueup.study.state.question_table import QuestionTable, question_table, question_tables
from trueup.study.state.search_columns import run_columns
from trueup.study.workspace import StrPath, Workspace, runs_in
from trueup.validation.validate.agreement import Agreement, agreement, in_order
from trueup.validation.validate.api import validate_table, validate_tables
from trueup.validation.validate.reasons import reason_figures
from trueup.validation.validate.results import Result

PAGE = "report.html"
MOST_SEARCHED = 20_000  # items; in a larger run, only `failures` reads every column


def report(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    by: str | None = None,
    prevalence: Sequence[float] = (),
    borrow: str | None = None,
    html: StrPath | None = PAGE,
    seed: int = 0,
) -> Report:
    """Measure the judge, and correct the run's rate and cost.

    `run` may pool several runs, as in `w1..w5` or `sys-*`.
    `by` is a column of segments, and `prevalence` other shares of positives to give figures for.
    `borrow` names a run whose TPR and TNR are assumed to hold for this one, which has no labels.
    The page is written to `html`, within the study's folder unless the path is absolute.
    It also covers the other runs, their history and a comparison with the run before.
    A read-only study gets no report.html.
    """
    paged = html is not None and not (html == PAGE and study.read_only)
    made = build_report(study, paged, run, question, judge, by, prevalence, borrow, seed)
    if html is not None and paged:
        write_page(made, study.path / html)
    return made


def build_report(
    study: Workspace,
    paged: bool,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    by: str | None = None,
    prevalence: Sequence[float] = (),
    borrow: str | None = None,
    seed: int = 0,
) -> Report:
    """Only a report that is `paged` covers the other runs."""
    if not isinstance(by, str | None):
        raise InputError("`by` takes the name of one column.")
    chosen = study.pool(run)
    records = read_question_data(study, chosen, study.questions(question))
    found = question_tables(records, judge, [by] if by else [])
    tables = {each.question.name: each for each in found}
    lenders = [] if borrow is None else [_lender(t, study.pool(borrow)) for t in tables.values()]
    results = validate_tables(
        {name: each.table for name, each in tables.items()},
        by=by,
        prevalence=prevalence,
        borrow={t.question.name: validate_table(t.table, seed=seed) for t in lenders} or None,
        seed=seed,
    )
    given = [each.label for r in runs_in(chosen) for each in study.store.labels.current(r)]
    # The time is that of a whole task, so one annotator's answers to its questions share it.
    seconds = {(label.task, label.annotator): label.seconds for label in given}
    simulated = any(label.annotator == SIMULATED for label in given)
    # Before any label is recorded as shown: after a write, all other runs would be read again.
    others = other_runs(study, chosen, question, judge, seed) if paged else None
    uncarried = [note for each in runs_in(chosen) for note in not_carried(study, each)]
    before = study.run(others.baseline) if others and others.baseline else None
    columns = {
        each: run_columns(run_record(study, each))
        for each in filter(None, (chosen, before) if any(map(can_fail, found)) else ())
        if each.items <= MOST_SEARCHED
        and not any(map(study.store.items.without_text, runs_in(each)))
    }
    failed = {
        name: question_failures(own, columns, before, judge, seed)
        for name, own in tables.items()
        if can_fail(own)
    }
    questions = {n: _question(t, results.questions[n], uncarried, seed) for n, t in tables.items()}
    for name, each in failed.items():
        each = as_shown(each, tables[name].record)
        own = replace(each, changes=None)
        questions[name] = replace(questions[name], failures=own, changes=each.changes)
    made = Report(
        study.path.name,
        chosen.name,
        questions,
        total=results if len(tables) > 1 else None,
        labels_note="The labels are simulated: no person made them." if simulated else "",
        spend=Spend(_paid(records), sum(filter(None, seconds.values())) / 3600 or None),
        other_runs=others,
    )
    return with_about(made, [*records, *(each.record for each in lenders)])


def _lender(borrower: QuestionTable, run: Run) -> QuestionTable:
    if borrower.judge.version is None:
        raise InputError("The run has no verdicts to correct. Run `trueup judge` first.")
    record = QuestionData(borrower.record.study, borrower.question, run)
    return question_table(record, borrower.judge.fingerprint)


def _paid(records: Sequence[QuestionData]) -> float | None:
    """For every verdict on the run, those of earlier judges too. Functions are left out."""
    paid = [
        record.store.verdicts.spend(version, record.run)[0]
        for whole in records
        for record in whole.members or [whole]
        for version in record.versions
        if version.model and not is_function(version.model) and record.tally(version).judged
    ]
    return sum(filter(None, paid)) if paid and None not in paid else None


def _question(
    own: QuestionTable, result: Result, uncarried: list[str], seed: int
) -> QuestionReport:
    judge, (compared, wrong) = own.judge, mistakes(own)
    untried = own.record.run.items - judge.tally.tried
    notes = list(uncarried)
    if sampled := progress(own.record, judge.version, own.usable.batches):
        untried = 0
        if not sampled.finished:
            notes.append(f"The judge has not finished its sample. Run `trueup {sampled.command}`.")
    if compared and not mark_shown(own.record):
        wrong = []
        notes.append(f"The judge's mistakes are not listed: {READ_ONLY}.")
    if unused := own.usable.unused:
        notes.append(
            f"No figure uses {count(unused, 'further label')}. Labels that are hand-picked, or "
            "clearly not random, never count. A random sample replaces labels chosen by truth."
        )
    if pasted := own.leakage.pasted:
        notes.append(
            f"The judge's prompt holds the text of {count(len(pasted), 'labelled item')} "
            f"({clipped(', '.join(pasted), 80)}), so its accuracy uses only labels that "
            "could not have affected it. Set `examples` in trueup.toml instead."
        )
    if not own.usable.truths and (aside := set_aside(own.record.study, own.question)):
        notes.append(
            "The question was reworded, "
            f"so it does not use {count(len(aside), 'earlier label')}. "
            "If it means the same, run `trueup keep-labels`."
        )
    return QuestionReport(
        own.question.ask,
        JudgeVersion(judge.name, judge.model or "", judge.fingerprint),
        result,
        unjudged=judge.tally.unjudged | ({"not yet graded": untried} if untried else {}),
        mistakes=tuple(wrong[:MOST_MISTAKES]),
        more_mistakes=len(wrong[MOST_MISTAKES:]),
        agreement=_agreement(own, result, seed),
        sections=_reasons(own, seed),
        notes=tuple(notes),
        page_mistakes=tuple(wrong[MOST_MISTAKES:PAGE_MISTAKES]),
    )


def _reasons(own: QuestionTable, seed: int) -> dict[str, Rendered]:
    names = own.question.reasons
    found = reason_figures(with_categories(own), names, seed) if names else None
    return {"Reasons": found} if found else {}


def _agreement(own: QuestionTable, result: Result, seed: int) -> Agreement | None:
    """Among first labels only: reviews go to the hard cases."""
    counted = [each for each in own.record.labels if each.item in own.usable.truths and each.batch]
    rows = [
        (item, vote.annotator, vote.answer)
        for item, given in by_item(counted).items()
        for vote in votes(given)
    ]
    long = pd.DataFrame(rows, columns=["item", "annotator", "answer"])
    if not long["item"].duplicated().any():
        return None
    places, frame = own.keys.get_indexer(pd.Index(long["item"])), own.table.frame
    if not np.isnan(inclusion := own.table.sample.inclusion).all():
        long["inclusion"] = inclusion[places]
    if cluster := own.table.spec.cluster:
        long["cluster"] = frame[cluster].to_numpy()[places]
    # The judge's kappa on the same items, without the labels that it was tuned on.
    seen = long["item"].isin(own.leakage.items).to_numpy()
    long["verdict"] = frame[own.table.spec.judge].astype("str").iloc[places].mask(seen).to_numpy()
    ordered = result.weighted_kappa or not own.question.answers
    long, order = in_order(long, own.question)
    return agreement(long, order=order if ordered else None, seed=seed)
