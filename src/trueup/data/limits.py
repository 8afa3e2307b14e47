"""How much trueup reads before it refuses. docs/guides/files.md states the same figures."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from trueup.core.errors import InputError

T = TypeVar("T")

MB = 1 << 20
BATCH = 16 * MB  # the text held at one time while items are streamed
ITEM = 64 * MB  # one text, or one line of a CSV file
IMAGE = 20 * MB  # one image. An item's images together are limited by ITEM
COLUMNS = 16_384  # as in Excel
DEPTH = 100  # lists and objects inside one another
DOCUMENT = 1024 * MB  # what is read whole: one JSON document, or a workbook once unpacked
ARCHIVE = 8192 * MB  # an Inspect archive once unpacked, which is read a sample at a time


def check_size(size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{what} is over the limit of {limit // MB:,} MB. {fix}")


def check_item(size: int, what: str) -> None:
    check_size(size, ITEM, what, "Shorten it, or leave it out.")


def batches(items: Iterable[T], *, size: Callable[[T], int], count: int) -> Iterator[list[T]]:
    """Lists of up to `count` items. A list ends early once its items' sizes reach BATCH.

    >>> list(batches([1, 2, 3, BATCH, 4], size=int, count=3)) == [[1, 2, 3], [BATCH], [4]]
    True
    """
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == count or total >= BATCH:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
