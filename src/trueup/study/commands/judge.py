"""`judge`: grade what is not yet graded."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from trueup import judges
from trueup.core.errors import InputError, suggest
from trueup.core.records import Verdict
from trueup.data.store.items import Record, Run
from trueup.report.pages.progress import Graded, Judged
from trueup.study.state.few_shot import keep_examples
from trueup.study.state.judges import configured, panels, vote
from trueup.study.state.leakage import record_trial
from trueup.study.state.record import QuestionRecord
from trueup.study.state.required_columns import require_shown
from trueup.study.state.without_text import require_text
from trueup.study.workspace import Workspace, runs_in


def judge(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    labelled: bool = False,
    dry_run: bool = False,
    max_spend: float | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    dask: str | None = None,
) -> Judged:
    """Have each judge, or only the one named, grade the items that lack its verdict.

    `labelled` grades only items with a label, to try a judge cheaply. `max_spend` caps this call's
    spend in USD, over all judges. `dry_run` only gives the count and the expected spend.
    """
    chosen = study.pool(run)
    for one in runs_in(chosen):
        require_shown(study, one)
    questions = study.questions(question)
    lineup = [each for asked in questions for each in configured(study, asked).items()]
    voting = [(name, each) for asked in questions for name, each in panels(study, asked).items()]
    if not lineup:
        raise InputError("No judge is set up. Give the question a `model` in trueup.toml.")
    if judge is not None:
        known = [name for name, _ in (*lineup, *voting)]
        if judge not in known:
            raise InputError(f"There is no judge {judge!r}. {suggest(judge, known)}")
        voting = [(name, panel) for name, panel in voting if name == judge]
        members = [member for _, panel in voting for member in panel.members.values()]
        lineup = [(name, each) for name, each in lineup if name == judge or each in members]
    meter = judges.Meter(max_spend)
    options = {"concurrency": concurrency, "workers": workers, "dask": dask}
    options = {name: value for name, value in options.items() if value is not None}
    done: list[Graded] = []
    with nullcontext() if dry_run else study.alone("judge"):
        for name, each in lineup:
            jobs = [JudgeJob(study, one, name, each, labelled) for one in runs_in(chosen)]
            done.append(
                _sum([j.forecast() if dry_run else j.grade(meter, **options) for j in jobs])
            )
        for name, panel in () if dry_run else voting:
            done.append(_sum([vote(study, one, name, panel) for one in runs_in(chosen)]))
    return Judged(chosen.name, dry_run, tuple(done))


def _sum(runs: Sequence[Graded]) -> Graded:
    """One judge's work on several runs."""
    spends = [each.spend for each in runs]
    return replace(
        runs[0],
        items=sum(each.items for each in runs),
        cached=sum(each.cached for each in runs),
        spend=None if None in spends else sum(filter(None, spends), 0.0),
        unjudged=dict(sum((Counter(each.unjudged) for each in runs), Counter[str]())),
        retirement=next((each.retirement for each in runs if each.retirement), None),
    )


class JudgeJob:
    """One judge's work on one run."""

    def __init__(
        self, study: Workspace, run: Run, name: str, judge: judges.Judge, labelled: bool
    ) -> None:
        self.study, self.run, self.name, self.judge = study, run, name, judge
        self.verdicts = study.store.verdicts
        self.version = self.verdicts.version(judge.fingerprint)
        tally = self.verdicts.tally(self.version, run)
        self.count = run.items - tally.judged
        self.only: list[int] | None = None
        # Once every item was tried, retrying just the labelled ones would set them apart.
        if labelled and tally.tried < run.items:
            wanted = QuestionRecord(study, judge.question, run).truths
            if not wanted:
                raise InputError(f"The run has no labels for {judge.question.name!r} to try it on.")
            known = self.verdicts.get(self.version, run, wanted) if self.version else {}
            self.only = [item for item in wanted if item not in known or known[item].answer is None]
            self.count = len(self.only)
        if self.count and study.store.sharing.lacks_text():
            require_text(study, run, (key for key, _ in self._items()))

    def _items(self) -> Iterator[tuple[int, Record]]:
        """Earlier failures come last, so that they cannot stop a run before it reaches the rest."""
        items, last = self.study.store.items, self.only
        if last is None:
            last = self.verdicts.unjudged(self.version, self.run) if self.version else []
            failed, key = set(last), self.version.key if self.version else None
            found = items.stream(self.run, unjudged_by=key)
            yield from ((item.key, item.record) for item in found if item.key not in failed)
        yield from ((item.key, item.record) for item in items.get(last).values())

    def _graded(self, items: int, cached: int, spend: float | None, **unjudged: int) -> Graded:
        question, model = self.judge.question.name, self.judge.model
        # Only where calls are made: a run from the cache does not load LiteLLM.
        retirement = judges.retirement(self.judge.request) if items > cached else None
        return Graded(question, self.name, model, items, cached, spend, unjudged, retirement)

    def forecast(self) -> Graded:
        cache = None if self.study.read_only else self.study.cache  # opening it writes to it
        expected = judges.forecast(self.judge, self._items(), cache=cache)
        return self._graded(expected.items, expected.cached, expected.spend)

    def grade(self, meter: judges.Meter, **options: Any) -> Graded:
        judge = self.judge
        with self.study.store.db.writing():
            keep_examples(self.study, judge)
            version = self.verdicts.register(
                judge.fingerprint, judge.question, self.name, judge.model, judge.definition
            )
        if self.only:
            record_trial(self.study, version, self.run)
        items = cached = 0
        waiting: list[tuple[int, Verdict]] = []
        saved = time.monotonic()
        grading = judges.grade(
            judge,
            self._items(),
            cache=self.study.cache,
            count=self.count,
            max_spend=meter,
            **options,
        )
        title = f"{judge.question.name}: {self.name}"
        with progress(title, self.count, meter) as advance, closing(grading):
            try:
                for item, verdict in grading:
                    waiting.append((item, verdict))
                    items, cached = items + 1, cached + verdict.cached
                    # Replies are already safe in the cache, so the store can take them in bulk.
                    if time.monotonic() - saved > 0.25:
                        full, waiting, saved = waiting, [], time.monotonic()
                        self.verdicts.add(version, self.run, full)
                        advance(items)
            finally:
                self.verdicts.add(version, self.run, waiting)
        unjudged = self.verdicts.tally(version, self.run).unjudged
        return self._graded(items, cached, meter.read(), **unjudged)


@contextmanager
def progress(title: str, total: int, meter: judges.Meter) -> Iterator[Callable[[int], None]]:
    """A bar with the spend so far, and a function that takes the number of items done."""
    console = Console(stderr=True)
    bars = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[spent]}"),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    )

    def advance(done: int) -> None:
        spent = "price unknown" if meter.paid is None else f"${meter.paid:,.4f}"
        bars.update(bar, completed=done, spent=spent)

    with bars:
        bar = bars.add_task(title, total=total, spent="")
        yield advance
