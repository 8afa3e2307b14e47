"""Which reader a file needs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from trueup.core.errors import InputError
from trueup.data import limits, logs, text
from trueup.data.documents import documents
from trueup.data.entries import entries
from trueup.data.logs.graders import StepNames
from trueup.data.tables import delimited
from trueup.data.tables.grid import Grid
from trueup.data.values import Row, embedded

Format = Literal["delimited", "workbook", "parquet", "json", "inspect"]

_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected workbook. Save it as .xlsx or CSV.",
    b"\x1f\x8b": "it is compressed. Unpack it with gunzip.",
    b"%PDF-": "it is a PDF. Export the items as CSV or JSONL.",
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the file with `git lfs pull`.",
}


def recognise(path: Path) -> Format:
    if path.exists() and not path.is_file():
        raise InputError("it is not a file. Save the items in one file, and name that.")
    with path.open("rb") as file:
        start = file.read(256)
    for magic, cause in _REFUSED.items():
        if start.startswith(magic):
            raise InputError(cause)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith(b"PK\x03\x04"):
        return _archive(path)
    if path.suffix.lower() in text.JSON_SUFFIXES:
        return "json"
    # Whatever the encoding, the first visible ASCII character tells JSON from a header.
    bracket = next((chr(byte) in "[{" for byte in start if 32 < byte < 127), False)
    return "json" if bracket and path.suffix.lower() not in (".csv", ".tsv") else "delimited"


def code_page(path: Path) -> str | None:
    """The encoding that a table is taken to have, unless it is Unicode."""
    name = text.detected(path) if recognise(path) == "delimited" else "utf-8"
    return None if name.lower().startswith("utf") else name


def _archive(path: Path) -> Format:
    from trueup.data import archives

    with archives.opened(path) as archive:
        names, size = set(archive.namelist()), archives.unpacked_size(archive)
    if "xl/workbook.xml" in names:
        limits.check_size(size, limits.DOCUMENT, "once unpacked, it", "Save it as CSV.")
        return "workbook"
    if names & {"header.json", "_journal/start.json"}:
        limits.check_size(size, limits.ARCHIVE, "once unpacked, it", "Log fewer samples a file.")
        return "inspect"
    raise InputError("it is an archive, but no .xlsx or Inspect log. Unpack it, or save it as CSV.")


def _sheet(path: Path, form: Format, encoding: str | None) -> Grid:
    if form == "delimited":
        return delimited.read(path, encoding)
    from trueup.data.tables import workbook

    return workbook.read(path)


def _sheet_rows(grid: Grid, steps: StepNames | None) -> Iterator[Row]:
    if not (own := logs.export_names(grid.first)):
        return grid.rows()
    rows = grid.rows()
    cells = ((n, {own.get(k, k): embedded(v) or None for k, v in row.items()}) for n, row in rows)
    return logs.items(cells, steps)


def rows(
    path: Path, encoding: str | None, columns: Sequence[str] = (), steps: StepNames | None = None
) -> Iterator[Row]:
    match form := recognise(path):
        case "json":
            found = logs.items(entries(documents(path, encoding), columns), steps)
        case "inspect":
            found = logs.items(logs.inspect.archive_logs(path))
        case "parquet":
            from trueup.data.tables import parquet

            found = logs.items(parquet.rows(path), steps)
        case _:
            found = _sheet_rows(_sheet(path, form, encoding), steps)
    return filled(found)


def filled(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows that hold anything, with None for each blank cell."""
    empty = True
    for number, record in rows:
        kept = False
        for name, value in record.items():
            if isinstance(value, str) and (not value or value.isspace()):
                record[name] = None
            elif value is not None:
                kept = True
        if kept:
            empty = False
            yield number, record
    if empty:
        raise InputError(NO_ITEMS)


NO_ITEMS = "it holds no items. Check that it is the right file, and was saved in full."
