"""`annotators`: each person's work, and setting aside the labels of someone unreliable."""

from collections.abc import Iterator, Sequence
from math import nan

import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.results import LEVEL
from trueup.data.store.events import AnnotatorRestored, AnnotatorSetAside
from trueup.data.store.labels import StoredLabel
from trueup.labeling.truth import votes
from trueup.study.commands.review import queue_review
from trueup.study.state import opinions, queues
from trueup.study.state.about import with_about
from trueup.study.state.annotators import people_set_aside, person, spellings
from trueup.study.state.labels import by_item, given_labels
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import question_table
from trueup.study.workspace import Workspace
from trueup.validation.engine.question import read
from trueup.validation.table.columns import listed
from trueup.validation.validate.agreement import in_order
from trueup.validation.validate.annotators import Annotators, assess
from trueup.validation.validate.replacement import EPSILON, check_epsilon

_COLUMNS = ["item", "annotator", "answer", "seconds", "vote"]


def annotators(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    set_aside: str | Sequence[str] = (),
    restore: str | Sequence[str] = (),
    epsilon: float = EPSILON,
    seed: int = 0,
) -> Annotators:
    """Each person's labels, time and agreement, and whether the judge could replace one of them.

    It covers all runs, unless `run` names some. `set_aside` stops counting the labels of these
    people in the whole study, and queues their items again; `restore` counts them again. Nothing is
    deleted. `epsilon` is the share of items by which the judge may be behind a person.
    """
    check_epsilon(epsilon)
    runs, questions = study.runs("*" if run is None else run), study.questions(question)
    changes = listed(set_aside), listed(restore)
    if (changing := any(changes)) and (run or question):
        raise InputError("A person is set aside in the whole study: drop --run and --question.")
    # A failure below undoes the change.
    with study.store.db.writing() if changing else study.store.db.reading():
        queued = _change(study, *changes, seed) if changing else 0
        records = [read_question_data(study, each, questions) for each in runs]
        aside, found = [spellings(study).get(each, each) for each in people_set_aside(study)], {}
        for asked, own in zip(questions, zip(*records, strict=True), strict=True):
            if frames := [frame for record in own for frame in _labels(record, judge)]:
                found[asked.name] = assess(
                    pd.concat(frames, ignore_index=True),
                    order=frames[0].attrs["order"]
                    if all(f.attrs["order"] for f in frames)
                    else None,
                    aside=aside,
                    epsilon=epsilon,
                    error=(1 - LEVEL) / len(questions),
                    seed=seed,
                )
        if not found:
            raise InputError("Nobody has labelled yet. Start with `trueup sample N`.")
        return with_about(Annotators(found, queued), (each for own in records for each in own))


def _change(study: Workspace, set_aside: list[str], restore: list[str], seed: int) -> int:
    """Record who is set aside or restored; gives the number of items that were queued again."""
    runs, aside = study.store.items.runs(), people_set_aside(study)
    stored = [each for run in runs for each in study.store.labels.current(run)]
    known = {person(each.label.annotator) for each in stored}
    for name in (*set_aside, *restore):
        if person(name) not in known | aside:
            raise InputError(f"There is no annotator {name!r}. {suggest(name, known)}")
    going, back = set(map(person, set_aside)), set(map(person, restore))
    if both := going & back:
        raise InputError(f"{both.pop()!r} cannot be both set aside and restored. Choose one.")

    def waiting() -> int:
        questions = study.questions()
        return queues.count_waiting(
            r for run in runs for r in read_question_data(study, run, questions)
        )

    before = waiting()
    for name in sorted(going - aside):
        study.store.db.record(AnnotatorSetAside(name))
    for name in sorted(back & aside):
        study.store.db.record(AnnotatorRestored(name))
    if not set_aside:
        return 0
    # Their items are now skips or ties, unless someone else's label stands.
    theirs = {each.item for each in stored if person(each.label.annotator) in going}
    queue_review(study, [], None, None, seed, theirs)
    return max(waiting() - before, 0)


def _labels(record: QuestionData, judge: str | None) -> Iterator[pd.DataFrame]:
    """The run's labels as `assess` takes them, if it has any."""
    if not (given := given_labels(record.study, record.question, record.run)):
        return
    first = by_item([each for each in given if each.batch])
    names = spellings(record.study)
    every = (label for own in first.values() for label in votes(own))
    cast = {label.source for label in every if label.annotator == names[person(label.annotator)]}
    rows = [
        (item, names[person(label.annotator)], label.answer, label.seconds, label.source in cast)
        for item, *_, label in given
    ]
    own = question_table(record, judge)
    frame, spec, reading = own.table.frame.set_axis(own.keys), own.table.spec, read(own.table)
    weights = pd.Series(reading.design.weights, own.keys[reading.design.rows])
    # The judge is measured only on sampled items, and never on those that it was tuned on.
    fair = frame.index.isin(weights.index) & ~frame.index.isin(own.leakage.items)
    labels = pd.DataFrame(rows, columns=_COLUMNS)
    ids = labels["item"].map(record.items.ids)
    labels = labels.assign(
        cluster=labels["item"].map(frame[spec.cluster]).fillna(ids) if spec.cluster else ids,
        verdict=labels["item"].map(frame.loc[fair, str(spec.judge)].astype("str")),
        weight=labels["item"].map(weights).fillna(1.0),
    )
    labels[["slip", "chance"]] = _slips(record, given)
    labels, order = in_order(labels, record.question)
    labels.attrs["order"] = order if reading.answers.ordered and len(order) > 2 else None
    yield labels


def _slips(record: QuestionData, given: list[StoredLabel]) -> list[tuple[float, float]]:
    """For each label: whether it slipped, if it was checked, and the chance of that check.

    Third opinions and reviews are left out, since they decide. A tie is half a slip for each side.
    """
    checks, found = opinions.checks(record), {}
    for item, labels in by_item(given).items():
        truth, cast = record.truths[item], votes(each for each in labels if not each.review)
        if truth.opinions > 1 or (truth.answer and cast[1:]):
            chance = checks[item].chance if item in checks and checks[item].drawn else 1
            for label in (each for n, each in enumerate(cast) if n < 2 or not each.further):
                slip = record.question.differ(label.answer, truth.answer) if truth.answer else 0.5
                found[label.source] = float(slip), chance
    return [found.get(each.label.source, (nan, nan)) for each in given]
