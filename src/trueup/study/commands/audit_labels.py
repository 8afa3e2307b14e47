"""Where an audit gets its labels: a function, a sheet, or Label Studio."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from trueup import judges, labeling
from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.data.gitignore import ignore_file
from trueup.data.store.items import Run
from trueup.judges.grader import Function
from trueup.study.commands.push_pull import label, pull, push, studio
from trueup.study.state import queues
from trueup.study.state.audit_events import taken_back
from trueup.study.state.images import fetch_images
from trueup.study.state.labels import LABELLER
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.without_text import require_text
from trueup.study.workspace import Workspace

_POLL = 1.0  # seconds between two pulls
_AHEAD = 20  # open tasks, so that nobody runs out while the next are drawn
_EACH = 5  # or this many for each person


@dataclass
class Labels:
    study: Workspace
    runs: Sequence[Run]
    question: str | None
    say: Callable[[str], None]
    at_once = False  # `ask` gets the answers too

    @property
    def people(self) -> int:
        """Those who are at work."""
        latest = (each.label for record in self.records() for each in record.own_labels[-100:])
        return len({label.annotator for label in latest}) or 1

    def records(self) -> list[QuestionData]:
        asked = self.study.questions(self.question)
        return [each for run in self.runs for each in read_question_data(self.study, run, asked)]

    @property
    def ahead(self) -> int:
        """The next round is drawn once no more than this many tasks are open."""
        return 0

    def collect(self) -> None:
        """Store the answers that have come."""

    def ask(self, most: int | None) -> None:
        """Ask for the answers that are due."""
        raise NotImplementedError

    def wait(self) -> bool:
        """False if the answers will come only after this call has ended."""
        return True

    def take_back(self) -> None:
        """Withdraw the open tasks, and store any answers that came meanwhile."""


@dataclass
class FromFunction(Labels):
    function: Function
    at_once = True

    @property
    def name(self) -> str:
        own = getattr(self.function, "func", self.function)
        return LABELLER + getattr(own, "__name__", type(own).__name__).strip("<>")

    def ask(self, most: int | None) -> None:
        queues.queue_sample(self.study, None, self.question)
        records = self.records()
        due = {record: queues.waiting(record) for record in records}
        # In the rounds' own order, so that any first part is a valid sample.
        drawn = (item for r in records for batch in r.items.rounds for item in batch.members)
        place = {item: number for number, item in enumerate(drawn)}
        wanted = sorted(set().union(*due.values()), key=lambda key: place.get(key, -1))[:most]
        for run in self.runs:
            require_text(self.study, run, wanted)
            fetch_images(self.study, run)
        items, show = self.study.store.items.get(wanted), self.study.settings.items.show
        graders = {
            r: judges.Grader.from_callable(r.question, show, "", self.function, {}) for r in records
        }
        given: dict[QuestionData, dict[str, tuple[Any, ...]]] = {r: {} for r in records}
        try:
            for item in map(items.__getitem__, wanted):
                returned = self.function(graders[records[0]].item(item.record))
                for record in (each for each in records if item.key in due[each]):
                    given[record][item.id] = self._answer(graders[record], returned, item.id)
        finally:  # an error or Ctrl-C loses no answer
            for record, own in given.items():
                answers, reasons = ({id: each[i] for id, each in own.items()} for i in (0, 1))
                where: dict[str, Any] = {"run": record.run.name, "question": record.question.name}
                if own:
                    label(
                        self.study,
                        answers,
                        annotator=self.name,
                        reasons=reasons,
                        again=True,
                        **where,
                    )

    def _answer(self, grader: judges.Grader, returned: object, id: str) -> tuple[str | None, str]:
        asked, names = grader.question, [q.name for q in self.study.questions(self.question)]
        if isinstance(returned, Mapping) and asked.name in returned:
            returned = returned[asked.name]
        elif names[1:] and returned is not None:
            raise InputError(f"id {id!r}: the labeller must return a dict with the keys {names}.")
        verdict = grader.verdict(returned)
        if verdict.answer is None:  # `label` takes a skip or "not applicable", and refuses the rest
            return fold(returned) and str(returned), ""
        return verdict.answer, verdict.reason


@dataclass
class FromSheet(Labels):
    path: Path
    read: bool = False
    filled: bool = False

    def collect(self) -> None:
        if not self.read and self.path.exists() and (projects := queues.projects(self.study)):
            pull(self.study, self.path)
            every = [queues.incoming(project) for project in projects]
            self.filled = bool(
                labeling.read_labels(self.path, every, folder=self.study.path).labels
            )
        self.read = True

    def ask(self, most: int | None) -> None:
        if self.filled:  # kept, since someone may have typed more in it than their answers
            names = (self.path.with_stem(f"{self.path.stem}-done-{n}") for n in count(1))
            ignore_file(self.path.rename(kept := next(n for n in names if not n.exists())))
            self.say(f"The filled sheet is now {kept}.")
        sent = push(self.study, question=self.question, sheet=self.path)
        tasks = sum(each.added for each in sent.deliveries)
        if most and tasks > most:
            whole, tasks = queues.outgoing(self.study, None, self.question), most
            first = set(islice((task.key for queue in whole for task in queue.tasks), most))
            cut = [replace(q, tasks=[t for t in q.tasks if t.key in first]) for q in whole]
            labeling.write_sheet(self.path, cut)
        self.say(f"Wrote the next tasks, {tasks:,} in all, to {self.path}. Have it filled in.")

    def wait(self) -> bool:
        return False


@dataclass
class FromStudio(Labels):
    """The team's server, or the study's own. That one is started when there is a task for it."""

    url: str | None
    token: str | None
    stack: ExitStack
    links: set[str] = field(default_factory=set)
    sent: bool = False  # every open task is known to be on the server

    @property
    def ahead(self) -> int:
        return max(_AHEAD, _EACH * self.people)

    def _start(self) -> None:
        if not labeling.has_server(self.study.private / "studio", self.url):
            own = self.stack.enter_context(studio(self.study, say=self.say))
            self.say(f"Log in as {own.login} with the password {own.password}")
            self.say(f"Others sign up at {own.invite}")

    def collect(self) -> None:
        asked = [r for r in self.records() if self.sent or not taken_back(self.study, r.run)]
        folder = self.study.private / "studio"  # without either, the tasks went into a sheet
        served = folder.exists() or labeling.has_server(folder, self.url)
        if served and any(queues.waiting(record) - queues.unsent(record) for record in asked):
            self._start()
            run = None if self.runs[1:] else self.runs[0].name
            pull(self.study, run=run, url=self.url, token=self.token)

    def ask(self, most: int | None) -> None:
        self._start()
        due = queues.unsent if self.sent else queues.waiting
        for run in dict.fromkeys(record.run.name for record in self.records() if due(record)):
            sent = push(self.study, run=run, question=self.question, url=self.url, token=self.token)
            for link in {each.place for each in sent.deliveries} - self.links:
                self.links.add(link)
                self.say(f'Press "Label All Tasks" at {link}')
        self.sent = True

    def wait(self) -> bool:
        time.sleep(_POLL)
        return True

    def take_back(self) -> None:
        if not self.links:
            return
        projects = [p for p in queues.projects(self.study) if p.keys() & self.runs]
        with labeling.connect(self.study.private / "studio", self.url, self.token) as bridge:
            for queue in queues.on_server(map(queues.incoming, projects)):
                bridge.take_back(queue)
        self.collect()
        self.sent = False
        self.links.clear()  # if the last answers open the goal again, people need to be told
