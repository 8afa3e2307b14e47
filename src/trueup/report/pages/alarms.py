"""How `history` opens: whether things got worse, since when, and what to do."""

from collections.abc import Iterator
from shlex import quote

from trueup.core.results import QuestionWording
from trueup.core.run_names import range_name
from trueup.report.blocks import Block, Code, Lead, Mark, Table, Text, Tone
from trueup.report.format import count, listed, money, percent, quoted, score
from trueup.report.pages.validate.scores import mean_name
from trueup.validation.history.results import Alarm, QuestionHistory

_TONES: dict[str, Tone] = {"worse": "bad", "better": "good"}
_FIGURES = {"raw_rate": "Judge says", "rate": "True rate", "cost_per_1000": "Cost per 1,000"}
_FIGURES |= {"raw_mean": "Judge says", "mean": "True mean"}
_USUAL_LABELS = 100  # to ask for, where the study shows no habit of its own


def opening(found: QuestionHistory, wording: QuestionWording, in_study: bool) -> Iterator[Block]:
    """The latest change that labels show, and a later move of the judge's rate."""
    shown = list({a.figure: a for a in found.alarms if a.kind == "labels"}.values())
    moves = [alarm for alarm in found.alarms if alarm.kind == "judge"][-1:]
    order = {entry.run: place for place, entry in enumerate(found.by_run())}
    latest = max((order[alarm.since] for alarm in shown), default=-1)
    # A change that the labels show by themselves is told once, in true figures.
    told = max((order[alarm.run] for alarm in shown), default=-1)
    moves = [a for a in moves if order[a.since] > (told if a.status == "confirmed" else latest - 1)]
    parts = [_suspected(a, found, in_study) for a in moves if a.status == "open"]
    parts += [_confirmed(a, found, order, in_study) for a in moves if a.status == "confirmed"]
    if shown:
        parts.append(_shown(shown, found, wording, order, in_study))
    for place, blocks in enumerate(parts or [_steady(found, in_study)]):
        for block in blocks:  # a page has one lead
            yield Text(block.text) if place and isinstance(block, Lead) else block
    for alarm in (a for a in moves if a.status == "not confirmed"):
        yield Text(
            f"{_judge_moved(alarm, found)} The labels show no such change, so the judge's accuracy "
            "has probably changed. Read its mistakes"
            + (f": `trueup disagreements --run {quote(alarm.run)}`." if in_study else ".")
        )


def alarms_table(found: QuestionHistory) -> Iterator[Block]:
    if found.alarms:
        rows: list[list[str | Mark]] = [
            [
                *(a.run, _FIGURES[a.figure], a.since, *_amounts(a, found)),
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
    alarms: list[Alarm],
    found: QuestionHistory,
    wording: QuestionWording,
    order: dict[str, int],
    in_study: bool,
) -> Iterator[Block]:
    # The latest change leads. Of the same change, the cost: it always has a better direction.
    first, *_ = alarms = sorted(alarms, key=lambda a: (-order[a.since], a.figure))
    rate = f"The true {wording.figure or f'rate of {quoted(found.positive)}'}"
    rate = f"The true {mean_name(wording)}" if found.scale else rate
    changes = []
    for alarm in alarms:
        figure = rate if alarm.figure in ("rate", "mean") else "The cost per 1,000 items"
        before, now = _amounts(alarm, found)
        when = "" if alarm.since == first.since else f" in {alarm.since}"
        changes.append(
            f"{figure} went from about {before} to about {now}{when}, as the labels showed by "
            f"{alarm.run}."
        )
    yield Lead(" ".join([f"{_headline(first, 'got', 'went')} in {first.since}.", *changes]))
    yield from _next_step(first, order, in_study)


def _confirmed(
    alarm: Alarm, found: QuestionHistory, order: dict[str, int], in_study: bool
) -> Iterator[Block]:
    start = f"{_headline(alarm, 'got', 'went')} in {alarm.since}."
    yield Lead(f"{start} {_judge_moved(alarm, found)} The labels confirm a true change.")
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


def _suspected(alarm: Alarm, found: QuestionHistory, in_study: bool) -> Iterator[Block]:
    start = _headline(alarm, "may have got", "may have gone")
    yield Lead(f"{start} in {alarm.since}. {_judge_moved(alarm, found)}")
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
    name = "mean" if "mean" in alarm.figure else "rate"
    return f"The {name} {went} {'up' if alarm.now > alarm.before else 'down'}"


def _judge_moved(alarm: Alarm, found: QuestionHistory) -> str:
    before, now = _amounts(alarm, found)
    says = f"says {quoted(found.positive)} on {now} of"
    return (
        f"The judge {f'gives a mean score of {now} on' if found.scale else says} {alarm.run}, "
        f"{'up' if alarm.now > alarm.before else 'down'} from {before} on {alarm.baseline}."
    )


def _amounts(alarm: Alarm, found: QuestionHistory) -> tuple[str, str]:
    if alarm.figure == "cost_per_1000":
        before, now = (float(f"{each:.3g}") for each in (alarm.before, alarm.now))  # estimates
        return money(before, found.unit or ""), money(now, found.unit or "")
    if scale := found.scale:
        return score(alarm.before, scale, apart=[alarm.now]), score(
            alarm.now, scale, apart=[alarm.before]
        )
    return percent(alarm.before, apart=[alarm.now]), percent(alarm.now, apart=[alarm.before])
