"""Commands that act on probabilities: on any table or, with no FILE, on the study."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from trueup.cli import options as o
from trueup.cli.output import emit, say
from trueup.core.errors import InputError

File = Annotated[Path | None, Argument(help="A table or an agent's log; by default, the study.")]
Score = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="The probability of a positive answer; in a study, by default the judge's.",
    ),
]
Belief = Annotated[
    list[str] | None,
    Option(
        metavar="[FACTOR=]p_{}",
        help="A column of probabilities for each state, whose name replaces {}. They must "
        "add up to 1. Repeatable.",
    ),
]
Human = Annotated[
    list[str] | None,
    Option(metavar="[FACTOR=]COL", help="The labels; empty where there is none. Repeatable."),
]
Costs = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A table of each action's cost in each state, or the costs of mistakes. In a "
        "study, by default the question's.",
    ),
]
Forbid = Annotated[
    list[str] | None,
    Option(
        metavar="ACTION=COL",
        help="Never take this action where COL is true. An item with no action left is an "
        "error. Repeatable.",
    ),
]
ReviewCost = Annotated[
    float | None,
    Option(
        metavar="AMOUNT", help="Add the action `review`: at this price, every mistake is caught."
    ),
]
Judge = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A study's judge, or a table's column of verdicts: for by-verdict labels, or in"
        " place of a score.",
    ),
]
Question = Annotated[
    str | None, Option(metavar="NAME", help="The question, where the study has several.")
]
Inclusion = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="Each row's probability of being labelled, for a sample drawn elsewhere. The "
        "table may then hold only the labelled rows.",
    ),
]
Id = Annotated[
    str | None,
    Option(metavar="COL", help="The column that names the items; by default, row numbers."),
]
Unit = Annotated[
    str | None, Option(metavar="NAME", help="The unit of the costs, such as USD or minutes.")
]
Sampling = Annotated[
    str | None,
    Option(
        metavar="random|by-verdict",
        help="How the labelled rows were chosen. Not needed if all are labelled, or trueup "
        "drew them. Labels chosen by truth or by hand are refused.",
    ),
]

_FILE_ONLY = ("inclusion", "id")


def calibrate(
    ctx: Context,
    file: File = None,
    score: Score = None,
    human: Human = None,
    positive: o.Positive = None,
    costs: Costs = None,
    review_cost: ReviewCost = None,
    belief: Belief = None,
    forbid: Forbid = None,
    split: Annotated[
        str | None,
        Option(metavar="COL", help='Fit outside the rows that it calls "test", and score on them.'),
    ] = None,
    bins: Annotated[
        int, Option(help="Equal bins for the ECE and the diagram. A bin holds its left edge.")
    ] = 10,
    clip: Annotated[
        float, Option(help="For cross-entropy, the least distance from 0 and 1.")
    ] = 0.001,
    sampling: Sampling = None,
    inclusion: Inclusion = None,
    answers: o.Answers = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    means: o.Means = None,
    encoding: o.Encoding = None,
    id: Id = None,
    unit: Unit = None,
    run: o.Run = None,
    question: Question = None,
    judge: Judge = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write one row an item, labelled or not: id (or row), raw, isotonic and platt.",
        ),
    ] = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Check probabilities, and whether recalibrating them would make decisions cheaper.

    A question's costs are used if they name decisions and have no limit. Without costs, a wrong
    decision costs one error. The page has the reliability diagram, the fitted maps, and the curves
    of precision and recall and of cost by threshold.
    """
    from trueup.study.commands.calibrate import calibrate_source
    from trueup.validation.decisions.problem import BeliefSpec

    truths = _pairs("human", human, optional=True)
    result = calibrate_source(
        o.source(ctx, file, judge, truths, file_only=_FILE_ONLY),
        BeliefSpec(
            score,
            _pairs("belief", belief, optional=True),
            _pairs("forbid", forbid),
            review_cost,
            unit=unit,
            inclusion=inclusion,
        ),
        split=split,
        id=id,
        bins=bins,
        clip=clip,
        out=out and out.absolute(),
        seed=seed,
    )
    emit(result, json, html)
    if out:
        say(f"Wrote {out}")


def decide(
    ctx: Context,
    file: File = None,
    costs: Costs = None,
    review_cost: ReviewCost = None,
    score: Score = None,
    belief: Belief = None,
    human: Human = None,
    positive: o.Positive = None,
    forbid: Forbid = None,
    escalate: Annotated[
        list[str] | None,
        Option(
            metavar="ACTION",
            help="An action that needs a person. It adds the load, precision, recall and misses."
            " Repeatable.",
        ),
    ] = None,
    end: Annotated[
        str | None, Option(metavar="low|high", help="Which end of a cost range to use.")
    ] = None,
    recalibrate: Annotated[
        str | None,
        Option(
            metavar="isotonic|platt",
            help="Map the score first. Each label scores a map that was fitted without it.",
        ),
    ] = None,
    prevalence: Annotated[
        list[float] | None,
        Option(
            metavar="SHARE",
            help="What if this share of the items were positive? The beliefs stay as they are. "
            "Repeatable.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="The column whose values --mix names.")
    ] = None,
    mix: Annotated[
        list[str] | None,
        Option(
            metavar="VALUE=SHARE",
            help="What if this share had that value? Other values share the rest as they do now."
            " Repeatable.",
        ),
    ] = None,
    sampling: Sampling = None,
    inclusion: Inclusion = None,
    answers: o.Answers = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    means: o.Means = None,
    encoding: o.Encoding = None,
    id: Id = None,
    unit: Unit = None,
    run: o.Run = None,
    question: Question = None,
    judge: Judge = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write one row an item: id (or row), action, expected_cost and, if it is "
            "escalated, saving.",
        ),
    ] = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Choose each item's cheapest action, or the items that are worth a review."""
    from trueup.study.commands.decide import decide_source
    from trueup.validation.decisions.problem import BeliefSpec

    truths = _pairs("human", human, optional=True)
    result = decide_source(
        o.source(ctx, file, judge, truths, file_only=_FILE_ONLY),
        BeliefSpec(
            score,
            _pairs("belief", belief, optional=True),
            _pairs("forbid", forbid),
            review_cost,
            unit=unit,
            inclusion=inclusion,
        ),
        escalate=escalate or (),
        end=end,
        recalibrate=recalibrate,
        prevalence=prevalence or (),
        by=by,
        mix={value: o.amount(share) for value, share in (_pairs("mix", mix) or {}).items()},
        id=id,
        out=out and out.absolute(),
        seed=seed,
    )
    emit(result, json, html)
    if out:
        say(f"Wrote {out}")


def _pairs(
    option: str, texts: list[str] | None, *, optional: bool = False
) -> dict[str, str] | None:
    """NAME=VALUE pairs. With `optional`, a value may come without a name."""
    pairs: dict[str, str] = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        if not (value and (name or optional)):
            raise InputError(f"--{option} {text!r}: write it as NAME=VALUE, as --help shows.")
        if name in pairs:
            raise InputError(f"--{option} is given twice{name and f' for {name!r}'}. Keep one.")
        pairs[name] = value
    return pairs or None
