"""Commands that show a run's results."""

from os.path import relpath
from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option, study_command
from trueup.cli.improve import MODEL
from trueup.cli.output import emit, say

status = study_command(
    "trueup.study.commands.status:status",
    "Show the study's progress, and the next command.",
    **o.STUDY,
)


@command(
    **o.STUDY,
    judge=o.JUDGE,
    **o.SEGMENTS,
    borrow=option(str, "RUN", "Assume that this run's TPR and TNR hold here."),
    **o.PAGE,
)
def report(json: bool = False, html: Path | None = None, **options: Any) -> None:
    """Give the corrected rate and cost, and write report.html."""
    from trueup.study.commands.report import PAGE, report

    study = o.here()
    emit(report(study, html=html.absolute() if html else PAGE, **options), json)
    if html or not study.read_only:
        say(f"Wrote {html or relpath(study.path / PAGE)}")
    else:
        say(o.NO_PAGE)


failures = study_command(
    "trueup.study.commands.failures:failures",
    "Show how and where the agent fails, and what got worse.",
    **o.STUDY,
    judge=o.JUDGE,
    baseline=option(str, "RUN", "By default, that of trueup.toml, or the run before."),
    group=flag("Have a model sort the labelled failures into kinds."),
    model=MODEL,
    max_spend=o.MAX_SPEND,
    **o.PAGE,
)


export = study_command(
    "trueup.study.commands.export:export",
    """Write one row an item: columns, verdicts, labels, inclusion.

    For the question NAME, the judge has NAME.verdict, .probability, .verdict_reason and .unjudged;
    a further judge's are under NAME.JUDGE. People have NAME.truth (or skipped or unsettled),
    .truth_reason, .ambiguous, .labels (each annotator's answer) and .sampling (how the item was
    chosen). The sample's columns are those that `trueup.sample` leaves in a frame.
    """,
    file=argument(Path, ".csv, .tsv, .xlsx, .json, .jsonl or .parquet"),
    **o.STUDY,
    with_test=flag("Write test items' verdicts too. This is recorded."),
)
