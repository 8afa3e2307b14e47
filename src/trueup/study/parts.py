"""Train, dev and test: dealing labels into parts, and remembering what a judge's maker has seen."""

from collections.abc import Iterable
from itertools import accumulate

from trueup.core.questions import Question, digest
from trueup.core.records import PART_SHARES
from trueup.data.fields import field
from trueup.data.store.items import Item, Run
from trueup.data.store.verdicts import Version
from trueup.study.truth import labels, wordings
from trueup.study.workspace import Workspace


def deal(study: Workspace, keys: Iterable[int], *, test: bool = True) -> None:
    """Give each item its part for good. A cluster shares one, and so does an id across runs."""
    cluster = study.settings.items.cluster
    shares = {part: share for part, share in PART_SHARES.items() if test or part != "test"}
    edges = list(zip(shares, accumulate(shares.values()), strict=True))

    def part(item: Item) -> str:
        group = field(item.record, cluster) if cluster else None
        name = digest("part", str(item.id if group is None else group))
        draw = int(name[:8], 16) / 16**8 * edges[-1][1]
        return next(part for part, edge in edges if draw < edge)

    study.store.batches.deal({key: part(item) for key, item in study.store.items.get(keys).items()})


def record_shown(study: Workspace, question: Question, run: Run, *, test: bool = False) -> None:
    """Note that the run's train and dev labels, or all of them, were put before the user.

    Call it before showing any of them: seeing the mistakes also tells about the rest.
    """
    batches = sorted({each.batch for each in labels(study, question, run) if each.batch})
    detail = {"wording": question.wording, "batches": batches, "test": test}
    if batches and all(event.detail != detail for event in study.store.db.events("shown")):
        study.store.db.record("shown", **detail)


def shown_before(study: Workspace, question: Question, judge: Version | None) -> dict[int, bool]:
    """The batches whose labels were shown before `judge` was made, and whether test ones were."""
    same = wordings(study, question)
    shown: dict[int, bool] = {}
    for event in study.store.db.events("shown"):
        if judge and event.clock < judge.made and event.detail["wording"] in same:
            for batch in event.detail["batches"]:
                shown[batch] = shown.get(batch, False) or event.detail["test"]
    return shown
