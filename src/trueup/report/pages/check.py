"""The gates of a run, short enough for a pull request. It quotes no item."""

import re
from collections.abc import Iterator, Sequence
from math import isnan, nan

from trueup.core.records import WITHHELD
from trueup.core.results import Estimate, Unit
from trueup.report import plots
from trueup.report.blocks import Block, Code, Lead, Mark, Note, Table, Text, Title, Tone, describes
from trueup.report.format import (
    UNKNOWN,
    count,
    listed,
    price,
    quoted,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.styles import Style
from trueup.results.check import Check
from trueup.validation.gates.thresholds import Gate, Status

_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_NAMES = {"tpr": "judge's TPR", "tnr": "judge's TNR", "broken": "broken cases"}
_MOST_IDS = 10


@describes
def _check(found: Check) -> Iterator[Block]:
    yield Title(f"trueup check: {found.status}")
    yield Lead(_sentence(found))
    if found.borrowed:
        yield Note(
            f"This assumes that the judge has the same TPR and TNR on {found.run} as on "
            f"{found.borrowed}. That often fails when the agent changes, and the intervals do not "
            f"allow for it. No label of {found.run} was used."
        )
    rows: list[list[str | Mark]] = [
        [_name(gate, found), _threshold(gate), _figure(gate), _status(gate)] for gate in found.gates
    ]
    yield Table(["Gate", "Threshold", "Measured", "Result"], rows, align="lrrl")
    reasons: dict[str, list[str]] = {}
    for gate in found.gates:
        if gate.reason:
            reasons.setdefault(gate.reason, []).append(_name(gate, found))
    for reason, names in reasons.items():
        yield Note(f"{listed(dict.fromkeys(names))}: {reason}")
    if found.next and found.status == "inconclusive":
        yield Code("\n".join(found.next))
    yield from _judges_word(found)
    sources = (
        f"{name}: {_counted(found.positive[name])}, judge {judge}, "
        f"{count(found.labels[name], 'label')}"
        + (
            f" ({found.carried[name]:,} carried from other runs)."
            if found.carried.get(name)
            else "."
        )
        for name, judge in found.judges.items()
    )
    bounds = (
        "A gate passes only when its whole interval, in brackets, meets the threshold. "
        "These intervals allow for checking again after adding labels, so they can be "
        "wider than the report's."
    )
    if all(gate.uncorrected for gate in found.gates):
        bounds = bounds.partition(" These")[0]
    if any(gate.uncorrected and gate.status == "fail" for gate in found.gates):
        bounds += " The judge's change fails when it is beyond chance and over the margin."
    commit = (
        [f"Commit {re.sub(r'(?<=^.{10})[0-9a-f]+', '', found.commit)}."] if found.commit else []
    )
    yield Text(" ".join([*commit, *sources, bounds]), "muted")
    yield from (_plot(gate, found) for gate in found.gates)


def _judges_word(found: Check) -> Iterator[Block]:
    changes = [(gate, gate.change) for gate in found.gates if gate.change]
    if changes:
        yield Note(
            "The judge's own change is not corrected by labels. It can differ from the true one, "
            "and misses what the judge cannot see."
            + ("" if any(c.record for _, c in changes) else " Two audited runs would show how far.")
        )
    # A rise and a fall of one figure rest on the same inputs.
    for gate, change in {(g.question, g.on): (g, c) for g, c in changes}.values():
        style, ways = _style(gate), ("up", "down") if gate.key.endswith("rise") else ("down", "up")
        parts = [f"{_name(gate, found)}: {count(change.paired, 'item')} paired by input."]
        if not change.paired:
            parts.append("The same inputs in both runs, with an `id`, would narrow the interval.")
        if change.left_out:
            parts.append(f"Left out, as only one run has them: {change.left_out:,}.")
        for way, ids in zip(ways, (change.flipped, change.flipped_back), strict=True):
            named = [id for id in ids[:_MOST_IDS] if id != WITHHELD]
            if rest := len(ids) - len(named):
                named.append(f"{rest:,} more" if named else "only test items")
            if ids:
                parts.append(f"{len(ids):,} flipped {way}: {listed(named)}.")
        yield Text(" ".join(parts))
        rows = [
            [
                f"{each.baseline} to {each.run}",
                _change(style, each.judge),
                _change(style, each.corrected),
            ]
            for each in change.record
        ]
        yield Table(["Audited runs", "Judge's own change", "Corrected change"], rows)


def _change(style: Style, figure: Estimate) -> str:
    return style.bounds(figure) if isnan(figure.value) else style.text(figure, signed=True)


def _plot(gate: Gate, found: Check) -> Block:
    figure = gate.estimate or Estimate(nan, nan, nan)
    priced = gate.unit is not None
    bar = plots.Interval(gate.status, figure, _figure(gate), span=priced and isnan(figure.value))
    return plots.intervals(
        _name(gate, found),
        [bar],
        _style(gate).ticks,
        rules=[(gate.threshold, _threshold(gate))],
    )


def _counted(positive: Sequence[str]) -> str:
    return f"positive is {quoted(positive)}" if positive else "a score"


def _sentence(found: Check) -> str:
    gates, run = count(len(found.gates), "gate"), f"The run {found.run}"
    some = sum(gate.status == found.status for gate in found.gates)
    if found.status == "pass" and some == 1:
        return f"{run} passes its gate."
    if found.status == "pass":
        return f"{run} passes {'all ' if some > 2 else 'its '}{gates}."
    if found.status == "fail":
        return f"{run} fails {some} of {gates}."
    wanted = [f"{count(n, 'more label')} on {name}" for name, n in found.labels_needed.items()]
    more = f" It needs about {listed(wanted)}." if wanted else ""
    return f"{run} is inconclusive on {some} of {gates}.{more}"


def _style(gate: Gate) -> Style:
    if gate.described:
        return Style.of(gate.on, gate.described, gate.unit or "")
    if gate.unit is not None:
        label = "cost per 1,000" if gate.baseline else "cost per 1,000 items"
        return Style(gate.on, label, "money", currency=gate.unit)
    units: dict[str, Unit] = {"max_broken": "number", "limit": "share"}
    unit = units.get(gate.key, "score" if gate.on == "mean" else "share")
    label = f"limit: {gate.name}" if gate.key == "limit" else _NAMES.get(gate.on, gate.on)
    return Style(gate.on, label, unit, gate.scale)


def _name(gate: Gate, found: Check) -> str:
    name = _style(gate).heading
    if gate.baseline:
        way = "Rise" if gate.key.endswith("rise") else "Fall"
        whose = ", by the judge alone" if gate.uncorrected else ""
        name = f"{way} in {_style(gate).label} from {gate.baseline}{whose}"
    if gate.on == "rate" and (figure := wording_of(found.about, gate.question).figure):
        name = f"{name} ({figure})"
    whole = "all questions" if gate.name else "sum"
    return f"{name} ({gate.question or whole})" if len(found.judges) > 1 else name


def _threshold(gate: Gate) -> str:
    style, text = _style(gate), f"{gate.threshold:.10g}"
    if style.unit == "money":
        text = price(gate.threshold, style.currency)
    elif style.unit == "share":
        text = f"{100 * gate.threshold:.10g}{' points' if gate.baseline else '%'}"
    elif gate.key == "max_broken":
        text = f"{gate.threshold:,.0f}"
    return f"at {'most' if gate.at_most else 'least'} {text}"


def _figure(gate: Gate) -> str:
    figure, signed = gate.estimate, bool(gate.baseline)
    if figure is None:
        return UNKNOWN
    if gate.key == "max_broken":
        return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (figure.low, figure.high)))
    if isnan(figure.value):
        return _style(gate).bounds(figure, signed=signed)
    return _style(gate).text(figure, signed=signed, apart=[gate.threshold])


def _status(gate: Gate) -> Mark:
    more = sum(gate.labels_needed.values())
    return Mark(gate.status, _TONES[gate.status], count(more, "more label") if more else "")
