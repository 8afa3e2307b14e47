"""Labelling with no API access: write a sheet or an import file, and read it back filled."""

import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from trueup.core.errors import InputError
from trueup.core.records import Label
from trueup.data.drafts import write_text
from trueup.data.files import read_text
from trueup.data.gitignore import ignore_file
from trueup.data.spreadsheets import write_table
from trueup.data.text import StrPath
from trueup.labeling import form
from trueup.labeling.annotations import collect, from_minimal
from trueup.labeling.bundles import bundled
from trueup.labeling.queues import Collected, Queue
from trueup.labeling.sheet_reader import read_sheet
from trueup.labeling.sheet_writer import write_blank

_SHEETS = (".csv", ".tsv", ".xlsx")


def write_sheet(path: Path | str, queues: Sequence[Queue]) -> list[Path]:
    """Write a sheet or, for `.json`, a Label Studio import file and config for each queue.

    Gives the files written. One that holds anything but unlabelled tasks is never replaced.
    """
    path = Path(path)
    queues = [queue for queue in queues if queue.tasks]
    if not queues:
        raise InputError(f"There are no tasks to write to {path}. Run `trueup sample N` first.")
    if path.suffix.lower() == ".json":
        return _write_imports(path, queues)
    if path.suffix.lower() not in _SHEETS:
        raise InputError(
            f"{path}: end a sheet's name in .xlsx, .csv or .tsv, or in .json for a file to import "
            "into Label Studio."
        )
    write_blank(path, queues)
    ignore_file(path)
    return [path]


def read_labels(
    path: StrPath,
    queues: Sequence[Queue],
    known: Iterable[Label] = (),
    *,
    folder: Path | None = None,
    encoding: str | None = None,
    removed: Collection[str] = (),
) -> Collected:
    """The labels in a filled sheet, or in a Label Studio export in JSON or JSON-MIN.

    `known` holds the labels read so far, oldest first, to detect edits and deletions. A sheet
    that names nobody is credited to its path from `folder`. Rows of `removed` tasks are ignored.
    """
    path = Path(path)
    if path.suffix.lower() != ".json":
        return read_sheet(path, queues, known, folder or path.parent, encoding, removed)
    again = "Export the project again from Label Studio, as JSON."
    tasks = _json(path, encoding)
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise InputError(f"{path} is not a list of Label Studio tasks. {again}")
    if any("parts" in task and form.KEY in task for task in tasks):
        raise InputError(f"{path}: JSON-MIN has no answers for pages of several items. {again}")
    try:
        whole = (
            task if isinstance(task.get("data"), dict) else from_minimal(task) for task in tasks
        )
        found = collect(whole, queues, known)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "is damaged"
        raise InputError(f"{path}: an annotation {cause}. {again}") from None
    if tasks and found.counts["foreign tasks"] == len(tasks):
        raise InputError(
            f"{path} holds none of this study's tasks. Export the project that `trueup push` "
            "made. To bring in other labels, use `trueup add` with their --sampling."
        )
    return found


def _write_imports(path: Path, queues: Sequence[Queue]) -> list[Path]:
    import pandas as pd

    written = []
    for number, queue in enumerate(queues, 1):
        tasks = path if len(queues) == 1 else path.with_stem(f"{path.stem}-{number}")
        config = tasks.with_suffix(".xml")
        if tasks.exists() and not _is_import(_json(tasks)):
            raise InputError(f"{tasks} may hold labels, so it was left alone. Choose another name.")
        if config.exists() and form.MARKER not in read_text(config):
            raise InputError(
                f"{config} already exists, and is not a trueup config. Use another name."
            )
        write_table(
            pd.DataFrame({"data": [form.task_data(queue, t) for t in bundled(queue.tasks)]}), tasks
        )
        write_text(config, form.config(queue))
        ignore_file(tasks)
        ignore_file(config)
        written += [tasks, config]
    return written


def _is_import(tasks: object) -> bool:
    return isinstance(tasks, list) and all(
        isinstance(task, dict) and list(task) == ["data"] and form.KEY in str(task)
        for task in tasks
    )


def _json(path: Path, encoding: str | None = None) -> object:
    try:
        return json.loads(read_text(path, encoding=encoding))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: this is not valid JSON ({error.msg}). If a download was "
            "cut short, export the project again."
        ) from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a Label Studio export.") from None
