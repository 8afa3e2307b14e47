"""Dealing labels into train, dev and test."""

from collections.abc import Iterable
from itertools import accumulate

from trueup.core.questions import digest
from trueup.core.records import PART_SHARES
from trueup.data.fields import field
from trueup.data.store.items import Item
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
