"""`disagreements`: the judge's mistakes and people's notes, outside the test part."""

from dataclasses import replace

import numpy as np

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.judges import Meter
from trueup.results.disagreements import Disagreed, Disagreements, Mistake
from trueup.study.commands.failure_kinds import failure_kinds
from trueup.study.state.about import with_about
from trueup.study.state.examples import error_name, quoted_item
from trueup.study.state.leakage.seen import must_mark_shown
from trueup.study.state.notes import item_notes, withheld_notes
from trueup.study.state.question_data import read_question_data
from trueup.study.state.question_table import QuestionTable, question_tables
from trueup.study.state.without_text import require_text
from trueup.study.state.writer import find_writer
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.table.costs import read_prices


def disagreements(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    with_test: bool = False,
    notes: bool = False,
    group: bool = False,
    model: str | None = None,
    max_spend: float | None = None,
) -> Disagreements:
    """The judge's mistakes on train and dev, costliest first, with both sides' reasons.

    People's notes on items without a verdict follow; `notes` gives all notes, and no mistakes.
    `group` has `model` sort the mistakes, or else the notes, into kinds, for at most `max_spend`.
    `with_test` shows the test part too, which then cannot measure any judge made afterwards.
    """
    if group and with_test:
        raise InputError("--group uses no test item: leave out --with-test.")
    if not group and (model or max_spend is not None):
        raise InputError("--model and --max-spend are for --group: add it, or leave them out.")
    meter = Meter(max_spend)
    chosen = study.pool(run)
    records, found = read_question_data(study, chosen, study.questions(question)), {}
    for each_run in runs_in(chosen):
        require_text(study, each_run, (item for record in records for item in record.truths))
    for each in question_tables(records, judge):
        record = each.record
        settings = record.settings.lineup.get(each.judge.name)
        writer = find_writer(study, settings, model, meter) if group else None
        compared, wrong = (0, []) if notes else mistakes(each, test=with_test)
        noted = item_notes(each, test=with_test, judged=notes)
        if compared or noted:
            must_mark_shown(record, test=with_test)
        unit = costs.unit if (costs := each.table.spec.costs) else ""
        far = None if each.question.answers else each.question.outcome.far
        own = Disagreed(
            each.judge.name, each.judge.fingerprint, unit, compared, tuple(wrong), far, tuple(noted)
        )
        if not with_test and (notes or not compared):
            own = replace(own, withheld=withheld_notes(record))
        if writer:
            with study.alone("disagreements --group"):
                own = replace(own, grouped=failure_kinds(record, own, writer))
        found[each.question.name] = own
    return with_about(Disagreements(chosen.name, with_test, found), records)


def mistakes(own: QuestionTable, *, test: bool = False) -> tuple[int, list[Mistake]]:
    """How many labels were compared, and the mistakes, costliest first.

    If any were compared, call `mark_shown` before showing the result.
    """
    record, question, judge, store = own.record, own.question, own.judge.version, own.record.store
    settled = {
        item: truth
        for item, truth in record.truths.items()
        if truth.answer not in (None, NOT_APPLICABLE)
        and (test or record.items.parts[item] != "test")
    }
    verdicts = record.verdicts_on(judge, settled)
    verdicts = {item: verdict for item, verdict in verdicts.items() if verdict.answer}
    wrong = {
        item: (str(question.match(verdict.answer)), str(settled[item].answer))
        for item, verdict in verdicts.items()
        if question.differ(verdict.answer, settled[item].answer)
    }
    stakes = _stakes(own, wrong)

    def error(verdict: str, truth: str) -> str:
        if not question.answers:
            return "too high" if float(verdict) > float(truth) else "too low"
        return error_name(verdict in question.positive, truth in question.positive)

    found = [
        Mistake(
            **quoted_item(own, item),
            verdict=wrong[key][0],
            verdict_reason=verdicts[key].reason,
            truth=wrong[key][1],
            truth_reason=settled[key].reason,
            at_stake=stakes.get(key),
            error=error(*wrong[key]),
        )
        for key, item in store.items.get(wrong).items()
    ]
    gap = question.outcome.gap
    found.sort(key=lambda each: (-(each.at_stake or 0), -gap(each.verdict, each.truth)))
    return len(verdicts), found


def _stakes(own: QuestionTable, wrong: dict[int, tuple[str, str]]) -> dict[int, float]:
    """How far each item's cost moves between the verdict and the truth, at most."""
    table = own.table
    if not (wrong and table.spec.costs):
        return {}
    answers = table.with_spec(human=None).answers()
    prices = read_prices(table.frame, table.spec.costs, answers)
    tables = [prices.table(end) for end in prices.ends]
    stakes = {}
    for item, pair in wrong.items():
        if tables and item in own.keys:
            places = [answers.places[str(fold(answer))] for answer in pair]
            row = own.keys.get_loc(item)
            stakes[item] = max(float(np.ptp(end[places, row])) for end in tables)
    return stakes
