"""Commands that share a study through git, and that undo mistakes."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli.options import Json, here
from trueup.cli.output import emit, say
from trueup.core.errors import Unfinished


def sync(
    with_text: Annotated[
        bool, Option("--with-text", help="Also write the items, with all their columns.")
    ] = False,
    with_reasons: Annotated[
        bool, Option("--with-reasons", help="Also write judges' and annotators' reasons.")
    ] = False,
    json: Json = False,
) -> None:
    """Merge record/, the study as text for git, with the store, both ways."""
    from trueup.study.commands.sync import sync

    emit(sync(here(), with_text=with_text, with_reasons=with_reasons), json)


def remove(
    run: Annotated[
        str | None, Option(metavar="NAME", help="A whole run; or the run for the next three.")
    ] = None,
    file: Annotated[Path | None, Option(metavar="FILE", help="All that this file added.")] = None,
    judge: Annotated[
        str | None, Option(metavar="COL", help="The verdicts imported from this column.")
    ] = None,
    item: Annotated[
        list[str] | None, Option(metavar="ID", help="An item, leaving none of its text.")
    ] = None,
    question: Annotated[str | None, Option(metavar="NAME", help="The one for --judge.")] = None,
    yes: Annotated[bool, Option("--yes", help="Delete labels without asking.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    json: Json = False,
) -> None:
    """Take out a run, what one file added, a judge's imported verdicts, or an item."""
    from trueup.study.commands.remove import remove

    chosen = partial(remove, here(), run=run, file=file, judge=judge, question=question)
    if dry_run or yes:
        return emit(chosen(item=item or (), yes=yes, dry_run=dry_run), json)
    plan = chosen(item=item or (), dry_run=True)
    say(str(plan).rstrip())
    if plan.labels and sys.stdin and sys.stdin.isatty():
        say("Deleted labels cannot be restored. Delete them? [y/N]")
        if not (yes := sys.stdin.readline().strip().lower() in ("y", "yes")):
            raise Unfinished("Nothing was removed.")
    emit(chosen(item=item or (), yes=yes), json)


def rename(
    run: Annotated[str, Argument(metavar="RUN")],
    name: Annotated[str, Argument(metavar="NEW_NAME")],
    json: Json = False,
) -> None:
    """Give a run another name."""
    from trueup.study.commands.rename import rename

    emit(rename(here(), run, name), json)
