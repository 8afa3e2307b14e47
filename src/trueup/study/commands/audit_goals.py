"""What an audit is for: how the goal stands, what labels it needs, and whether it is in reach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, inf
from typing import NamedTuple

from trueup.core.errors import InputError
from trueup.core.results import ABSENT, Estimate, FigureEstimate
from trueup.data.store.items import Run
from trueup.report.format import count, quoted
from trueup.report.pages.styles import Style
from trueup.results.audit import Audit, Stop
from trueup.study.commands.check import check
from trueup.study.commands.compare import analyse_runs
from trueup.study.commands.plan import plan_run
from trueup.study.state.about import better_rate
from trueup.study.state.check_times import looks
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import question_tables
from trueup.study.workspace import Workspace
from trueup.validation.compare.paired import COST, ComparedRun, Contrast
from trueup.validation.compare.runs import DEPENDS, DIRECTIONS, OPEN, deciding, weigh
from trueup.validation.engine.analysis import analyse_tables
from trueup.validation.engine.draws import Draws
from trueup.validation.engine.labels_needed import (
    SPARE,
    labels_for_margin,
    roughly,
    side_of,
    within_margin,
)
from trueup.validation.gates.repeated_checks import FIRST_LOOK, LAST, Looks, constant_tail
from trueup.validation.gates.thresholds import DRAWS, Gate, on_change
from trueup.validation.plan.options import PlanOptions
from trueup.validation.plan.results import Plan
from trueup.validation.validate.all_any import BY_CLUSTER, needs_whole_clusters

MARGIN = 0.05  # by default, as a share of the figure's range
_LEAST = 50  # labels before an interval's width is trusted
_PILOT = 100  # labels before a goal is given up
_HOPELESS = 0.1  # the chance that a label on every item would settle it


class Standing(NamedTuple):
    audit: Audit  # "waiting" while the goal is open
    needed: dict[str, int]  # further labels, by run
    options: dict[str, str | int]  # of `sample`, to aim at it


@dataclass
class Goal:
    """Only to spend labels. The other goals extend this one."""

    study: Workspace
    run: Run
    question: str | None
    seed: int
    baseline: Run | None = None
    on: str | None = None
    name = "labels"
    paired = False  # only items that differ from the baseline matter
    hopeless = False  # `reach` found that no labels would do
    met = False  # by the last look, if the labels end there

    def __post_init__(self) -> None:
        self.checked = self.run  # or a window of runs that ends with it

    def records(self, run: Run) -> list[QuestionData]:
        return read_question_data(self.study, run, self.study.questions(self.question))

    def plan(self, labels: Sequence[int] = ()) -> Plan:
        options = PlanOptions(labels=labels, seed=self.seed)
        return plan_run(self.study, self.run, self.question, None, options)

    def reach(self, most: int | None) -> Iterator[str]:
        """Before anyone labels: what `most` labels, or all, would not settle."""
        yield from ()

    def look(self) -> Standing:
        own, self.met = self._analysed(), True
        found = self._made("waiting", own, dict(self._figures(own)))
        return Standing(found, {self.run.name: own.items - own.labels}, {})

    def _analysed(self) -> ComparedRun:
        """As `report` draws it."""
        tables = [each.table for each in question_tables(self.records(self.run))]
        return ComparedRun.run(self.run.name, analyse_tables(tables, pair=True, seed=self.seed))

    def _figures(self, own: ComparedRun) -> Iterator[tuple[str, tuple[FigureEstimate, Draws]]]:
        """Each question's main figures, or the one named by `on`."""
        asked = [question.name for question in self.study.questions(self.question)]
        parts = {f" ({name})" if asked[1:] else "": own.question(i) for i, name in enumerate(asked)}
        if self.on:
            parts = {whose: part for whose, part in parts.items() if self.on in part.figures}
            if not parts or self.on in own.figures:  # it is about all the questions together
                parts = {"": own}
                if self.on in BY_CLUSTER and self.on not in own.figures:
                    return  # until whole clusters have labels
                if deciding([own], self.on, None, None)[0] == COST:
                    raise InputError("For a margin on the cost, give --cost-margin.")
        for whose, part in parts.items():
            for name in [self.on] if self.on else part.analyses[0].targets:
                draws = part.alone.draws(name)
                figure = part.figures[name].described(draws.estimate(), part.analyses[0])
                said = f" of {quoted(part.positive)}" if name == "rate" else ""
                yield figure.label + said + whose, (figure, draws)

    def _made(
        self, stopped: Stop, own: ComparedRun, found: dict[str, tuple[FigureEstimate, Draws]]
    ) -> Audit:
        figures = {name: figure for name, (figure, _) in found.items()}
        if own.unit:
            figures["total cost"] = _money(own.costs().span().times(own.items / 1000))
        return Audit(self.run.name, self.name, stopped, figures=figures, unit=own.unit)


