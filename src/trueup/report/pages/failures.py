"""How and where the agent fails, what changed, and what to do first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from trueup.report.blocks import (
    Block,
    Cards,
    Fold,
    Heading,
    Lead,
    Long,
    Mark,
    Note,
    Quote,
    Table,
    Text,
    Title,
    describes,
    detail,
    nested,
)
from trueup.report.format import UNKNOWN, clipped, count, money, money_or_span, percent, short_name
from trueup.report.pages.examples import cards, ends, fitting, short_examples, short_turns
from trueup.report.pages.styles import Style
from trueup.report.pages.terms import Terms, terms_for
from trueup.results.disagreements import Example
from trueup.results.failures import Failures, Flip, QuestionFailures, SinceBaseline
from trueup.validation.failures.results import SegmentGap

_FIRST = 3  # examples that the terminal shows, and the page before its fold
_MOST_SUSPECTS = 5
_SOURCES = {
    "model": "These kinds are model-made: check them against the examples. Edit them in kinds/.",
    "annotators": "The kinds are the annotators' categories.",
    "costs": "",
    "answers": "For finer kinds, have a model sort the failures: `trueup failures --group`.",
}


@describes
def _failures(found: Failures) -> Iterator[Block]:
    yield Title("What to fix", "" if found.about else f"run {found.run}", detail=True)
    for name, each in found.questions.items():
        blocks = [Lead(what_to_fix(each) or finding(each)), *sections(each)]
        yield from [Heading(name), *nested(blocks)] if len(found.questions) > 1 else blocks
    if found.spend != 0:
        spent = UNKNOWN if found.spend is None else money(found.spend)
        yield Text(f"Spend on sorting: {spent}.", "muted")


def what_to_fix(found: QuestionFailures) -> str:
    """Empty unless the labels single out a kind or a segment."""
    if found.clear_first:
        first, whole = found.kinds[0], "cost" if found.unit else "failures"
        if found.unit and first.cost_per_1000 and isnan(first.cost_per_1000.value):
            whole += ", at the high prices"
        part = "all" if first.share.low == 1 else percent(first.share)
        return f'Fix "{first.name}" first: it is {part} of the {whole}.'
    if found.segments:
        worst, terms = found.segments[0], terms_for(found)
        here, elsewhere = (terms.style.text(each).value for each in (worst.here, worst.elsewhere))
        there = f"there {terms.agent_is} {here}, against {elsewhere} elsewhere"
        return f"Look first at {_name(worst)}: {there}."
    return ""


def finding(found: QuestionFailures) -> str:
    if not found.labels:
        return "To learn how the agent fails, label a sample: `trueup sample 100`."
    if not found.kinds:
        what = terms_for(found).failure
        return f"So far, from {count(found.labels, 'label')}, there is no {what} to show."
    if found.kinds[1:]:
        return f'Start with "{found.kinds[0].name}". It seems the largest kind, but may not be.'
    return f"{found.kinds[0].name}: {percent(found.kinds[0].rate)} of items. Read the examples."


def sections(found: QuestionFailures, *, in_report: bool = False) -> Iterator[Block]:
    """A report's summary keeps only the kinds, where there are several."""
    if in_report and found.scale and found.kinds_from != "model":  # its mean says as much
        found = replace(found, kinds=(), changes=found.changes and replace(found.changes, kinds=()))
    yield from map(Note, found.notes)
    if found.kinds:
        yield Heading("How the agent fails", detail=in_report)
        yield replace(_kinds(found), detail=in_report and len(found.kinds) < 2)
    rest = [*_where(found), *(_changes(found, found.changes) if found.changes else ())]
    rest += _examples(found, in_report)
    yield from detail(rest) if in_report else rest


def _kinds(found: QuestionFailures) -> Table:
    rows: list[list[str | Mark]] = []
    for kind in found.kinds:
        name = Mark(kind.name, aside=found.descriptions.get(kind.name, ""))
        rows.append([name, percent(kind.rate)])
        if found.unit:
            cost = kind.cost_per_1000
            rows[-1].append(money_or_span(cost, found.unit) if cost else Mark("no price", "muted"))
        if found.kinds[1:]:
            rows[-1].append(percent(kind.share.value))
    header = ["Kind of failure", "Of all items", *(["Cost per 1,000 items"] if found.unit else [])]
    header += [f"Of the {'cost' if found.unit else 'failures'}"] if found.kinds[1:] else []
    return Table(header, rows, caption=_SOURCES[found.kinds_from])


