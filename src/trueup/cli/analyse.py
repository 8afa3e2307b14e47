"""Commands that weigh one thing against another."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from trueup.cli import options as o
from trueup.cli.output import emit
from trueup.core.errors import InputError

Human = Annotated[str | None, Option(metavar="COL", help="With files: the column of labels.")]


def plan(
    file: Annotated[Path | None, Argument(help="A table, if there is no study.")] = None,
    margin: Annotated[
        float | None,
        Option(metavar="SHARE", parser=o.amount, help="The rate's margin: 0.02 or 2%."),
    ] = None,
    cost_margin: Annotated[
        float | None,
        Option(metavar="AMOUNT", parser=o.amount, help="The margin of the run's total cost."),
    ] = None,
    labels: Annotated[
        list[int] | None, Option(metavar="N", help="Forecast N further labels. Repeatable.")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="The time of one label; by default, as measured.")
    ] = None,
    tpr: Annotated[float | None, Option(metavar="SHARE", help="A guess, before any label.")] = None,
    tnr: Annotated[float | None, Option(metavar="SHARE", help="A guess, before any label.")] = None,
    skips: Annotated[float, Option(metavar="SHARE", help="A guess at the tasks skipped.")] = 0.0,
    aim: Annotated[
        str | None, Option(metavar="WHAT", help="As `sample` will be aimed: rate, cost or both.")
    ] = None,
    run: o.Run = None,
    question: o.Question = None,
    judge: Annotated[
        str | None, Option(metavar="NAME", help="A judge or, with a file, its column.")
    ] = None,
    human: Human = None,
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Say how many more labels a margin takes, and what else would help."""
    from trueup.study.commands.plan import plan, plan_file

    asked = o.given(margin=margin, cost_margin=cost_margin, labels=labels, seconds=seconds)
    asked |= o.given(tpr=tpr, tnr=tnr, skips=skips, judge=judge, seed=seed)
    table = o.given(human=human, sampling=sampling, positive=positive, answers=answers)
    table |= o.given(costs=costs, evidence=evidence, cluster=cluster)
    study = o.given(run=run, question=question, aim=aim)
    if file is None:
        _refuse(table, "is for a table. Name the FILE too, or leave that to trueup.toml")
        return emit(plan(o.here(), **asked, **study), json, html)
    _refuse(study, "is for a study. Leave out either it or the FILE")
    if judge is None:
        raise InputError("Name the file's column of verdicts, with --judge COL.")
    emit(plan_file(file, **asked, **table), json, html)


def compare(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN|FILE]...",
            help="The baseline first; by default, the last two runs. With --human, tables.",
        ),
    ] = None,
    decisions: Annotated[
        list[str] | None,
        Option(
            "--decision",
            metavar="COL",
            help="A decision column, or a run of the same items. Repeatable.",
        ),
    ] = None,
    better: Annotated[
        str | None, Option(metavar="lower|higher", help="Judge runs by their rate, not their cost.")
    ] = None,
    judges: Annotated[bool, Option("--judges", help="Rank one run's judges.")] = False,
    matters: Annotated[
        str | None,
        Option(metavar="WHAT", help="What ranks judges: missed, false-alarms, cost or both."),
    ] = None,
    run: o.Run = None,
    question: o.Question = None,
    judge: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A judge, or its column. With --judges, repeat it for each."),
    ] = None,
    human: Human = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="With one file: the column that names the runs.")
    ] = None,
    pair: Annotated[
        str | None, Option(metavar="COL", help="With files: the input's id; by default, `id`.")
    ] = None,
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Say which run, decision column or judge is better, and by how much."""
    from trueup.study.commands.compare import compare, compare_files

    names, judge = names or [], judge or []
    asked = o.given(decisions=decisions, better=better, matters=matters, seed=seed)
    if judges:
        asked["judges"] = judge or True
    elif len(judge) > 1:
        raise InputError("Several judges are named. Add --judges to rank them, or name just one.")
    else:
        asked["judge"] = next(iter(judge), None)
    table = o.given(human=human, by=by, pair=pair, sampling=sampling, positive=positive)
    table |= o.given(answers=answers, costs=costs, evidence=evidence, cluster=cluster)
    if human is None:
        if names and all(Path(name).is_file() and Path(name).suffix for name in names):
            raise InputError("To compare files, name their columns with --judge and --human.")
        _refuse(table, "is for tables. Name each FILE and --human, or leave that to trueup.toml")
        chosen = [*names, *filter(None, [run])]
        return emit(compare(o.here(), *chosen, question=question, **asked), json, html)
    _refuse(o.given(run=run, question=question), "is for a study. Leave out either it or --human")
    if not names or (judges and len(judge) < 2):
        raise InputError("Name the files and, to rank judges, each one's column with --judge.")
    emit(compare_files(names, **asked, **table), json, html)


def _refuse(options: dict[str, Any], why: str) -> None:
    for name in options:
        raise InputError(f"--{'answer' if name == 'answers' else name} {why}.")
