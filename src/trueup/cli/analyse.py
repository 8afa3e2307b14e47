"""Commands that analyse a study or any table: validate, plan and compare."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option
from trueup.core.errors import InputError
from trueup.core.options import accepted, build
from trueup.core.results import Rendered

HUMAN = option(str, "COL", "With files: the column of labels.")
GUESS = option(float, "SHARE", "A guess for the judge. Labels overrule it.")


@command(
    file=argument(Path, "A table or an agent's log."),
    judge=option(list[str], "COL", "The verdicts. Repeat it for each question.", ...),
    human=option(list[str], "COL", "The labels, or empty. Repeat it for each question.", ...),
    **o.TABLE,
    **o.SEGMENTS,
    **o.PAGE,
)
def validate(file: Path, judge: list[str], human: list[str], **options: Any) -> Rendered:
    """Give the report's figures for any table, with no study."""
    from trueup.validation.validate import api
    from trueup.validation.validate.several_questions import by_columns

    source = o.file_source(file, api.validate, options | {"judge": judge[0], "human": human[0]})
    if (further := [*judge[1:], *human[1:]]) and source.costs:
        raise InputError("--costs is for one question. Leave it out, or name one --judge.")
    table = source.table([options.get("by")], verdicts=further)
    own = accepted(api.validate_table, options)
    with source.naming():
        if further:
            return api.validate_tables(by_columns(table, judge, human), **own)
        return api.validate_table(table, **own)


@command(
    file=argument(Path, "A table, if there is no study. --human is optional.", None),
    margin=option(
        float, "SHARE", "The rate's margin, as 0.02 or 2%, or a score's.", parser=o.amount
    ),
    cost_margin=option(float, "AMOUNT", "The margin of the run's total cost.", parser=o.amount),
    labels=option(
        list[int], "N", "Forecast N further labels, in place of the usual steps. Repeatable."
    ),
    seconds=option(float, "S", "The time of one label; by default, as measured."),
    tpr=GUESS,
    tnr=GUESS,
    skips=option(float, "SHARE", "A guess at the share of tasks skipped. Labels overrule it.", 0.0),
    budget=option(float, "USD", "Split this between verdicts and labels."),
    label_price=o.LABEL_PRICE,
    aim=option(str, "WHAT", "The --aim of `sample`: rate, cost or both."),
    **o.STUDY,
    judge=option(str, "NAME", "A judge or, with a file, its column."),
    human=HUMAN,
    **o.TABLE,
    **o.PAGE,
)
def plan(file: Path | None = None, **options: Any) -> Rendered:
    """Say how many more labels you need for a margin of error."""
    from trueup.study.commands.plan import plan
    from trueup.validation.plan import api
    from trueup.validation.plan.options import PlanOptions

    if file is None:
        return o.in_study(plan, options)
    source = o.file_source(file, api.plan, options)
    if source.judge is None:
        raise InputError("Name the file's column of verdicts, with --judge COL.")
    own, table = build(PlanOptions, options), source.table()
    with source.naming():
        return api.plan_tables({"": table}, own)


@command(
    names=argument(
        list[str],
        "The baseline first; by default, the last two runs. With --human, tables.",
        None,
        metavar="[RUN|FILE]...",
    ),
    decisions=option(
        list[str], "COL", "A decision column, or a run of the same items. Repeatable."
    ),
    better=option(str, "lower|higher", "Compare runs by their rate or score, not their cost."),
    on=option(str, "FIGURE", "Decide by another figure, such as all_per_cluster or share:ANSWER."),
    rank=flag("Put the runs in order; by default, all of them."),
    judges=flag("Rank one run's judges."),
    matters=option(
        str,
        "WHAT",
        "What ranks judges: missed (TPR), false-alarms (TNR), cost, or both (the mean of TPR and "
        "TNR; the default).",
    ),
    **o.STUDY,
    judge=option(list[str], "NAME", "A judge, or its column. With --judges, repeat it for each."),
    human=HUMAN,
    by=option(str, "COL", "With one file: the column that names the runs."),
    pair=option(str, "COL", "With files: the input's id; by default, `id`."),
    show=option(list[str], "COL", "With two files: what annotators see. Unchanged items cancel."),
    seen=flag("With --show: the old labels were read to make the new run."),
    **o.TABLE,
    **o.PAGE,
)
def compare(names: Sequence[str] = (), judges: bool = False, **options: Any) -> Rendered:
    """Say which run, decision column or judge is better, and by how much."""
    from trueup.study.commands.compare import compare
    from trueup.study.sources import named_tables
    from trueup.validation.compare import api

    named = options.pop("judge", [])
    if len(named) > 1 and not judges:
        raise InputError("Several judges are named. Add --judges to rank them, or name just one.")
    ranked, options["judge"] = (named, None) if judges else ([], next(iter(named), None))
    if "human" not in options:
        if names and all(Path(n).is_file() and Path(n).suffix for n in names):
            raise InputError("To compare files, name their columns with --judge and --human.")
        runs = [*names, *filter(None, [options.pop("run", None)])]
        return o.in_study(compare, options | {"judges": ranked or judges}, *runs)
    if not names or (judges and len(named) < 2):
        raise InputError("Name the files and, to rank judges, each one's column with --judge.")
    source, get = o.file_source(Path(names[0]), api.compare, options), options.get
    columns = [get("by"), get("pair"), *get("show", ())]
    tables = named_tables(source, names, columns, ranked, get("decisions", ()))
    with source.naming() if len(names) == 1 else nullcontext():
        return api.compare_tables(tables, build(api.CompareOptions, options, judges=ranked))
