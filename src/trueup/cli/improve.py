"""Commands that show a judge's mistakes, and rewrite its prompt."""

from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import command, flag, option
from trueup.core.results import Rendered

MODEL = option(str, "NAME", "The model that writes; by default, [writer]'s or the judge's.")


@command(
    **o.STUDY,
    judge=o.JUDGE,
    with_test=flag("Show the test part too. This is recorded."),
    notes=flag("Show all people's notes, in place of the judge's mistakes."),
    group=flag("Have a model sort them into a few named kinds."),
    model=MODEL,
    max_spend=o.MAX_SPEND,
    html=o.HTML,
    json=o.JSON,
)
def disagreements(**options: Any) -> Rendered:
    """Show the judge's mistakes, or people's notes, on train and dev."""
    from trueup.study.commands.disagreements import disagreements

    return disagreements(o.here(), **options)


@command(
    run=o.RUN,
    question=option(str, "NAME", "The question."),
    judge=option(str, "NAME", "By default, the main one."),
    model=MODEL,
    proposals=option(int, "N", "Prompts to try; by default, 10. With 0, only examples.", min=0),
    max_spend=o.MAX_SPEND,
    concurrency=option(int, "N", "The most calls in flight.", min=1),
    **o.PAGE,
)
def improve(**options: Any) -> Rendered:
    """Write a better prompt from the labels, and test it on unseen ones.

    It never replaces your prompt. Stop it at any time; the next run carries on.
    """
    from trueup.study.commands.improve import improve

    return improve(o.here(), **options)
