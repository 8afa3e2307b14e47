"""Where an audit gets its labels: a function, a sheet, or Label Studio."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from trueup import judges, labeling
from trueup.core.errors import InputError
from trueup.core.records import Label
from trueup.data.gitignore import ignore_file
from trueup.data.images import Unusable
from trueup.data.store.items import Run
from trueup.judges.grader import Function
from trueup.study.commands.push_pull import as_answer, pull, studio
from trueup.study.state import opinions, queues
from trueup.study.state.audit_events import taken_back
from trueup.study.state.labels import LABELLER
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.queues import Queued
from trueup.study.state.removed_tasks import removed_tasks
from trueup.study.state.second_opinions import draw_checks, undrawn
from trueup.study.state.without_text import require_text
from trueup.study.workspace import Pool, Workspace

_AHEAD = 10  # open tasks: enough that nobody runs out, and few for a check to wait behind
_EACH = 5  # or this many for each person
_PULLS = 3  # or enough for this many pulls, at the latest pace


@dataclass
class Labels:
    study: Workspace
    runs: Sequence[Run]
    question: str | None
    say: Callable[[str], None]

    def records(self) -> list[QuestionData]:
        asked = self.study.questions(self.question)
        return [each for run in self.runs for each in read_question_data(self.study, run, asked)]

    @property
    def people(self) -> int:
        """Those who are at work."""
        latest = (each.label for record in self.records() for each in record.own_labels[-100:])
        return len({label.annotator for label in latest}) or 1

    @property
    def room(self) -> int:
        """For further tasks. No round is drawn while it is negative.

        Checks take none: they may be waiting for someone who has left.
        """
        records = self.records()
        return opinions.count_due(records) - queues.count_waiting(records)

    def collect(self) -> None:
        """Store the answers that have come."""

    def ask(self, most: int | None) -> None:
        """Ask for the answers that are due, but for no more than `most`."""
        raise NotImplementedError

    def take_back(self) -> None:
        """Withdraw the open tasks, and store any answers that came meanwhile."""

    def _due(self) -> list[Queued]:
        """Each for one answer. Checks come first, and each round keeps its order, so that any
        first part is a valid sample."""
        study, runs = self.study, Pool.of(self.runs)
        queues.queue_sample(study, runs, self.question)
        draw_checks(study, {record.run for record in self.records() if undrawn(record)})
        queues.queue_checks(self.records())
        keys = {task.key for record in self.records() for task in queues.open_tasks(record)}
        due = [e for e in queues.due_tasks(study, runs, self.question) if e.task.key in keys]
        due.sort(key=lambda each: not queues.is_check(each.queue))
        return [each._replace(task=replace(each.task, annotators=1)) for each in due]


@dataclass
class FromFunction(Labels):
    function: Function

    @property
    def room(self) -> int:
        """It gives its checks at once, so a round waits for them."""
        return -queues.count_waiting(self.records())

    @property
    def name(self) -> str:
        own = getattr(self.function, "func", self.function)
        return LABELLER + getattr(own, "__name__", type(own).__name__).strip("<>")

    def ask(self, most: int | None) -> None:
        study, due = self.study, self._due()[:most]
        for run in self.runs:
            require_text(study, run, (each.item for each in due))
        items, show = study.store.items.get(each.item for each in due), study.settings.items.show
        graders = {
            wording: judges.Grader.from_callable(record.question, show, "", self.function, {})
            for record in self.records()
            for wording in record.wordings
        }
        given: list[Label] = []
        try:
            for _, queue, key, task in due:
                asked = {
                    q.name: graders[q.wording] for q in queue.questions if q.wording in graders
                }
                shown, source = None, f"direct:{task.key}:{self.name}"
                with suppress(Unusable):  # an image that cannot be shown makes it a skip
                    shown = next(iter(asked.values())).item(items[key].record)
                returned = None if shown is None else self.function(shown)
                answers = {
                    n: self._answer(each, returned, items[key].id) for n, each in asked.items()
                }
                given += [
                    Label(task.key, name, self.name, answer, source, reason)
                    for name, (answer, reason) in answers.items()
                ]
        finally:  # an error or Ctrl-C loses no answer
            queues.receive(study, given, Pool.of(self.runs))
            draw_checks(study, {each.run for each in due})

    def _answer(self, grader: judges.Grader, returned: object, id: str) -> tuple[str | None, str]:
        asked, names = grader.question, [q.name for q in self.study.questions(self.question)]
        if isinstance(returned, Mapping) and asked.name in returned:
            returned = returned[asked.name]
        elif names[1:] and returned is not None:
            raise InputError(f"id {id!r}: the labeller must return a dict with the keys {names}.")
        verdict = grader.verdict(returned)
        if verdict.answer is None:  # a skip, "not applicable", or an error
            return as_answer(asked, returned, id), ""
        return verdict.answer, verdict.reason


@dataclass
class FromSheet(Labels):
    path: Path
    filled: bool = False

    def collect(self) -> None:
        if self.path.exists() and (every := queues.incoming(queues.all_tasks(self.study))):
            pull(self.study, self.path)
            read = labeling.read_labels(self.path, every, removed=removed_tasks(self.study))
            self.filled = bool(read.labels)

    def ask(self, most: int | None) -> None:
        outgoing = queues.outgoing(self.study, due := self._due()[:most])
        if self.filled:  # kept, since someone may have typed more in it than their answers
            names = (self.path.with_stem(f"{self.path.stem}-done-{n}") for n in count(1))
            ignore_file(self.path.rename(kept := next(n for n in names if not n.exists())))
            self.say(f"The filled sheet is now {kept}.")
        labeling.write_sheet(self.path, outgoing)
        queues.record_sent(self.study, due)
        self.say(f"Wrote the next tasks, {len(due):,} in all, to {self.path}. Have it filled in.")


@dataclass
class FromStudio(Labels):
    """The team's server, or the study's own. That one is started when there is a task for it."""

    url: str | None
    token: str | None
    stack: ExitStack
    sent: dict[str, labeling.Task] | None = None  # the open tasks, as they are on the server
    ahead: int = 2 * _AHEAD  # more at first, when nobody knows how many people will come

    @property
    def room(self) -> int:
        return super().room + self.ahead

    def _start(self) -> None:
        if not labeling.has_server(self.study.private / "studio", self.url):
            own = self.stack.enter_context(studio(self.study, say=self.say))
            self.say(f"Log in as {own.login} with the password {own.password}")
            self.say(f"Others sign up at {own.invite}")

    def _connect(self) -> "labeling.Bridge":
        self._start()
        return labeling.connect(self.study.private / "studio", self.url, self.token)

    def _out(self) -> bool:
        """Whether a server may hold open tasks."""
        folder = self.study.private / "studio"  # without either, the tasks went into a sheet
        asked = (r for r in self.records() if self.sent or not taken_back(self.study, r.run))
        served = folder.exists() or labeling.has_server(folder, self.url)
        return served and any(queues.waiting(record) - queues.unsent(record) for record in asked)

    def _pull(self) -> bool:
        self._start()
        run = None if self.runs[1:] else self.runs[0].name
        pulled = pull(self.study, run=run, url=self.url, token=self.token)
        return bool(pulled.new or pulled.edited)

    def collect(self) -> None:
        if self._out():
            self._pull()

    def ask(self, most: int | None) -> None:
        due, sent = self._due(), self.sent or {}
        if answered := len(sent.keys() - {each.task.key for each in due}):
            self.ahead = max(_AHEAD, _EACH * self.people, _PULLS * answered)
        with self._connect() as bridge:
            held = set(sent)
            if self.sent is None:  # an earlier call may have left some
                held = held.union(*map(bridge.holds, queues.incoming(due)))
            # Those on the server come first, since they may have been answered since the pull.
            due.sort(key=lambda each: each.task.key not in held)
            chosen = list(self._next(due, held))[:most]
            tasks = {each.task.key: each.task for each in chosen}
            for queue in queues.incoming(e for e in due if e.task.key in held - tasks.keys()):
                bridge.take_back(queue)
            if any(task != sent.get(key) for key, task in tasks.items()):
                queues.record_sent(self.study, chosen)
                for queue in queues.outgoing(self.study, chosen):
                    link = bridge.push(queue).url
                    # Someone who has run out of tasks is not given new ones by the page.
                    if sum(t.key in sent and not t.not_for for t in queue.tasks) < self.people:
                        self.say(f'Press "Label All Tasks" at {link}')
        if tasks != sent and tasks and all(task.not_for for task in tasks.values()):
            self.say("Only second opinions are open. They wait for someone other than the first.")
        self.sent = tasks

    def _next(self, due: list[Queued], held: set[str]) -> Iterator[Queued]:
        """Every check, and just enough of the other tasks in each project. No page is split."""
        taken = Counter[str]()
        for each in due:
            taken[each.server_project] += not (
                always := queues.is_check(each.queue) or each.bundled
            )
            if always or each.task.key in held or taken[each.server_project] <= self.ahead:
                yield each

    def take_back(self) -> None:
        """Not while answers have come since the last look, which may open the goal again."""
        if self._out() and not self._pull():
            with self._connect() as bridge:
                for queue in queues.incoming(queues.all_tasks(self.study, Pool.of(self.runs))):
                    bridge.take_back(queue)
            self._pull()
            self.sent = None
