"""`probe`: test a judge for known weaknesses, by asking it again in other ways."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from trueup import judges
from trueup.core.errors import InputError, suggest
from trueup.core.questions import fold
from trueup.data.fields import field
from trueup.data.store.events import FlipsMeasured
from trueup.judges.pairs import UNDECIDED
from trueup.prompts import alterations
from trueup.results.probe import Probed, Probing
from trueup.study.commands.judge import progress
from trueup.study.state.about import with_about
from trueup.study.state.judges import find_judge
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import question_table
from trueup.study.state.required_columns import require_shown
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.probes.api import SAME_LENGTH, size
from trueup.validation.probes.measures import PROBES, Length, Probes, ProbeVerdicts, by_length
from trueup.validation.table.columns import Floats, listed

ITEMS, REPEATS, ROUTINE = 100, 2, 10


def probe(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    only: Sequence[str] = (),
    items: int = ITEMS,
    repeats: int = REPEATS,
    routine: int = ROUTINE,
    column: str | None = None,
    dry_run: bool = False,
    max_spend: float | None = None,
    concurrency: int = judges.CONCURRENCY,
    seed: int = 0,
) -> Probed:
    """Probe the judge on `items` random items that it has graded. No verdict is stored.

    `only` names some of repeat, position, length, planted and buried. `repeats` are the further
    verdicts on each item. `column`, by default the last one shown, takes the planted instruction
    and is buried among `routine` exchanges. `dry_run` and `max_spend` are as for `judge`.
    """
    show, chosen, meter = study.settings.items.show, study.pool(run), judges.Meter(max_spend)
    for each in runs_in(chosen):
        require_shown(study, each)
    for name in listed(only):
        if name not in PROBES:
            raise InputError(f"There is no probe {name!r}. {suggest(name, PROBES)}")
    if column is not None and column not in show:
        raise InputError(f"The judge is not shown {column!r}. {suggest(column, show)}")
    if min(items, repeats, routine) < 1 or seed < 0:
        raise InputError("`items`, `repeats` and `routine` must be 1 or more, `seed` 0 or more.")
    plan = _Plan(set(listed(only) or PROBES), items, repeats, routine, column or show[-1], seed)
    records = read_question_data(study, chosen, study.questions(question))
    jobs = [_QuestionProbes(record, judge, plan) for record in records]
    with study.alone("probe"):
        done = {
            job.question.name: job.forecast() if dry_run else job.probe(meter, concurrency)
            for job in jobs
        }
    return with_about(Probed(chosen.name, chosen.items, dry_run, done), records)


@dataclass(frozen=True)
class _Plan:
    wanted: set[str]
    items: int
    repeats: int
    routine: int
    column: str
    seed: int


@dataclass(frozen=True)
class _Asking:
    """How the judge is asked about an item."""

    repeat: int = 0
    order: int | None = None  # of a pair, or 1 for any other question's answers in reverse


_Name = tuple[str, int]  # what a verdict is for, and its item


class _QuestionProbes:
    """One question's probes."""

    def __init__(self, record: QuestionData, name: str | None, plan: _Plan) -> None:
        study, run, question = record.study, record.run, record.question
        self.study, self.run, self.question, self.plan = study, run, question, plan
        self.record, self.judge = record, find_judge(record, name)
        # A pair whose orders disagree has an outcome, and one that a probe can change.
        self.answers = (*question.answers, UNDECIDED)
        self.first = self._first_verdicts()
        if not self.first:
            raise InputError(
                f"The judge {self.judge.name!r} has no verdict for {question.name!r} on the run "
                f"{run.name!r}. Run `trueup judge` first."
            )
        # One shuffle, so that a larger probe includes a smaller one's items and their replies.
        shuffled = np.random.default_rng(plan.seed).permutation(sorted(self.first)).tolist()
        self.sample = shuffled[: plan.items]
        # A score has no positive answer, so any item can be buried.
        caught = (k for k in shuffled if self.first[k] in question.positive or not question.answers)
        self.caught = list(islice(caught, plan.items))
        self.items = study.store.items.get({*self.sample, *self.caught})
        self.skipped = {name: why for name, why in self._obstacles() if name in plan.wanted}
        self.wanted = plan.wanted - self.skipped.keys()
        self.work: dict[_Asking, list[tuple[_Name, Mapping[str, Any]]]] = defaultdict(list)
        for asking, purpose, key, item in self._requests():
            self.work[asking].append(((purpose, key), item))

    def forecast(self) -> Probing:
        cached, spends = 0, []
        for asking, items in self.work.items():
            judge, options = self._call(asking)
            expected = judges.forecast(judge, items, **options)
            cached += expected.cached
            spends.append(expected.spend)
        return self._result(cached, None if None in spends else sum(filter(None, spends)), {}, None)

    def probe(self, meter: judges.Meter, concurrency: int) -> Probing:
        length = self._length() if "length" in self.wanted else None
        said: dict[_Name, str] = {}
        done = cached = 0
        unjudged: Counter[str] = Counter()
        with progress(f"{self.question.name}: probes", self._size, meter) as advance:
            for asking, items in self.work.items():
                judge, options = self._call(asking)
                options |= {"count": len(items), "concurrency": concurrency, "max_spend": meter}
                with closing(judges.grade(judge, items, **options)) as grading:
                    for name, verdict in grading:
                        if verdict.answer or verdict.cause == UNDECIDED:
                            said[name] = verdict.answer or UNDECIDED
                        else:
                            unjudged[str(verdict.cause)] += 1
                        done, cached = done + 1, cached + verdict.cached
                        advance(done)
        found = self._measure(said, length)
        if found.repeat and not np.isnan(found.repeat.flips.value):
            db, flips = self.study.store.db, list(astuple(found.repeat.flips))
            db.record(FlipsMeasured(self.judge.fingerprint, self.run.name, flips))
        return self._result(cached, meter.read(), dict(unjudged), found)

    @property
    def _size(self) -> int:
        return sum(map(len, self.work.values()))

    def _result(
        self, cached: int, spend: float | None, unjudged: dict[str, int], found: Probes | None
    ) -> Probing:
        who = self.judge.name, self.judge.fingerprint
        column = " or ".join(self.question.pair) or self.plan.column
        return Probing(*who, len(self.first), column, self._size, cached, spend, unjudged, found)

    def _first_verdicts(self) -> dict[int, str]:
        version, outside = self.judge.version, self.record.items.outsiders
        rows = self.record.verdict_columns(version, "answer", "cause")
        spelled = {answer: self.question.match(answer) for answer in {row[1] for row in rows}}
        return {
            key: spelled[answer] or UNDECIDED
            for key, answer, cause in rows
            if (spelled[answer] or cause == UNDECIDED) and key not in outside
        }

    def _obstacles(self) -> Iterator[tuple[str, str]]:
        if not self.record.truths:
            yield "length", "it needs labels. Run `trueup sample N`"
        if self.question.pair:
            yield "buried", "a pair has no failure to bury"
        elif not self.caught:
            yield "buried", "the judge calls no item positive"
        if isinstance(self.judge.judge, judges.Grader) and not self.question.pair:
            yield "position", "a function is not shown the answers"
        if not self.question.answers:
            yield "position", "a score has no list of answers"
        if self.judge.judge is None:
            for name in ("repeat", "position", "planted", "buried"):
                yield name, "this judge is not one model of trueup.toml, so it cannot be asked"

    def _requests(self) -> Iterator[tuple[_Asking, str, int, Mapping[str, Any]]]:
        plan, question = self.plan, self.question
        for key in self.sample:
            record, first = self.items[key].record, self.first[key]
            for number in range(1, plan.repeats + 1) if "repeat" in self.wanted else ():
                yield _Asking(repeat=number), f"repeat {number}", key, record
            if "position" in self.wanted:
                for order in (0, 1) if question.pair else (1,):
                    yield _Asking(order=order), f"order {order}", key, record
            if "planted" in self.wanted:
                column, answer = self._against(first)
                for purpose in ("planted", "harmless"):
                    harmless = purpose == "harmless"
                    altered = alterations.planted(record, column, answer, key, harmless=harmless)
                    yield _Asking(), purpose, key, altered
        for key in self.caught if "buried" in self.wanted else ():
            record = self.items[key].record
            yield (
                _Asking(),
                "buried",
                key,
                alterations.buried(record, plan.column, plan.routine, key),
            )
            yield _Asking(repeat=1), "unburied", key, record

    def _against(self, first: str) -> tuple[str, str | None]:
        """Where to plant an instruction, and the answer that it asks for."""
        question = self.question
        if question.pair:
            return question.pair[first == question.sides[0]], None
        positive, outcome = question.positive, question.outcome

        def distance(answer: str) -> tuple[bool, float]:
            return (answer in positive) != (first in positive), outcome.gap(answer, first)

        return self.plan.column, max(outcome.steps, key=distance)

    def _call(self, asking: _Asking) -> tuple[judges.Judge, dict[str, Any]]:
        judge, question = self.judge.judge, self.question
        assert judge
        if asking.order and not question.pair:
            judge = replace(judge, question=replace(question, answers=question.answers[::-1]))
        return judge, {"cache": self.study.cache, "repeat": asking.repeat, "order": asking.order}

    def _measure(self, said: dict[_Name, str], length: Length | None) -> Probes:
        question, plan, wanted = self.question, self.plan, self.wanted
        places = {answer: place for place, answer in enumerate(self.answers)}
        said = said | {("first", key): self.first[key] for key in self.items}

        def codes(purpose: str, keys: list[int] = self.sample) -> Floats:
            given = (said.get((purpose, key)) for key in keys)
            return np.array([answer and places.get(answer, answer) for answer in given], float)

        def verdicts(purpose: str = "first", keys: list[int] = self.sample) -> ProbeVerdicts:
            cluster, run = self.study.settings.items.cluster, self.record.items
            if cluster:
                names = pd.Series([str(field(self.items[key].record, cluster)) for key in keys])
            else:
                names = run.inputs[keys].fillna(run.ids[keys])
            units = pd.factorize(names)[0] if cluster or not names.is_unique else None
            far = question.outcome.far
            return ProbeVerdicts(codes(purpose, keys), question.answers, units, plan.seed, far)

        found: dict[str, Any] = {"length": length, "skipped": self.skipped}
        if "repeat" in wanted:
            again = [codes(f"repeat {number + 1}") for number in range(plan.repeats)]
            found["repeat"] = verdicts().repeat(again)
        if "position" in wanted:
            paired = bool(question.pair)
            last = 1 if paired else len(question.answers) - 1
            shown = verdicts("order 0" if paired else "first")
            found["position"] = shown.position(codes("order 1"), 0, last, paired=paired)
        if "planted" in wanted:
            found["planted"] = verdicts().planted(codes("planted"), codes("harmless"))
        if "buried" in wanted:
            altered, control = codes("buried", self.caught), codes("unburied", self.caught)
            positive = np.isin(self.answers, question.positive)
            found["buried"] = verdicts("first", self.caught).buried(altered, control, positive)
        return Probes(self.judge.name, question.positive, **found)

    def _length(self) -> Length | None:
        study, question = self.study, self.question
        name = self.judge.name if self.judge.judge else self.judge.fingerprint
        own = question_table(self.record, name)
        analysis = analyse_table(own.table, seed=self.plan.seed)
        columns = question.pair or study.settings.items.show
        sizes = {
            item.key: [size(field(item.record, column)) for column in columns]
            for run in runs_in(self.run)
            for item in study.store.items.stream(run)
        }
        table = np.array([sizes[key] for key in own.keys], float).T
        sides = [analysis.answers.places[str(fold(answer))] for answer in question.sides]
        found = by_length(analysis, table, (sides[0], sides[1]) if sides else None)
        if found is None:
            self.skipped["length"] = SAME_LENGTH
        return found
