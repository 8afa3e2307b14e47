"""Commands that make a study and add items and verdicts to it."""

from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option, study_command
from trueup.cli.output import emit, say
from trueup.core.results import Rendered


@command(
    folder=argument(Path, "By default, trueup-demo.", None),
    model=option(str, None, "Judge live with this LiteLLM model."),
    label=flag("In the demo's folder: simulate the missing labels."),
)
def demo(
    folder: Path | None = None, label: bool = False, json: bool = False, **options: Any
) -> None:
    """Run every step on generated items. It needs no key and no server."""
    from trueup.study.commands import demo

    if label:
        return emit(demo.simulate_labels(o.here()), json)
    folder = folder or demo.free_folder()
    emit(demo.demo(folder, **options), json)
    say(f"Wrote {folder / 'report.html'}, which also compares agent-1 with its earlier version.")
    say(f"Explore the study: cd {folder}, then trueup compare or trueup status")


@command(
    folder=argument(Path, metavar="DIR"),
    from_file=option(Path, "FILE", "Fit the study to this table or log, and add it."),
    pairs=option(Path, "STUDY", "Set that study's runs, or those in --run, side by side."),
    ask=option(str, "TEXT", "The yes-or-no question to ask of each item."),
    run=option(str, "NAME", "As for `add`."),
    runs_by=option(str, "COL", "As for `add`."),
    model=option(str, None, "Any LiteLLM model. With --from, by default one whose key is set."),
    rubric=option(
        str, None, "general, task_success, groundedness, reference, policy or tool_use.", "general"
    ),
)
def init(folder: Path, **options: Any) -> Rendered:
    """Make a study: trueup.toml and a starter prompt."""
    from trueup.study.commands.init import init

    return init(folder, **options)


add = study_command(
    "trueup.study.commands.add:add",
    "Add a file's items to a run, with any verdicts and labels in it.",
    file=argument(Path, "A table or an agent's log."),
    run=option(str, "NAME", "By default, the file's name."),
    runs_by=option(str, "COL", "Make one run for each value of this column."),
    judge=option(
        list[str],
        "COL",
        "A column of verdicts, added as a judge named after the column. Repeatable.",
    ),
    reason=option(str, "COL", "That judge's reasons."),
    human=option(list[str], "COL", "One annotator's labels. Repeatable."),
    sampling=o.TABLE["sampling"],
    means=o.TABLE["means"],
    question=option(str, "NAME", "The question that those columns answer."),
    encoding=o.TABLE["encoding"],
)


judge = study_command(
    "trueup.study.commands.judge:judge",
    "Have the judges grade the items that have no verdict yet.",
    **o.STUDY,
    judge=option(str, "NAME", "One judge; by default, all."),
    labelled=flag("Grade only the labelled items."),
    sample=option(int, "N", "Grade a random N items, which stand for all."),
    cheap=flag("Use the slow, half-price tier."),
    dry_run=flag("Only estimate calls and cost."),
    budget=option(float, "USD", "With --dry-run: split it with labels."),
    label_price=o.LABEL_PRICE,
    max_spend=o.MAX_SPEND,
    concurrency=option(int, None, "The most calls at one time.", min=1),
    workers=option(int, None, "Processes; by default, as needed.", min=1),
    dask=option(str, "ADDRESS", "A Dask scheduler."),
)
