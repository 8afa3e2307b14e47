"""Commands that share a study through git, and that undo mistakes."""

import sys
from pathlib import Path
from typing import Any

from trueup.cli.command import argument, command, flag, option, study_command
from trueup.cli.output import say
from trueup.cli.shared import here
from trueup.core.errors import Unfinished
from trueup.core.results import Rendered

sync = study_command(
    "trueup.study.commands.sync:sync",
    "Merge record/, the study as text for git, with the store, both ways.",
    with_text=flag("Also write the items, with all their columns."),
    with_reasons=flag("Also write judges' and annotators' reasons."),
    restore=flag("Bring in all the work that is kept of other branches."),
)


@command(
    run=option(str, "NAME", "A whole run; or the run for the next three."),
    file=option(Path, "FILE", "All that this file added."),
    judge=option(str, "COL", "The verdicts imported from this column."),
    item=option(list[str], "ID", "An item, leaving none of its text."),
    question=option(str, "NAME", "The one for --judge."),
    undo=flag("Take back the latest removal, or the latest with these options."),
    yes=flag("Remove labels without asking."),
    dry_run=flag("Only say what would go."),
)
def remove(yes: bool = False, dry_run: bool = False, **options: Any) -> Rendered:
    """Take out a run, what one file added, a judge's imported verdicts, or an item."""
    from trueup.study.commands.remove import remove

    study = here()
    if not (dry_run or yes or "undo" in options):
        plan = remove(study, dry_run=True, **options)
        say(str(plan).rstrip())
        if plan.labels and sys.stdin and sys.stdin.isatty():
            say(f"{'An erasure cannot be undone. ' if plan.erased else ''}Remove the labels? [y/N]")
            if not (yes := sys.stdin.readline().strip().lower() in ("y", "yes")):
                raise Unfinished("Nothing was removed.")
    return remove(study, yes=yes, dry_run=dry_run, **options)


rename = study_command(
    "trueup.study.commands.rename:rename",
    "Give a run another name.",
    run=argument(str, metavar="RUN"),
    name=argument(str, metavar="NEW_NAME"),
)
