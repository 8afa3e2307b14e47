"""The gates of a run, short enough for a pull request. It quotes no item."""

from collections.abc import Iterator, Sequence
from math import isnan, nan

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import Block, Code, Lead, Mark, Note, Table, Text, Title, Tone, describes
from trueup.report.format import (
    UNKNOWN,
    count,
    listed,
    money,
    money_span,
    percent,
    points,
    price,
    quoted,
    score,
    score_span,
)
from trueup.report.pages.about import wording_of
from trueup.report.pages.compare import points_span
from trueup.results.check import Check
from trueup.validation.gates.thresholds import Gate, Status

_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "warn"}
_NAMES = {
    "min_tpr": "Judge's TPR",
    "min_tnr": "Judge's TNR",
    "min_rate": "Rate",
    "max_rate": "Rate",
    "min_mean": "Mean",
    "max_mean": "Mean",
    "max_mean_rise": "Rise in mean from {0.baseline}",
    "max_mean_fall": "Fall in mean from {0.baseline}",
    "max_cost": "Cost per 1,000 items",
    "max_rate_rise": "Rise in rate from {0.baseline}",
    "max_rate_fall": "Fall in rate from {0.baseline}",
    "max_cost_rise": "Rise in cost per 1,000 from {0.baseline}",
    "max_broken": "Broken cases",
    "limit": "Limit: {0.name}",
}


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
    yield Text(" ".join([*sources, bounds]), "muted")
    yield from (_plot(gate, found) for gate in found.gates)


def _plot(gate: Gate, found: Check) -> Block:
    plain = gate.scale or gate.key == "max_broken"
    ticks = plots.plain_ticks if plain else plots.percent_ticks
    figure = gate.estimate or Estimate(nan, nan, nan)
    priced = gate.unit is not None
    bar = plots.Interval(gate.status, figure, _figure(gate), span=priced and isnan(figure.value))
    return plots.intervals(
        _name(gate, found),
        [bar],
        ticks if gate.unit is None else plots.money_ticks(gate.unit),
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


def _name(gate: Gate, found: Check) -> str:
    name = _NAMES[gate.key].format(gate)
    if "rate" in gate.key and (figure := wording_of(found.about, gate.question).figure):
        name = f"{name} ({figure})"
    return f"{name} ({gate.question or 'sum'})" if len(found.judges) > 1 else name


def _threshold(gate: Gate) -> str:
    if gate.unit is not None:
        text = price(gate.threshold, gate.unit)
    elif gate.scale:
        text = f"{gate.threshold:.10g}"
    elif gate.key == "max_broken":
        text = f"{gate.threshold:,.0f}"
    else:
        text = f"{100 * gate.threshold:.10g}{' points' if gate.baseline else '%'}"
    return f"at {'most' if gate.at_most else 'least'} {text}"


def _figure(gate: Gate) -> str:
    figure, apart = gate.estimate, [gate.threshold]
    if figure is None:
        return UNKNOWN
    if gate.key == "max_broken":
        return _broken(figure)
    if gate.scale and isnan(figure.value):
        return score_span(figure, gate.scale)
    if gate.scale:
        return score(figure, gate.scale, signed=bool(gate.baseline), apart=apart)
    if gate.unit is None and isnan(figure.value) and gate.baseline:
        return points_span(figure)
    if gate.unit is None:
        return (points if gate.baseline else percent)(figure, apart=apart)
    if isnan(figure.value):
        return money_span(figure, gate.unit, signed=bool(gate.baseline))
    return money(figure, gate.unit, signed=bool(gate.baseline), apart=apart)


def _broken(figure: Estimate) -> str:
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (figure.low, figure.high)))


def _status(gate: Gate) -> Mark:
    more = sum(gate.labels_needed.values())
    return Mark(gate.status, _TONES[gate.status], count(more, "more label") if more else "")
