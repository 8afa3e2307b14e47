"""How much trueup reads before it refuses. docs/files.md states the same figures."""

from trueup.core.errors import InputError

MB = 1 << 20
ITEM = 64 * MB  # one text, or one line of a CSV file
COLUMNS = 16_384  # as in Excel
DEPTH = 100  # lists and objects inside one another
DOCUMENT = 1024 * MB  # what is read whole: one JSON document, or a workbook once unpacked
ARCHIVE = 8192 * MB  # an Inspect archive once unpacked, which is read a sample at a time


def check_size(size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{what} is over the limit of {limit // MB:,} MB. {fix}")


def check_item(size: int, what: str) -> None:
    check_size(size, ITEM, what, "Shorten it, or leave it out.")
