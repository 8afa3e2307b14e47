"""Items that the judge got wrong, with both sides' reasons, and people's notes."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import (
    Block,
    Code,
    Fold,
    Heading,
    Lead,
    Long,
    Note,
    Quote,
    Table,
    Text,
    Title,
    describes,
    detail,
)
from trueup.report.format import clipped, count, far_off, money, short_name
from trueup.report.pages.examples import ends, examples, short_turns
from trueup.results.disagreements import (
    Disagreed,
    Disagreements,
    FailureKinds,
)

MOST_MISTAKES = 20  # in a report's JSON and Markdown
_EXAMPLES = 3  # of each kind


@describes
def _disagreements(found: Disagreements) -> Iterator[Block]:
    only_notes = not any(each.compared for each in found.questions.values()) and any(
        each.notes for each in found.questions.values()
    )
    title = "People's notes" if only_notes else "The judge's mistakes"
    yield Title(title, "" if found.about else f"run {found.run}", detail=True)
    among = "" if found.with_test else "train or dev "
    for question, each in found.questions.items():
        if len(found.questions) > 1:
            yield Heading(question)
        if each.compared:
            labels = count(each.compared, f"{among}label")
            yield Lead(
                f"The judge {each.judge} ({each.fingerprint[:8]}) makes "
                f"{count(len(each.mistakes), 'mistake')} on {labels}."
            )
            if each.far:
                yield Text(far_off(each.far))
        elif each.notes:
            yield Lead(f"People wrote notes on {count(len(each.notes), f'{among}item')}.")
        else:
            yield Lead(
                f"No {among}label is on a judged item yet, and none has a note. "
                "See `trueup status`."
            )
        if each.withheld:
            yield Text(
                f"Notes on {count(each.withheld, 'test item')} are kept back, so that those labels "
                "can measure a judge. --with-test shows them, and then they cannot.",
                "muted",
            )
        if each.grouped:
            yield from _grouped(each, each.grouped)
        cases = [examples(each.mistakes, each.unit), *_notes(each)]
        yield from detail(cases) if each.grouped else cases
    if any(each.grouped for each in found.questions.values()):
        return
    if only_notes:
        yield Text("To sort them into kinds of failure, add --group.", "muted")
    if any(each.mistakes for each in found.questions.values()):
        yield Text(
            "Where the judge is wrong, edit its prompt and run `trueup judge --labelled`. "
            "Where the label is wrong, run `trueup review ID`.",
            "muted",
        )


def _notes(found: Disagreed) -> Iterator[Block]:
    if found.notes and found.compared:
        yield Heading("Notes on items without a verdict", 2)

    def folds(*, page: bool) -> Iterator[Block]:
        for each in found.notes:
            turns = (
                [Quote(*t, t.attachments) for t in each.turns] if page else short_turns(each.turns)
            )
            notes = [Quote("Note", text if page else ends(text)) for text in each.texts]
            yield Fold(f'{short_name(each.id, 60)}: "{each.truth}"', [*turns, *notes], open=page)

    yield Long(list(folds(page=True)), list(folds(page=False)))


def _grouped(found: Disagreed, grouped: FailureKinds) -> Iterator[Block]:
    yield Note(
        f"These kinds are model-made, by {grouped.model}: check them against the examples. "
        "No test item was used."
    )
    rows = [[kind.name, f"{kind.count:,}", kind.description] for kind in grouped.kinds]
    rest = (
        ("(other)", grouped.other, "Fits no kind."),
        ("(not sorted)", grouped.unsorted, "The model gave no answer."),
    )
    rows += [[name, f"{len(ids):,}", text] for name, ids, text in rest if ids]
    caption = f"Counts are of these {grouped.of}. They are not rates for the run."
    yield Table(["Kind", "Items", "Description"], rows, caption=caption, align="lrl")
    said = {each.id: " ".join(each.texts) for each in found.notes}
    said |= {m.id: m.truth_reason or " ".join(t.content for t in m.turns) for m in found.mistakes}
    if grouped.kinds:
        bars = [
            plots.Interval(kind.name, Estimate(kind.count, 0, kind.count), f"{kind.count:,}")
            for kind in grouped.kinds
        ]
        yield plots.intervals("Items of each kind", bars, lambda x: f"{x:,g}")
        examples = [
            ["" if place else kind.name, short_name(id, 24), clipped(said[id], 160)]
            for kind in grouped.kinds
            for place, id in enumerate(kind.ids[:_EXAMPLES])
        ]
        yield Table(["Kind", "Id", "Example"], examples, align="lll")
    if grouped.toml:
        yield Text("To have judge and annotators choose among them, set this in trueup.toml:")
        yield Code(grouped.toml)
    spend = grouped.spend
    yield Text("The spend is not known." if spend is None else f"Spent {money(spend)}.", "muted")
