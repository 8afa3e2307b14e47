"""Commands that send a sample to annotators and get their labels."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from trueup.cli import shared as o
from trueup.cli.command import argument, command, flag, option, study_command
from trueup.cli.output import say

ALL_RUNS = option(str, "NAME", "One run; by default, all.")
URL = option(str, None, "Your own Label Studio. Its token is read from LABEL_STUDIO_API_KEY.")


sample = study_command(
    "trueup.study.commands.sample:sample",
    "Choose N more items to label: those that narrow the intervals most.",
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
)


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


push = study_command(
    "trueup.study.commands.push_pull:push",
    "Send the sample to Label Studio, or to a sheet.",
    ids=argument(list[str], "Further items to label. They count as hand-picked.", None),
    run=ALL_RUNS,
    question=o.QUESTION,
    sheet=option(Path, "FILE", "Write a .csv or .xlsx sheet, or a .json to import, instead."),
    overlap=option(float, "SHARE", "Give this share of a round to two annotators.", 0),
    url=URL,
)


pull = study_command(
    "trueup.study.commands.push_pull:pull",
    "Get labels from Label Studio, or from a file.",
    file=argument(Path, "A filled sheet or a Label Studio export.", None),
    run=ALL_RUNS,
    encoding=o.TABLE["encoding"],
    url=URL,
)


review = study_command(
    "trueup.study.commands.review:review",
    "Queue ties, skips and doubted labels for a second look.",
    doubted=argument(list[str], "Items whose label you doubt.", None, metavar="ids"),
    run=ALL_RUNS,
    question=o.QUESTION,
    seed=o.SEED,
)


annotators = study_command(
    "trueup.study.commands.annotators:annotators",
    "Show each person's work, and whether the judge could replace one of them.",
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


keep_labels = study_command(
    "trueup.study.state.labels:keep_labels",
    "Keep the labels of a question that was reworded but means the same.",
    question=o.QUESTION,
)
