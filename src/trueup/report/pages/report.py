"""A study's report on one run, with agreement between annotators and reason categories."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from trueup.core.results import QuestionWording
from trueup.report.blocks import (
    Block,
    Heading,
    Long,
    Note,
    Plot,
    Table,
    Text,
    Title,
    describes,
    detail,
    nested,
)
from trueup.report.format import UNKNOWN, count, money, number, percent, quoted
from trueup.report.pages import failures, headline, section
from trueup.report.pages.about import wording_of
from trueup.report.pages.disagreements import MOST_MISTAKES
from trueup.report.pages.examples import cards, fitting, short_examples
from trueup.report.pages.other_runs import other_runs
from trueup.report.pages.terms import terms_for
from trueup.report.pages.validate import sections
from trueup.report.pages.validate.method import method
from trueup.report.pages.validate.questions import overview
from trueup.report.pages.validate.summary import summary
from trueup.results.report import QuestionReport, Report, Spend
from trueup.validation.validate.agreement import Agreement
from trueup.validation.validate.reasons import Reasons
from trueup.validation.validate.results import Results

PAGE_MISTAKES = 500  # that the HTML page lists for a question
_MOST_PLOTTED = 10  # questions with plots of their own; drawing is half of a long report's time
_NO_PLOTS = "For one question's own plots, run `trueup report --question NAME`."


@describes
def _report(report: Report) -> Iterator[Block]:
    results = {name: question.result for name, question in report.questions.items()}
    aside = count(max(result.counts.items for result in results.values()), "item")
    about = report.about
    if about is None:
        aside = f"{report.study} · run {report.run} · {aside}"
    elif len(about.runs) > 1:
        aside = f"this summary: {aside} of {report.run}"
    notes = [report.labels_note] if report.labels_note and not (about and about.simulated) else []
    if len(results) == 1:
        (question,) = report.questions.values()
        yield Title(question.ask, aside)
        lead, *rest = summary(question.result, wording_of(about), [*notes, *question.notes])
        yield from _opening(report, lead, rest)
        yield from _details(question, wording_of(about))
    else:
        yield Title(f"Report on {count(len(results), 'question')}", aside)
        lead, *rest = overview(results, report.total or Results({}), about, next_step=True)
        notes += [f"[{name}] {note}" for name, q in report.questions.items() for note in q.notes]
        yield from _opening(report, lead, [*map(Note, notes), *rest])
        if many := len(results) > _MOST_PLOTTED:
            yield Text(_NO_PLOTS, "muted", detail=True)
        for name, question in report.questions.items():
            wording = wording_of(about, name)
            own = summary(question.result, wording, question.notes)
            blocks = nested([*own, *_details(question, wording)])
            kept = [block for block in blocks if not (many and isinstance(block, Plot))]
            yield from detail([Heading(f"{name}: {question.ask}"), *kept])
    yield Text(_spent(report.spend), "muted")
    if report.other_runs:
        yield Long(list(other_runs(report.other_runs, report.run)), detail=True)
    for name, question in report.questions.items():  # last, since the list can be long
        if question.mistakes:
            heading = Heading("The judge's mistakes" + (f" on {name}" if len(results) > 1 else ""))
            yield from detail([heading, _mistakes(question)])


def _opening(report: Report, lead: Block, rest: Sequence[Block]) -> Iterator[Block]:
    """What a reader acts on, then the failures, and then the `rest` of the summary."""
    yield Long([headline.tiles(report)], [lead])
    yield from (block for block in rest if isinstance(block, Note))
    yield from (*headline.alarms(report), headline.next_step(report))
    for name, question in report.questions.items():
        if question.failures:
            found = replace(question.failures, changes=question.changes)
            own = failures.sections(found, in_report=True)
            yield from own if len(report.questions) == 1 else _of_question(name, list(own))
    yield Long([Heading("The figures in full"), lead])
    for block in rest:
        if not isinstance(block, Note):  # only the lead and the next step stand out
            yield replace(block, tone="plain") if isinstance(block, Text) else block


def _of_question(name: str, blocks: Sequence[Block]) -> Iterator[Block]:
    if blocks:
        yield Heading(f"What to fix: {name}", detail=True)
    for block in nested(blocks):  # the summary has no heading to say whose table it is
        yield replace(block, title=name) if isinstance(block, Table) and not block.detail else block


def _details(question: QuestionReport, wording: QuestionWording) -> Iterator[Block]:
    result, judge = question.result, question.judge
    yield from sections(result, wording, question.known)
    if question.agreement:
        yield from _annotators(question.agreement)
    for heading, part in question.sections.items():
        yield from detail([Heading(heading), *nested(section(part))])
    facts = [("Judge", " · ".join(filter(None, (judge.name, judge.model, judge.fingerprint))))]
    facts += [(f"Unjudged: {cause}", count(n, "item")) for cause, n in question.unjudged.items()]
    yield from method(result, facts)


def _annotators(people: Agreement) -> Iterator[Block]:
    judge = people.judge_kappa
    beside = (
        f" The judge's with one annotator, on the same items: {number(judge)}." if judge else ""
    )
    yield Text(f"Annotators' kappa with each other: {number(people.kappa)}.{beside}", recap=True)
    yield from detail(nested(_agreement(people)))


def _mistakes(question: QuestionReport) -> Long:
    found, unit = len(question.mistakes) + question.more_mistakes, question.result.unit or ""
    first, every = question.mistakes[:MOST_MISTAKES], (*question.mistakes, *question.page_mistakes)
    order = ", costliest first" if any(mistake.at_stake for mistake in first) else ""

    def opening(shown: int) -> Text:
        some, rest = "", ""
        if shown < found:
            some = f"The first {shown:,} of "
            rest = " `trueup disagreements --html FILE` shows all of them."
        return Text(
            f"{some}{count(found, 'mistake')} among the train and dev labels{order}.{rest} Test "
            "items are not shown, so that they can measure the next judge."
            f" {terms_for(question.result).mistake}".rstrip()
        )

    page = fitting(every)
    return Long(
        [opening(len(page)), cards(page, unit)], [opening(len(first)), *short_examples(first, unit)]
    )


def _spent(spend: Spend) -> str:
    judging = UNKNOWN if spend.judging is None else money(spend.judging)
    hours = spend.labelling
    labelling = "not timed" if hours is None else f"{number(hours, 1)} hours"
    return f"Spend on judging: {judging}. On labelling: {labelling}."


@describes
def _agreement(result: Agreement) -> Iterator[Block]:
    yield Title("Agreement between annotators", detail=True)
    judge = result.judge_kappa
    weighted = ", weighted" if result.ordered else ""
    yield Table(
        (),
        [
            ["Same answer", percent(result.raw)],
            [f"{result.kappa_kind}'s kappa{weighted}", number(result.kappa)],
            [f"Krippendorff's alpha{weighted}", number(result.alpha)],
            *([["The judge's kappa with one annotator", number(judge)]] if judge else []),
        ],
        title="Annotator against annotator",
        caption=(
            f"From {count(result.annotators, 'annotator')} on the {count(result.items, 'item')}"
            " that two or more of them answered."
        ),
    )


@describes
def _reasons(found: Reasons) -> Iterator[Block]:
    positive = quoted(found.positive)
    yield Text(
        f"The judge gives the same reason as the truth (or neither has one) on "
        f"{percent(found.agreement)} of the items, and on "
        f"{percent(found.agreement_when_positive)} of those where both say "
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