@dataclass
class Margin(Goal):
    """Intervals that are narrow enough. With no margin given, one that the run can reach."""

    margin: float | None = None
    cost_margin: float | None = None
    forecast: int | None = field(default=None, init=False)  # `plan`'s, before any label
    name = "margin"

    def plan(self, labels: Sequence[int] = ()) -> Plan:
        scales = [q.outcome.span for q in self.study.questions(self.question)]
        margin = self.margin or (None if self.cost_margin else MARGIN * min(scales))
        options = PlanOptions(margin, self.cost_margin, labels, seed=self.seed)
        return plan_run(self.study, self.run, self.question, None, options)

    def reach(self, most: int | None) -> Iterator[str]:
        if self.on:  # `plan` has no forecast for it, so the first labels must tell
            return
        made = self.plan([most] if most else [])
        self.forecast = made.labels_needed and made.labels_needed + made.checks_needed + SPARE
        for each in made.forecasts if self.margin or self.cost_margin else ():
            what, option = each.figure, "--cost-margin" if each.unit else "--margin"
            if each.target and each.labels_needed is None:
                self.hopeless = True
                yield (
                    f"The {what} cannot reach ±{each.target:g}: a label on all "
                    f"{count(made.items, 'item')} would leave about ±{each.floor:.2g}. "
                    f"{option} {1.25 * each.floor:.2g} is in reach."
                )
            elif most and (each.labels_needed or 0) > most:
                then = next(step.margin for step in each.curve if step.more == most)
                yield (
                    f"±{each.target:g} on the {what} needs about {each.labels_needed:,} labels. "
                    f"With {most:,}, about ±{then:.2g} is in reach."
                )

    def look(self) -> Standing:
        own = self._analysed()
        found = dict(self._figures(own))
        targets = [(d, self.margin or _usual(f, d)) for f, d in found.values()]
        if self.cost_margin:
            cost = own.costs().high * (own.items / 1000), self.cost_margin
            targets = [*(targets if self.margin else ()), cost]
        needs = [labels_for_margin(d, own.labels, own.items, margin) for d, margin in targets]
        needs = needs or [None]
        more, left = max(filter(None, needs), default=0), own.items - own.labels
        if None in needs:
            more = min(max(self.forecast or own.labels, _LEAST), left)
        more = max(more, min(_LEAST - own.labels, left))
        narrow = all(within_margin(draws, margin) for draws, margin in targets)
        self.met = narrow and bool(targets) and own.labels >= _LEAST
        stopped: Stop = "waiting" if more or None in needs else "settled"
        # Labels also move the estimate, and its margin with it.
        far = any(_half(d.floor()) > 1.1 * margin for d, margin in targets)
        notes = []
        if stopped == "waiting" and (self.hopeless or (far and own.labels >= _PILOT)):
            stopped = "out of reach"
            floors = ", ".join(f"±{_half(draws.floor()):.2g}" for draws, _ in targets)
            notes = [] if self.hopeless else [f"A label on every item would leave about {floors}."]
        audit = replace(self._made(stopped, own, found), notes=tuple(notes))
        audit = replace(audit, labels_needed=roughly(more) if stopped == "waiting" else None)
        options: dict[str, str | int] = (
            {"whole_clusters": True} if needs_whole_clusters(self.on) else {}
        )
        if own.unit and bool(self.margin) != bool(self.cost_margin):
            options["aim"] = "rate" if self.margin else "cost"
        return Standing(audit, {self.run.name: more}, options)


def _half(bounds: tuple[float, float]) -> float:
    return (bounds[1] - bounds[0]) / 2


def _usual(figure: FigureEstimate, draws: Draws) -> float:
    """The default margin. A small run cannot reach it, and gets one near its best."""
    usual = MARGIN * (figure.scale.span if figure.scale else 1)
    return max(usual, 1.25 * _half(draws.floor()) if draws.supported else 0)


def _money(estimate: Estimate) -> FigureEstimate:
    return FigureEstimate(estimate.value, estimate.low, estimate.high, "cost", "money")


