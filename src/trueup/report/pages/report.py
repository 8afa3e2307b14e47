"""A study's report on one run."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from trueup.core.results import Rendered
from trueup.report.blocks import (
    Block,
    Heading,
    Note,
    Table,
    Text,
    Title,
    describes,
    detail,
    nested,
)
from trueup.report.format import UNKNOWN, count, money, number, percent, quoted
from trueup.report.pages import describe
from trueup.report.pages.disagreements import MOST_MISTAKES, Mistake, mistakes
from trueup.report.pages.validate import sections
from trueup.report.pages.validate.finding import Known as Known
from trueup.report.pages.validate.finding import finding
from trueup.report.pages.validate.method import method
from trueup.report.pages.validate.questions import overview
from trueup.validation.validate.agreement import Agreement
from trueup.validation.validate.reasons import Reasons
from trueup.validation.validate.results import Result, Results


@dataclass(frozen=True)
class JudgeVersion:
    name: str
    model: str  # empty where the verdicts came with the items
    fingerprint: str


@dataclass(frozen=True)
class Spend:
    """What measuring this run took."""

    judging: float | None = None  # USD; None if the model's price is not known
    labelling: float | None = None  # hours; None if no label was timed


@dataclass(frozen=True)
class QuestionReport:
    ask: str
    judge: JudgeVersion
    result: Result
    unjudged: dict[str, int] = field(default_factory=dict)  # cause -> items
    mistakes: tuple[Mistake, ...] = ()  # from train and dev, costliest first
    more_mistakes: int = 0  # in train and dev, beyond those
    agreement: Agreement | None = None
    sections: dict[str, Rendered] = field(default_factory=dict)  # heading -> a further result
    known: Known | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report(Rendered):
    """Every question's result for one run, and what the study knows beside them."""

    study: str
    run: str
    questions: dict[str, QuestionReport]
    total: Results | None = None  # the sum and overlaps of several questions
    labels_note: str = ""  # where the labels came from, if the reader must know
    spend: Spend = field(default_factory=Spend)


@describes
def _report(report: Report) -> Iterator[Block]:
    results = {name: question.result for name, question in report.questions.items()}
    items = max(result.counts.items for result in results.values())
    aside = f"run {report.run} · {count(items, 'item')}"
    notes = [Note(report.labels_note)] if report.labels_note else []
    if len(results) == 1:
        (question,) = report.questions.values()
        yield Title(question.ask, f"{report.study} · {aside}")
        lead, *rest = _question(question)
        yield from (lead, *notes, *rest)
    else:
        yield Title(report.study, aside)
        lead, *rest = overview(results, report.total or Results({}))
        yield from (lead, *notes)
        for name, question in report.questions.items():
            yield from (Note(f"[{name}] {note}") for note in question.notes)
        yield from rest
        for name, question in report.questions.items():
            yield from detail([Heading(f"{name}: {question.ask}"), *nested(_question(question))])
    yield Text(_spent(report.spend), "muted")


def _question(question: QuestionReport) -> Iterator[Block]:
    result, judge = question.result, question.judge
    lead, *rest = finding(result, question.known)
    yield from (lead, *map(Note, question.notes), *rest)
    yield from sections(result)
    if question.agreement:
        yield from _ceiling(question.agreement, result)
    if question.mistakes:
        yield from detail(_mistakes(question))
    for heading, section in question.sections.items():
        yield from detail([Heading(heading), *nested(describe(section))])
    facts = [("Judge", " · ".join(filter(None, (judge.name, judge.model, judge.fingerprint))))]
    facts += [(f"Unjudged: {cause}", count(n, "item")) for cause, n in question.unjudged.items()]
    yield from method(result, facts)


def _ceiling(people: Agreement, result: Result) -> Iterator[Block]:
    kappa = result.weighted_kappa if people.ordered and result.weighted_kappa else result.kappa
    yield Text(
        f"Annotators' kappa with each other, the ceiling: {number(people.kappa)}.", recap=True
    )
    yield Table(
        ["", "Agreement", "Weighted kappa" if people.ordered else "Kappa", "Krippendorff's alpha"],
        [
            [
                "Annotators with each other",
                percent(people.raw),
                number(people.kappa),
                number(people.alpha),
            ],
            ["The judge with truth", percent(result.accuracy), number(kappa), ""],
        ],
        "People disagree too",
        f"From {count(people.items, 'item')} with more than one label, by "
        f"{count(people.annotators, 'annotator')}. Their agreement is the ceiling for a judge.",
        detail=True,
    )


def _mistakes(question: QuestionReport) -> Iterator[Block]:
    shown = question.mistakes[:MOST_MISTAKES]
    found = len(question.mistakes) + question.more_mistakes
    some = f"The first {len(shown)} of " if found > len(shown) else ""
    order = ", costliest first" if any(mistake.at_stake for mistake in shown) else ""
    yield Heading("The judge's mistakes")
    yield Text(
        f"{some}{count(found, 'mistake')} among the train and dev labels{order}. Test items are "
        "held back, so that they can measure the next judge."
    )
    yield from mistakes(shown, question.result.unit or "")


def _spent(spend: Spend) -> str:
    judging = UNKNOWN if spend.judging is None else money(spend.judging)
    hours = spend.labelling
    labelling = "not timed" if hours is None else f"{number(hours, 1)} hours"
    return f"Spend on judging: {judging}. On labelling: {labelling}."


@describes
def _agreement(result: Agreement) -> Iterator[Block]:
    yield Title("Agreement between annotators", detail=True)
    weighted = ", weighted" if result.ordered else ""
    yield Table(
        (),
        [
            ["Same answer", percent(result.raw)],
            [f"{result.kappa_kind}'s kappa{weighted}", number(result.kappa)],
            [f"Krippendorff's alpha{weighted}", number(result.alpha)],
        ],
        title="Annotator against annotator",
        caption=(
            f"From {count(result.annotators, 'annotator')} on the {count(result.items, 'item')}"
            " that two or more of them answered. Read the judge's kappa against this ceiling."
        ),
    )


@describes
def _reasons(found: Reasons) -> Iterator[Block]:
    positive = quoted(found.positive)
    yield Text(
        f"Judge and truth have the same reason, or both none, on {percent(found.agreement)} of the "
        f"items, and on {percent(found.agreement_when_positive)} of those where both say "
        f"{positive}."
    )
    header = ["Reason", "Labels", "Judge says", "Corrected"]
    rows = [[r.name, f"{r.labels:,}", percent(r.raw_rate), percent(r.rate)] for r in found.reasons]
    for row, reason in zip(rows, found.reasons, strict=True):
        if reason.cost_per_1000 and found.unit:
            row.append(money(reason.cost_per_1000, found.unit))
    yield Table(
        [*header, "Cost per 1,000"] if found.unit else header,
        rows,
        caption=f"The share of all items that are {positive} for each reason.",
    )
