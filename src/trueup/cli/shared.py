"""Options that several commands take, alone and in groups."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trueup.cli.command import flag, option, spelled
from trueup.cli.command import here as here
from trueup.core.errors import InputError
from trueup.core.options import accepted, build

if TYPE_CHECKING:
    from trueup.study.sources import FileSource

T = TypeVar("T")

HTML = option(Path, "FILE", "Write the page with its plots here.")
SEED = option(int, None, "The same seed gives the same result.", 0, min=0)
RUN = option(str, "NAME", "A run, or several as w1..w5 or 'sys-*'. Default: the latest.")
QUESTION = option(str, "NAME", "One question; by default, all.")
JUDGE = option(str, "NAME", "A judge's name, or an earlier version's fingerprint.")
MAX_SPEND = option(float, "USD", "Spend no more.")
LABEL_PRICE = option(float, "USD", "What one label costs, for --budget.")

PAGE = {"html": HTML, "seed": SEED}
STUDY = {"run": RUN, "question": QUESTION}
SEGMENTS = {
    "by": option(str, "COL", "Give figures for each value of a column."),
    "prevalence": option(
        list[float], "SHARE", "What if this share of the items were positive? Repeatable."
    ),
}
# These describe a file. In a study, trueup.toml does.
TABLE = {
    "sampling": option(
        str,
        "HOW",
        "How the labelled rows were chosen: random, by-verdict, by-truth or hand-picked. Not "
        "needed if every row has a label.",
    ),
    "positive": option(list[str], "ANSWER", "An answer that counts toward the rate. Repeatable."),
    "answers": option(list[str], "ANSWER", "Each allowed answer, in order. Repeatable."),
    "scale": option(
        tuple[float, float],
        "LOW HIGH",
        "Verdicts and labels are scores in this range, such as 0 4.",
    ),
    "systems": option(
        tuple[str, str], "COL COL", "Each row is a vote between the systems in these columns."
    ),
    "costs": option(Path, "FILE", "A cost matrix: TOML, JSON or a table."),
    "evidence": option(list[str], "COL", "A column that helps predict the truth. Repeatable."),
    "cluster": option(str, "COL", "A column shared by items that are not independent."),
    "points": option(str, "COL", "The points of each criterion of a task (--cluster)."),
    "sum_points": flag("Do not divide a task's points by the positive points on offer."),
    "trials": option(list[int], "K", "Give pass@K and pass^K over each --cluster. Repeatable."),
    "slips": option(float, "SHARE", "Allow for this share of wrong labels, such as 0.03."),
    "means": option(
        list[str],
        "VALUE=ANSWER",
        "What a verdict or label in the file means: C=yes, or 0.5..1=yes. Repeatable.",
    ),
    "encoding": option(str, "NAME", "The file's encoding, such as cp1252; by default, detected."),
}

OF_TASKS = ("points", "sum_points", "trials")

NO_PAGE = "The study is read-only, so no page was written. Name another place with --html FILE."


def without(group: Mapping[str, T], *names: str) -> dict[str, T]:
    return {name: each for name, each in group.items() if name not in names}


def amount(typed: str) -> float:
    """A number as people write it, such as 2% or 20,000."""
    from trueup.core.numbers import number

    return number(typed)


def in_study(method: Callable[..., T], options: Mapping[str, Any], *names: str) -> T:
    """For a command that could have had a FILE. It refuses the options that `method` lacks."""
    why = "is for a FILE, not a study. Name one, or leave it out"
    _refuse(options, accepted(method, options), why)
    return method(here(), *names, **options)


def file_source(
    file: Path, function: Callable[..., object], options: Mapping[str, Any]
) -> "FileSource":
    """It refuses the options that neither describe the file, nor are those of `function`."""
    from trueup.study.sources import FileSource

    known = accepted(function, options) | accepted(FileSource, options)
    _refuse(options, known, "is for a study, not a FILE. Leave out one of them")
    return build(FileSource, options, file=file)


def _refuse(options: Mapping[str, Any], known: Collection[str], why: str) -> None:
    for name in options:
        if name not in known:
            raise InputError(f"{spelled(name)} {why}.")
