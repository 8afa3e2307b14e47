"""Options that several commands take."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from trueup.core.errors import InputError

if TYPE_CHECKING:
    from trueup.study.sources import FileSource, Source
    from trueup.study.workspace import Workspace

Json = Annotated[bool, Option("--json", help="Write only JSON to stdout.")]
Run = Annotated[
    str | None,
    Option(metavar="NAME", help="A run, or several as w1..w5 or 'sys-*'. Default: the latest."),
]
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
        help="How the labelled rows were chosen: random, by-verdict, by-truth or "
        "hand-picked. Not needed if every row has a label.",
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
Scale = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="Verdicts and labels are scores in this range, such as 0 4."),
]
Evidence = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column that helps predict the truth. Repeatable."),
]
Cluster = Annotated[
    str | None, Option(metavar="COL", help="A column shared by items that are not independent.")
]
Costs = Annotated[Path | None, Option(metavar="FILE", help="A cost matrix: TOML, JSON or a table.")]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The file's encoding, such as cp1252; by default, detected."),
]

NO_PAGE = "The study is read-only, so no page was written. Name another place with --html FILE."
_STUDY_ONLY = ("run", "question")
# These describe a file. In a study, trueup.toml does.
_FILE_ONLY = ("sampling", "positive", "answers", "scale", "evidence", "cluster", "means")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user typed, so that the function's own defaults apply for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def amount(typed: str) -> float:
    """A number as people write it, such as 2% or 20,000."""
    from trueup.core.numbers import number

    return number(typed)


def here() -> "Workspace":
    """The study in the working folder."""
    from trueup.study.workspace import Workspace

    return Workspace()


def source(
    ctx: Context,
    file: Path | None,
    judge: str | None,
    human: str | Mapping[str, str] | None,
    *,
    study_only: Collection[str] = (),
    file_only: Collection[str] = ("human", "costs", "encoding"),
) -> "Source":
    """The file or, without one, the study. An option that is meant for the other is refused.

    It reads the options that all such commands share from `ctx`. `study_only` and `file_only` name
    the command's further ones.
    """
    from trueup.study.sources import StudySource

    if file is not None:
        _refuse(
            ctx, [*_STUDY_ONLY, *study_only], "is for a study, not a FILE. Leave out one of them"
        )
        return file_source(ctx, file, judge, human)
    _refuse(ctx, [*_FILE_ONLY, *file_only], "is for a FILE, not a study. Name one, or leave it out")
    shared = _typed(ctx, [*_STUDY_ONLY, "costs", "encoding"])
    return StudySource(here(), judge=judge, human=human, **shared)


def file_source(
    ctx: Context, file: Path, judge: str | None, human: str | Mapping[str, str] | None
) -> "FileSource":
    from trueup.study.sources import FileSource

    return FileSource(file, judge, human, **_typed(ctx, [*_FILE_ONLY, "costs", "encoding"]))


def _typed(ctx: Context, names: Collection[str]) -> dict[str, Any]:
    found = {name: ctx.params.get(name) for name in names}
    return {name: v for name, v in found.items() if v is not False and v not in (None, (), [])}


def _refuse(ctx: Context, names: Collection[str], why: str) -> None:
    misplaced = _typed(ctx, names)
    for option in ctx.command.params:
        if option.name in misplaced:
            raise InputError(f"{option.opts[0]} {why}.")
