"""Push queues to a Label Studio server and pull their labels. Both are safe to repeat."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from trueup.core.errors import TrueupError
from trueup.core.records import Label
from trueup.labeling import form
from trueup.labeling.annotations import PASSED_ON, collect, is_passed_on
from trueup.labeling.bundles import bundled, keys_in
from trueup.labeling.choices import visible
from trueup.labeling.client import Client, Gone, Listed, TooLarge, Unanswered
from trueup.labeling.queues import Collected, Queue, Task

_BATCH_TASKS = 1000
_BATCH_CHARACTERS = 2_500_000  # a task holds its text twice


@dataclass(frozen=True)
class Pushed:
    """Where annotators start, and what the push changed."""

    url: str
    added: int
    present: int  # tasks that were there already
    removed: int = 0  # second copies of a task, on which nobody had worked


class Bridge:
    """One server, by legacy token or personal access token.

    Each call may take `timeout` seconds, and a server that is restarting gets `patience` seconds.
    `public_url` is the server's address for annotators, if it has another. A `local` one is on
    this machine, whatever its address.
    """

    def __init__(
        self,
        url: str,
        token: str,
        *,
        public_url: str | None = None,
        local: bool = False,
        timeout: float = 120,
        patience: float = 20,
    ) -> None:
        self._client = Client(url, token, timeout, patience, local)
        self.url = self._client.url
        self._public_url = public_url or self.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def push(self, queue: Queue) -> Pushed:
        """Make the queue's project hold each of its tasks once, in the queue's order."""
        project = self._project(queue)
        listed = self._client.tasks(project)
        # A check that went out while its annotator seemed to work alone is sent again, with skips.
        kept = {task.key for task in queue.tasks if self._kept_from(task)}
        bare = (t for t in listed if not (t.work.get("annotations") or _worked_on(t)))
        if stale := [task.id for task in bare if kept.intersection(keys_in(task.key))]:
            self._client.delete_unanswered(project, stale)
            listed = self._client.tasks(project)
        present = _keys(listed)
        missing = [task for task in queue.tasks if task.key not in present]
        for batch in _batches(bundled(missing)):
            self._import(project, queue, batch)
        if missing:
            listed = self._client.tasks(project)
        people = {task.key: task.annotators for task in queue.tasks}
        wanted = {t.id: max((people.get(k, 0) for k in keys_in(t.key)), default=0) for t in listed}
        removed = self._remove_copies([task for task in listed if wanted[task.id]])
        # Set task by task: the project's own overlap setting would choose other tasks.
        for task in listed:
            # An import counts any task with a skip as finished.
            hidden = wanted[task.id] and task.work.get("is_labeled") and not _worked_on(task)
            if task.id not in removed and (hidden or task.annotators < wanted[task.id]):
                self._client.want_annotators(task.id, wanted[task.id])
        # Annotators press "Label All Tasks" here. The direct link to that stream, `?labeling=1`,
        # ignores who holds a task, so people working at once would all label the same ones.
        url = f"{self._public_url}/projects/{project}/data"
        return Pushed(url, len(missing), len(queue.tasks) - len(missing), len(removed))

    def pull(self, queue: Queue, known: Sequence[Label] = ()) -> Collected | None:
        """The queue's current labels, or None if the server has no project for it.

        Any of the `known` labels, oldest first, that was deleted since comes back as a skip.
        """
        if not (projects := self._client.projects(form.marker(queue))):
            return None
        listed = [task for project in projects for task in self._client.tasks(project)]
        tasks = (task.work | {"data": {form.KEY: task.key}} for task in listed)
        found = collect(tasks, [queue], known, self._users)
        # A task that was answered elsewhere is never sent again.
        present = _keys(listed) | {label.task for label in known}
        found.counts.update("missing tasks" for task in queue.tasks if task.key not in present)
        return found

    def holds(self, queue: Queue) -> set[str]:
        """The keys of the tasks in the queue's project."""
        projects = self._client.projects(form.marker(queue))
        return _keys(task for project in projects for task in self._client.tasks(project))

    def take_back(self, queue: Queue) -> None:
        """Delete the queue's tasks on which nobody has worked."""
        keys = {task.key for task in queue.tasks}
        for project in self._client.projects(form.marker(queue)):
            listed = self._client.tasks(project)
            tasks = [
                t.id for t in listed if keys.intersection(keys_in(t.key)) and not _worked_on(t)
            ]
            self._client.delete_unanswered(project, tasks)

    @cached_property
    def _users(self) -> dict[str, str]:
        return self._client.users()

    def _project(self, queue: Queue) -> int:
        marker = form.marker(queue)
        if not self._client.projects(marker):
            self._client.create_project(
                title=" ".join(visible(queue.title).split())[:50].strip().ljust(3, "."),
                description=f"Made by trueup, which knows it as {marker}.",
                label_config=form.config(queue),
                sampling="Sequential sampling",
                # A typed score is no result until it is sent. Required answers refuse an empty one.
                enable_empty_annotation=True,
                show_skip_button=True,
                is_published=True,  # or Label Studio Enterprise hides it from annotators
            )
        # Of two projects made at once, every push fills the older.
        if not (projects := self._client.projects(marker)):
            raise TrueupError(f"{self.url} does not list the project just made. Push again.")
        return projects[0]

    def _kept_from(self, task: Task) -> list[int]:
        """The users who must leave it to a colleague, if there is one on this server."""
        if task.others and task.others.intersection(self._users.values()):
            return [int(id) for id, name in self._users.items() if name in task.not_for]
        return []

    def _task(self, queue: Queue, task: Task) -> dict[str, Any]:
        """Label Studio cannot assign a task, but it never offers one to a person who skipped it."""
        made = {"data": form.task_data(queue, task), "meta": {form.KEY: task.key}}
        skip = {"id": PASSED_ON, "was_cancelled": True, "ground_truth": False, "result": []}
        skips = [skip | {"completed_by": user} for user in self._kept_from(task)]
        return {**made, "annotations": skips} if skips else made

    def _import(self, project: int, queue: Queue, batch: list[Task]) -> None:
        """Send a batch once. An import with no answer may yet commit, so wait to see it."""
        cause = f"{self.url} is still importing. Push again later: no task is duplicated."
        try:
            if self._client.import_tasks(project, [self._task(queue, task) for task in batch]):
                return
        except TooLarge:
            if len(batch) == 1:
                raise
            self._import(project, queue, batch[: len(batch) // 2])
            self._import(project, queue, batch[len(batch) // 2 :])
            return
        except Unanswered as error:
            cause = str(error)
        deadline = time.monotonic() + self._client.patience
        keys = {task.key for task in batch}
        while keys - {task.key for task in self._client.tasks(project)}:
            if time.monotonic() > deadline:
                raise Unanswered(cause)
            time.sleep(0.5)

    def _remove_copies(self, listed: list[Listed]) -> set[int]:
        """Delete the duplicates from a late import, but never one that has annotations."""
        copies = defaultdict(list)
        for task in listed:
            copies[task.key].append(task)
        removed = set()
        for tasks in copies.values():
            worked = {task.id for task in tasks if _worked_on(task)}
            for copy in {task.id for task in tasks} - (worked or {tasks[0].id}):
                with suppress(Gone):
                    self._client.delete_task(copy)
                removed.add(copy)
        return removed


def _keys(listed: Iterable[Listed]) -> set[str]:
    return {key for task in listed for key in keys_in(task.key)}


def _worked_on(task: Listed) -> bool:
    own = (each for each in task.work.get("annotations") or () if not is_passed_on(each))
    return bool(any(own) or task.work.get("draft_exists"))


def _batches(tasks: list[Task]) -> Iterator[list[Task]]:
    batch: list[Task] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += sum(len(turn.content) for turn in task.turns)
        size += sum(len(each.image.data) for each in task.attachments if each.image)
        if len(batch) == _BATCH_TASKS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
