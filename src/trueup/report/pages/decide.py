"""The least-cost policy: its actions, how it compares with simpler rules, and its misses."""

import math
from collections.abc import Iterator

from trueup.report import plots
from trueup.report.blocks import (
    Block,
    Fold,
    Heading,
    Lead,
    Mark,
    Note,
    Plot,
    Table,
    Text,
    Title,
    Tone,
    describes,
)
from trueup.report.format import count, money, percent, quoted, short_name
from trueup.report.pages.thresholds import (
    basis_text,
    caveats,
    cell,
    chance,
    state,
    thresholds_table,
    unreachable_note,
)
from trueup.validation.decisions.baselines import NEAR, PolicyScore, PolicyScores
from trueup.validation.decisions.misses import Belief, Miss
from trueup.validation.decisions.policy import Policy

_FIRST = 10  # rows of a list that stay open
_TONES: dict[str | None, Tone] = {"better": "good", "worse": "bad", "near-tie": "warn"}
_RULES = (
    "Differences are paired. Uniform costs: the policy that treats every mistake as equally costly."
    f" A near-tie is a difference within {percent(NEAR)}: read its interval too."
)
_LOAD = (
    "An item needs a person if an escalation is the cheapest action in its true state. Rules that"
    " send no one are not listed."
)


@describes
def _policy(result: Policy) -> Iterator[Block]:
    yield Title("Decisions by least expected cost", result.origin)
    yield Lead(_finding(result))
    yield from _notes(result)
    decided = result.items - result.undecided
    yield Table(
        ["Action", "Items", "Share"],
        [
            [
                Mark(action, aside="a person" * (action in result.escalate)),
                f"{n:,}",
                percent(n / decided),
            ]
            for action, n in result.actions.items()
        ],
    )
    score = "the recalibrated score" if result.recalibrated else ""
    title = f"Thresholds{score and ', on ' + score}"
    yield from thresholds_table(result.thresholds, result.factor, title)
    if result.scores:
        yield Heading("Against simpler rules")
        yield from _scores(result.scores, result.unit)
    for scores in result.what_if:
        yield Heading(f"What if the mix of cases were {scores.mix}?")
        yield from _scores(scores, result.unit)
    yield from _reviews(result)
    if result.scores and result.escalate:
        yield from _misses(result)
    if result.basis:
        yield basis_text(result.basis)


def _finding(result: Policy) -> str:
    sent = f"{result.escalations:,} of {count(result.items - result.undecided, 'item')}"
    if result.scores is None:
        start = f"The policy sends {sent} to a person. It" if result.escalate else "The policy"
        cost = money(result.expected_cost, result.unit)
        return (
            f"{start} costs {cost} per item if its probabilities are right. No label checks that."
        )
    load = f", and sends {sent} to a person" if result.escalate else ""
    text = f"The policy costs {money(result.scores.policy.cost, result.unit)} per item{load}."
    rivals = result.scores.rivals
    for verdict, words in (
        ("worse", "It costs more than {}."),
        ("near-tie", "It is in a near-tie with {}."),
        ("not yet known", "It is not yet shown to cost less than {}."),
    ):
        if names := [rival.name for rival in rivals if rival.verdict == verdict]:
            text += " " + words.format(
                f"the {'rules' if names[1:] else 'rule'} {quoted(names, 'and')}"
            )
    return text + " It costs less than every simpler rule." * all(
        r.verdict == "better" for r in rivals
    )


def _notes(result: Policy) -> Iterator[Note]:
    yield from map(Note, result.notes)
    if result.undecided:
        yield Note(f"No action for {count(result.undecided, 'item')} with no probability.")
    if result.judge_sample:
        yield Note(
            "The judge graded only a sample, which favours high stakes. The counts of actions are "
            "for the judged items. Costs and rates are for the whole run. Run `trueup judge` to "
            "get an action for every item."
        )
    if result.end:
        other = "high" if result.end == "low" else "low"
        yield Note(
            f"A price is a range, and this uses its {result.end} end. At the {other} end the "
            f"action differs for {count(result.contested, 'item')}."
        )
    if result.recalibrated:
        yield Note(
            f"The score was recalibrated ({result.recalibrated}). Each label is scored with a "
            "recalibration that was fitted without it.",
            "muted",
        )
    if result.unreachable:
        yield unreachable_note("The recalibrated score has a narrow range", result.unreachable)
    if result.basis:
        yield from caveats(result.basis, unscored=False)
    gap = result.overrun
    if gap and not result.recalibrated and (gap.low > 0 or gap.high < 0):
        yield Note(
            f"The probabilities predict a cost of {money(result.expected_cost, result.unit)} per "
            "item. The labels rule that out, so the probabilities are not calibrated. See "
            "`trueup calibrate`, or try --recalibrate."
        )


