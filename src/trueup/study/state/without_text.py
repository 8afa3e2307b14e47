"""Working in a clone whose items came from record/, and so have no text."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING

from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.data.record.columns import Columns, input_name
from trueup.data.store.events import FileAdded
from trueup.data.store.items import Run
from trueup.study.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_CATEGORIES = 40  # the model keeps this many values of a column, and breaks ties by their spelling


def record_columns(study: Workspace) -> Columns:
    settings = study.settings
    needed, public = list(settings.items.evidence), set[str]()
    for question in settings.questions.values():
        needed += question.stakes
        if costs := question.costs:
            public.update(question.answers, costs.positive, costs.free)
            for cell in costs.cell:
                public.update(cell.decision, *cell.where.values())
    folded = sorted({str(fold(value)) for value in public})
    return Columns(settings.items.show, tuple(needed), settings.items.cluster, tuple(folded))


def as_in_every_clone(study: Workspace, name: str, column: pd.Series) -> pd.Series:
    """A column of the items, hashed as in record/ wherever its text could change a figure."""
    sharing, columns = study.store.sharing, record_columns(study)
    if name not in columns.names or not sharing.clone():
        return column
    many = name in columns.shown and name in columns.needed
    if sharing.lacks_text() or (many and column.astype("str").nunique() > _CATEGORIES):
        return column.map(lambda value: columns.value(name, value))
    return column


def inputs_as_in_every_clone(study: Workspace, inputs: pd.Series) -> pd.Series:
    lacking = study.store.sharing.lacks_text()
    return inputs.map(input_name, na_action="ignore").astype("str") if lacking else inputs


def data_files(study: Workspace, run: Run) -> dict[str, str | None]:
    """The files with the text that the run lacks, where known, each with its --runs-by."""
    lacking = study.store.items.without_text(run)
    added = study.store.db.events(FileAdded) if lacking else []
    return {e.file: e.runs_by for e in added if not lacking.isdisjoint(e.items)}


def restoring_commands(study: Workspace, run: Run) -> list[str]:
    return [
        shlex.join(["trueup", "add", file, *(("--runs-by", by) if by else ("--run", run.name))])
        for file, by in (data_files(study, run) or {"FILE": None}).items()
    ]


def no_text(study: Workspace, run: Run) -> InputError:
    commands = " and ".join(f"`{command}`" for command in restoring_commands(study, run))
    return InputError(
        f"This needs the text of the run {run.name!r}, which record/ does not hold. "
        f"Add its data file: {commands}."
    )


def require_text(study: Workspace, run: Run, items: Iterable[int]) -> None:
    if (lacking := study.store.items.without_text(run)) and not lacking.isdisjoint(items):
        raise no_text(study, run)
