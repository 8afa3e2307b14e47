"""`audit`: judge, sample and label until the answer is known."""

from __future__ import annotations

import secrets
import shlex
import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from math import ceil
from numbers import Integral
from pathlib import Path
from typing import Any

from trueup.core.errors import InputError, TrueupError
from trueup.data.store.events import AuditBegun, AuditEnded
from trueup.data.store.items import Run
from trueup.data.store.labels import StoredLabel
from trueup.judges.grader import Function
from trueup.report.format import count, price
from trueup.report.pages.audit import progress
from trueup.report.pages.progress import causes
from trueup.report.renderers.controls import visible
from trueup.results.audit import Audit
from trueup.results.status import Step
from trueup.study.commands.add import Items, add
from trueup.study.commands.audit_goals import Better, Gates, Goal, Margin, Standing
from trueup.study.commands.audit_labels import FromFunction, FromSheet, FromStudio, Labels
from trueup.study.commands.failures import can_fail
from trueup.study.commands.judge import judge
from trueup.study.commands.plan import seconds_per_item
from trueup.study.commands.report import report
from trueup.study.commands.review import review
from trueup.study.commands.sample import sample
from trueup.study.state import audit_events, queues
from trueup.study.state.about import with_about
from trueup.study.state.gate_keys import gate_keys
from trueup.study.state.images import fetch_images
from trueup.study.state.memory import same_items
from trueup.study.state.next_step import ROUND, free_items, judging, round_for
from trueup.study.state.question_table import question_tables
from trueup.study.steps import step
from trueup.study.workspace import Pool, StrPath, Workspace, runs_in
from trueup.validation.engine.labels_needed import roughly
from trueup.validation.gates.repeated_checks import FIRST_LOOK
from trueup.validation.plan.options import PlanOptions
from trueup.validation.sampling.judge_sample import WORTH_SAMPLING

_POLL = 1.0  # seconds between two pulls
_FEWEST = 10  # labels in a round
_SHEET = 500  # labels that a sheet may always hold: enough for ±5 points with no judge
_ROOM = 0.8  # the part of the last labels that a round takes, where second opinions follow


def _to_stderr(text: str) -> None:
    print(visible(text), file=sys.stderr, flush=True)


def audit(
    study: Workspace,
    file: Items | None = None,
    *,
    run: str | None = None,
    question: str | None = None,
    margin: float | None = None,
    cost_margin: float | None = None,
    against: str | None = None,
    on: str | None = None,
    max_labels: int | None = None,
    max_spend: float | None = None,
    labeller: Function | None = None,
    sheet: StrPath | None = None,
    url: str | None = None,
    token: str | None = None,
    seed: int = 0,
    say: Callable[[str], None] = _to_stderr,
    confirm: Callable[[], bool] | None = None,
) -> Audit:
    """Judge the run, have it labelled until the goal is met, and write the report.

    The goal is a `margin` or `cost_margin` as in `plan`, or to know whether the run is better than
    the one named by `against`; `on` names another figure for either. With none of those it is to
    settle the gates of trueup.toml, to compare an added `file` with the run before, to spend
    `max_labels`, or to reach ±5 points: the first that applies. `max_labels` counts every answer,
    in all calls for the same goal.

    Labels come from Label Studio or, one round a call, from a `sheet`. A `labeller` stands in for
    both: it gets an item's shown columns and returns an answer, None to skip, or a dict of them.
    `say` gets the progress and the judge's price. `confirm` is then asked before it is paid.
    """
    PlanOptions(margin, cost_margin)  # it refuses a margin that is none
    if max_labels is not None and not (isinstance(max_labels, Integral) and max_labels > 0):
        raise InputError(f"max_labels is {max_labels!r}. Give a whole number, 1 or more.")
    if against and (margin or cost_margin):
        raise InputError("--against and a margin are two goals. Give one of them.")
    if labeller is not None and (sheet or url or not callable(labeller)):
        raise InputError("`labeller` is a function that gives the labels, with no sheet or url.")
    with study.alone("audit"), ExitStack() as stack:
        with step(study, "audit round"):
            version = False
            if file is not None:
                added = add(study, file, run=run)
                run, version = (added.runs or [added])[-1].run, not added.runs
            chosen = study.run(run)
            given = {"margin": margin, "cost_margin": cost_margin, "on": on, "question": question}
            goal = _goal(study, chosen, given, against, version, max_labels, seed)
            runs = [*(runs_in(goal.baseline) if goal.baseline else ()), *runs_in(goal.checked)]
            runs = list(dict.fromkeys(runs[::-1]))[::-1]
            for each in runs:
                fetch_images(study, each)
        labels: Labels = FromStudio(study, runs, question, say, url, token, stack)
        if labeller:
            labels = FromFunction(study, runs, question, say, labeller)
        elif sheet:
            labels = FromSheet(study, runs, question, say, Path(sheet))
        given |= {"max_labels": max_labels, "sheet": str(sheet or "")}
        options = {name: value for name, value in given.items() if value}
        return _Loop(goal, labels, options, max_spend, confirm).run()


