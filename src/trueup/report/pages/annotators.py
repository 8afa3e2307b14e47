"""Each annotator's work, and whether the judge could replace one."""

from collections.abc import Iterator
from math import isnan
from shlex import quote

from trueup.core.results import Estimate
from trueup.report import plots
from trueup.report.blocks import (
    Block,
    Code,
    Heading,
    Lead,
    Mark,
    Note,
    Table,
    Text,
    Title,
    describes,
)
from trueup.report.format import count, listed, number, percent, points
from trueup.validation.validate import replacement as test
from trueup.validation.validate.annotators import (
    FEWEST_ITEMS,
    FEWEST_TO_FLAG,
    Annotator,
    Annotators,
    QuestionAnnotators,
)

_NONE = "-"


@describes
def _annotators(result: Annotators) -> Iterator[Block]:
    yield Title("Annotators", detail=True)
    people = [each for question in result.questions.values() for each in question.annotators]
    if result.flagged:
        verb = "agree" if result.flagged[1:] else "agrees"
        yield Lead(
            f"{listed(result.flagged)} {verb} with their colleagues less than half as well as "
            "those agree with each other."
        )
        yield Text("Check that they understood the question. To stop counting their labels:")
        yield Code(" ".join(["trueup annotators", *(_option(name) for name in result.flagged)]))
    elif any(each.checked for each in people):
        yield Lead("Nobody is shown to agree far less than their colleagues.")
    elif slips := [(p.slip_rate, p.name) for p in people if p.slip_rate and p.slip_rate.value]:
        rate, name = max(slips, key=lambda each: each[0].low)
        yield Lead(f"Second opinions show that {name} slips on {percent(rate)} of the items.")
    else:
        yield Lead("There are too few double labels to tell whether anyone is unreliable.")
    if aside := listed(dict.fromkeys(each.name for each in people if each.set_aside)):
        yield Note(
            f"Set aside: {aside}. Their labels count as skips, so intervals allow for any answer "
            "until someone else gives one. `--restore NAME` counts them again."
        )
    if result.queued:
        yield Text(f"Queued {count(result.queued, 'item')} again. Send them with `trueup push`.")
    for name, question in result.questions.items():
        if len(result.questions) > 1:
            yield Heading(name)
        yield from _people(question)
        yield from _replacement(question.replacement)


def _option(name: str) -> str:
    return f"--set-aside {quote(name)}"


def _name(person: Annotator) -> Mark:
    if person.flagged:
        return Mark(person.name, "bad", "flagged")
    return Mark(person.name, "muted", "set aside") if person.set_aside else Mark(person.name)


def _share(figure: Estimate | None) -> str:
    return percent(figure) if figure else _NONE


def _kappa(figure: Estimate | None) -> str:
    return number(figure) if figure and not isnan(figure.value) else _NONE


def _time(person: Annotator) -> str:
    if person.seconds is None or person.median_seconds is None:
        return "not timed"
    return f"{person.seconds / 60:,.0f} min, {person.median_seconds:,.0f} s each"


def _people(question: QuestionAnnotators) -> Iterator[Block]:
    people, kappa = question.annotators, "Weighted kappa" if question.ordered else "Kappa"
    yield Table(
        ["", "Labels", "Time", "Slips", f"{kappa} with others", "With the judge"],
        [
            [
                _name(p),
                f"{p.labels:,}",
                _time(p),
                _share(p.slip_rate),
                _kappa(p.kappa),
                _kappa(p.judge_kappa),
            ]
            for p in people
        ],
        caption=(
            "A slip is an answer that is not the settled one. "
            "Kappa is 0 for guessing and 1 for full agreement. Brackets are 95% intervals; a "
            f"figure needs {FEWEST_ITEMS} items. Time is for whole tasks: the sum and the median."
        ),
    )
    if unchecked := [p.name for p in people if not (p.checked or p.set_aside)]:
        yield Text(
            f"Too few double labels to check {listed(unchecked)}. That takes {FEWEST_TO_FLAG} "
            "items shared with people who also share items with a third person: "
            "`trueup push --overlap 0.3`.",
            "muted",
        )
    yield Table(
        ["", "Skips", "Double labels", "Same as others", "Judged", "Same as the judge"],
        [
            [
                *(_name(p), f"{p.skips:,}", f"{p.shared:,}", _share(p.agreement)),
                *(f"{p.judged:,}", _share(p.judge_agreement)),
            ]
            for p in people
        ],
        "How often the answers are the same",
        "Reviews are left out. So are, for the judge, labels seen in tuning or hand-picked.",
        detail=True,
    )
    others, judge = ([(p, getattr(p, name)) for p in people] for name in ("kappa", "judge_kappa"))
    for title, figures in (("the others", others), ("the judge", judge)):
        if rows := [
            plots.Interval(p.name, figure, colour=plots.RED if p.flagged else plots.BLUE)
            for p, figure in figures
            if figure and not isnan(figure.value)
        ]:
            yield plots.intervals(
                f"{kappa} with {title}", rows, lambda x: f"{x + 0:.2g}", rules=[(0, "Guessing")]
            )


def _replacement(found: test.Replacement) -> Iterator[Block]:
    yield Text(f"Could the judge replace an annotator? {_answer(found)}", "strong")
    if not found.contests:
        return
    yield Text(
        "This is the alternative annotator test (Calderon, Reichart and Dror, 2025). The judge may "
        f"be behind a person on {percent(found.epsilon)} of the items (--epsilon), and must match "
        "half of the people. It does not show that the judge's own rate is right."
        + " With only two people the test is less reliable."
        * (len(found.contests) < 3),
        "muted",
    )
    yield Table(
        ["Against", "Items", "The person's lead", "Judge as good"],
        [
            [c.name, f"{c.items:,}", points(c.lead), "shown" if c.judge_wins else "not shown"]
            for c in found.contests
        ],
        "The judge against each annotator",
        "Lead: how much more often the person is nearer to the other annotators than the judge is.",
        detail=True,
    )


def _answer(found: test.Replacement) -> str:
    wins = f"{sum(each.judge_wins for each in found.contests)} of {len(found.contests)} people"
    if found.constant_answer is not None:
        return (
            f'Not yet known: it passes, but so would always answering "{found.constant_answer}". '
            "Use a smaller --epsilon, which needs more double labels."
        )
    return {
        test.YES: f"Yes: it is shown to be about as good as {wins}.",
        test.NO: "No: most people are clearly nearer to their colleagues than the judge is.",
        test.OPEN: f"Not yet known: it is shown to be about as good as only {wins}.",
        test.NO_VERDICTS: "Not yet known: no double label can measure the judge. They must be on "
        "sampled items that it has graded, and that it was not tuned on.",
        test.TOO_FEW: f"There are too few double labels ({count(found.items, 'item')}). Two people "
        f"need {test.FEWEST_ITEMS} each, and 100 is better: `trueup push --overlap 0.3`.",
    }[found.verdict]
