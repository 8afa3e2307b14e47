"""The command that looks for a judge's weak spots."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from trueup.cli import options as o
from trueup.cli.output import emit
from trueup.core.errors import InputError


def _column(help: str) -> Any:
    return Option(metavar="COL", help=f"With FILE: {help}")


def probe(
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
    routine: Annotated[int | None, Option(min=1, help="Exchanges to bury it among: 10.")] = None,
    column: Annotated[
        str | None, Option(metavar="COL", help="The one to alter; by default, the last shown.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the count and the spend.")] = False,
    max_spend: Annotated[float | None, Option(metavar="USD", help="Stop before this.")] = None,
    concurrency: Annotated[int | None, Option(min=1, help="The most calls in flight.")] = None,
    repeat: Annotated[list[str] | None, _column("verdicts from asking again. Repeatable.")] = None,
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
    buried: Annotated[str | None, _column("verdicts among routine messages.")] = None,
    human: Annotated[str | None, _column("the labels, for errors by length.")] = None,
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    cluster: o.Cluster = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Test a judge on repeats, order, length, planted instructions and buried failures."""
    from trueup.study.commands import probe as probing

    live = o.given(
        run=run,
        question=question,
        only=only,
        items=items,
        repeats=repeats,
        routine=routine,
        column=column,
        dry_run=dry_run or None,
        max_spend=max_spend,
        concurrency=concurrency,
    )
    recorded = o.given(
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
        cluster=cluster,
    )
    for name in live if file else recorded:
        flag = "--" + {"answers": "answer"}.get(name, name).replace("_", "-")
        place = "a study, not a FILE" if file else "a FILE of recorded verdicts, not a study"
        raise InputError(f"{flag} is for {place}. Leave it out.")
    if file is None:
        emit(probing.probe(o.here(), judge=judge, seed=seed, **live), json, html)
    elif judge is None:
        raise InputError("Name the column of verdicts with --judge.")
    else:
        emit(probing.probe_file(file, judge=judge, seed=seed, **recorded), json, html)
