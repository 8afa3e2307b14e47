"""The command that rewrites a judge's prompt."""

from typing import Annotated

from typer import Option

from trueup.cli import options as o
from trueup.cli.output import emit

Model = Annotated[
    str | None,
    Option(metavar="NAME", help="The model that writes; by default, [writer]'s or the judge's."),
]
MaxSpend = Annotated[float | None, Option(metavar="USD", help="Spend no more.")]


def improve(
    run: o.Run = None,
    question: Annotated[str | None, Option(metavar="NAME", help="The question.")] = None,
    judge: Annotated[str | None, Option(metavar="NAME", help="By default, the main one.")] = None,
    model: Model = None,
    proposals: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Prompts to try; by default, 10. With 0, only examples."),
    ] = None,
    max_spend: MaxSpend = None,
    concurrency: Annotated[
        int | None, Option(min=1, metavar="N", help="The most calls in flight.")
    ] = None,
    html: o.Html = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Write a better prompt from the labels, and test it on unseen ones.

    It never replaces your prompt. Stop it at any time; the next run carries on.
    """
    from trueup.study.commands.improve import improve

    given = o.given(model=model, proposals=proposals, max_spend=max_spend, concurrency=concurrency)
    emit(improve(o.here(), run=run, question=question, judge=judge, seed=seed, **given), json, html)
