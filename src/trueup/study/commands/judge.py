"""`judge`: grade what is not yet graded."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from trueup import judges
from trueup.core.errors import InputError, suggest
from trueup.core.records import Verdict
from trueup.data.store.events import CallablePassed
from trueup.data.store.items import Record, Run
from trueup.data.store.verdicts import Version
from trueup.judges.grader import Function
from trueup.judges.request import is_local
from trueup.results.progress import Graded, Judged
from trueup.study.state.few_shot import keep_examples
from trueup.study.state.images import fetch_images
from trueup.study.state.judge_samples import record_sample, to_grade
from trueup.study.state.judges import configured, panels, vote
from trueup.study.state.known_verdicts import known_verdicts
from trueup.study.state.leakage.seen import record_trial
from trueup.study.state.question_data import QuestionData
from trueup.study.state.required_columns import require_shown
from trueup.study.state.without_text import require_text
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.sampling.judge_sample import LEAST_SAMPLE, WORTH_SAMPLING


def judge(
    study: Workspace,
    function: Function | None = None,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | Function | None = None,
    labelled: bool = False,
    sample: int | None = None,
    cheap: bool = False,
    dry_run: bool = False,
    budget: float | None = None,
    label_price: float | None = None,
    max_spend: float | None = None,
    concurrency: int | None = None,
    workers: int | None = None,
    dask: str | None = None,
) -> Judged:
    """Have each judge, or only the one named, grade the items that lack its verdict.

    `labelled` grades only items with a label, to try a judge cheaply. `max_spend` caps this call's
    spend in USD, over all judges. `cheap` uses the provider's half-price tier, where the model has
    one. `dry_run` only gives the count, the expected spend and how many items are enough. It splits
    a `budget` in USD between verdicts and labels at `label_price`, as `plan` does.

    `sample` grades a random sample of that many of each run's items, favouring high stakes, and any
    that have a label. Labels are then drawn within it, and figures are for the whole run. A larger
    `sample` later, or none, grades only the further items.

    A `function` grades in place of the judges of trueup.toml. It is stored as a judge under its own
    name, or under `judge`.
    """
    _check_sample(sample, labelled)
    if (budgeted := (budget, label_price) != (None, None)) and not dry_run:
        raise InputError("--budget only plans: add --dry-run. To cap the spend, use --max-spend.")
    chosen = study.pool(run)
    for one in runs_in(chosen):
        require_shown(study, one)
    if callable(judge):
        function, judge = judge, None
    questions = study.questions(question)
    lineup = [each for asked in questions for each in configured(study, asked).items()]
    voting = [(name, each) for asked in questions for name, each in panels(study, asked).items()]
    if function is not None:
        lineup, voting = [_passed(study, question, judge, function)], []
    if not lineup:
        raise InputError(
            "No judge is set up. Give the question a `model` or a `function` in trueup.toml."
        )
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
        for one in () if dry_run else runs_in(chosen):
            fetch_images(study, one)
        for name, each in lineup:
            priced, notes = _priced(each, cheap, max_spend)
            jobs = [JudgeJob(study, r, name, priced, labelled, sample) for r in runs_in(chosen)]
            graded = _sum([j.forecast() if dry_run else j.grade(meter, **options) for j in jobs])
            done.append(replace(graded, notes=(*notes, *graded.notes) if graded.items else ()))
            if function and not dry_run:
                study.store.db.record(CallablePassed(each.fingerprint))
        for name, panel in () if dry_run else voting:
            done.append(_sum([vote(study, one, name, panel) for one in runs_in(chosen)]))
            for one in runs_in(chosen) if sample else ():
                record_sample(study, one, panel.fingerprint, int(sample or 0))
    made = Judged(chosen.name, dry_run, tuple(done), chosen.items)
    large = chosen.items >= WORTH_SAMPLING and any(each.items for each in done)
    if budgeted or (dry_run and large and not (labelled or function or runs_in(chosen)[1:])):
        return _with_plan(study, chosen, question, judge, made, budget, label_price)
    return made


def _check_sample(sample: int | None, labelled: bool) -> None:
    if sample is None:
        return
    if labelled:
        raise InputError("--sample grades the labelled items too. Drop --labelled.")
    if not isinstance(sample, Integral) or sample < LEAST_SAMPLE:
        raise InputError(f"sample is {sample!r}. Give a number of items, {LEAST_SAMPLE} or more.")


def _with_plan(
    study: Workspace,
    run: Run,
    question: str | None,
    judge: str | None,
    done: Judged,
    budget: float | None,
    label_price: float | None,
) -> Judged:
    """A dry run, with the number of items that are enough."""
    from trueup.study.commands.plan import plan_run  # slow to import
    from trueup.validation.plan.options import PlanOptions

    options, price = PlanOptions(budget=budget, label_price=label_price), None
    called = [each for each in done.judges if each.items > each.cached]
    if called and all(each.spend is not None and not each.function for each in called):
        price = sum((each.spend or 0) / (each.items - each.cached) for each in called)
    # Judging needs neither the labels nor the costs, so a fault in them must not stop it.
    with nullcontext() if budget else suppress(InputError):
        made = plan_run(study, run, question, judge, options, price)
        return replace(done, verdicts=made.verdicts)
    return done


def _passed(
    study: Workspace, question: str | None, name: str | None, function: Function
) -> tuple[str, judges.Judge]:
    if not callable(function):
        raise InputError(f"{function!r} is not a function. To name a run, give `run=`.")
    asked, own = study.question(question), getattr(function, "func", function)
    name = name or getattr(own, "__name__", type(own).__name__).strip("<>")
    given = study.settings.questions[asked.name]
    if name in (*given.lineup, *given.panels):
        raise InputError(f"trueup.toml has a judge {name!r}. Give `judge=` another name.")
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise InputError(f"Give `judge=` a name of up to 40 letters, digits, _ or -, not {name!r}.")
    show = study.settings.items.show
    return name, judges.Grader.from_callable(asked, show, name, function, given.options)


def _priced(judge: judges.Judge, cheap: bool, cap: float | None) -> tuple[judges.Judge, list[str]]:
    """The judge on the tier that was asked for, and what to say of its price."""
    if isinstance(judge, judges.Grader):
        own = "A function's own calls to a model are not counted, capped or made cheaper."
        return judge, [own] if cheap or cap is not None else []
    if not cheap or is_local(judge.model):
        return judge, []
    if judges.has_cheap_tier(judge.request):
        return replace(judge, cheap=True), []
    return judge, [f"{judge.model} has no half-price tier that trueup can use. This is full price."]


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
        notes=next((each.notes for each in runs if each.notes), ()),
    )


class JudgeJob:
    """One judge's work on one run."""

    def __init__(
        self,
        study: Workspace,
        run: Run,
        name: str,
        judge: judges.Judge,
        labelled: bool,
        sample: int | None = None,
    ) -> None:
        self.study, self.run, self.name, self.judge = study, run, name, judge
        self.verdicts = study.store.verdicts
        self.version = self.verdicts.version(judge.fingerprint)
        tally = self.verdicts.tally(self.version, run)
        self.count = run.items - tally.judged
        self.only: list[int] | None = None
        # Once every item was tried, retrying just some of them would set those apart.
        partly = tally.tried < run.items
        self.sample = int(sample) if sample and sample < run.items and partly else None
        if self.sample or (labelled and partly):
            record = QuestionData(study, judge.question, run)
            wanted = to_grade(record, self.sample) if self.sample else list(record.truths)
            if not wanted:
                raise InputError(f"The run has no labels for {judge.question.name!r} to try it on.")
            known = self.verdicts.get(self.version, run, wanted) if self.version else {}
            self.only = [item for item in wanted if item not in known or known[item].answer is None]
            self.count = len(self.only)
        self.known: dict[int, Verdict] = {}
        if self.count and self.version and not isinstance(judge, judges.Grader):
            self.known = known_verdicts(study, self.version, run, self.only)
        if self.count and study.store.sharing.lacks_text():
            require_text(study, run, (key for key, _ in self._items()))

    def _items(self) -> Iterator[tuple[int, Record]]:
        """Earlier failures come last, so that they cannot stop a run before it reaches the rest."""
        items, last = self.study.store.items, self.only
        if last is None:
            last = self.verdicts.unjudged(self.version, self.run) if self.version else []
            failed, key = {*last, *self.known}, self.version.key if self.version else None
            found = items.stream(self.run, unjudged_by=key)
            yield from ((item.key, item.record) for item in found if item.key not in failed)
        rest = items.get(key for key in last if key not in self.known).values()
        yield from ((item.key, item.record) for item in rest)

    def _graded(self, items: int, cached: int, spend: float | None, **unjudged: int) -> Graded:
        question, model = self.judge.question.name, self.judge.model
        items, cached = items + len(self.known), cached + len(self.known)
        made = Graded(question, self.name, model, items, cached, spend, unjudged)
        if isinstance(self.judge, judges.Grader):
            return replace(made, function=True)
        # Only where calls are made: a run from the cache does not load LiteLLM.
        retirement = judges.retirement(self.judge.request) if items > cached else None
        return replace(made, retirement=retirement)

    def forecast(self) -> Graded:
        cache = None if self.study.read_only else self.study.cache  # opening it writes to it
        expected = judges.forecast(self.judge, self._items(), cache=cache)
        return self._graded(expected.items, expected.cached, expected.spend, **expected.unjudged)

    def grade(self, meter: judges.Meter, **options: Any) -> Graded:
        judge = self.judge
        with self.study.store.db.writing():
            keep_examples(self.study, judge)
            version = self.verdicts.register(
                judge.fingerprint, judge.question, self.name, judge.model, judge.definition
            )
        if self.sample:
            record_sample(self.study, self.run, judge.fingerprint, self.sample)
        elif self.only:
            record_trial(self.study, version, self.run)
        self.verdicts.add(version, self.run, self.known.items())
        items = cached = 0
        waiting: list[tuple[int, Verdict]] = []
        saved = time.monotonic()
        grading = judges.grade(
            judge,
            self._items(),
            cache=self.study.cache,
            count=self.count - len(self.known),
            max_spend=meter,
            **options,
        )
        title = f"{judge.question.name}: {self.name}"
        with progress(title, self.count - len(self.known), meter) as advance, closing(grading):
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
        graded = self._graded(items, cached, meter.read(), **unjudged)
        return replace(graded, notes=self._first_error(version)) if unjudged else graded

    def _first_error(self, version: Version) -> tuple[str, ...]:
        """A function's cause names only the kind of error and its line."""
        if not isinstance(self.judge, judges.Grader):
            return ()
        failed = self.verdicts.get(version, self.run, self.verdicts.unjudged(version, self.run)[:1])
        ids = self.study.store.items.get(failed)
        return tuple(f"On {ids[key].id}: {v.reason}" for key, v in failed.items() if v.reason)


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
