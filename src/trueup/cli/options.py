"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from trueup.study.workspace import Workspace

Json = Annotated[bool, Option("--json", help="Write only JSON to stdout.")]
Run = Annotated[str | None, Option(metavar="NAME", help="The run; by default, the latest.")]
Question = Annotated[str | None, Option(metavar="NAME", help="One question; by default, all.")]
Judge = Annotated[
    str | None, Option(metavar="NAME", help="A judge's name, or an earlier version's fingerprint.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write the page with its plots here.")]
By = Annotated[str | None, Option(metavar="COL", help="Give figures for each value of a column.")]
Prevalence = Annotated[
    list[float] | None,
    Option(metavar="SHARE", help="What if this share of the items were positive? Repeatable."),
]
Sampling = Annotated[
    str | None,
    Option(
        metavar="HOW",
        help="How the labelled rows were chosen: random, by-verdict, by-truth or hand-picked.",
    ),
]
Means = Annotated[
    list[str] | None,
    Option(
        metavar="VALUE=ANSWER",
        help="What a verdict or label in the file means: C=yes, or 0.5..1=yes. Repeatable.",
    ),
]
Positive = Annotated[
    list[str] | None,
    Option(metavar="ANSWER", help="An answer that counts toward the rate. Repeatable."),
]
Answers = Annotated[
    list[str] | None,
    Option("--answer", metavar="ANSWER", help="Each allowed answer, in order. Repeatable."),
]
Evidence = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column that helps predict the truth. Repeatable."),
]
Cluster = Annotated[
    str | None, Option(metavar="COL", help="A column shared by items that are not independent.")
]
Costs = Annotated[Path | None, Option(metavar="FILE", help="A cost matrix: TOML, JSON or a table.")]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user typed, so that a step's own defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def amount(typed: str) -> float:
    """A number as people write it, such as 2% or 20,000."""
    from trueup.core.numbers import number

    return number(typed)


def here() -> "Workspace":
    """The study in the working folder."""
    from trueup.study.workspace import Workspace

    return Workspace()
