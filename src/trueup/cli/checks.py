"""Commands that follow judges and runs over time."""

import sys
from os.path import relpath
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from trueup.cli import options as o
from trueup.cli.output import emit, say

Baseline = Annotated[str | None, Option(metavar="RUN", help="The earlier run to compare with.")]


def cases(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    against: Annotated[
        str | None,
        Option(metavar="JUDGE", help="The judge to compare with: a name or a fingerprint."),
    ] = None,
    baseline: Baseline = None,
    replay: Annotated[
        bool,
        Option(
            "--replay",
            help="Grade the cases that have no verdict yet. No other option calls a judge.",
        ),
    ] = False,
    max_spend: Annotated[
        float | None, Option(metavar="USD", help="The most that the replay may cost.")
    ] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="Take the cases from an exported file.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the cases and their results to JSONL.")
    ] = None,
    with_test: Annotated[
        bool,
        Option(
            "--with-test",
            help="Include the test part too. It then cannot measure any judge made afterwards.",
        ),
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
    run: Annotated[
        str | None, Option(metavar="RUNS", help="Only these, as w1..w8 or 'week-*'. Default: all.")
    ] = None,
    window: Annotated[
        int | None, Option(metavar="K", help="Also pool K runs at a time, for rolling figures.")
    ] = None,
    question: o.Question = None,
    judge: Annotated[
        str | None,
        Option(metavar="NAME", help="One judge's versions, or one version by its fingerprint."),
    ] = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Say whether things got worse, show each run, and write history.html."""
    from trueup.study.commands.history import history

    study = o.here()
    if html is None and not study.read_only:
        html = Path(relpath(study.path / "history.html"))
    found = history(study, run=run, question=question, judge=judge, window=window, seed=seed)
    emit(found, json, html)
    if html is None:
        say(o.NO_PAGE)


def check(
    run: o.Run = None,
    question: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Only this question's gates. A cost summed over several questions is then left "
            "out.",
        ),
    ] = None,
    judge: o.Judge = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="RUN", help="The run to compare with, in place of `baseline` in trueup.toml."
        ),
    ] = None,
    borrow: Annotated[
        str | None,
        Option(metavar="RUN", help="For a run with no labels: assume that run's TPR and TNR."),
    ] = None,
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown in a terminal too.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Check a run against your thresholds: exit 0 pass, 1 fail, 3 inconclusive.

    It prints Markdown for a pull request, or a table in a terminal.
    """
    from trueup.study.commands.check import check

    found = check(
        o.here(), run=run, question=question, judge=judge, baseline=baseline, borrow=borrow
    )
    if json or (sys.stdout.isatty() and not markdown):
        emit(found, json)
    else:
        print(found.to_markdown(), end="")
    raise Exit(found.exit_code)
