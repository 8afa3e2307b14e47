"""Where the judge and the truth differ, outside the test part."""

import numpy as np

from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.data.transcripts import turns
from trueup.report.pages.disagreements import Disagreed, Disagreements
from trueup.report.pages.mistakes import Mistake
from trueup.study.state.labels import truths
from trueup.study.state.leakage import record_shown
from trueup.study.state.question_table import Prepared, prepare
from trueup.study.workspace import Workspace
from trueup.validation.table.columns import read_answers
from trueup.validation.table.costs import read_prices


def disagreements(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    with_test: bool = False,
) -> Disagreements:
    """The judge's mistakes on train and dev, costliest first, with both sides' reasons.

    `with_test` shows the test part too, which then cannot measure any judge made afterwards.
    """
    chosen = study.run(run)
    found = {}
    for each in prepare(study, chosen, study.questions(question), judge=judge):
        unit = each.options["costs"].unit if each.options["costs"] else ""
        judged, (compared, wrong) = each.judge, mistakes(study, each, test=with_test)
        found[each.question.name] = Disagreed(
            judged.name, judged.fingerprint, unit, compared, tuple(wrong)
        )
    return Disagreements(chosen.name, with_test, found)


def mistakes(
    study: Workspace, prepared: Prepared, *, test: bool = False
) -> tuple[int, list[Mistake]]:
    """How many labels were compared, and the mistakes, costliest first. Showing is recorded."""
    question, run, judge = prepared.question, prepared.run, prepared.judge.version
    store = study.store
    parts = store.batches.parts()
    settled = {
        item: truth
        for item, truth in truths(study, question, run).items()
        if truth.answer not in (None, NOT_APPLICABLE) and (test or parts[item] != "test")
    }
    verdicts = store.verdicts.get(judge, run, settled) if judge else {}
    verdicts = {item: verdict for item, verdict in verdicts.items() if verdict.answer}
    if verdicts:
        record_shown(study, question, run, test=test)
    wrong = {
        item: (str(question.match(verdict.answer)), str(settled[item].answer))
        for item, verdict in verdicts.items()
        if fold(verdict.answer) != fold(settled[item].answer)
    }
    stakes, show = _stakes(prepared, wrong), study.settings.items.show
    found = [
        Mistake(
            item.id,
            tuple(turns(item.record, show)),
            verdict=wrong[key][0],
            verdict_reason=verdicts[key].reason,
            truth=wrong[key][1],
            truth_reason=settled[key].reason,
            at_stake=stakes.get(key),
        )
        for key, item in store.items.get(wrong).items()
    ]
    return len(verdicts), sorted(found, key=lambda mistake: -(mistake.at_stake or 0))


def _stakes(prepared: Prepared, wrong: dict[int, tuple[str, str]]) -> dict[int, float]:
    """How far each item's cost moves between the verdict and the truth, at most."""
    options = prepared.options
    if not (wrong and options["costs"]):
        return {}
    answers = read_answers(
        prepared.frame, **{k: options[k] for k in ("judge", "positive", "answers")}
    )
    prices = read_prices(prepared.frame, options["costs"], answers)
    tables = [prices.table(end) for end in prices.ends]
    stakes = {}
    for item, pair in wrong.items():
        if tables and item in prepared.keys:
            places = [answers.places[str(fold(answer))] for answer in pair]
            row = prepared.keys.get_loc(item)
            stakes[item] = max(float(np.ptp(table[places, row])) for table in tables)
    return stakes
