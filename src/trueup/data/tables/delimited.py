"""CSV and TSV."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from trueup.core.errors import InputError
from trueup.data import limits, text
from trueup.data.tables.grid import Cells, Grid, grid

# Text that a spreadsheet would run is written behind one more apostrophe, and read without it.
FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")

_SEPARATORS = "\t;,|"
_TITLE = re.compile(r"\A(?:(?:[^\t;,|\n]|, | \| ){0,200}\n){1,5}\n")  # prose, then a blank line


def read(path: Path, encoding: str | None) -> Grid:
    return grid(_rows(path, encoding))


def _rows(path: Path, encoding: str | None) -> Iterator[Cells]:
    lines = text.lines(path, encoding)
    top = list(itertools.islice(lines, 20))
    # This is the sniffer of pandas' `sep=None`, which would show it a title in place of a header.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    untitled = _TITLE.sub("", "".join(top)).split("\n")
    line = next((line for line in untitled if set(line[:1000]) & set(_SEPARATORS)), ",")
    dialect = sniffer.sniff(line[:1000].replace("'", ""), _SEPARATORS)
    separator, spaced = dialect.delimiter, dialect.skipinitialspace
    csv.field_size_limit(max(csv.field_size_limit(), limits.ITEM))
    guarded = False

    def watched() -> Iterator[str]:
        nonlocal guarded
        for line in itertools.chain(top, lines):
            guarded = guarded or "'" in line
            yield line

    number = 0
    try:
        for cells in csv.reader(
            watched(), delimiter=separator, skipinitialspace=spaced, strict=True
        ):
            number += 1
            if guarded:
                guarded = False
                cells = [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]
            yield cells
    except csv.Error as error:
        if "limit" in str(error):
            limits.check_item(limits.ITEM + 1, f"a cell in row {number + 1}")
        raise InputError(
            f"row {number + 1} has a quote that is not closed, or text after it ({error}). If the "
            'file was cut short, save it again; otherwise write each quote inside a cell as "".'
        ) from None
