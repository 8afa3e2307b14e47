"""Commands that make a study and add items and verdicts to it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from trueup.cli.options import Encoding, Json, Means, Question, Run, Sampling, here
from trueup.cli.output import emit, say


def demo(
    folder: Annotated[Path | None, Argument(help="By default, trueup-demo.")] = None,
    model: Annotated[str | None, Option(help="Judge live with this LiteLLM model.")] = None,
    label: Annotated[
        bool, Option("--label", help="In the demo's folder: simulate the missing labels.")
    ] = False,
    json: Json = False,
) -> None:
    """Run every step on generated items. It needs no key and no server."""
    from trueup.study.commands import demo

    if label:
        return emit(demo.simulate_labels(here()), json)
    folder = folder or demo.free_folder()
    emit(demo.demo(folder, model=model), json)
    say(f"Wrote {folder / 'report.html'}, which also compares agent-1 with its earlier version.")
    say(f"Explore the study: cd {folder}, then trueup compare or trueup status")


def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    model: Annotated[str, Option(help="Any LiteLLM model.")] = "openai/gpt-6-luna",
    rubric: Annotated[
        str, Option(help="general, task_success, groundedness, reference, policy or tool_use.")
    ] = "general",
) -> None:
    """Make a study: a commented trueup.toml and a starter prompt."""
    from trueup.study.commands.init import init

    init(folder, model=model, rubric=rubric)
    say(f"Edit {folder / 'trueup.toml'}, then run `trueup add FILE` in that folder.")


def add(
    file: Annotated[Path, Argument(help="A table or an agent's log.")],
    run: Annotated[str | None, Option(metavar="NAME", help="By default, the file's name.")] = None,
    runs_by: Annotated[
        str | None, Option(metavar="COL", help="Make one run for each value of this column.")
    ] = None,
    judge: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="A column of verdicts, added as a judge named after the column. Repeatable.",
        ),
    ] = None,
    reason: Annotated[str | None, Option(metavar="COL", help="That judge's reasons.")] = None,
    human: Annotated[
        list[str] | None, Option(metavar="COL", help="One annotator's labels. Repeatable.")
    ] = None,
    sampling: Sampling = None,
    means: Means = None,
    question: Annotated[
        str | None, Option(metavar="NAME", help="The question that those columns answer.")
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Add a file's items to a run, with any verdicts and labels in it."""
    from trueup.study.commands.add import add

    added = add(
        here(),
        file,
        run=run,
        runs_by=runs_by,
        question=question,
        judge=judge or (),
        reason=reason,
        human=human or (),
        sampling=sampling,
        means=means or (),
        encoding=encoding,
    )
    emit(added, json)


def judge(
    run: Run = None,
    question: Question = None,
    judge: Annotated[str | None, Option(metavar="NAME", help="One judge; by default, all.")] = None,
    labelled: Annotated[bool, Option("--labelled", help="Grade only the labelled items.")] = False,
    sample: Annotated[
        int | None, Option(metavar="N", help="Grade a random N items, which stand for all.")
    ] = None,
    cheap: Annotated[bool, Option("--cheap", help="Use the slow, half-price tier.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate calls and cost.")] = False,
    budget: Annotated[
        float | None, Option(metavar="USD", help="With --dry-run: split it with labels.")
    ] = None,
    label_price: Annotated[
        float | None, Option(metavar="USD", help="What one label costs, for --budget.")
    ] = None,
    max_spend: Annotated[float | None, Option(metavar="USD", help="Spend no more.")] = None,
    concurrency: Annotated[int | None, Option(min=1, help="The most calls at one time.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes; by default, as needed.")] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    json: Json = False,
) -> None:
    """Have the judges grade the items that have no verdict yet."""
    from trueup.study.commands import judge as judging

    judged = judging.judge(
        here(),
        run=run,
        question=question,
        judge=judge,
        labelled=labelled,
        sample=sample,
        cheap=cheap,
        dry_run=dry_run,
        budget=budget,
        label_price=label_price,
        max_spend=max_spend,
        concurrency=concurrency,
        workers=workers,
        dask=dask,
    )
    emit(judged, json)
    if not dry_run and any(each.unjudged for each in judged.judges):
        raise Exit(1)
