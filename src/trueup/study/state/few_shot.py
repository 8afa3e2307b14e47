"""Few-shot examples: train labels that a judge is shown first."""

from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from trueup.core.questions import NOT_APPLICABLE, Question, digest, fold
from trueup.judges import Example, Judge
from trueup.labeling import Truth
from trueup.study.state.leakage import must_mark_shown
from trueup.study.state.record import QuestionRecord
from trueup.study.workspace import Workspace


@dataclass(frozen=True)
class _Stored(Example):
    key: int = 0


def with_examples(study: Workspace, judge: Judge, count: int) -> Judge:
    """The judge with up to `count` examples. Once it has graded, new labels do not change them."""
    if not count:
        return judge
    records = _records(study, judge.question)
    settled = _settled(records)
    kept = _kept(study, judge)
    keys = [key for key in kept if key in settled][:count]
    if len(keys) < count:
        keys = list(dict.fromkeys([*keys, *_ranked(judge.question, records, settled)]))[:count]
    items = study.store.items.get(keys)
    examples = [
        _Stored(items[key].record, str(truth.answer), truth.reason, truth.category, key)
        for key, truth in ((key, settled[key]) for key in keys)
    ]
    return replace(judge, examples=tuple(examples))


def keep_examples(study: Workspace, judge: Judge) -> None:
    """Record a judge's examples, and that they were seen. Call it before the judge is made."""
    keys = [example.key for example in judge.examples if isinstance(example, _Stored)]
    if keys and keys != _kept(study, judge)[: len(keys)]:
        study.store.db.record("examples", judge=_bare(judge), items=keys)
    for record in _records(study, judge.question) if keys else ():
        if record.truths.keys() & keys:
            must_mark_shown(record)


def _bare(judge: Judge) -> str:
    return replace(judge, examples=()).fingerprint


def _kept(study: Workspace, judge: Judge) -> list[int]:
    bare, events = _bare(judge), reversed(study.store.db.events("examples"))
    return next((event.detail["items"] for event in events if event.detail["judge"] == bare), [])


def _records(study: Workspace, question: Question) -> list[QuestionRecord]:
    return [QuestionRecord(study, question, run) for run in study.store.items.runs()]


def _settled(records: list[QuestionRecord]) -> dict[int, Truth]:
    return {
        item: truth
        for record in records
        for item, truth in record.truths.items()
        if record.items.parts[item] == "train" and truth.answer not in (None, NOT_APPLICABLE)
    }


def _ranked(
    question: Question, records: list[QuestionRecord], settled: dict[int, Truth]
) -> list[int]:
    """Earlier judges' mistakes first, then those with a reason; the answers alternate."""
    wrong = {
        item
        for record in records
        for version in record.versions
        for item, verdict in record.store.verdicts.get(version, record.run, settled).items()
        if verdict.answer and fold(verdict.answer) != fold(settled[item].answer)
    }
    order = sorted(settled, key=lambda item: (not settled[item].reason, digest(item)))

    def in_turns(items: list[int]) -> list[int]:
        groups = ([i for i in items if settled[i].answer == answer] for answer in question.answers)
        return [item for item in chain(*zip_longest(*groups)) if item is not None]

    return in_turns([i for i in order if i in wrong]) + in_turns(
        [i for i in order if i not in wrong]
    )
