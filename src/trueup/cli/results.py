"""Commands that show what is known."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli import options as o
from trueup.cli.output import emit


def status(run: o.Run = None, question: o.Question = None, json: o.Json = False) -> None:
    """Show where the study stands, and the next command."""
    from trueup.study.commands.status import status

    emit(status(o.here(), run=run, question=question), json)


def report(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    by: o.By = None,
    prevalence: o.Prevalence = None,
    borrow: Annotated[
        str | None, Option(metavar="RUN", help="Assume that this run's TPR and TNR hold here.")
    ] = None,
    html: o.Html = Path("report.html"),
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Give the corrected rate and cost, and write report.html."""
    from trueup.study.commands.report import report

    made = report(
        o.here(),
        run=run,
        question=question,
        judge=judge,
        by=by,
        prevalence=prevalence or (),
        borrow=borrow,
        html=None,
        seed=seed,
    )
    emit(made, json, html)


def export(
    file: Annotated[Path, Argument(help=".csv, .tsv, .xlsx, .json, .jsonl or .parquet")],
    run: o.Run = None,
    question: o.Question = None,
    with_test: Annotated[
        bool, Option("--with-test", help="Write test items' verdicts too. This is recorded.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Write one row an item: columns, verdicts, labels, inclusion."""
    from trueup.study.commands.export import export

    emit(export(o.here(), file, run=run, question=question, with_test=with_test), json)


def validate(
    file: Annotated[Path, Argument(help="A table or an agent's log.")],
    judge: Annotated[str, Option(metavar="COL", help="The column of verdicts.")],
    human: Annotated[str, Option(metavar="COL", help="The labels; empty where there is none.")],
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    means: o.Means = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    by: o.By = None,
    prevalence: o.Prevalence = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Give the report's figures for any table, with no study."""
    from trueup.study.sources import validate_file

    result = validate_file(
        file,
        judge=judge,
        human=human,
        sampling=sampling,
        positive=positive,
        answers=answers,
        means=means or (),
        costs=costs,
        evidence=evidence or (),
        cluster=cluster,
        by=by,
        prevalence=prevalence or (),
        seed=seed,
    )
    emit(result, json, html)


def disagreements(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    with_test: Annotated[
        bool, Option("--with-test", help="Show the test part too. This is recorded.")
    ] = False,
    html: o.Html = None,
    json: o.Json = False,
) -> None:
    """Show the judge's mistakes on train and dev, costliest first."""
    from trueup.study.commands.disagreements import disagreements

    found = disagreements(o.here(), run=run, question=question, judge=judge, with_test=with_test)
    emit(found, json, html)
