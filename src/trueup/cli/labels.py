"""Commands that send a sample to annotators and get their labels."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli.options import Encoding, Html, Json, Judge, Question, Seed, amount, given, here
from trueup.cli.output import emit, say

AllRuns = Annotated[str | None, Option(metavar="NAME", help="One run; by default, all.")]
Url = Annotated[
    str | None,
    Option(help="Your own Label Studio. Its token is read from LABEL_STUDIO_API_KEY."),
]


def sample(
    n: Annotated[int, Argument(min=1, metavar="N")],
    run: Annotated[
        str | None,
        Option(metavar="NAME", help="By default, the latest. Several, such as '*', share N."),
    ] = None,
    question: Annotated[str | None, Option(metavar="NAME", help="Aim at one question.")] = None,
    aim: Annotated[
        str, Option(help="Which interval to narrow: rate (with TPR and TNR), cost or both.")
    ] = "both",
    compare: Annotated[
        list[str] | None,
        Option(metavar="COL|RUN", help="Aim at the difference from these decisions."),
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="RUN", help="An earlier version: label both runs, where they differ."),
    ] = None,
    whole_clusters: Annotated[
        bool,
        Option("--whole-clusters", help="Draw every item of some clusters: about N items in all."),
    ] = False,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Choose N more items to label: those that narrow the intervals most."""
    from trueup.study.commands.sample import sample

    drawn = sample(
        here(),
        n,
        run=run,
        question=question,
        aim=aim,
        compare=compare or (),
        against=against,
        whole_clusters=whole_clusters,
        seed=seed,
    )
    emit(drawn, json)


def studio(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="By default, the last used.")] = None,
    public_url: Annotated[str | None, Option(help="The address that annotators open.")] = None,
) -> None:
    """Start a private Label Studio, until Ctrl-C."""
    from trueup.study.commands.push_pull import studio

    with studio(here(), host=host, port=port, public_url=public_url, say=say) as server:
        print(
            f"Label Studio: {server.public_url}",
            f"Login:        {server.login}",
            f"Password:     {server.password}",
            f"Invite link:  {server.invite}",
            sep="\n",
            flush=True,
        )
        say("Leave this running, and run `trueup push` in another terminal. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            server.wait()


def push(
    ids: Annotated[
        list[str] | None, Argument(help="Further items to label. They count as hand-picked.")
    ] = None,
    run: AllRuns = None,
    question: Question = None,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a .csv or .xlsx sheet, or a .json to import, instead."),
    ] = None,
    overlap: Annotated[
        float, Option(metavar="SHARE", help="Give this share of a round to two annotators.")
    ] = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """Send the sample to Label Studio, or to a sheet."""
    from trueup.study.commands.push_pull import push

    sent = push(
        here(), ids or (), run=run, question=question, sheet=sheet, overlap=overlap, url=url
    )
    emit(sent, json)


def pull(
    file: Annotated[Path | None, Argument(help="A filled sheet or a Label Studio export.")] = None,
    run: AllRuns = None,
    encoding: Encoding = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Get labels from Label Studio, or from a file."""
    from trueup.study.commands.push_pull import pull

    emit(pull(here(), file, run=run, url=url, encoding=encoding), json)


def review(
    ids: Annotated[list[str] | None, Argument(help="Items whose label you doubt.")] = None,
    run: AllRuns = None,
    question: Question = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Queue ties, skips and doubted labels for a second look."""
    from trueup.study.commands.review import review

    emit(review(here(), ids or (), run=run, question=question, seed=seed), json)


def annotators(
    run: Annotated[str | None, Option(metavar="NAME", help="Some runs; by default, all.")] = None,
    question: Question = None,
    judge: Judge = None,
    set_aside: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Stop counting their labels, and queue their items again."),
    ] = None,
    restore: Annotated[
        list[str] | None, Option(metavar="NAME", help="Count their labels again.")
    ] = None,
    epsilon: Annotated[
        float | None,
        Option(
            metavar="SHARE", parser=amount, help="The judge may be this far behind; 0.1 by default."
        ),
    ] = None,
    html: Html = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Show each person's work, and whether the judge could replace one of them."""
    from trueup.study.commands.annotators import annotators

    found = annotators(
        here(),
        run=run,
        question=question,
        judge=judge,
        set_aside=set_aside or (),
        restore=restore or (),
        seed=seed,
        **given(epsilon=epsilon),
    )
    emit(found, json, html)


def keep_labels(question: Question = None, json: Json = False) -> None:
    """Keep the labels of a question that was reworded but means the same."""
    from trueup.study.state.labels import keep_labels

    emit(keep_labels(here(), question=question), json)
