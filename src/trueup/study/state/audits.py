"""The latest runs on which labels measured a judge. A gate on the judge's word rests on them."""

from collections.abc import Iterator, Mapping

from trueup.core.errors import InputError
from trueup.data.store.events import BatchMade
from trueup.data.store.items import Run
from trueup.study.state.agent_files import days_since
from trueup.study.state.judges import find_judge
from trueup.study.state.lineage import batches
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import QuestionTable, question_tables
from trueup.study.workspace import Workspace, runs_in

MOST_RUNS = 8
FEWEST_LABELS = 20  # new ones, which make an audit


def audited(
    study: Workspace, question: str | None, judge: str | None, own: Mapping[str, QuestionTable]
) -> list[list[QuestionTable]]:
    """Oldest first: the runs with labels of their own, under the judges of the `own` tables."""
    found: list[list[QuestionTable]] = []
    for run in (run for run, own in reversed(batches(study).items()) if own):
        records = read_question_data(study, run, study.questions(question))
        wanted = [(r, own[r.question.name]) for r in records if r.question.name in own]
        try:
            if all(_graded(record, judge, table) for record, table in wanted):
                tables = question_tables(records, judge)
                found += [tables] if any(any(_new_labels(each)) for each in tables) else []
        except InputError:  # an old run need not fit the current settings
            continue
        if len(found) == MOST_RUNS:
            break
    return found[::-1]


def overdue(study: Workspace, run: Run, audits: list[QuestionTable]) -> str:
    """Why one question needs an audit, if so. Labels on several runs may add up to one."""
    newest = runs_in(run)[-1].key
    labels = [(each.record.run, key) for each in audits[::-1] for key in _new_labels(each)]
    if len(labels) < FEWEST_LABELS:
        return f"The judge needs an audit, of at least {FEWEST_LABELS} labels."
    settings, (last, batch) = study.settings.check, labels[FEWEST_LABELS - 1]
    made = next(each.made for each in batches(study)[last] if each.key == batch)
    times = {each.clock: each.at for each in study.store.db.events(BatchMade)}
    runs = sum(last.key < each.key <= newest for each in batches(study))
    if runs > settings.audit_after_runs:
        return f"An audit is due: {runs:,} runs were added since the last, on {last.name}."
    if runs and (days := days_since(times.get(made, last.added))) > settings.audit_after_days:
        return f"An audit is due: the last, on {last.name}, was {days:,.0f} days ago."
    return ""


def _graded(record: QuestionData, judge: str | None, own: QuestionTable) -> bool:
    found = find_judge(record, judge)
    return found.fingerprint == own.judge.fingerprint and found.tally.judged > 0


def _new_labels(table: QuestionTable) -> Iterator[int]:
    """The batch of each label that counts and was given on this run, the latest first."""
    usable = table.usable
    own = (item for item, truth in usable.truths.items() if truth.answer)
    batches_here = {batch.key for batch in table.record.items.batches}
    keys = (usable.batches[item] for item in own if item not in usable.carried)
    return iter(sorted((key for key in keys if key in batches_here), reverse=True))
