"""A study's progress, and the next command."""

from collections.abc import Iterator

from trueup.report.blocks import Block, Code, Heading, Lead, Note, Table, Text, describes
from trueup.report.format import count
from trueup.report.pages.progress import causes
from trueup.results.status import QuestionStatus, Status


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
    yield Text(f"{status.step.words} Next:")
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
        (question.checks, f"including {count(question.checks, 'second opinion')}"),
    ]
    yield Text(", ".join([count(question.labels, "label"), *(t for n, t in parts if n)]) + ".")
    if question.set_aside:
        yield Note(
            "The question was reworded, "
            f"so it does not use {count(question.set_aside, 'earlier label')}. "
            "If it means the same, run `trueup keep-labels`."
        )
