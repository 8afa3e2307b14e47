"""How `history` opens: whether things got worse, since when, and what to do."""

from collections.abc import Iterator
from shlex import quote

from trueup.core.run_names import range_name
from trueup.report.blocks import Block, Code, Lead, Mark, Table, Text, Tone
from trueup.report.format import count, listed, quoted
from trueup.report.pages.styles import Styles
from trueup.validation.history.results import Alarm, QuestionHistory

_TONES: dict[str, Tone] = {"worse": "bad", "better": "good"}
_FIGURES = {"rate": "True rate", "mean": "True mean"}
_USUAL_LABELS = 100  # to ask for, where the study shows no habit of its own


def opening(found: QuestionHistory, styles: Styles, in_study: bool) -> Iterator[Block]:
    """The latest change that labels show, and a later move of the judge's rate."""
    shown = list({a.figure: a for a in found.alarms if a.kind == "labels"}.values())
    moves = [alarm for alarm in found.alarms if alarm.kind == "judge"][-1:]
    order = {entry.run: place for place, entry in enumerate(found.by_run())}
    latest = max((order[alarm.since] for alarm in shown), default=-1)
    # A change that the labels show by themselves is told once, in true figures.
    told = max((order[alarm.run] for alarm in shown), default=-1)
    moves = [a for a in moves if order[a.since] > (told if a.status == "confirmed" else latest - 1)]

    def moved(alarm: Alarm) -> str:
        before, now = _amounts(alarm, styles)
        says = f"gives a mean score of {now} on"
        if found.positive:
            says = f"says {quoted(found.positive)} on {now} of"
        way = "up" if alarm.now > alarm.before else "down"
        return f"The judge {says} {alarm.run}, {way} from {before} on {alarm.baseline}."

    parts = [_suspected(a, moved(a), in_study) for a in moves if a.status == "open"]
    parts += [_confirmed(a, moved(a), order, in_study) for a in moves if a.status == "confirmed"]
    if shown:
        parts.append(_shown(shown, styles, order, in_study))
    for place, blocks in enumerate(parts or [_steady(found, in_study)]):
        for block in blocks:  # a page has one lead
            yield Text(block.text) if place and isinstance(block, Lead) else block
    for alarm in (a for a in moves if a.status == "not confirmed"):
        yield Text(
            f"{moved(alarm)} The labels show no such change, so the judge's accuracy "
            "has probably changed. Read its mistakes"
            + (f": `trueup disagreements --run {quote(alarm.run)}`." if in_study else ".")
        )


def alarms_table(found: QuestionHistory, styles: Styles) -> Iterator[Block]:
    if found.alarms:
        names = {name: style.heading for name, style in styles.items()} | _FIGURES
        names[styles.raw.name] = "Judge says"
        rows: list[list[str | Mark]] = [
            [
                *(a.run, names[a.figure], a.since, *_amounts(a, styles)),
                Mark(
                    a.verdict,
                    _TONES.get(a.verdict, "plain") if a.status == "confirmed" else "plain",
                ),
                a.status,
            ]
            for a in found.alarms
        ]
        header = ["Seen on", "Figure", "Since", "From", "To", "Change", "By labels"]
        yield Table(header, rows, "Alarms", align="lllrrll")


def _shown(
    alarms: list[Alarm], styles: Styles, order: dict[str, int], in_study: bool
) -> Iterator[Block]:
    # The latest change leads. Of the same change, the cost: it always has a better direction.
    first, *_ = alarms = sorted(alarms, key=lambda a: (-order[a.since], a.figure))
    changes = []
    for alarm in alarms:
        style = styles[alarm.figure]
        figure = "The cost per 1,000 items" if style is styles.cost else f"The true {style.label}"
        before, now = _amounts(alarm, styles)
        when = "" if alarm.since == first.since else f" in {alarm.since}"
        changes.append(
            f"{figure} went from about {before} to about {now}{when}, as the labels showed by "
            f"{alarm.run}."
        )
    yield Lead(" ".join([f"{_headline(first, 'got', 'went')} in {first.since}.", *changes]))
    yield from _next_step(first, order, in_study)


def _confirmed(alarm: Alarm, moved: str, order: dict[str, int], in_study: bool) -> Iterator[Block]:
    start = f"{_headline(alarm, 'got', 'went')} in {alarm.since}."
    yield Lead(f"{start} {moved} The labels confirm a true change.")
    yield from _next_step(alarm, order, in_study)


def _next_step(alarm: Alarm, order: dict[str, int], in_study: bool) -> Iterator[Block]:
    after = range_name(list(order)[order[alarm.since] :])
    if in_study:
        yield Text(f"Find out what changed in {alarm.since}. For the size of the change, run:")
        yield Code(f"trueup compare {quote(alarm.baseline)} {quote(after)}")
    else:
        yield Text(
            f"Find out what changed in {alarm.since}, and compare {alarm.baseline} with {after}."
        )


def _suspected(alarm: Alarm, moved: str, in_study: bool) -> Iterator[Block]:
    start = _headline(alarm, "may have got", "may have gone")
    yield Lead(f"{start} in {alarm.since}. {moved}")
    if not (needed := alarm.labels_needed):
        yield Text(
            "These runs have too few items left to confirm so small a change. "
            "Keep labelling each run."
        )
        return
    counts = (f"{count(n, 'more item')} of {run}" for run, n in needed.items())
    yield Text(f"Label {listed(counts)} to confirm it{':' if in_study else '.'}")
    if in_study:
        yield Code("\n".join(f"trueup sample {n} --run {quote(run)}" for run, n in needed.items()))


def _steady(found: QuestionHistory, in_study: bool) -> Iterator[Block]:
    runs = found.by_run()
    labelled = [entry for entry in runs if entry.labels]
    if len(labelled) < 2:
        yield Lead("It is not known whether things got worse: fewer than two runs have labels.")
    else:
        span = f"from {labelled[0].run} to {labelled[-1].run}"
        yield Lead(f"The labels do not show that things got worse, or better, {span}.")
        yield Text(
            "A small change may not show yet. This test holds however often you look, so it needs "
            "more labels than one comparison does. Keep labelling each run.",
            "muted",
        )
    bare = [entry for entry in runs if not entry.labels and not entry.note]
    if bare and in_study and (len(labelled) < 2 or bare[-1] is runs[-1]):
        n = min(labelled[-1].labels if labelled else _USUAL_LABELS, bare[-1].items)
        yield Text(f"Label a sample of {bare[-1].run}:")
        yield Code(f"trueup sample {n} --run {quote(bare[-1].run)}")


def _headline(alarm: Alarm, got: str, went: str) -> str:
    if alarm.verdict in _TONES:
        return f"Things {got} {alarm.verdict}"
    name = alarm.figure.removeprefix("raw_").replace("_", " ")
    return f"The {name} {went} {'up' if alarm.now > alarm.before else 'down'}"


def _amounts(alarm: Alarm, styles: Styles) -> tuple[str, str]:
    style, before, now = styles[alarm.figure], alarm.before, alarm.now
    if style.unit == "money":  # a plain amount would keep every digit
        return style.text(float(f"{before:.3g}")), style.text(float(f"{now:.3g}"))
    return style.text(before, apart=[now]), style.text(now, apart=[before])
