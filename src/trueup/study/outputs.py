"""Writing a result to a file. It replaces an earlier result, and never anything else."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.core.errors import InputError
from trueup.core.results import Rendered
from trueup.data import gitignore
from trueup.data.drafts import write_text
from trueup.data.spreadsheets import Parts, write_parts
from trueup.data.text import StrPath

if TYPE_CHECKING:
    import pandas as pd


def write_page(result: Rendered, path: Path) -> None:
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{path} is not an HTML file, so it was left alone. End the name in .html."
        )
    write_text(path, result.to_html())
    gitignore.ignore_file(path)


def write_rows(table: pd.DataFrame | Parts, file: StrPath, *, ids: Sequence[str] = ()) -> None:
    """An earlier result has the same last column, and no column that this one lacks.

    Only the columns of unfinished work may be gone: a judge's sample, and labels given early.
    """
    from trueup.data.files import read_rows

    parts = table if isinstance(table, Parts) else Parts.of(table)
    if Path(file).is_file() and Path(file).stat().st_size:
        from trueup.validation.table.sample_columns import EARLY, JUDGED  # it loads pandas

        try:
            held = {name for name in next(read_rows(file))[1] if JUDGED not in name} - {EARLY}
        except InputError:
            held = set()
        if not {parts.names[-1]} <= held <= set(parts.names):
            raise InputError(
                f"{file} holds something other than an earlier result of this kind, so it was "
                "left alone. Choose another name, or delete it first."
            )
    write_parts(parts, file, ids=ids)
    gitignore.ignore_file(Path(file))
