"""Few-shot examples: train labels that a judge is shown first."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, zip_longest

from trueup.core.errors import InputError
from trueup.core.questions import NOT_APPLICABLE, Question, digest
from trueup.core.records import NO_REASON
from trueup.data.contents import content_hash, has_text
from trueup.data.store.events import ExamplesChosen, FingerprintFound
from trueup.judges import Example, Judge
from trueup.judges.request import Request
from trueup.labeling import Truth
from trueup.study.state.leakage.seen import must_mark_shown
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace


@dataclass(frozen=True)
class _Stored(Example):
    key: int = 0


@dataclass(frozen=True)
class _FromRecord(Judge):
    """A judge whose examples are in another clone. Its verdicts count, but it cannot be called."""

    recorded: str = ""

    @cached_property
    def fingerprint(self) -> str:
        return self.recorded if self.examples else super().fingerprint

    @cached_property
    def request(self) -> Request:
        if self.examples:
            raise InputError(
                f"The judge for {self.question.name!r} has `examples`, whose text or reasons are "
                "not in this clone. Add their data file with `trueup add FILE`, and run "
                "`trueup sync --with-reasons` in the clone that has the reasons."
            )
        return super().request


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
    judge = replace(judge, examples=tuple(examples))
    if all(has_text(each.record) and each.reason != NO_REASON for each in examples):
        return judge
    given = {each.name: getattr(judge, each.name) for each in fields(judge) if each.init}
    return _FromRecord(**given, recorded=_recorded(study, judge) or _outline(judge))


def record_fingerprint(study: Workspace, judge: Judge) -> None:
    """For clones that lack the examples' text, and so cannot work the fingerprint out."""
    known = judge.examples and not isinstance(judge, _FromRecord)
    if known and _recorded(study, judge) != judge.fingerprint:
        study.store.db.record(FingerprintFound(_outline(judge), judge.fingerprint))


def _outline(judge: Judge) -> str:
    """Tells judges with examples apart, without their text and reasons."""
    examples = [(content_hash(e.record, judge.show), e.answer, e.category) for e in judge.examples]
    return digest(_bare(judge), examples)


def _recorded(study: Workspace, judge: Judge) -> str | None:
    outline, events = _outline(judge), reversed(study.store.db.events(FingerprintFound))
    return next((e.judge for e in events if e.outline == outline), None)


def keep_examples(study: Workspace, judge: Judge) -> None:
    """Record a judge's examples, and that they were seen. Call it before the judge is made."""
    if isinstance(judge, _FromRecord):
        judge.request  # noqa: B018 (it says what is missing, before anything is recorded)
    keys = [example.key for example in judge.examples if isinstance(example, _Stored)]
    if keys and keys != _kept(study, judge)[: len(keys)]:
        study.store.db.record(ExamplesChosen(_bare(judge), keys))
    for record in _records(study, judge.question) if keys else ():
        if record.truths.keys() & keys:
            must_mark_shown(record)


def _bare(judge: Judge) -> str:
    return replace(judge, examples=()).fingerprint


def _kept(study: Workspace, judge: Judge) -> list[int]:
    bare, events = _bare(judge), reversed(study.store.db.events(ExamplesChosen))
    return next((event.items for event in events if event.judge == bare), [])


def _records(study: Workspace, question: Question) -> list[QuestionData]:
    return [QuestionData(study, question, run) for run in study.store.items.runs()]


def _settled(records: list[QuestionData]) -> dict[int, Truth]:
    return {
        item: truth
        for record in records
        for item, truth in record.own_truths.items()
        if record.items.parts[item] == "train" and truth.answer not in (None, NOT_APPLICABLE)
    }


def _ranked(
    question: Question, records: list[QuestionData], settled: dict[int, Truth]
) -> list[int]:
    """Earlier judges' mistakes first, then those with a reason; the answers alternate."""
    wrong = {
        item
        for record in records
        for version in record.versions
        for item, verdict in record.store.verdicts.get(version, record.run, settled).items()
        if verdict.answer and question.differ(verdict.answer, settled[item].answer)
    }
    order = sorted(settled, key=lambda item: (not settled[item].reason, digest(item)))

    def in_turns(items: list[int]) -> list[int]:
        levels = {item: question.outcome.level(str(settled[item].answer), 4) for item in items}
        groups = ([i for i in items if levels[i] == each] for each in sorted({*levels.values()}))
        return [item for item in chain(*zip_longest(*groups)) if item is not None]

    return in_turns([i for i in order if i in wrong]) + in_turns(
        [i for i in order if i not in wrong]
    )
