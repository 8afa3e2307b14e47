"""Commands that follow judges and runs over time."""

import sys
from os.path import relpath
from pathlib import Path
from typing import Any

from typer import Exit

from trueup.cli import shared as o
from trueup.cli.command import command, flag, option, study_command
from trueup.cli.output import emit, say

cases = study_command(
    "trueup.study.commands.cases:cases",
    "List the hard cases, and what a judge or a run fixed and broke.",
    **o.STUDY,
    judge=o.JUDGE,
    against=option(str, "JUDGE", "The judge to compare with: a name or a fingerprint."),
    baseline=option(str, "RUN", "The earlier run to compare with."),
    replay=flag("Grade the cases that have no verdict yet. No other option calls a judge."),
    max_spend=option(float, "USD", "The most that the replay may cost."),
    file=option(Path, "FILE", "Take the cases from an exported file."),
    export=option(Path, "FILE", "Write the cases and their results to JSONL."),
    with_test=flag("Include the test part too. It then cannot measure any judge made afterwards."),
    html=o.HTML,
)


@command(
    run=option(str, "RUNS", "Only these, as w1..w8 or 'week-*'. Default: all."),
    window=option(int, "K", "Also pool K runs at a time, for rolling figures."),
    question=o.QUESTION,
    judge=option(str, "NAME", "One judge's versions, or one version by its fingerprint."),
    **o.PAGE,
)
def history(json: bool = False, html: Path | None = None, **options: Any) -> None:
    """Say whether things got worse, show each run, and write history.html."""
    from trueup.study.commands.history import history

    study = o.here()
    if html is None and not study.read_only:
        html = Path(relpath(study.path / "history.html"))
    emit(history(study, **options), json, html)
    if html is None:
        say(o.NO_PAGE)


@command(
    run=o.RUN,
    question=option(
        str,
        "NAME",
        "Only this question's gates. A cost summed over several questions is then left out.",
    ),
    judge=o.JUDGE,
    baseline=option(str, "RUN", "The run to compare with, in place of `baseline` in trueup.toml."),
    borrow=option(str, "RUN", "For a run with no labels: assume that run's TPR and TNR."),
    judge_only=flag("Only the gates on the judge's own change, which need no new label."),
    markdown=flag("Print Markdown in a terminal too."),
)
def check(markdown: bool = False, json: bool = False, **options: Any) -> None:
    """Check a run against your thresholds: exit 0 pass, 1 fail, 3 inconclusive.

    It prints Markdown for a pull request, or a table in a terminal.
    """
    from trueup.study.commands.check import check

    found = check(o.here(), **options)
    if json or (sys.stdout.isatty() and not markdown):
        emit(found, json)
    else:
        print(found.to_markdown(), end="")
    raise Exit(found.exit_code)
