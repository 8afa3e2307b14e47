"""`add`: items in, all or nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from json import dumps
from os import PathLike
from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.data.fields import field, loose
from trueup.data.files import read_rows
from trueup.data.meanings import MeaningsLike
from trueup.data.spreadsheets import rounded_by_excel
from trueup.data.store.items import Item, Record, Run
from trueup.data.transcripts import text
from trueup.report.pages.progress import Added
from trueup.study.commands.add_columns import Brought
from trueup.study.state.required_columns import SHOW, Sought
from trueup.study.workspace import StrPath, Workspace

Row = tuple[int, str, Record]  # its number in the file, its id, and its columns
_LOGGED = ("scores.", "labels.")  # where a log keeps verdicts and labels, which may come later


def add(
    study: Workspace,
    file: StrPath,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | Sequence[str] = (),
    reason: str | None = None,
    human: str | Sequence[str] = (),
    sampling: str | None = None,
    means: MeaningsLike = (),
) -> Added:
    """Add a file's items to a run, which is named after the file unless `run` is given.

    `judge` and `human` name columns of verdicts and labels to bring along, `reason` the column of
    the judge's reasons, and `sampling` how the labelled rows were chosen. `means` turns those
    columns' own values into answers, as in {"C": "yes", "0..0.5": "no"}.
    """
    if not isinstance(file, str | PathLike):
        raise InputError("`add` takes a file's path. Save a frame first, as with `to_parquet`.")
    path, store = Path(file), study.store
    if run is not None and not run.strip():
        raise InputError("A run's name cannot be empty.")
    brought = Brought(study, path, question, judge, reason, human, sampling, means)
    with store.db.writing():
        before = store.items.open_run(run or path.stem)
        rows = _identified(study, before, path, brought.columns)
        shown = Sought(path, study.settings.items.show, SHOW)
        named = Sought(path, brought.columns, "the command")
        met: set[int] = set()
        while chunk := list(islice(rows, 2000)):
            keys = _store(study, before, path, chunk, brought.columns, shown)
            met.update(keys)
            if brought.columns:
                for key, (number, _, record) in zip(keys, chunk, strict=True):
                    named.look(record)
                    brought.read(key, number, record)
                brought.store_verdicts(before)
        if not met:
            raise InputError(f"{path} holds no items.")
        after = study.run(before.name)
        added = after.items - before.items
        shown.check()
        named.check()
        if run is None and added and len(met) < after.items:
            raise InputError(
                f"{path} would be pooled with other items in the run {after.name!r}. "
                f"Give --run with a new name, or --run {after.name} to pool them."
            )
        verdicts, labels = brought.finish(after)
    return Added(after.name, added, len(met) - added, after.items, verdicts, labels)


def _store(
    study: Workspace, run: Run, path: Path, rows: list[Row], apart: list[str], shown: Sought
) -> list[int]:
    """Store the rows that are new, and give every row's item key."""
    items = study.store.items
    known = items.find(run, (id for _, id, _ in rows))
    new: list[Item] = []
    first = items.next_key()
    for number, id, record in rows:
        if id not in known:
            known[id] = Item(first + len(new), id, run.items, record)
            new.append(known[id])
            shown.look(record)
        elif (column := _difference(known[id].record, record, apart)) is not None:
            raise InputError(
                f"{path}, row {number}: the run {run.name!r} already has the id {id!r}, with other "
                f"content in {column!r}. Give this row another id, or the file another --run."
            )
    items.add(run, new)
    return [known[id].key for _, id, _ in rows]


def _content(record: Record, apart: Collection[str]) -> Record:
    """What makes the item what it is: its columns, without any verdicts and labels."""
    content = {loose(name): v for name, v in record.items() if v is not None}
    for name in apart:
        content.pop(loose(name), None)
        if name.startswith(_LOGGED):
            content = {key: v for key, v in content.items() if f"{key}." not in _LOGGED}
    return content


def _difference(stored: Record, given: Record, apart: list[str]) -> str | None:
    if stored == given:
        return None
    old, new = _content(stored, apart), _content(given, apart)
    # A file of verdicts or labels need not repeat the items' other columns.
    differing = (name for name in (new if apart else old | new) if old.get(name) != new.get(name))
    # The number 7 in a log is the text 7 in a CSV file.
    return next((name for name in differing if text(old.get(name)) != text(new.get(name))), None)


def _identified(study: Workspace, run: Run, path: Path, apart: list[str]) -> Iterator[Row]:
    column = study.settings.items.id
    if column is None:
        yield from _numbered(study, run, path, apart)
        return
    for number, record in read_rows(path):
        value = field(record, column)
        id = text(value).strip()
        if value is None or not id or isinstance(value, list | dict):
            fix = "Fill it in." if column in record else suggest(column, record)
            raise InputError(
                f"{path}, row {number}: no id in {column!r}. {fix} "
                "Without `id` in trueup.toml, trueup numbers the items itself."
            )
        if rounded_by_excel(id):
            raise InputError(
                f"{path}, row {number}: Excel has rounded the id to {id!r}. "
                "Export the file again with that column as text."
            )
        yield number, id, record


def _numbered(study: Workspace, run: Run, path: Path, apart: list[str]) -> Iterator[Row]:
    """Ids for rows that have none. Equal rows stay separate items, unless a file comes again.

    A file comes again when it holds all the rows of an earlier one, or only rows of it.
    """

    def mark(record: Record) -> bytes:
        return blake2b(dumps(_content(record, apart), sort_keys=True).encode()).digest()[:16]

    files: dict[int, Counter[bytes]] = defaultdict(Counter)
    held: dict[bytes, list[tuple[int, str]]] = defaultdict(list)
    for item in study.store.items.stream(run):
        files[item.file][marked := mark(item.record)] += 1
        held[marked].insert(0, (item.file, item.id))
    given = Counter(mark(record) for _, record in read_rows(path)) if files else Counter()
    again = {file for file, marks in files.items() if marks <= given}
    if sum((files[file] for file in again), Counter[bytes]()) != given:
        again |= {file for file, marks in files.items() if given <= marks}
    count = run.items
    for number, record in read_rows(path):
        twins = held.get(mark(record), []) if again else []
        while twins and twins[-1][0] not in again:
            twins.pop()
        count += not twins
        yield number, twins.pop()[1] if twins else f"{run.name}-{count}", record
