"""`review`: send ties, skips and doubted labels back to people."""

import random
from collections import defaultdict
from collections.abc import Container, Sequence

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.labeling import Truth
from trueup.results.progress import Reviewed
from trueup.study.state import queues
from trueup.study.state.judges import find_judge
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.workspace import Workspace, runs_in


def review(
    study: Workspace,
    doubted: str | Sequence[str] = (),
    *,
    run: str | None = None,
    question: str | None = None,
    seed: int = 0,
) -> Reviewed:
    """Queue every tie and skip again, and the labels of the `doubted` ids; `push` sends them.

    Without `run`, ties and skips come from every run, and the ids are those of the latest.
    Reviewing only the labels that the judge disagrees with would make it look better than it is.
    So each doubted label is mixed with a random one that the judge agrees with.
    """
    ids = [doubted] if isinstance(doubted, str) else list(doubted)
    return queue_review(study, ids, run, question, seed)


def queue_review(
    study: Workspace,
    ids: list[str],
    run: str | None,
    question: str | None,
    seed: int,
    among: Container[int] | None = None,
) -> Reviewed:
    """`among` limits the review to those item keys."""
    chosen = study.run(run) if ids else study.pool(run)  # an id may be in several runs
    questions = [study.question(question)] if ids else study.questions(question)
    found: dict[str, set[int]] = defaultdict(set)
    reviewed = []
    with study.store.db.writing():
        for group in queues.sampled_together(study):
            earlier = [q for each in group for q in study.store.batches.queues(each) if not q.batch]
            number = 1 + len({queue.title for queue in earlier})
            draw = random.Random(f"{seed}:{number}")
            # An item is one task, which asks all its open questions and no others.
            projects: dict[tuple[Question, ...], dict[Run, list[int]]] = defaultdict(dict)
            for each in group if run is None else [r for r in group if r in runs_in(chosen)]:
                open_: dict[int, list[Question]] = defaultdict(list)
                for record in read_question_data(study, each, questions):
                    own = _to_review(record, ids if each == chosen else [], draw)
                    for item, kind in own.items():
                        if among is None or item in among:
                            open_[item].append(record.question)
                            found[kind].add(item)
                for item in draw.sample(sorted(open_), len(open_)):
                    projects[tuple(open_[item])].setdefault(each, []).append(item)
                if open_:
                    reviewed.append(each.name)
            for asking, items in projects.items():
                queues.make(study, "Review", asking, items)
    counts = (len(found[kind]) for kind in ("tie", "skipped", "doubted", "agreed"))
    return Reviewed(", ".join(reviewed) or chosen.name, *counts)


def _to_review(record: QuestionData, ids: list[str], draw: random.Random) -> dict[int, str]:
    """The items to ask this question of again, each with the cause."""
    named = _labelled(record, ids)
    pending = queues.waiting(record)
    settled = {item: truth for item, truth in record.truths.items() if item not in pending}
    found = queues.unsettled(record)
    if named := [item for item in named if item in settled and item not in found]:
        agreed = [item for item in _agreed(record, settled) if item not in named]
        found |= dict.fromkeys(named, "doubted")
        found |= dict.fromkeys(draw.sample(agreed, min(len(named), len(agreed))), "agreed")
    return found


def _labelled(record: QuestionData, ids: list[str]) -> list[int]:
    found = record.store.items.find(record.run, ids)
    for id in ids:
        if id not in found or found[id].key not in record.truths:
            raise InputError(
                f"The run {record.run.name!r} has no label to review for the id {id!r}. "
                "If the item is in another run, give --run."
            )
    return [item.key for item in found.values()]


def _agreed(record: QuestionData, settled: dict[int, Truth]) -> list[int]:
    """Train and dev items on which judge and truth agree."""
    judge, parts = find_judge(record).version, record.items.parts
    verdicts = record.store.verdicts.get(judge, record.run, settled) if judge else {}
    return [
        item
        for item, verdict in sorted(verdicts.items())
        if parts[item] != "test"
        and verdict.answer
        and not record.question.differ(verdict.answer, settled[item].answer)
    ]