def _scores(scores: PolicyScores, unit: str) -> Iterator[Block]:
    every = (scores.policy, *scores.rivals)

    def costs(score: PolicyScore) -> list[str | Mark]:
        gap = cell(money(score.difference, unit, signed=True)) if score.difference else ""
        verdict = Mark(score.verdict or "", _TONES.get(score.verdict, "plain"))
        return [_name(score), cell(money(score.cost, unit)), gap, verdict]

    yield Table(
        ["Rule", "Cost per item", "Policy minus this", "Policy is"],
        [costs(score) for score in every],
        caption="" if scores.mix else _RULES,
        align="lrrl",
    )
    yield _differences(scores, unit)
    people: list[list[str | Mark]] = [
        [
            _name(s),
            percent(s.load),
            cell(percent(s.precision)) if s.load else "",
            cell(percent(s.recall)),
        ]
        for s in every
        if s.precision and s.recall and s.load is not None and (s.load or s is scores.policy)
    ]
    if people:
        header = ["Rule", "Sent to a person", "Precision", "Recall"]
        yield Table(header, people, "Items sent to people", "" if scores.mix else _LOAD)


def _name(score: PolicyScore) -> Mark:
    return Mark(score.name) if score.verdict else Mark("the policy", "strong")


def _differences(scores: PolicyScores, unit: str) -> Plot:
    colours: dict[str | None, str] = {
        "better": plots.GREEN,
        "worse": plots.RED,
        "near-tie": plots.ORANGE,
    }
    rows = [
        plots.Interval(r.name, r.difference, colour=colours.get(r.verdict, plots.GREY))
        for r in scores.rivals
        if r.difference
    ]
    return plots.intervals(
        "Cost per item: the policy minus each rule",
        rows,
        plots.money_ticks(unit),
        rules=[(0, "")],
        caption="Left of the line, the policy is cheaper. Grey is not yet known.",
    )


def _reviews(result: Policy) -> Iterator[Block]:
    if not result.reviews:
        return
    yield Heading("Items to review first")
    rows = [
        [
            short_name(r.item, 40),
            r.action,
            money(r.saving, result.unit) if math.isfinite(r.saving) else "required",
        ]
        for r in result.reviews
    ]
    caption = (
        f"The first {len(rows):,} of {count(result.waiting, 'escalation')} with no label yet. "
        "Savings are net of the escalation's cost. --out FILE writes every item."
    )
    yield Table(["Item", "Action", "Expected saving"], rows, caption=caption, align="llr")


def _misses(result: Policy) -> Iterator[Block]:
    yield Heading("Missed escalations")
    part = " outside the test part" if result.withheld else ""
    if not result.misses:
        yield Text(f"Every labelled item{part} that needed a person got one.")
        return

    def table(misses: tuple[Miss, ...], caption: str = "") -> Table:
        rows = [
            [short_name(m.item, 40), m.action, money(m.regret, result.unit), _cause(m.beliefs)]
            for m in misses
        ]
        return Table(["Item", "Action", "Extra cost", "Cause"], rows, "", caption, "llrl")

    missed = count(result.missed, "labelled item")
    caption = f"{missed}{part} needed a person and got none. The costliest come first."
    yield table(result.misses[:_FIRST], caption)
    if rest := result.misses[_FIRST:]:
        yield Fold(f"{len(rest):,} more", [table(rest)], detail=True)


def _cause(held: tuple[Belief, ...]) -> str:
    """The probabilities that alone could have changed the action or, if none could, all."""
    enough = [b for b in held if not math.isnan(b.needed)]
    words = "; ".join(
        f"{chance(b.held)} for {state(b.factor, b.truth)}"
        + (f", needed over {chance(b.needed)}" if enough else "")
        for b in enough or held
    )
    return words if enough else f"{words}; no single probability caused it"
