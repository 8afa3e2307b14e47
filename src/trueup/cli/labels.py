"""Commands that send a sample to annotators and get their labels."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option
from trueup.cli.output import say
from trueup.core.results import Rendered

ALL_RUNS = option(str, "NAME", "One run; by default, all.")
URL = option(str, None, "Your own Label Studio. Its token is read from LABEL_STUDIO_API_KEY.")


@command(
    n=argument(int, min=1, metavar="N"),
    run=option(str, "NAME", "By default, the latest. Several, such as '*', share N."),
    question=option(str, "NAME", "Aim at one question."),
    aim=option(
        str, None, "What to narrow: rate (with TPR and TNR), cost, both, or segments too.", "both"
    ),
    compare=option(list[str], "COL|RUN", "Aim at the difference from these decisions."),
    against=option(str, "RUN", "An earlier version: label both runs, where they differ."),
    whole_clusters=flag("Draw every item of some clusters: about N items in all."),
    seed=o.SEED,
    json=o.JSON,
)
def sample(**options: Any) -> Rendered:
    """Choose N more items to label: those that narrow the intervals most."""
    from trueup.study.commands.sample import sample

    return sample(o.here(), **options)


@command(
    host=option(str, None, "The address to listen on.", "127.0.0.1"),
    port=option(int, None, "By default, the last used.", min=1, max=65535),
    public_url=option(str, None, "The address that annotators open."),
)
def studio(**options: Any) -> None:
    """Start a private Label Studio, until Ctrl-C."""
    from trueup.study.commands.push_pull import studio

    with studio(o.here(), say=say, **options) as server:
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


@command(
    ids=argument(list[str], "Further items to label. They count as hand-picked.", None),
    run=ALL_RUNS,
    question=o.QUESTION,
    sheet=option(Path, "FILE", "Write a .csv or .xlsx sheet, or a .json to import, instead."),
    overlap=option(float, "SHARE", "Give this share of a round to two annotators.", 0),
    url=URL,
    json=o.JSON,
)
def push(**options: Any) -> Rendered:
    """Send the sample to Label Studio, or to a sheet."""
    from trueup.study.commands.push_pull import push

    return push(o.here(), **options)


@command(
    file=argument(Path, "A filled sheet or a Label Studio export.", None),
    run=ALL_RUNS,
    encoding=o.TABLE["encoding"],
    url=URL,
    json=o.JSON,
)
def pull(**options: Any) -> Rendered:
    """Get labels from Label Studio, or from a file."""
    from trueup.study.commands.push_pull import pull

    return pull(o.here(), **options)


@command(
    ids=argument(list[str], "Items whose label you doubt.", None),
    run=ALL_RUNS,
    question=o.QUESTION,
    seed=o.SEED,
    json=o.JSON,
)
def review(ids: Sequence[str] = (), **options: Any) -> Rendered:
    """Queue ties, skips and doubted labels for a second look."""
    from trueup.study.commands.review import review

    return review(o.here(), ids, **options)


@command(
    run=option(str, "NAME", "Some runs; by default, all."),
    question=o.QUESTION,
    judge=o.JUDGE,
    set_aside=option(list[str], "NAME", "Stop counting their labels, and queue their items again."),
    restore=option(list[str], "NAME", "Count their labels again."),
    epsilon=option(
        float, "SHARE", "The judge may be this far behind; 0.1 by default.", parser=o.amount
    ),
    **o.PAGE,
)
def annotators(**options: Any) -> Rendered:
    """Show each person's work, and whether the judge could replace one of them."""
    from trueup.study.commands.annotators import annotators

    return annotators(o.here(), **options)


@command(question=o.QUESTION, json=o.JSON)
def keep_labels(**options: Any) -> Rendered:
    """Keep the labels of a question that was reworded but means the same."""
    from trueup.study.state.labels import keep_labels

    return keep_labels(o.here(), **options)
