"""A study's progress, and the next command."""

from collections.abc import Iterator
from dataclasses import dataclass

from trueup.core.results import Rendered
from trueup.report.blocks import Block, Code, Heading, Lead, Note, Table, Text, describes
from trueup.report.format import count
from trueup.report.pages.progress import causes


@dataclass(frozen=True)
class JudgeStatus:
    """What one judge has graded.

    Attributes:
        model: None for verdicts that came with a file.
        unjudged: tried without a verdict, by cause.
        sample: the size of the random sample that it graded, in place of the run.
    """

    name: str
    model: str | None
    fingerprint: str
    judged: int
    unjudged: dict[str, int]
    sample: int | None = None


@dataclass(frozen=True)
class QuestionStatus:
    """The judging and labelling of one question.

    Attributes:
        hand_picked: labels that were not drawn at random.
        ties: items on which annotators are split.
        to_push: sampled items not yet sent to annotators.
        waiting: items that were sent, and have no answer yet.
        set_aside: labels given to an earlier wording.
        carried: of `labels`: given in another run, on the same id and shown content.
        worn_out: of those: too many versions were judged on them.
        uncovered: with carried labels: the items that none covers.
    """

    name: str
    judges: tuple[JudgeStatus, ...]
    labels: int
    hand_picked: int
    ties: int
    skips: int
    to_push: int
    waiting: int
    set_aside: int
    carried: int = 0
    worn_out: int = 0
    uncovered: int = 0


@dataclass(frozen=True)
class Status(Rendered):
    """The result of `status`.

    Attributes:
        runs: each run's items, oldest first.
        sampled: the items in the run's sample.
        next: the command to run next.
        items: of the run, or of the runs that it pools.
        unrecorded_labels: of any run, not yet in record/.
        unmerged_changes: in record/, not yet in the store.
    """

    run: str | None
    runs: dict[str, int]
    sampled: int
    questions: tuple[QuestionStatus, ...]
    next: str
    items: int = 0
    unrecorded_labels: int = 0
    unmerged_changes: int = 0


@describes
def _status(status: Status) -> Iterator[Block]:
    if status.run is None:
        yield Lead("The study has no items yet.")
    else:
        items = status.items or status.runs[status.run]
        yield Lead(f"Run {status.run}: {count(items, 'item')}, {status.sampled:,} sampled.")
        if others := [name for name in status.runs if name != status.run]:
            yield Text(f"Other runs: {', '.join(others)}.", "muted")
        for question in status.questions:
            yield from _question(question, items)
    if labels := status.unrecorded_labels:
        are = "is" if labels == 1 else "are"
        yield Note(f"{count(labels, 'label')} {are} not yet in record/. Run `trueup sync`.")
    if changes := status.unmerged_changes:
        yield Note(f"record/ has {count(changes, 'change')} to merge. Run `trueup sync`.")
    yield Text("Next:")
    yield Code(status.next)


def _question(question: QuestionStatus, items: int) -> Iterator[Block]:
    yield Heading(question.name)
    rows = [
        [
            j.name,
            j.model or "from a file",
            j.fingerprint[:8],
            f"{j.judged:,}",
            f"{sum(j.unjudged.values()) if j.sample else items - j.judged:,}",
        ]
        for j in question.judges
    ]
    yield Table(["Judge", "Model", "Version", "Judged", "Unjudged"], rows, align="lllrr")
    for judge in question.judges:
        if judge.sample:
            yield Text(f"{judge.name} graded a random {judge.sample:,} items, which stand for all.")
        if judge.unjudged:
            yield Note(f"{judge.name} gave no verdict on some items: {causes(judge.unjudged)}.")
    parts = [
        (question.hand_picked, f"{question.hand_picked:,} of them hand-picked"),
        (question.carried, f"{question.carried:,} carried from other runs"),
        (question.worn_out, f"{question.worn_out:,} of those worn out"),
        (question.uncovered, f"{count(question.uncovered, 'item')} that no label covers"),
        (question.ties, count(question.ties, "tie")),
        (question.skips, count(question.skips, "skip")),
        (question.to_push, f"{question.to_push:,} to push"),
        (question.waiting, f"{question.waiting:,} waiting for an annotator"),
    ]
    yield Text(", ".join([count(question.labels, "label"), *(t for n, t in parts if n)]) + ".")
    if question.set_aside:
        yield Note(
            "The question was reworded, "
            f"so it does not use {count(question.set_aside, 'earlier label')}. "
            "If it means the same, run `trueup keep-labels`."
        )