def _goal(
    study: Workspace,
    run: Run,
    given: dict[str, Any],
    against: str | None,
    added: bool,
    max_labels: int | None,
    seed: int,
) -> Goal:
    start = study, run, given["question"], seed
    earlier = [each.name for each in study.store.items.runs() if each.key < run.key]
    baseline = study.settings.check.baseline
    first = baseline == run.name or not earlier  # it has nothing to be compared with
    if given["margin"] or given["cost_margin"]:
        return Margin(*start, None, given["on"], given["margin"], given["cost_margin"])
    keys = gate_keys(study.settings, [q.name for q in study.questions(given["question"])])
    changes = {key for key in keys if key.endswith(("_rise", "_fall"))}
    if keys and not (against or given["on"]) and not (changes == keys and first):
        before = baseline or (earlier[-1] if changes and earlier else None)
        made = Gates(*start, study.pool(before) if before else None)
        window = study.store.items.runs()[-study.settings.check.window :]
        made.checked, made.paired = Pool.of(window) if run == window[-1] else run, changes == keys
        return made
    if against := against or (baseline or earlier[-1] if added and not first else None):
        return Better(*start, study.pool(against), given["on"])
    return (Goal if max_labels else Margin)(*start, None, given["on"])


@dataclass
class _Loop:
    goal: Goal
    labels: Labels
    options: dict[str, Any]  # that were given, and that the next call needs
    spend: float | None  # USD that are left
    confirm: Callable[[], bool] | None
    slack: int = 0  # further verdicts that need no new question, such as of newly labelled items
    needed: bool = False  # labels could still settle the goal
    begun: AuditBegun | None = None
    kept: dict[Hashable, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(self) -> Audit:
        labels, standing, seen = self.labels, None, None
        live = isinstance(labels, FromStudio)
        with self._step():
            self._judge()
            labels.collect()
            self._begin()
        while True:
            with self._step():
                changed = self._state() != seen
                if standing and changed and live:  # first, so that nobody waits for the look
                    self._draw(standing)
                    labels.ask(self._left)
                # A function gives the second opinions that are due at once.
                if not standing or (changed and (live or not self._open or self._left == 0)):
                    standing, seen = self._look(), self._state()
                over = standing.audit.stopped == "settled" or self._left == 0 or self.goal.hopeless
                if over or not (self._draw(standing) or self._open):
                    labels.take_back()
                    if self._state() == seen:  # or else the last answers may change it
                        return self._end(standing)
                    standing = None
                    continue
                labels.ask(self._left)
                if isinstance(labels, FromSheet):
                    return self._result(standing.audit)
            time.sleep(_POLL if live else 0)
            with self._step():
                labels.collect()

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Other commands, such as `sync`, may run between two."""
        with step(self.goal.study, "audit round"), same_items(self.goal.study, self.kept):
            yield

    def _state(self) -> object:
        return [record.own_labels for record in self.labels.records()]

    def _count(self, which: Callable[[StoredLabel], bool] = bool) -> int:
        """Answers on the audit's runs. One covers all the questions of its task."""
        stored = (each for record in self.labels.records() for each in record.own_labels)
        given = (each.label for each in stored if which(each))
        return len({(label.task, label.annotator) for label in given if label.task})

    @property
    def _spent(self) -> int:
        return self._count() - self.begun.answers if self.begun else 0

    @property
    def _left(self) -> int | None:
        most = self.options.get("max_labels")
        return most and max(most - self._spent, 0)

    @property
    def _open(self) -> int:
        return queues.count_waiting(self.labels.records())

    def _begin(self) -> None:
        """Go on with the run's audit for this goal, or begin one if the goal is open."""
        goal, study = self.goal, self.goal.study
        others = [run.name for run in self.labels.runs[:-1]]
        earlier = audit_events.begun(study, goal.run)

        def aim(options: dict[str, Any]) -> dict[str, Any]:
            return {k: v for k, v in options.items() if k not in ("max_labels", "sheet")}

        same = (e for e in earlier if e.others == others and e.goal == goal.name)
        self.begun = next((e for e in same if aim(e.options) == aim(self.options)), None)
        if goal.look().audit.stopped == "settled":
            return
        self.notes = [] if self._spent else list(goal.reach(self._left))
        for note in self.notes:
            self.labels.say(note)
        if goal.hopeless:
            return
        own = self.labels.records()[-1]
        had, project = len(own.own_truths), earlier[0].project if earlier else secrets.token_hex(7)
        free = free_items(own, goal.baseline if goal.paired else None)
        most = 0 if "sheet" in self.options else had + self._open + free
        answers = self.begun.answers if self.begun else self._count()
        self.begun = AuditBegun(
            goal.run.name, others, goal.name, self.options, project, answers, had, most
        )
        if audit_events.unfinished(study, goal.run) != self.begun:
            study.store.db.record(self.begun)

    def _look(self) -> Standing:
        self._judge()
        standing = self.goal.look()
        made, seconds = standing.audit, seconds_per_item(self.goal.study, self.goal.run)
        needed = made.labels_needed
        if self.goal.name == "labels":
            needed = self._left
        elif needed and (first := self._count(lambda each: each.batch is not None)):
            needed = roughly(needed * self._count() // first)  # with second opinions, as so far
        minutes = needed * seconds / 60 / self.labels.people if needed and seconds else None
        made = replace(made, labels=self._spent, labels_needed=needed, minutes=minutes)
        self.labels.say(progress(made))
        self.needed = bool(standing.needed)
        return standing._replace(audit=made)

    def _draw(self, standing: Standing) -> bool:
        """Take the planner's steps until a round is drawn, if one is due and can be."""
        study, open_, wanted = self.goal.study, self._open, sum(standing.needed.values())
        spare = self.labels.room
        if spare < 0 or standing.audit.stopped == "settled" or self.goal.hopeless:
            return False
        # Skips and uncovered items are seen to before a goal is given up. Someone who names a
        # number of labels may spend them on a gate or comparison that is unlikely to be settled.
        anyway = self._left is not None and self.goal.name != "margin"
        needed = standing.needed if anyway or standing.audit.stopped == "waiting" else {}
        if "sheet" in self.options:
            # Each round is a look and costs risk, so it is large. But a forecast from few labels
            # can be far too high, so it at most doubles them.
            size = min(wanted or _FEWEST, max(self._spent, _SHEET))
            if open_ and size >= wanted:  # near the answer, the open checks may settle it
                return False
        else:
            # Few at a time near the answer, and more while it is far.
            size = max(min(wanted // 4, self._spent // 8), _FEWEST, spare)
            size = max(size, FIRST_LOOK * len(standing.needed) - self._spent - open_)
        if (left := self._left) is not None:
            room = _ROOM if study.settings.labels.second_opinions else 1
            size = min(size, ceil((left - open_) * room))
        if size <= 0:
            return False
        options = standing.options | ({"question": q} if (q := self.goal.question) else {})
        records = self.labels.records()
        while found := round_for(records, needed, size, options):
            if found.command == "judge":
                self._judge_for(found)
                records = self.labels.records()
                continue
            take: Any = review if found.command == "review" else sample
            try:
                take(study, **found.options, seed=self.goal.seed)
            except InputError:
                if not open_:  # with some, it means that every item that matters is out already
                    raise
                break
            return True
        return False

    def _judge(self) -> None:
        goal, done = self.goal, []
        while found := judging(self.labels.records()):
            if found.command != "judge" or found in done:
                raise TrueupError(f"{found.words} Run `{found.line}`, and then audit again.")
            done.append(found)
            large = goal.study.run(str(found.options["run"])).items >= WORTH_SAMPLING
            if large and "sample" not in found.options and (enough := goal.plan().verdicts):
                found = replace(found, options=found.options | {"sample": enough.enough})
            self._judge_for(found)

    def _judge_for(self, found: Step) -> None:
        study = self.goal.study
        options: dict[str, Any] = found.options | {"question": self.goal.question}
        due = [each for each in judge(study, **options, dry_run=True).judges if not each.function]
        if calls := sum(each.items - each.cached for each in due):
            known = None not in (spends := [each.spend for each in due])
            usd = sum(filter(None, spends))
            cost = f"about {price(float(f'{usd:.2g}'), 'USD')}" if known else "an unknown amount"
            text = f"Judging {count(calls, 'item')} of {options['run']} costs {cost}."
            if self.spend is not None and usd > self.spend:
                raise InputError(f"{text} That is over what --max-spend leaves. Raise it.")
            self.slack -= calls
            if self.slack < 0:
                self.labels.say(text)
                if (usd or not known) and self.confirm and not self.confirm():
                    raise InputError("That was not spent. To allow it, give --yes or --max-spend.")
                self.slack = calls // 10
        for each in judge(study, **options, max_spend=self.spend).judges:
            if self.spend is not None:
                self.spend -= each.spend or 0
            if each.unjudged and each.items:
                self.labels.say(f"{each.judge} left items unjudged: {causes(each.unjudged)}.")

    def _end(self, standing: Standing) -> Audit:
        goal, made = self.goal, standing.audit
        if self.begun and audit_events.unfinished(goal.study, goal.run):
            goal.study.store.db.record(AuditEnded(self.begun.run, self.begun.others))
            if self._open and made.verdict and made.stopped != "settled":
                made = self._look().audit  # as `check` will, now that no round is half done
        if made.stopped == "waiting" and goal.met:
            made = replace(made, stopped="settled", labels_needed=None)
        elif made.stopped == "waiting":
            made = replace(made, stopped="max_labels" if self._left == 0 else "out of reach")
        if any(record.labels for record in self.labels.records()):
            page = report(goal.study, run=goal.run.name, question=goal.question, seed=goal.seed)
            made = replace(made, report=page)
        return self._result(made)

    def _result(self, made: Audit) -> Audit:
        options, settled = dict(self.options), made.stopped == "settled"
        if made.stopped in ("max_labels", "out of reach"):
            options["max_labels"] = made.labels + (made.labels_needed or max(made.labels, ROUND))
        following = audit_events.command(made.run, made.goal, made.against, options).line
        notes = [*made.notes, *(self.notes if made.stopped == "out of reach" else ())]
        own, run = self.labels.records()[-1], shlex.quote(made.run)
        if settled:
            then = "compare --rank" if own.settings.systems else "failures"
            following = f"trueup {then} --run {run}"
            tables = question_tables(self.goal.records(self.goal.run))
            if then == "failures" and not any(map(can_fail, tables)):
                notes.append(
                    "Before the next step, say in trueup.toml which answer means that the agent "
                    'failed, as in failing = "no".'
                )
        elif made.stopped == "out of reach" and made.goal == "margin":
            following = f"trueup plan --run {run}"
        elif made.stopped == "out of reach" and not (self.needed and free_items(own)):
            following = f"trueup add FILE --run {run}  # more items"
        if isinstance(self.labels, FromFunction) and made.labels:
            notes.append(f"The labels are not from annotators, but from the {self.labels.name}.")
        code = made.exit_code if made.check else 0 if settled or made.stopped == "waiting" else 3
        made = replace(made, notes=tuple(notes), next=following, exit_code=code)
        return with_about(made, self.labels.records())
