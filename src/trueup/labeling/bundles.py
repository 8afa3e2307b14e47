"""Several criteria of one transcript on one page, so that annotators read it once.

A bundle's key joins those of its tasks, and its fields end in a task's place among them. Each task
keeps its own labels, so nothing else knows of bundles.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from trueup.data.transcripts import Turn
from trueup.labeling.queues import Task

_JOIN = "+"
PLACE = "-"


def keys_in(key: str | None) -> list[str]:
    return key.split(_JOIN) if key else []


def grouped(tasks: Iterable[Task]) -> list[list[Task]]:
    """The tasks of each bundle, where the first of them stood."""
    found: dict[object, list[Task]] = {}
    for task in tasks:
        found.setdefault((task.group or task.key, task.annotators, task.not_for), []).append(task)
    return list(found.values())


def own_turns(tasks: Sequence[Task]) -> tuple[list[Turn], list[list[list[Turn]]]]:
    """The turns that all have, and each task's own: before each of those, and at the end."""

    def content(turn: Turn) -> object:
        return turn, tuple(
            each.image.data if each.image else each.cause for each in turn.attachments
        )

    common = set.intersection(*({*map(content, task.turns)} for task in tasks))
    if len({tuple(c for c in map(content, task.turns) if c in common) for task in tasks}) > 1:
        common = set()  # they are in another order
    others: list[list[list[Turn]]] = [[[]] for _ in tasks]
    for own, task in zip(others, tasks, strict=True):
        for turn in task.turns:
            if content(turn) in common:
                own.append([])
            else:
                own[-1].append(turn)
    return [turn for turn in tasks[0].turns if content(turn) in common], others


def bundled(tasks: Iterable[Task]) -> list[Task]:
    """The tasks as Label Studio gets them."""
    return [_bundle(each) if each[0].group else each[0] for each in grouped(tasks)]


def _bundle(tasks: Sequence[Task]) -> Task:
    shared, others = own_turns(tasks)
    turns = []
    for place, between in enumerate(zip(*others, strict=True)):
        for number, own in enumerate(between, 1):
            turns += [turn.renamed(f"Item {number}: {turn.role}") for turn in own]
        turns += shared[place : place + 1]
    texts = ["\n".join(turn.content for part in own for turn in part) for own in others]
    key = _JOIN.join(task.key for task in tasks)
    return replace(tasks[0], key=key, turns=turns, group="", parts=tuple(texts))


def unbundled(key: str, task: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A task of an export, once for each task that it holds, with that one's fields."""
    keys = keys_in(key)

    def own(annotation: dict[str, Any], place: int) -> dict[str, Any]:
        result = []
        for part in annotation.get("result") or ():
            name = str(part.get("from_name")) if isinstance(part, dict) else ""
            if PLACE not in name:
                result.append(part)
            elif name.endswith(end := f"{PLACE}{place}"):
                result.append(part | {"from_name": name.removesuffix(end)})
        if (seconds := annotation.get("lead_time")) and keys[1:]:
            seconds /= len(keys)
        return annotation | {"result": result, "lead_time": seconds}

    for place, each in enumerate(keys):
        yield each, task | {"annotations": [own(a, place) for a in task.get("annotations") or ()]}
