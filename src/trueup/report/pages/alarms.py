"""How `history` opens: whether things got worse, since when, and what to do."""

from collections.abc import Iterator, Sequence
from shlex import quote

from trueup.core.run_names import range_name
from trueup.report.blocks import Block, Code, Lead, Mark, Table, Text, Tone
from trueup.report.format import count, listed, quoted
from trueup.report.pages.styles import Style, Styles
from trueup.validation.history.results import Alarm, QuestionHistory

_TONES: dict[str, Tone] = {"worse": "bad", "better": "good"}
_FIGURES = {"rate": "True rate", "mean": "True mean"}
_USUAL_LABELS = 100  # to ask for, where the study shows no habit of its own


def opening(found: QuestionHistory, styles: Styles, in_study: bool) -> Iterator[Block]:
    """The latest change that labels show, and what only the judge or one comparison shows."""
    order = {entry.run: place for place, entry in enumerate(found.by_run())}
    by_labels = [alarm for alarm in found.alarms if alarm.kind == "labels"]
    shown = list({a.figure: a for a in by_labels if a.status == "confirmed"}.values())
    latest = max((order[alarm.since] for alarm in shown), default=-1)
    # A change that the labels show by themselves is told once, in true figures.
    told = max((order[alarm.run] for alarm in shown), default=-1)
    moves = [alarm for alarm in found.alarms if alarm.kind == "judge"]
    moves = [a for a in moves if a.since == moves[-1].since]
    moves = [a for a in moves if order[a.since] > (told if a.status == "confirmed" else latest - 1)]
    confirmed = [alarm for alarm in moves if alarm.status == "confirmed"]
    denied = [alarm for alarm in moves if alarm.status == "not confirmed"]
    unsure = _by_importance([a for a in (*moves, *by_labels) if a.status == "open"], order)

    def moved(alarms: Sequence[Alarm]) -> str:
        return " ".join(_moved(alarm, found, styles) for alarm in alarms)

    parts = []
    if confirmed:
        first = _by_importance(confirmed, order)[0]
        parts.append((first, _confirmed(first, moved(confirmed), order, in_study)))
    if shown:
        parts.append((_by_importance(shown, order)[0], _shown(shown, styles, order, in_study)))
    if unsure:
        parts.append((unsure[0], _suspected(unsure, moved(unsure), in_study)))
    parts.sort(key=lambda part: _importance(part[0], order)[:2])
    for place, blocks in enumerate([own for _, own in parts] or [_steady(found, in_study)]):
        for block in blocks:  # a page has one lead
            yield Text(block.text) if place and isinstance(block, Lead) else block
    if denied:
        yield Text(
            f"{moved(denied)} The labels show no such change, so the judge's accuracy "
            "has probably changed. Read its mistakes"
            + (f": `trueup disagreements --run {quote(denied[0].run)}`." if in_study else ".")
        )


def _importance(alarm: Alarm, order: dict[str, int]) -> tuple[int, bool, str]:
    """The latest change first. Of one change, a figure that has a better direction, as cost has."""
    return -order[alarm.since], alarm.verdict not in _TONES, alarm.figure


def _by_importance(alarms: Sequence[Alarm], order: dict[str, int]) -> list[Alarm]:
    return sorted(alarms, key=lambda alarm: _importance(alarm, order))


def _figure(style: Style) -> str:
    if style.unit == "money":
        return "cost per 1,000 items"
    return style.label if style.name == "error_rate" else f"true {style.label}"


def _moved(alarm: Alarm, found: QuestionHistory, styles: Styles) -> str:
    style, (before, now) = styles[alarm.figure], _amounts(alarm, styles)
    since = f"{'up' if alarm.now > alarm.before else 'down'} from {before} on {alarm.baseline}"
    if alarm.kind == "labels":
        after = alarm.since if alarm.since == alarm.run else f"{alarm.since}..{alarm.run}"
        return f"The {_figure(style)} is about {now} on {after}, {since}."
    if style is not styles.raw or style.name == "raw_points":
        return f"By the judge's word, the {_figure(style)} is {now} on {alarm.run}, {since}."
    if found.positive:
        return f"The judge says {quoted(found.positive)} on {now} of {alarm.run}, {since}."
    return f"The judge gives a mean score of {now} on {alarm.run}, {since}."


def alarms_table(found: QuestionHistory, styles: Styles) -> Iterator[Block]:
    if found.alarms:
        names = {name: style.heading for name, style in styles.items()} | _FIGURES
        said = {name: f"Judge says: {style.label}" for name, style in styles.items()}
        said[styles.raw.name] = "Judge says"
        rows: list[list[str | Mark]] = [
            [
                *(
                    a.run,
                    (said if a.kind == "judge" else names)[a.figure],
                    a.since,
                    *_amounts(a, styles),
                ),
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
    first, *_ = alarms = _by_importance(alarms, order)
    changes = []
    for alarm in alarms:
        figure = f"The {_figure(styles[alarm.figure])}"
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


def _suspected(alarms: Sequence[Alarm], moved: str, in_study: bool) -> Iterator[Block]:
    start = _headline(first := alarms[0], "may have got", "may have gone")
    yield Lead(f"{start} in {first.since}. {moved}")
    if any(alarm.kind == "labels" for alarm in alarms):
        yield Text(
            "One comparison of these runs shows this change. History needs more labels than that "
            "to be sure, because its test must hold however often you look."
        )
    plans = (
        a.labels_needed for a in alarms if (a.since, a.verdict) == (first.since, first.verdict)
    )
    if not (needed := min(filter(None, plans), key=lambda own: sum(own.values()), default=None)):
        yield Text(
            "Labels on these runs alone are unlikely to confirm it: label the next runs too."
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
