"""The command that tests a judge for known weaknesses."""

from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import Declared, argument, command, flag, option
from trueup.core.errors import InputError
from trueup.core.options import accepted
from trueup.core.results import Rendered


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
