"""Commands of the weekly loop."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from trueup.cli import options as o
from trueup.cli.output import emit

Baseline = Annotated[str | None, Option(metavar="RUN", help="The earlier run to compare with.")]


def cases(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    against: Annotated[
        str | None, Option(metavar="JUDGE", help="The judge or version to compare with.")
    ] = None,
    baseline: Baseline = None,
    replay: Annotated[
        bool, Option("--replay", help="Have the judge grade the cases that it has not.")
    ] = False,
    max_spend: Annotated[
        float | None, Option(metavar="USD", help="The most that the replay may cost.")
    ] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="Take the cases from an exported file.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the cases, as they stand, to JSONL.")
    ] = None,
    with_test: Annotated[
        bool, Option("--with-test", help="Take in the test part too. This is recorded.")
    ] = False,
    html: o.Html = None,
    json: o.Json = False,
) -> None:
    """List the hard cases, and what a judge or a run fixed and broke."""
    from trueup.study.commands.cases import cases

    found = cases(
        o.here(),
        run=run,
        question=question,
        judge=judge,
        against=against,
        baseline=baseline,
        replay=replay,
        max_spend=max_spend,
        file=file,
        export=export,
        with_test=with_test,
    )
    emit(found, json, html)


def history(
    question: o.Question = None,
    judge: o.Judge = None,
    html: o.Html = Path("history.html"),
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Show each run and judge version over time, and write history.html."""
    from trueup.study.commands.history import history

    emit(history(o.here(), question=question, judge=judge, seed=seed), json, html)


def check(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    baseline: Baseline = None,
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown in a terminal too.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Gate a run on trueup.toml's thresholds: exit 0 pass, 1 fail, 3 inconclusive.

    It prints Markdown for a pull request, or a table in a terminal.
    """
    from trueup.study.commands.check import check

    found = check(o.here(), run=run, question=question, judge=judge, baseline=baseline)
    if json or (sys.stdout.isatty() and not markdown):
        emit(found, json)
    else:
        print(found.to_markdown(), end="")
    raise Exit(found.exit_code)
