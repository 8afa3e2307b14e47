"""Tasks whose item was removed. An annotator's sheet may still hold them."""

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.data.record.changes import held_lines
from trueup.data.store.events import TasksRemoved
from trueup.study.workspace import Workspace


def removed_tasks(study: Workspace) -> set[str]:
    """Those that an erasure noted, and those of any change that the store does not show."""
    noted = {key for event in study.store.db.events(TasksRemoved) for key in event.tasks}
    recorded = {line["task"] for line in held_lines(study.store, "tasks")}
    return (noted | recorded) - _present(study)


@contextmanager
def noting_removed_tasks(study: Workspace) -> Iterator[None]:
    before = _present(study)
    yield
    if gone := before - _present(study):
        study.store.db.record(TasksRemoved(sorted(gone)))


def _present(study: Workspace) -> set[str]:
    return {row["key"] for row in study.store.sharing.rows("tasks")}
