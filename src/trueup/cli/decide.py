"""Commands that act on probabilities: on any table or, with no FILE, on the study."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, option
from trueup.cli.output import emit, say
from trueup.core.errors import InputError
from trueup.core.results import Rendered

BELIEFS = {
    "file": argument(Path, "A table or an agent's log; by default, the study.", None),
    "costs": option(
        Path,
        "FILE",
        "A table of each action's cost in each state, or the costs of mistakes. In a study, by "
        "default the question's.",
    ),
    "review_cost": option(
        float, "AMOUNT", "Add the action `review`: at this price, every mistake is caught."
    ),
    "score": option(
        str, "COL", "The probability of a positive answer; in a study, by default the judge's."
    ),
    "belief": option(
        list[str],
        "[FACTOR=]p_{}",
        "A column of probabilities for each state, whose name replaces {}. They must add up to 1. "
        "Repeatable.",
    ),
    "human": option(
        list[str], "[FACTOR=]COL", "The labels; empty where there is none. Repeatable."
    ),
    "forbid": option(
        list[str],
        "ACTION=COL",
        "Never take this action where COL is true. An item with no action left is an error. "
        "Repeatable.",
    ),
}
SOURCE = {
    "sampling": option(
        str,
        "random|by-verdict",
        "How the labelled rows were chosen. Not needed if all are labelled, or trueup drew them. "
        "Labels chosen by truth or by hand are refused.",
    ),
    "inclusion": option(
        str,
        "COL",
        "Each row's probability of being labelled, for a sample drawn elsewhere. The table may "
        "then hold only the labelled rows.",
    ),
    **o.without(o.TABLE, *o.OF_TASKS, "systems", "slips", "sampling", "scale", "costs"),
    "id": option(str, "COL", "The column that names the items; by default, row numbers."),
    "unit": option(str, "NAME", "The unit of the costs, such as USD or minutes."),
    "run": o.RUN,
    "question": option(str, "NAME", "The question, where the study has several."),
    "judge": option(
        str,
        "NAME",
        "A study's judge, or a table's column of verdicts: for by-verdict labels, or in place of "
        "a score.",
    ),
}


@command(
    **BELIEFS,
    split=option(str, "COL", 'Fit outside the rows that it calls "test", and score on them.'),
    bins=option(
        int, None, "Equal bins for the ECE and the diagram. A bin holds its left edge.", 10
    ),
    clip=option(float, None, "For cross-entropy, the least distance from 0 and 1.", 0.001),
    **SOURCE,
    out=option(
        Path,
        "FILE",
        "Write one row an item, labelled or not: id (or row), raw, isotonic and platt.",
    ),
    **o.PAGE,
)
def calibrate(json: bool = False, html: Path | None = None, **options: Any) -> None:
    """Check probabilities, and whether recalibrating them would make decisions cheaper.

    A question's costs are used if they name decisions and have no limit. Without costs, a wrong
    decision costs one error. The page has the reliability diagram, the fitted maps, and the curves
    of precision and recall and of cost by threshold.
    """
    from trueup.study.commands.calibrate import calibrate, calibrate_source
    from trueup.validation.calibration import api

    _act(calibrate, api.calibrate, calibrate_source, json, html, **options)


@command(
    **BELIEFS,
    escalate=option(
        list[str],
        "ACTION",
        "An action that needs a person. It adds the load, precision, recall and misses. "
        "Repeatable.",
    ),
    end=option(str, "low|high", "Which end of a cost range to use."),
    recalibrate=option(
        str,
        "isotonic|platt",
        "Map the score first. Each label scores a map that was fitted without it.",
    ),
    prevalence=option(
        list[float],
        "SHARE",
        "What if this share of the items were positive? The beliefs stay as they are. Repeatable.",
    ),
    by=option(str, "COL", "The column whose values --mix names."),
    mix=option(
        list[str],
        "VALUE=SHARE",
        "What if this share had that value? Other values share the rest as they do now. "
        "Repeatable.",
    ),
    **SOURCE,
    out=option(
        Path,
        "FILE",
        "Write one row an item: id (or row), action, expected_cost and, if it is escalated, "
        "saving.",
    ),
    **o.PAGE,
)
def decide(json: bool = False, html: Path | None = None, **options: Any) -> None:
    """Choose each item's cheapest action, or the items that are worth a review."""
    from trueup.study.commands.decide import decide, decide_source
    from trueup.validation.decisions import score_policy

    mix = _pairs("mix", options.get("mix", []))
    options["mix"] = {value: o.amount(share) for value, share in mix.items()}
    _act(decide, score_policy, decide_source, json, html, **options)


def _act(
    on_study: Callable[..., Rendered],
    on_frame: Callable[..., Rendered],
    on_source: Callable[..., Rendered],
    json: bool,
    html: Path | None,
    file: Path | None = None,
    out: Path | None = None,
    **options: Any,
) -> None:
    for name in ("human", "belief", "forbid"):
        if name in options:
            options[name] = _pairs(name, options[name], optional=name != "forbid")
    place = {"out": out and out.absolute()}
    if file is None:
        result = o.in_study(on_study, options | place)
    else:
        result = on_source(o.file_source(file, on_frame, options), options | place)
    emit(result, json, html)
    if out:
        say(f"Wrote {out}")


def _pairs(option: str, texts: list[str], *, optional: bool = False) -> dict[str, str]:
    """NAME=VALUE pairs. With `optional`, a value may come without a name."""
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if not (value and (name or optional)):
            raise InputError(f"--{option} {text!r}: write it as NAME=VALUE, as --help shows.")
        if name in pairs:
            raise InputError(f"--{option} is given twice{name and f' for {name!r}'}. Keep one.")
        pairs[name] = value
    return pairs
