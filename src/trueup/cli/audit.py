"""The whole job in one command."""

import sys
from pathlib import Path
from typing import Any

from typer import confirm

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option
from trueup.cli.labels import URL
from trueup.cli.output import say
from trueup.core.errors import InputError
from trueup.core.results import Rendered


@command(
    file=argument(Path, "A table or an agent's log to add. With no study, it makes one.", None),
    ask=option(str, "TEXT", "For a new study: the yes-or-no question to ask of each item."),
    model=option(
        str, None, "For a new study: any LiteLLM model. By default, one whose key is set."
    ),
    run=option(str, "NAME", "By default, the file's name, or else the latest run."),
    question=o.QUESTION,
    margin=option(float, None, "Goal: a rate or mean to within this, such as 0.03."),
    cost_margin=option(float, "AMOUNT", "Goal: the run's cost to within this."),
    against=option(str, "RUN", "Goal: which of the two runs is better."),
    on=option(str, "FIGURE", "Another figure for --margin or --against."),
    max_labels=option(int, "N", "Ask for no more answers, second opinions included.", min=1),
    max_spend=option(float, "USD", "Let the judge spend up to this, without asking."),
    yes=flag("Let the judge spend what it needs, without asking."),
    sheet=option(Path, "FILE", "Label in a .csv or .xlsx sheet. Each call is one round."),
    url=URL,
    seed=o.SEED,
)
def audit(
    ask: str | None = None, model: str | None = None, yes: bool = False, **options: Any
) -> Rendered:
    """Judge, sample and label until the answer is known.

    By default the goal is to settle the gates, or to compare FILE with the run before, or to reach
    a margin of 5 points. After Ctrl-C, the same command goes on.
    """
    from trueup.study.commands.audit import audit
    from trueup.study.commands.init import init
    from trueup.study.settings import FILE
    from trueup.study.workspace import Workspace

    here = Path.cwd()
    if "file" in options and not any((each / FILE).is_file() for each in (here, *here.parents)):
        made = init(
            ".", from_file=options.pop("file"), ask=ask, model=model, run=options.get("run")
        )
        print(made, file=sys.stderr)
    study = Workspace()
    if ask and ask.strip() not in (question.ask for question in study.questions()):
        raise InputError(f"The study asks another question. Edit `ask` in {study.path / FILE}.")
    if model and model not in (each.model for each in study.settings.questions.values()):
        raise InputError(f"The study has another judge. Edit `model` in {study.path / FILE}.")
    agreed = yes or "max_spend" in options
    return audit(study, **options, say=say, confirm=None if agreed else _agrees)


def _agrees() -> bool:
    return sys.stdin.isatty() and confirm("Go on?", default=True, err=True)
