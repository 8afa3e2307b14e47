"""The commands, in the order of the work. Each imports its step only when it runs."""

from typing import Annotated

import typer

from trueup import __version__
from trueup.cli import analyse, decide, items, labels, probe, results, weekly

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"trueup {__version__}")
        raise typer.Exit


@app.callback()
def trueup(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Measure an LLM judge against people's labels, and correct the rate and cost it reports.

    Start with `trueup demo`. Study commands work in the study's folder.
    """


for command in (
    items.demo,
    items.init,
    items.add,
    items.judge,
    labels.sample,
    labels.studio,
    labels.push,
    labels.pull,
    labels.review,
    labels.keep_labels,
    results.status,
    results.report,
    results.export,
    results.validate,
    analyse.plan,
    analyse.compare,
    weekly.check,
    decide.calibrate,
    decide.decide,
    results.disagreements,
    probe.probe,
    weekly.cases,
    weekly.history,
):
    app.command()(command)
