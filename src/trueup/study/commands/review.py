"""`review`: send ties, skips and doubted labels back to people."""

import random
from collections.abc import Sequence

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.labeling import Truth
from trueup.report.pages.progress import Reviewed
from trueup.study.state import queues
from trueup.study.state.judges import seat
from trueup.study.state.labels import truths
from trueup.study.workspace import Workspace


def review(
    study: Workspace,
    doubted: str | Sequence[str] = (),
    *,
    run: str | None = None,
    question: str | None = None,
    seed: int = 0,
) -> Reviewed:
    """Queue every tie and skip again, and the labels of the `doubted` ids; `push` sends them.

    Looking again only where the judge disagrees would flatter it. So each doubted label travels
    with one, drawn at random, that the judge agrees with, and annotators cannot tell them apart.
    """
    chosen = study.run(run)
    ids = [doubted] if isinstance(doubted, str) else list(doubted)
    questions = [study.question(question)] if ids else study.questions(question)
    ties = skips = doubts = checks = 0
    with study.store.db.writing():
        for asked in questions:
            settled = truths(study, asked, chosen)
            named = _labelled(study, chosen, ids, settled)
            pending = {task.item for task in queues.waiting(study, asked, chosen)}
            settled = {item: truth for item, truth in settled.items() if item not in pending}
            unresolved = [item for item, truth in settled.items() if truth.answer is None]
            named = [item for item in named if item in settled and item not in unresolved]
            number = 1 + sum(q.batch is None for q in study.store.batches.queues(chosen))
            draw = random.Random(f"{seed}:{number}")
            agreed = [item for item in _agreed(study, asked, chosen, settled) if item not in named]
            agreed = draw.sample(agreed, min(len(named), len(agreed)))
            if items := [*unresolved, *named, *agreed]:
                draw.shuffle(items)
                queues.make(study, chosen, None, f"review {number}", [asked], items)
            tied = sum(settled[item].state == "tie" for item in unresolved)
            ties, skips = ties + tied, skips + len(unresolved) - tied
            doubts, checks = doubts + len(named), checks + len(agreed)
    return Reviewed(chosen.name, ties, skips, doubts, checks)


def _labelled(study: Workspace, run: Run, ids: list[str], settled: dict[int, Truth]) -> list[int]:
    found = study.store.items.find(run, ids)
    for id in ids:
        if id not in found or found[id].key not in settled:
            raise InputError(f"The run {run.name!r} has no label for the id {id!r} to doubt.")
    return [item.key for item in found.values()]


def _agreed(study: Workspace, question: Question, run: Run, settled: dict[int, Truth]) -> list[int]:
    """Train and dev items on which judge and truth agree."""
    judge, parts = seat(study, question, run).version, study.store.batches.parts()
    verdicts = study.store.verdicts.get(judge, run, settled) if judge else {}
    return [
        item
        for item, verdict in sorted(verdicts.items())
        if parts[item] != "test" and verdict.answer and verdict.answer == settled[item].answer
    ]
