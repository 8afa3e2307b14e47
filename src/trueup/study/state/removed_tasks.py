"""Tasks whose item was removed. An annotator's sheet may still hold them."""

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.study.workspace import Workspace

_EVENT = "tasks removed"


def removed_tasks(study: Workspace) -> set[str]:
    events = study.store.db.events(_EVENT)
    return {key for event in events for key in event.detail["tasks"]} - _present(study)


@contextmanager
def noting_removed_tasks(study: Workspace) -> Iterator[None]:
    before = _present(study)
    yield
    if gone := before - _present(study) - removed_tasks(study):
        study.store.db.record(_EVENT, tasks=sorted(gone))


def _present(study: Workspace) -> set[str]:
    return {row["key"] for row in study.store.sharing.rows("tasks")}
