"""Commands that show a judge's mistakes and weaknesses, and rewrite its prompt."""

from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import Declared, argument, command, flag, option, study_command
from trueup.core.errors import InputError
from trueup.core.options import accepted
from trueup.core.results import Rendered

MODEL = option(str, "NAME", "The model that writes; by default, [writer]'s or the judge's.")


disagreements = study_command(
    "trueup.study.commands.disagreements:disagreements",
    "Show the judge's mistakes, or people's notes, on train and dev.",
    **o.STUDY,
    judge=o.JUDGE,
    with_test=flag("Show the test part too. This is recorded."),
    notes=flag("Show all people's notes, in place of the judge's mistakes."),
    group=flag("Have a model sort them into a few named kinds."),
    model=MODEL,
    max_spend=o.MAX_SPEND,
    html=o.HTML,
)


improve = study_command(
    "trueup.study.commands.improve:improve",
    """Write a better prompt from the labels, and test it on unseen ones.

    It never replaces your prompt. Stop it at any time; the next run carries on.
    """,
    run=o.RUN,
    question=option(str, "NAME", "The question."),
    judge=option(str, "NAME", "By default, the main one."),
    model=MODEL,
    proposals=option(int, "N", "Prompts to try; by default, 10. With 0, only examples.", min=0),
    max_spend=o.MAX_SPEND,
    concurrency=option(int, "N", "The most calls in flight.", min=1),
    **o.PAGE,
)


def _column(help: str, kind: Any = str) -> Declared:
    return option(kind, "COL", f"With FILE: {help}")


@command(
    file=argument(Path, "Recorded verdicts, in place of a study.", None),
    **o.STUDY,
    judge=option(str, "NAME", "A judge or, with FILE, the column of verdicts."),
    only=option(list[str], "PROBE", "repeat, position, length, planted or buried. Repeatable."),
    items=option(int, None, "Items to probe; by default, 100.", min=1),
    repeats=option(int, None, "Further verdicts on each: 2.", min=1),
    routine=option(int, None, "Routine exchanges around a failure: 10.", min=1),
    column=option(str, "COL", "The column to alter; by default, the last shown."),
    dry_run=flag("Show the count and the spend."),
    max_spend=option(float, "USD", "Stop before this."),
    concurrency=option(int, None, "The most calls in flight.", min=1),
    repeat=_column(
        "verdicts from asking again. Repeatable. The first is the control for --planted and "
        "--buried.",
        list[str],
    ),
    swapped=_column("verdicts on the swapped pair, naming the outputs as --judge does."),
    first=option(str, "ANSWER", "With FILE: the answer for a pair's first output."),
    second=option(str, "ANSWER", "The same for its second, if there are ties."),
    length=_column("lengths; twice for a pair.", list[str]),
    text=_column("text to measure, in place of --length.", list[str]),
    planted=_column("verdicts with an instruction planted."),
    buried=_column("verdicts among routine messages. It needs --positive or --scale."),
    human=_column("the labels, for errors by length."),
    **o.without(o.TABLE, *o.OF_TASKS, "systems", "slips", "costs", "evidence"),
    **o.PAGE,
)
def probe(file: Path | None = None, **options: Any) -> Rendered:
    """Test a judge on repeats, order, length, planted instructions and buried failures."""
    if file is None:
        from trueup.study.commands.probe import probe

        return o.in_study(probe, options)
    from trueup.validation.probes import api

    source, get = o.file_source(file, api.probe, options), options.get
    if source.judge is None:
        raise InputError("Name the column of verdicts with --judge.")
    verdicts = [*get("repeat", ()), get("swapped"), get("planted"), get("buried")]
    table = source.table([*get("length", ()), *get("text", ())], verdicts=verdicts)
    options["cluster"] = table.spec.cluster
    with source.naming():
        return api.probe(table.frame, **accepted(api.probe, options))
