"""The command that tests a judge for known weaknesses."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from trueup.cli import options as o
from trueup.cli.output import emit
from trueup.core.errors import InputError

_STUDY_ONLY = (
    "only",
    "items",
    "repeats",
    "routine",
    "column",
    "dry_run",
    "max_spend",
    "concurrency",
)
_FILE_ONLY = ("repeat", "swapped", "first", "second", "length", "text", "planted", "buried")


def _column(help: str) -> Any:
    return Option(metavar="COL", help=f"With FILE: {help}")


def probe(
    ctx: Context,
    file: Annotated[Path | None, Argument(help="Recorded verdicts, in place of a study.")] = None,
    run: o.Run = None,
    question: o.Question = None,
    judge: Annotated[
        str | None, Option(metavar="NAME", help="A judge or, with FILE, the column of verdicts.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="PROBE", help="repeat, position, length, planted or buried. Repeatable."),
    ] = None,
    items: Annotated[int | None, Option(min=1, help="Items to probe; by default, 100.")] = None,
    repeats: Annotated[int | None, Option(min=1, help="Further verdicts on each: 2.")] = None,
    routine: Annotated[
        int | None, Option(min=1, help="Routine exchanges around a failure: 10.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="COL", help="The column to alter; by default, the last shown.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the count and the spend.")] = False,
    max_spend: Annotated[float | None, Option(metavar="USD", help="Stop before this.")] = None,
    concurrency: Annotated[int | None, Option(min=1, help="The most calls in flight.")] = None,
    repeat: Annotated[
        list[str] | None,
        _column(
            "verdicts from asking again. Repeatable. The first is the control for --planted and "
            "--buried."
        ),
    ] = None,
    swapped: Annotated[
        str | None, _column("verdicts on the swapped pair, naming the outputs as --judge does.")
    ] = None,
    first: Annotated[
        str | None,
        Option(metavar="ANSWER", help="With FILE: the answer for a pair's first output."),
    ] = None,
    second: Annotated[
        str | None, Option(metavar="ANSWER", help="The same for its second, if there are ties.")
    ] = None,
    length: Annotated[list[str] | None, _column("lengths; twice for a pair.")] = None,
    text: Annotated[list[str] | None, _column("text to measure, in place of --length.")] = None,
    planted: Annotated[str | None, _column("verdicts with an instruction planted.")] = None,
    buried: Annotated[
        str | None, _column("verdicts among routine messages. It needs --positive.")
    ] = None,
    human: Annotated[str | None, _column("the labels, for errors by length.")] = None,
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    cluster: o.Cluster = None,
    means: o.Means = None,
    encoding: o.Encoding = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Test a judge on repeats, order, length, planted instructions and buried failures."""
    from trueup.study.sources import StudySource

    file_only = (*_FILE_ONLY, "human", "encoding")
    source = o.source(ctx, file, judge, human, study_only=_STUDY_ONLY, file_only=file_only)
    if isinstance(source, StudySource):
        from trueup.study.commands.probe import probe

        sizes = o.given(items=items, repeats=repeats, routine=routine, concurrency=concurrency)
        found = probe(
            source.study,
            run=run,
            question=question,
            judge=judge,
            only=only or (),
            column=column,
            dry_run=dry_run,
            max_spend=max_spend,
            seed=seed,
            **sizes,
        )
        return emit(found, json, html)
    from trueup.validation.probes import api

    if judge is None:
        raise InputError("Name the column of verdicts with --judge.")
    repeat, length, text = repeat or [], length or [], text or []
    table = source.table([*length, *text], verdicts=[*repeat, swapped, planted, buried])
    with source.naming():
        recorded = api.probe(
            table.frame,
            judge=judge,
            repeat=repeat,
            swapped=swapped,
            first=first,
            second=second,
            length=length,
            text=text,
            planted=planted,
            buried=buried,
            human=human,
            sampling=sampling,
            positive=positive,
            answers=answers,
            cluster=table.spec.cluster,
            seed=seed,
        )
    emit(recorded, json, html)
