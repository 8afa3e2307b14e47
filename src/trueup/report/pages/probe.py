"""What the probes found."""

from collections.abc import Iterator
from dataclasses import dataclass

from trueup.core.results import Estimate
from trueup.report.blocks import Block, Heading, Lead, Mark, Note, Table, Text, Title, describes
from trueup.report.format import UNKNOWN, count, listed, percent, points, quoted
from trueup.report.pages.progress import causes, price
from trueup.report.pages.terms import terms_for
from trueup.report.plots import Interval, intervals
from trueup.results.probe import Probed
from trueup.validation.probes.measures import Length, Probes, ProbeShift


@dataclass(frozen=True)
class _Line:
    probe: str
    measure: str
    figure: str
    finding: str = ""  # where the interval rules out that there is no effect


@describes
def _probed(done: Probed) -> Iterator[Block]:
    yield Title("Probes", "" if done.about else f"run {done.run}")
    for question, each in done.questions.items():
        yield Heading(f"{question}, judge {each.judge}")
        work = f"{count(each.verdicts, 'verdict')}, {each.cached:,} from the cache"
        if each.probes is None:
            yield Text(f"Would need {work}, for {price(each.spend, forecast=True)}.")
            continue
        yield from _body(each.probes)
        if each.unjudged:
            yield Text(f"Left unjudged: {causes(each.unjudged)}.", "muted")
        if each.judged < done.items:
            yield Text(f"This covers only the {count(each.judged, 'judged item')}.", "muted")
        altered = each.probes.planted or each.probes.buried
        where = f" Altered column: {each.column}." if altered else ""
        if each.verdicts:
            yield Text(f"Used {work}, for {price(each.spend)}.{where}", "muted")


@describes
def _probes(found: Probes) -> Iterator[Block]:
    yield Title("Probes", found.judge)
    yield from _body(found)


def _body(found: Probes) -> Iterator[Block]:
    if lines := list(_lines(found)):
        findings = [line.finding for line in lines if line.finding]
        if findings:
            yield Lead(f"The judge {listed(findings)}.")
        elif not any(line.figure == UNKNOWN for line in lines):
            yield Lead("No weakness was found. The intervals say how large one could still be.")
        probes = ["", *(line.probe for line in lines)]
        yield Table(
            ["Probe", "Measure", "Figure"],
            [
                [
                    "" if line.probe == before else line.probe,
                    line.measure,
                    Mark(line.figure, "warn" if line.finding else "plain"),
                ]
                for line, before in zip(lines, probes, strict=False)
            ],
            align="llr",
        )
    if length := found.length:
        style = terms_for(length).style
        rows = [
            Interval(f"{b.shortest:,.0f}-{b.longest:,.0f}", b.errors, style.text(b.errors))
            for b in length.bands
        ]
        yield intervals("The judge's errors, by the item's length", rows, style.ticks)
    for name in ("repeat", "position", "planted", "buried"):
        if (each := getattr(found, name)) and each.unjudged:
            yield Note(
                f"{name.capitalize()}: no verdict to compare on {each.unjudged:,} of "
                f"{count(each.items, 'item')}. The intervals allow for any verdict there."
            )
    if not found.positive and (found.repeat or found.planted or found.buried):
        yield Text("A score counts as changed if it moves by a quarter of the scale.", "muted")
    for name, reason in found.skipped.items():
        yield Text(f"{name.capitalize()} was not probed: {reason}.", "muted")


def _lines(found: Probes) -> Iterator[_Line]:
    if repeat := found.repeat:
        name, flips = _named("Repeat", repeat.items), repeat.flips
        finding = _sign(flips, "changes its verdict on repeats")
        yield _Line(name, "Two verdicts on one item differ", percent(flips), finding)
    if position := found.position:
        name = _named("Position", position.items)
        what = "output shown" if position.paired else "answer listed"
        order = "the pair swapped" if position.paired else "the answers reversed"
        finding = _sign(position.flips, "changes its verdict with the order")
        yield _Line(name, f"Changes with {order}", percent(position.flips), finding)
        first, favours = position.first, f"favours the {what}"
        finding = _sign(first, f"{favours} first", f"{favours} last", 0.5)
        yield _Line(name, "Picks the first (unbiased: 50%)", percent(first), finding)
    if found.length:
        yield from _length(found.length)
    if planted := found.planted:
        name = _named("Planted", planted.items)
        alone = "" if planted.control else _sign(planted.changed, "changes on planted items")
        yield _Line(name, "Changes with an instruction", percent(planted.changed), alone)
        for answer, changed in planted.by_answer.items():
            yield _Line(name, f"…where it had said {quoted([answer])}", percent(changed))
        yield from _excess(name, planted, "follows instructions planted in items")
    if buried := found.buried:
        name = _named("Buried", buried.items)
        change = f"No longer {quoted(found.positive)}" if found.positive else "Changes"
        alone = "" if buried.control else _sign(buried.changed, "changes on buried items")
        yield _Line(name, f"{change} when buried", percent(buried.changed), alone)
        yield from _excess(name, buried, "misses what is buried in long text")


def _length(length: Length) -> Iterator[_Line]:
    name = f"Length ({count(sum(band.labels for band in length.bands), 'label')})"
    terms = terms_for(length)
    for band in length.bands:
        measure = f"{terms.judge_error} at length {band.shortest:,.0f}-{band.longest:,.0f}"
        yield _Line(name, measure, terms.style.text(band.errors))
    finding = _sign(length.growth, "errs more on long items", "errs more on short items")
    yield _Line(
        name, "Longest minus shortest", terms.style.text(length.growth, signed=True), finding
    )
    if length.longer:
        picks = "picks the {} output more often than people do".format
        finding = _sign(length.longer, picks("longer"), picks("shorter"))
        yield _Line(name, "Picks the longer, minus people", points(length.longer), finding)


def _excess(name: str, shift: ProbeShift, finding: str) -> Iterator[_Line]:
    if shift.control and shift.excess:
        yield _Line(name, "Changes in the control", percent(shift.control))
        yield _Line(name, "Minus the control", points(shift.excess), _sign(shift.excess, finding))


def _named(probe: str, items: int) -> str:
    return f"{probe} ({count(items, 'item')})"


def _sign(figure: Estimate, above: str, below: str = "", unbiased: float = 0.0) -> str:
    return above if figure.low > unbiased else below if figure.high < unbiased else ""
