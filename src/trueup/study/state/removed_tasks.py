"""Tasks whose item was removed. An annotator's sheet may still hold them."""

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.data.record.changes import in_order
from trueup.data.store.events import TasksRemoved
from trueup.study.workspace import Workspace


def removed_tasks(study: Workspace) -> set[str]:
    """Those that `remove` noted, and those in the record that another clone's removal dropped."""
    sharing = study.store.sharing
    noted = {key for event in study.store.db.events(TasksRemoved) for key in event.tasks}
    changes = in_order({name: sharing.files(name) for name in sharing.names()})
    recorded = {line["task"] for change in changes for line in change.lines("tasks")}
    return (noted | recorded) - _present(study)


@contextmanager
def noting_removed_tasks(study: Workspace) -> Iterator[None]:
    before = _present(study)
    yield
    if gone := before - _present(study):
        study.store.db.record(TasksRemoved(sorted(gone)))


def _present(study: Workspace) -> set[str]:
    return {row["key"] for row in study.store.sharing.rows("tasks")}
