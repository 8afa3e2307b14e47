"""What the pages of `calibrate` and `decide` share: thresholds, and the labels that were used."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from trueup.core.results import Estimate
from trueup.report.blocks import Block, Fold, Mark, Note, Table, Text, Tone
from trueup.report.format import Formatted, count, listed, quoted
from trueup.validation.decisions.problem import STATE
from trueup.validation.decisions.scoring import Basis
from trueup.validation.decisions.thresholds import Threshold, Unreachable

_OPEN = 12  # more thresholds than this are folded away
_VARYING = " Costs vary by item, so each threshold is a median, with its lowest and highest value."
_HOW = {
    "all": "one on every item",
    "inclusion": "weighted by inclusion",
    "random": "drawn at random",
    "by-verdict": "drawn by verdict and weighted by it",
}


def chance(p: float) -> str:
    """A probability, with enough digits to keep it apart from 0 and 1.

    >>> chance(3 / 13), chance(0.2), chance(0.000_012_3), chance(0.999_96)
    ('0.231', '0.2', '0.000012', '0.99996')
    """
    margin = min(p, 1 - p)
    places = next((n for n in range(3, 13) if margin >= 10.0 ** (1 - n)), 3)
    return f"{p:.{places}f}".rstrip("0").rstrip(".")


def fraction(p: float) -> str:
    """The same, with its exact fraction where it has a simple one.

    >>> fraction(3 / 13), fraction(0.25), fraction(0.1234)
    ('0.231 = 3/13', '0.25', '0.123')
    """
    ratio = Fraction(p).limit_denominator(200)
    simple = abs(ratio - p) < 1e-12 and abs(round(p, 3) - p) > 1e-12
    return f"{chance(p)} = {ratio}" if simple else chance(p)


def state(factor: str, level: str) -> str:
    return quoted([level]) if factor == STATE else f"{factor} = {level}"


def thresholds_table(found: Sequence[Threshold], factor: str, title: str) -> Iterator[Block]:
    if not found:
        yield Text("There is no threshold: at any probability, the same action is cheapest.")
        return
    pairs = {(t.state, t.against) for t in found}
    varying = any(t.high - t.low > 1e-9 for t in found)

    def row(t: Threshold) -> list[str | Mark]:
        spread = f"from {chance(t.low)} to {chance(t.high)}" if t.high - t.low > 1e-9 else ""
        at = Mark(chance(t.value) if spread else fraction(t.value), "strong", spread)
        between = [f"{t.state} against {t.against}"] if len(pairs) > 1 else []
        return [*between, *filter(None, [t.given]), t.below, at, t.above]

    first = ["Probability of"] if len(pairs) > 1 else []
    if found[0].given:
        first.append("Given")
    about = f"the probability of {state(factor, found[0].state)}"
    if len(pairs) > 1:
        about = "the probability of one state against the other"
    table = Table(
        [*first, "Below", "Threshold", "Above"],
        [row(t) for t in found],
        title,
        f"The cheapest action below and above each threshold on {about}." + _VARYING * varying,
        "l" * (len(first) + 3),
    )
    yield (
        table if len(found) <= _OPEN else Fold(count(len(found), "threshold"), [table], detail=True)
    )


def unreachable_note(cause: str, lost: Sequence[Unreachable]) -> Note:
    def needs(u: Unreachable) -> str:
        if u.low == 0:
            return f"{fraction(u.high)} or less"
        return f"{fraction(u.low)} " + ("or more" if u.high == 1 else f"to {fraction(u.high)}")

    actions = listed((f"{quoted([u.action])} (which needs {needs(u)})" for u in lost), "or")
    return Note(f"{cause}, so it can never choose {actions}.")


def cell(text: Formatted, change: Estimate | None = None) -> Mark:
    """A figure with its interval as the smaller part. A clear change in a loss is coloured."""
    tone: Tone = "plain"
    if change is not None and (change.high < 0 or change.low > 0):
        tone = "good" if change.high < 0 else "bad"
    return Mark(text.value, tone, text.interval)


def caveats(basis: Basis, *, unscored: bool = True) -> Iterator[Note]:
    for n, noun, cause in (
        (basis.unscored * unscored, "item", "with no probability"),
        (basis.not_sampled, "item", "that had no chance to be sampled"),
        (basis.shown, "label", "seen while the judge was tuned"),
    ):
        if n:
            yield Note(f"The figures leave out {count(n, noun)} {cause}.")
    if basis.unresolved:
        skips = count(basis.unresolved, "skip or tie", "skips or ties")
        yield Note(
            f"The intervals allow for any answer on {skips}. More labels will not change that."
        )


def basis_text(basis: Basis) -> Text:
    labels, items = count(basis.labels, "label"), count(basis.items, "item")
    if basis.judge_sample:
        items += f", verdicts on a random {basis.judge_sample:,} of them,"
    return Text(
        f"From {items} and {labels}, {_HOW[basis.sampling]}. Brackets are 95% intervals.", "muted"
    )
