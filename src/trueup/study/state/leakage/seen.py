"""Labels that a judge's author saw. They are left out of that judge's accuracy."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from trueup.core.errors import InputError
from trueup.data.contents import content_hash, has_text
from trueup.data.store.events import JudgeTried, Shown
from trueup.data.store.items import Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Version
from trueup.data.transcripts import turns
from trueup.study.state import lineage
from trueup.study.state.labels import labels
from trueup.study.state.leakage.recorded import leaked_before_removal, recorded_as_pasted
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace, runs_in

READ_ONLY = "the study is read-only, and trueup must record which labels it shows"
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_RUN = 10  # this many equal words in a row are not chance
_SHORTEST = 5  # a whole item or turn with fewer words could be a common phrase
_COMMON = 3  # a passage in this many different items is boilerplate, such as a policy


@dataclass(frozen=True)
class Leakage:
    batches: dict[int, bool]  # those whose train and dev labels were seen; true if test ones too
    items: set[int]
    pasted: tuple[str, ...]  # ids of labelled items whose text is in the prompt


def labelled_test_items(record: QuestionData) -> set[int]:
    """Their verdicts are withheld."""
    return {item for item in record.truths if record.items.parts[item] == "test"}


def mark_shown(record: QuestionData, *, test: bool = False, truths: bool = False) -> bool:
    """Record that the user is shown the run's train and dev labels or, with `test`, all of them.

    `truths` says that the test labels are shown too, but without their verdicts.
    Call it before showing any: the mistakes also reveal the other labels. False means that this
    cannot be recorded, so none may be shown.
    """
    db, batches = record.store.db, sorted({each.batch for each in record.labels if each.batch})
    shown = Shown(record.question.wording, batches, test, truths and not test)
    if batches and not any(_covers(each, shown) for each in db.events(Shown)):
        if record.study.read_only:
            return False
        db.record(shown)
    return True


def _covers(earlier: Shown, now: Shown) -> bool:
    same = (earlier.wording, earlier.batches) == (now.wording, now.batches)
    return same and (earlier.test, earlier.truths) >= (now.test, now.truths)


def must_mark_shown(record: QuestionData, *, test: bool = False) -> None:
    """For a command whose whole purpose is to show labels."""
    if not mark_shown(record, test=test):
        raise InputError(
            f"The labels cannot be shown: {READ_ONLY}. Make the study's folder writable."
        )


def shown_batches(
    record: QuestionData, clock: float = inf, *, truths: bool = False
) -> dict[int, bool]:
    """The batches whose train and dev labels were shown before then; true if test ones too.

    With `truths`, a test label counts even without its verdict: that is enough to fix the agent.
    """
    batches: dict[int, bool] = {}
    for event in record.store.sharing.shown_before(clock):
        if event.wording in record.wordings:
            for batch in event.batches:
                batches[batch] = batches.get(batch) or event.test or (truths and event.truths)
    return batches


def leakage(record: QuestionData, judge: Version | None) -> Leakage:
    """The run's labels that were shown before `judge` was made, or that are in its prompt."""
    if judge is None:
        return Leakage({}, set(), ())
    study, question, run, store = record.study, record.question, record.run, record.store
    batches, removed = leaked_before_removal(record, judge)
    for batch, test in shown_batches(record, judge.made).items():
        batches[batch] = batches.get(batch, False) or test

    stored, parts = record.labels, record.items.parts
    inside = in_prompt(study, judge, {each.item for each in stored})
    batches_of = lineage.batches(study)
    earlier = {
        batch.key
        for each in (*runs_in(run), *lineage.source_runs(study, run))
        for batch in batches_of.get(each, ())
        if batch.made < judge.made
    }
    for each in stored:
        # Whoever pasted one label of a batch chose it from among the others.
        if each.item in inside and each.batch in earlier:
            batches[each.batch] = batches.get(each.batch, False) or parts[each.item] == "test"

    def seen(labelled: list[StoredLabel]) -> set[int]:
        return {
            each.item
            for each in labelled
            if each.batch in batches and (batches[each.batch] or parts[each.item] != "test")
        }

    items = seen(stored) | inside.keys() | removed
    # The same output may come again in another run, where its label is then known too.
    others = [other for other in store.items.runs() if other.key != run.key] if batches else []
    if elsewhere := {item for other in others for item in seen(labels(study, question, other))}:
        show = study.settings.items.show
        known = set(_contents(study, elsewhere, show).values())
        here = _contents(study, {each.item for each in stored}, show)
        items |= {key for key, shown in here.items() if shown in known}
    return Leakage(batches, items, tuple(inside.values()))


def _contents(study: Workspace, keys: set[int], show: Sequence[str]) -> dict[int, tuple[str, str]]:
    """Each item's id and the hash of what it shows."""
    items = study.store.items.get(keys)
    return {key: (item.id, content_hash(item.record, show)) for key, item in items.items()}


def in_prompt(study: Workspace, judge: Version, keys: set[int]) -> dict[int, str]:
    """The id of each of these items whose text is in the judge's prompt."""
    definition, items = study.store.verdicts.definition(judge), study.store.items
    found = recorded_as_pasted(study, judge) & keys
    if prompt := definition.get("prompt"):
        texts = {
            key: [turn.content for turn in turns(item.record, definition["show"])]
            for key, item in items.get(keys).items()
            if has_text(item.record)
        }
        found.update(pasted(prompt, texts))
    return {key: item.id for key, item in sorted(items.get(found).items())}


def pasted(prompt: str, items: Mapping[int, Sequence[str]]) -> list[int]:
    """The items, each given as its turns, that the prompt holds whole or in a distinctive part.

    Letter case, punctuation and spacing are ignored.

    >>> pasted('Say no to "VP, Sales: signs nothing over $5k".', {1: ["VP Sales"], 2: ["CFO"]})
    []
    >>> pasted('"VP, Sales: signs nothing over $5k"', {1: ["VP Sales", "Signs nothing over 5K."]})
    [1]
    """
    words = _WORD.findall(prompt.casefold())
    text, vocabulary = f" {' '.join(words)} ", set(words)
    whole = set()
    holders: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for key, texts in items.items():
        split = [found for turn in texts if (found := _WORD.findall(turn.casefold()))]
        content = tuple(map(" ".join, split))
        if sum(map(len, split)) >= _SHORTEST and all(f" {turn} " in text for turn in content):
            whole.add(key)
        for turn in split:
            size, known = min(len(turn), _RUN), 0
            for end, word in enumerate(turn if size >= _SHORTEST else (), 1):
                known = known + 1 if word in vocabulary else 0
                if known >= size and f" {(run := ' '.join(turn[end - size : end]))} " in text:
                    holders[run][key] = content
    # A passage that a wholly pasted item explains tells nothing about the others that hold it.
    distinctive = (
        found
        for found in holders.values()
        if len(set(found.values())) < _COMMON and not whole.intersection(found)
    )
    return sorted(whole.union(*distinctive))


def record_trial(study: Workspace, judge: Version, run: Run) -> None:
    study.store.db.record(JudgeTried(judge.fingerprint, run.name))


def is_trial(study: Workspace, judge: Version, run: Run) -> bool:
    """Whether the judge graded the labelled items first, and not yet all the rest."""
    tried = JudgeTried(judge.fingerprint, run.name) in study.store.db.events(JudgeTried)
    return tried and study.store.verdicts.tally(judge, run).tried < run.items
