"""Commands that analyse a study or any table: validate, plan and compare."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from trueup.cli import options as o
from trueup.cli.output import emit
from trueup.core.errors import InputError

Human = Annotated[str | None, Option(metavar="COL", help="With files: the column of labels.")]


def validate(
    ctx: Context,
    file: Annotated[Path, Argument(help="A table or an agent's log.")],
    judge: Annotated[
        list[str], Option(metavar="COL", help="The verdicts. Repeat it for each question.")
    ],
    human: Annotated[
        list[str], Option(metavar="COL", help="The labels, or empty. Repeat it for each question.")
    ],
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    scale: o.Scale = None,
    means: o.Means = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    by: o.By = None,
    prevalence: o.Prevalence = None,
    encoding: o.Encoding = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Give the report's figures for any table, with no study."""
    from trueup.validation.validate.api import validate_table, validate_tables
    from trueup.validation.validate.several_questions import by_columns

    source, further = o.file_source(ctx, file, judge[0], human[0]), [*judge[1:], *human[1:]]
    if further and source.costs:
        raise InputError("--costs is for one question. Leave it out, or name one --judge.")
    table, mixes = source.table([by], verdicts=further), prevalence or ()
    with source.naming():
        result = (
            validate_tables(by_columns(table, judge, human), by=by, prevalence=mixes, seed=seed)
            if further
            else validate_table(table, by=by, prevalence=mixes, seed=seed)
        )
    emit(result, json, html)


def plan(
    ctx: Context,
    file: Annotated[
        Path | None, Argument(help="A table, if there is no study. --human is optional.")
    ] = None,
    margin: Annotated[
        float | None,
        Option(
            metavar="SHARE", parser=o.amount, help="The rate's margin, as 0.02 or 2%, or a score's."
        ),
    ] = None,
    cost_margin: Annotated[
        float | None,
        Option(metavar="AMOUNT", parser=o.amount, help="The margin of the run's total cost."),
    ] = None,
    labels: Annotated[
        list[int] | None,
        Option(
            metavar="N", help="Forecast N further labels, in place of the usual steps. Repeatable."
        ),
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="The time of one label; by default, as measured.")
    ] = None,
    tpr: Annotated[
        float | None, Option(metavar="SHARE", help="A guess for the judge. Labels overrule it.")
    ] = None,
    tnr: Annotated[
        float | None, Option(metavar="SHARE", help="A guess for the judge. Labels overrule it.")
    ] = None,
    skips: Annotated[
        float,
        Option(metavar="SHARE", help="A guess at the share of tasks skipped. Labels overrule it."),
    ] = 0.0,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Split this between verdicts and labels.")
    ] = None,
    label_price: Annotated[
        float | None, Option(metavar="USD", help="What one label costs, for --budget.")
    ] = None,
    aim: Annotated[
        str | None, Option(metavar="WHAT", help="The --aim of `sample`: rate, cost or both.")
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
    scale: o.Scale = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    means: o.Means = None,
    encoding: o.Encoding = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Say how many more labels you need for a margin of error."""
    from trueup.study.commands.plan import plan
    from trueup.study.sources import StudySource
    from trueup.validation.plan.api import plan_tables
    from trueup.validation.plan.wish import Wish, assume

    source = o.source(ctx, file, judge, human, study_only=["aim", "budget", "label_price"])
    if isinstance(source, StudySource):
        result = plan(
            source.study,
            run=run,
            question=question,
            judge=judge,
            aim=aim or "both",
            margin=margin,
            cost_margin=cost_margin,
            labels=labels or (),
            seconds=seconds,
            tpr=tpr,
            tnr=tnr,
            skips=skips,
            budget=budget,
            label_price=label_price,
            seed=seed,
        )
    elif judge is None:
        raise InputError("Name the file's column of verdicts, with --judge COL.")
    else:
        wish, table = Wish(margin, cost_margin, labels or [], seconds), source.table()
        with source.naming():
            result = plan_tables({"": table}, wish, {"": assume(tpr, tnr, skips)}, seed)
    emit(result, json, html)


def compare(
    ctx: Context,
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
        str | None,
        Option(metavar="lower|higher", help="Compare runs by their rate or score, not their cost."),
    ] = None,
    rank: Annotated[
        bool, Option("--rank", help="Put the runs in order; by default, all of them.")
    ] = False,
    judges: Annotated[bool, Option("--judges", help="Rank one run's judges.")] = False,
    matters: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="What ranks judges: missed (TPR), false-alarms (TNR), cost, or both (the mean "
            "of TPR and TNR; the default).",
        ),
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
    show: Annotated[
        list[str] | None,
        Option(metavar="COL", help="With two files: what annotators see. Unchanged items cancel."),
    ] = None,
    seen: Annotated[
        bool, Option("--seen", help="With --show: the old labels were read to make the new run.")
    ] = False,
    sampling: o.Sampling = None,
    positive: o.Positive = None,
    answers: o.Answers = None,
    scale: o.Scale = None,
    costs: o.Costs = None,
    evidence: o.Evidence = None,
    cluster: o.Cluster = None,
    means: o.Means = None,
    encoding: o.Encoding = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Say which run, decision column or judge is better, and by how much."""
    from trueup.study.commands.compare import compare
    from trueup.study.sources import StudySource, named_tables
    from trueup.validation.compare.api import compare_tables

    names, named, decisions = names or [], judge or [], decisions or []
    if len(named) > 1 and not judges:
        raise InputError("Several judges are named. Add --judges to rank them, or name just one.")
    if human is None and names and all(Path(n).is_file() and Path(n).suffix for n in names):
        raise InputError("To compare files, name their columns with --judge and --human.")
    if human is not None and (not names or (judges and len(named) < 2)):
        raise InputError("Name the files and, to rank judges, each one's column with --judge.")
    ranked, one = (named, None) if judges else ([], next(iter(named), None))
    file = None if human is None else Path(names[0])
    source = o.source(
        ctx, file, one, human, file_only=["by", "pair", "show", "seen", "costs", "encoding"]
    )
    if isinstance(source, StudySource):
        result = compare(
            source.study,
            *names,
            *filter(None, [run]),
            question=question,
            judge=one,
            decisions=decisions,
            judges=ranked or judges,
            better=better,
            matters=matters,
            rank=rank,
            seed=seed,
        )
    else:
        tables = named_tables(source, names, [by, pair, *(show or ())], ranked, decisions)
        with source.naming() if len(names) == 1 else nullcontext():
            result = compare_tables(
                tables,
                decisions=decisions,
                judges=ranked,
                by=by,
                pair=pair,
                show=show or (),
                seen=seen,
                better=better,
                matters=matters,
                rank=rank,
                seed=seed,
            )
    emit(result, json, html)