def _where(found: QuestionFailures) -> Iterator[Block]:
    if found.searched is None:
        yield Text("To search this run's columns for where it fails, run `trueup failures`.")
    if not found.searched:
        return
    terms, style = terms_for(found), _style(found)
    tried = f"{count(found.searched, 'segment')} of the items' columns"
    yield Heading("Where it fails")
    if found.segments:
        caption = f"The labels confirm each of these, allowing for a search of {tried}."
        yield replace(_segments(found.segments, terms.agent_heading, style), caption=caption)
    elif found.labels:
        yield Text(f"The labels confirm no place where it fails more, among {tried}.")
    elif not found.suspects:
        yield Text(f"The judge suspects none of {tried}.")
    if found.suspects:
        rows = [
            [
                *(_name(each), f"{each.items:,}", style.text(each.raw_here)),
                style.text(each.raw_elsewhere),
                f"about {each.labels_needed:,}" if each.labels_needed else "too many",
            ]
            for each in found.suspects[:_MOST_SUSPECTS]
        ]
        header = ["Segment", "Items", "Judge says", "Elsewhere", "More labels to tell"]
        caption = "The judge may be mistaken here."
        if needed := [each.labels_needed for each in found.suspects if each.labels_needed]:
            caption += f" To tell for one of them, run `trueup sample {min(needed)}`."
        if not found.labels:
            caption += " In a first round, `--aim segments` needs far fewer labels."
        yield Table(header, rows, "Only the judge suspects these", caption)
    if found.judge_worse:
        table = _segments(found.judge_worse, terms.judge_is, style)
        caption = "Trust the judge alone least here. The corrected figures allow for it."
        yield replace(table, title="Where the judge itself is worse", caption=caption)


def _segments(found: Sequence[SegmentGap], what: str, style: Style) -> Table:
    rows = [
        [_name(s), f"{s.items:,}", f"{s.labels:,}", style.text(s.here), style.text(s.elsewhere)]
        for s in found
    ]
    return Table(["Segment", "Items", "Labels", what, "Elsewhere"], rows)


def _changes(found: QuestionFailures, since: SinceBaseline) -> Iterator[Block]:
    rows: list[list[str | Mark]] = []
    for each in (*since.kinds, *since.segments):
        style, name = _style(found, each.on), clipped(each.name, 60)
        aside = {"rate": "error rate", "mean": "mean score"}.get(each.on, "cost per 1,000")
        both = (style.text(figure).value for figure in (each.before, each.now))
        rows.append([Mark(name, aside=aside), *both, style.text(each.difference, signed=True)])
    yield Heading(f"What changed since {since.baseline}")
    caption = "A part can get worse while the whole gets better."
    yield Table(["Got worse", "Before", "Now", "Change"], rows, caption=caption)
    if not rows:
        what = "segment" if not found.kinds else "kind of failure, and no segment,"
        yield Text(f"The labels single out no {what} as worse.")
    if since.broke or since.fixed:
        yield Text(
            f"Of the items that changed, {since.broke:,} got worse and {since.fixed:,} got better. "
            "These counts are not corrected: without a label they take the judge's word, and they "
            "leave out items that lack a verdict and a label in either run."
        )
        short = [_flip(each, since.baseline, page=False) for each in since.flips[:_FIRST]]
        full = [_flip(each, since.baseline, page=True) for each in since.flips]
        yield Long([Cards(full, 1)], short)


def _flip(flip: Flip, baseline: str, *, page: bool) -> Fold:
    """What differs is side by side, and what is the same comes before it."""
    old, new = flip.before, flip.now
    same = [turn for turn in new.turns if turn in old.turns]

    def said(each: Example) -> str:
        own = (f"{t.role}: {t.content}" for t in each.turns if t not in same)
        return (str if page else ends)("\n".join(own))

    def outcome(each: Example) -> str:
        return f'"{each.truth}", by its label' if each.truth else f'"{each.verdict}", by the judge'

    parts = {"Output": said, "Decision": lambda each: each.decision, "True answer": outcome}
    rows = [[name, part(old), part(new)] for name, part in parts.items() if part(old) or part(new)]
    blocks = [Quote(turn.role, turn.content) for turn in same] if page else short_turns(same)
    way = "got worse" if flip.broke else "got better"
    table = Table(["", baseline, "Now"], rows, align="lll")
    return Fold(f"{short_name(flip.id, 60)}: {way}", [*blocks, table], page, [("Change", way)])


def _examples(found: QuestionFailures, in_report: bool) -> Iterator[Block]:
    if not found.examples:
        return
    every, unit = fitting((*found.examples, *found.page_examples)), found.unit or ""
    total, first = len(found.examples) + found.more_examples, found.examples[:_FIRST]
    terms = terms_for(found)
    order = terms.order or (", costliest first" if unit else "")

    def opening(shown: int) -> Text:
        some = f"The first {shown:,} of " if shown < total else ""
        what = count(total, *terms.examples)
        return Text(
            f"{some}{what} in the train and dev labels{order}. No test item is shown.", "muted"
        )

    short = [opening(len(first)), *short_examples(first, unit)]
    if len(first) < total and not in_report:
        short.append(Text("For more, with filters, run `trueup failures --html FILE`.", "muted"))
    yield Heading("Examples of its failures")
    yield Long([opening(len(every)), cards(every, unit, _FIRST)], short)


def _name(segment: SegmentGap) -> str:
    return f"{clipped(segment.column, 40)} = {clipped(segment.value, 50)}"


def _style(found: QuestionFailures, on: str = "") -> Style:
    if on == "cost_per_1000":
        return Style(on, "", "money", currency=found.unit or "")
    return Terms.style if on == "rate" else terms_for(found).style
