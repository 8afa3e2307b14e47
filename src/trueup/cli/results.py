"""Commands that show a run's results."""

from os.path import relpath
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli import options as o
from trueup.cli.improve import MaxSpend, Model
from trueup.cli.output import emit, say


def status(run: o.Run = None, question: o.Question = None, json: o.Json = False) -> None:
    """Show the study's progress, and the next command."""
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
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Give the corrected rate and cost, and write report.html."""
    from trueup.study.commands.report import PAGE, report

    study = o.here()
    made = report(
        study,
        run=run,
        question=question,
        judge=judge,
        by=by,
        prevalence=prevalence or (),
        borrow=borrow,
        html=html.absolute() if html else PAGE,
        seed=seed,
    )
    emit(made, json)
    if html or not study.read_only:
        say(f"Wrote {html or relpath(study.path / PAGE)}")
    else:
        say(o.NO_PAGE)


def export(
    file: Annotated[Path, Argument(help=".csv, .tsv, .xlsx, .json, .jsonl or .parquet")],
    run: o.Run = None,
    question: o.Question = None,
    with_test: Annotated[
        bool, Option("--with-test", help="Write test items' verdicts too. This is recorded.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Write one row an item: columns, verdicts, labels, inclusion.

    For the question NAME, the judge has NAME.verdict, .probability, .verdict_reason and .unjudged;
    a further judge's are under NAME.JUDGE. People have NAME.truth (or skipped or unsettled),
    .truth_reason, .labels (each annotator's answer) and .sampling (how the item was chosen).
    The sample's columns are those that `trueup.sample` leaves in a frame.
    """
    from trueup.study.commands.export import export

    emit(export(o.here(), file, run=run, question=question, with_test=with_test), json)


def disagreements(
    run: o.Run = None,
    question: o.Question = None,
    judge: o.Judge = None,
    with_test: Annotated[
        bool, Option("--with-test", help="Show the test part too. This is recorded.")
    ] = False,
    notes: Annotated[
        bool, Option("--notes", help="Show all people's notes, in place of the judge's mistakes.")
    ] = False,
    group: Annotated[
        bool, Option("--group", help="Have a model sort them into a few named kinds.")
    ] = False,
    model: Model = None,
    max_spend: MaxSpend = None,
    html: o.Html = None,
    json: o.Json = False,
) -> None:
    """Show the judge's mistakes, or people's notes, on train and dev."""
    from trueup.study.commands.disagreements import disagreements

    found = disagreements(
        o.here(),
        run=run,
        question=question,
        judge=judge,
        with_test=with_test,
        notes=notes,
        group=group,
        model=model,
        max_spend=max_spend,
    )
    emit(found, json, html)
