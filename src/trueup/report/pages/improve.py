"""A rewritten prompt, and how it does on the test labels."""

from collections.abc import Iterator

from trueup.report import plots
from trueup.report.blocks import Block, Code, Heading, Lead, Note, Table, Text, Title, describes
from trueup.report.format import count, listed, money, money_or_span, percent
from trueup.report.pages.styles import Styles
from trueup.report.pages.terms import terms_for
from trueup.results.improve import Improvement, NewJudge
from trueup.validation.compare.runs import BETTER, SAME, WORSE
from trueup.validation.engine.labels_needed import roughly

UNCHANGED = "unchanged"


@describes
def _improvement(result: Improvement) -> Iterator[Block]:
    yield Title(f"Improving the judge {result.judge}", result.model, detail=True)
    if (new := result.new) is None:
        yield Lead(
            "No prompt or examples beat both the present judge and a fixed answer on the dev "
            "labels. Nothing was written, and the test labels were not used."
        )
        yield Text("More labels with reasons, more --proposals or a stronger --model may help.")
    else:
        yield Lead(_finding(new))
        yield from map(Note, _cautions(new))
        yield from _figures(new) if new.versus.labels else ()
        yield from _changes(new)
    yield Text(_search(result), "muted")


def _finding(new: NewJudge) -> str:
    versus = new.versus
    if not versus.labels:
        return (
            "Whether the new judge is better is not yet known: no test label can measure it. "
            "Label a new sample, and run `trueup improve` again."
        )
    on = f"On {count(versus.labels, 'test label')} that it never saw"
    terms = terms_for(new)
    change = f"The {terms.judges_by} changes by {terms.style.text(versus.difference, signed=True)}."
    if versus.verdict == BETTER:
        return f"{on}, the new judge is better. {change} {_saving(new)}"
    if versus.verdict in (WORSE, SAME):
        outcome = "worse" if versus.verdict == WORSE else "no different"
        return f"{on}, the new judge is {outcome}. {change} Keep the present one."
    needed = versus.labels_needed if new.attempt == 1 else None  # later attempts need more
    more = f" About {count(roughly(needed), 'more test label')} may settle it." if needed else ""
    return f"{on}, whether the new judge is better is not yet known. {change}{more}"


def _saving(new: NewJudge) -> str:
    saved, of = new.labels_saved, f"of every {new.labels:,} labels"
    if not saved.value >= 0.5:
        return "It saves no labels."
    start = "In later samples, for as narrow an interval, it"
    if saved.low < 1:
        return f"{start} may save about {saved.value:,.0f} {of}, but it may also save none."
    return f"{start} saves about {saved.value:,.0f} ({saved.low:,.0f}-{saved.high:,.0f}) {of}."


def _cautions(new: NewJudge) -> Iterator[str]:
    if new.attempt > 1:
        yield (
            f'This is attempt {new.attempt} on this run\'s test labels, so "better" needs a '
            "clearer difference than the 95% interval shows. A run of new items starts again at 1."
        )
    if new.before.unjudged or new.after.unjudged:
        yield (
            f"Unjudged: {count(new.before.unjudged, 'item')} by the present judge and "
            f"{new.after.unjudged:,} by the new one. The comparison leaves them out."
        )


def _figures(new: NewJudge) -> Iterator[Block]:
    both = {"Present": new.before, "New": new.after}
    styles = Styles(new, ())
    changes = {"tpr": new.versus.tpr, "tnr": new.versus.tnr, "mean_error": new.versus.difference}
    rows: list[list[str]] = [
        [
            style.heading,
            *map(style.cell, both.values()),
            style.text(changes[style.name], signed=True) if style.name in changes else "",
        ]
        for style in styles.judge
    ]
    rows.append(["Labels saved", *(percent(each.labels_saved) for each in both.values()), ""])
    caption = (
        "Labels saved: how many fewer a large sample needs than with no judge, for the "
        f"{styles.main.name}."
    )
    costs = [each.misjudged_per_1000 for each in both.values() if each.misjudged_per_1000]
    if costs and new.unit is not None:
        rows.append(["Misjudged per 1,000", *(money_or_span(c, new.unit) for c in costs), ""])
        caption += " Misjudged: the cost that wrong verdicts miss or add."
    spends = [each.spend_per_1000 for each in both.values()]
    if all(spends):
        rows.append(["Spend per 1,000", *(money(spend or 0) for spend in spends), ""])
    yield Table(["On the test labels", *both, "Change"], rows, caption=caption)
    for style in styles.judge:
        bars = [
            plots.Interval(who, style.estimate(each), style.cell(each), plots.ORANGE)
            for who, each in both.items()
        ]
        yield plots.intervals(style.heading, bars, style.ticks)


def _changes(new: NewJudge) -> Iterator[Block]:
    yield Heading("The new judge")
    if new.file:
        yield Text(f"Its prompt is in {new.file}. A model wrote it: read it before you use it.")
        yield Code(new.diff)
    else:
        yield Text(f"It has your prompt, and {count(new.examples, 'example')} from train.")
    if new.versus.verdict not in (WORSE, SAME):
        how = "To adopt it" if new.versus.verdict == BETTER else "To adopt it without proof"
        yield Text(f"{how}, set these keys in trueup.toml, and run `{new.command}`:")
        yield Code(new.settings)


def _search(result: Improvement) -> str:
    parts = []
    if result.writer:
        faults = [f"{cause}: {n}" for cause, n in result.unusable.items()]
        parts.append(
            f"{result.writer} proposed {count(result.proposals, 'prompt')} from "
            f"{count(result.train_labels, 'train label')}."
            + (f" Not usable ({listed(faults)})." if faults else "")
        )
    scored = f"The score on {count(result.dev_labels, 'dev label')}"
    if result.new:
        both = (result.dev_score, result.new.dev_score)
        before, after = (percent(each, apart=set(both) - {each}) for each in both)
        parts.append(
            f"{scored} rose from {before} to {after}, "
            "which overstates the gain: the new judge was chosen by it."
        )
    else:
        fixed = percent(result.fixed_score)
        parts.append(f"{scored} is {percent(result.dev_score)}; a fixed answer scores {fixed}.")
    spent = "The spend is not known." if result.spend is None else f"Spent {money(result.spend)}."
    return " ".join([*parts, spent])