class Gates(Goal):
    """Every gate passes or fails."""

    name = "gates"

    def _checked(self) -> Sequence[Gate]:
        baseline = self.baseline and self.baseline.name
        run = self.run.name if self.checked == self.run else None
        self.found = check(self.study, run=run, question=self.question, baseline=baseline)
        return self.found.gates

    def reach(self, most: int | None) -> Iterator[str]:
        for gate in self._checked():
            if gate.status == "inconclusive" and gate.question:
                yield from self._by_the_judge(gate)

    def _by_the_judge(self, gate: Gate) -> Iterator[str]:
        """If the judge were right, labels on every item would give its own interval."""
        runs = [self.baseline, self.checked] if gate.baseline and self.baseline else [self.checked]
        asked = self.study.questions(gate.question)
        records = [read_question_data(self.study, run, asked) for run in runs]
        *before, own = analyse_runs(records, None, draws=DRAWS)
        raw = own.analyses[0].raw
        if gate.on != own.main or not all(run.draws(raw).supported for run in (*before, own)):
            return
        draws = own.draws(raw) - before[0].draws(raw) if before else own.draws(raw)
        draws = -draws if gate.key.endswith("fall") else draws
        tail = constant_tail(LAST, own.items / FIRST_LOOK)
        if not side_of(draws, gate.threshold, tail):
            found = Estimate(draws.value, *draws.bounds(tail))
            style, gap = (
                Style.of(gate.on, own.described(gate.on)),
                abs(found.value - gate.threshold),
            )
            edge = found.high if gate.at_most else found.low
            items = own.items * (_half((found.low, found.high)) / gap) ** 2 if gap else inf
            larger = f", or a run of about {roughly(ceil(items)):,} items" if items < 1e6 else ""
            yield (
                f"`{gate.key} = {gate.threshold:g}` may be out of reach. If the judge is right, a "
                f"label on every item would leave {style.text(found, signed=bool(before))}. In "
                f"reach is a threshold beyond {edge:.2g}{larger}. The audit stops early if the "
                "labels agree with the judge."
            )

    def look(self) -> Standing:
        gates = self._checked()
        found = self.found
        audit = Audit(self.run.name, self.name, "waiting", found.status, check=found)
        return _standing(self, replace(audit, exit_code=found.exit_code), gates, found.labels)


class Better(Goal):
    """Which of two runs is better. Each wrong answer has half of a gate's risk."""

    name = "better"
    paired = True

    def look(self) -> Standing:
        assert self.baseline
        records = [self.records(self.baseline), self.records(self.run)]
        runs = analyse_runs(records, None, self.seed, DRAWS)
        usual = better_rate(records[0][0])
        on, better = deciding(runs, self.on, None, usual)
        if on is None:
            raise InputError("The questions have no summed cost to compare. Give --question.")
        looked = replace(Looks.together(looks(r) for run in records for r in run), sides=2)
        gate = Gate(self.question, "max_rise", 0.0, on, self.baseline.name)
        gate = on_change(gate, Contrast(runs[0], runs[1]), looked)
        compared = weigh(runs, None, usual, self.on)
        verdict, needed = compared.verdict, compared.difference.labels_needed
        # `compare` allows for one look only. It also knows of limits and price ranges.
        by_figure = verdict in (*DIRECTIONS[better], DEPENDS) and not _broken(runs)
        many = verdict != DEPENDS and bool(looked.audited or looked.past[1:])
        if by_figure and gate.status == "inconclusive" and (gate.labels_needed or many):
            verdict = OPEN
        if verdict != OPEN:
            gate = replace(gate, status="pass")
        elif gate.status != "inconclusive":
            gate = replace(gate, status="inconclusive", labels_needed=needed or {})
        own, found = runs[1], gate.estimate or ABSENT
        figure = _money(found) if on == COST else own.figures[on].described(found, own.analyses[0])
        name = f"difference in {'cost per 1,000 items' if on == COST else figure.label}"
        name += f" of {quoted(own.positive)}" if on == "rate" else ""
        audit = Audit(self.run.name, self.name, "waiting", verdict, figures={name: figure})
        audit = replace(audit, unit=own.unit, comparison=compared)
        if verdict != compared.verdict:
            note = f'`compare` says "{compared.verdict}", but does not allow for many looks.'
            audit = replace(audit, notes=(note,))
        return _standing(self, audit, [gate], {"": own.labels})


def _broken(runs: Sequence[ComparedRun]) -> bool:
    return any(limit.status == "broken" for run in runs for limit in run.limits)


def _standing(goal: Goal, audit: Audit, gates: Sequence[Gate], labels: dict[str, int]) -> Standing:
    """Labels go to the open gate that needs most, among those that they could settle."""
    audit = replace(audit, against=goal.baseline and goal.baseline.name)
    if not (open_ := [gate for gate in gates if gate.status == "inconclusive"]):
        return Standing(replace(audit, stopped="settled"), {}, {})
    early = min(labels.values(), default=0) < _PILOT

    def hopeful(gate: Gate) -> bool:
        if gate.uncorrected and gate.baseline in gate.labels_needed and goal.baseline:
            # It waits for labels to show that the judge is better than chance.
            return len(goal.records(goal.baseline)[0].truths) < 2 * _PILOT
        return bool(gate.labels_needed) and (early or gate.chance > _HOPELESS)

    likely = list(filter(hopeful, open_))
    gate = max(likely or open_, key=lambda gate: sum(gate.labels_needed.values()))
    options: dict[str, str | int] = (
        {"whole_clusters": True} if needs_whole_clusters(gate.on) else {}
    )
    if gate.baseline and not options and goal.checked == goal.run:
        options = {"against": gate.baseline}
    if likely and not gate.reason:  # with a reason, its number is only a first step
        audit = replace(audit, labels_needed=roughly(sum(gate.labels_needed.values())))
    return Standing(
        audit if likely else replace(audit, stopped="out of reach"), gate.labels_needed, options
    )
