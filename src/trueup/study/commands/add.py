"""`add`: items in, all or nothing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from json import dumps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from trueup.core.errors import InputError, naming, suggest
from trueup.data import clients, images, limits
from trueup.data.contents import content_hash, has_text
from trueup.data.fields import field, loose
from trueup.data.files import FRAME, frame_rows, listed_rows, read_rows
from trueup.data.formats import code_page
from trueup.data.image_sources import ImageRows
from trueup.data.logs import is_trace
from trueup.data.logs.empty import nothing_to_show
from trueup.data.logs.graders import StepNames
from trueup.data.meanings import MeaningsLike
from trueup.data.spreadsheets import rounded_by_excel
from trueup.data.store.items import Item, Run, as_stored
from trueup.data.transcripts import text
from trueup.data.values import Record, Row
from trueup.labeling.annotators import file_name
from trueup.results.progress import Added
from trueup.study.commands.add_columns import AddedColumns
from trueup.study.commands.add_runs import out_of_order, period_of, rows_by_run
from trueup.study.state.added_again import TextCheck, WithoutErased, recorded_hash, run_awaiting
from trueup.study.state.agent_files import origin
from trueup.study.state.images import changed_image, with_new_images
from trueup.study.state.required_columns import SHOW, Sought
from trueup.study.state.updated_items import changed, merged, only_gained, same, with_cluster
from trueup.study.workspace import StrPath, Workspace

if TYPE_CHECKING:
    import pandas as pd

Items: TypeAlias = "StrPath | pd.DataFrame | Iterable[Any]"

_RATERS = " If each row is one person's label, name the person in a column called `annotator`."
_LOGGED = ("scores.", "labels.")  # where a log keeps verdicts and labels, which may come later


class _Input(NamedTuple):
    name: Path  # for errors
    run: str  # the default name of its run
    rows: Callable[[], Iterator[Row]]
    runs_by: str | None = None


class _NewRow(NamedTuple):
    number: int
    id: str
    record: Record
    encoded: str  # as the store holds the record


class _Shown:
    """Refuses an item that judges and annotators would see as blank."""

    def __init__(self, name: Path, show: Sequence[str]) -> None:
        self.name, self.show = name, show
        self.columns = Sought(name, show, SHOW)
        self.blank: str | None = None

    def look(self, number: int, record: Record) -> None:
        self.columns.look(record)
        if self.blank is None and (cause := nothing_to_show(record, self.show)):
            self.blank = f"{self.name}, row {number}: {cause}"
            if record.keys() & self.show:
                raise InputError(self.blank)

    def check(self) -> None:
        self.columns.check()  # first, because a mistyped name makes every item blank
        if self.blank:
            raise InputError(self.blank)


def add(
    study: Workspace,
    file: Items,
    *,
    run: str | None = None,
    runs_by: str | None = None,
    question: str | None = None,
    judge: str | Sequence[str] = (),
    reason: str | None = None,
    human: str | Sequence[str] = (),
    sampling: str | None = None,
    means: MeaningsLike = (),
    encoding: str | None = None,
) -> Added:
    """Add the items of a file, a DataFrame or a list to a run, by default named after the file.

    `runs_by` names a column, and makes one run for each of its values. An id may recur across runs.
    "timestamp:week" makes one for each week, and so do `day` and `month`.
    `judge` and `human` name columns of verdicts and labels to import, `reason` the column of the
    judge's reasons, and `sampling` how the labelled rows were chosen. `means` turns those columns'
    own values into answers, as in {"C": "yes", "0..0.5": "no"}. `encoding` is a text file's, such
    as "cp1252"; by default it is detected.
    """
    given, file = study.settings.items, fetched(file)
    runs_by = runs_by or (given.runs_by if run is None else None)
    steps = StepNames(given.leave_out_steps)
    logged = {name: q for name, q in study.settings.questions.items() if q.verdicts}
    asked = question or next(iter(logged), "")
    if usual := not (judge or human or reason) and logged.get(asked):
        question, judge, means = asked, usual.verdicts, means or usual.means
    imported = [name for one in (judge, human) for name in ([one] if isinstance(one, str) else one)]
    source = source_of(file, encoding, [*filter(None, [given.id, *given.show, *imported])], steps)
    rows = ImageRows(source.name, source.rows, given.show, given.images, given.image_hosts)
    source = source._replace(rows=rows)
    if cluster := given.cluster:
        source = source._replace(rows=lambda: ((n, with_cluster(r, cluster)) for n, r in rows()))
    if runs_by is not None and run is not None:
        raise InputError("Give --run or --runs-by, not both: the column's values name the runs.")
    name = (run_awaiting(study, source.name) or source.run) if run is None else run
    if runs_by is None and not name.strip():
        raise InputError("Give the run a name, with --run (`run=` in Python).")
    columns = partial(
        AddedColumns, study, source.name, question, judge, reason, human, sampling, means
    )
    named = Sought(source.name, () if usual else columns().columns, "the command")
    before = [each.name for each in study.store.items.runs()]
    add_run = partial(_add_run, study, origin(study))
    with study.store.db.writing():
        if runs_by is None:
            done = add_run(source._replace(run=name), columns(), named, run is not None)
        else:
            with rows_by_run(study, source.name, source.rows(), runs_by) as runs:
                inputs = (_Input(source.name, *each, runs_by) for each in runs.items())
                done = Added.of([add_run(own, columns(), named, True) for own in inputs])
        named.check()
    of_runs = [f"{each.run}: {note}" for each in done.runs for note in each.notes]
    notes = list(rows.notes)
    if runs_by and (late := out_of_order(before, [each.run for each in done.runs])):
        notes.append(late)
    if isinstance(file, list) and (cut := clients.cut_short(file)):
        notes.append(cut)
    if listed := ", ".join(map(repr, sorted(steps.doubtful)[:20])):
        notes.append(
            f"Transcripts show steps that come after a reply: {listed}. If one is a grader, it "
            "gives its verdict away. Then remove the run, list the step in `leave_out_steps` under "
            "[items] in trueup.toml, and add the file again."
        )
    if isinstance(file, str | PathLike) and not encoding and (page := code_page(Path(file))):
        notes.append(
            f"{source.name} is not UTF-8, and was read as {page}. If its accents or symbols look "
            "wrong, remove the run and add the file again with --encoding."
        )
    return replace(done, notes=(*notes, *done.notes, *of_runs))


def _add_run(
    study: Workspace,
    made_by: dict[str, object],
    source: _Input,
    columns: AddedColumns,
    named: Sought,
    may_pool: bool,
) -> Added:
    run = study.store.items.open_run(source.run)
    rows = WithoutErased(study, run.name, source.rows)
    file = _file_name(study, source)
    with study.store.sharing.adding(run, file, runs_by=source.runs_by, **made_by):
        done = _add_rows(study, run, source._replace(rows=rows), columns, named, may_pool)
    return replace(done, notes=rows.notes)


def _file_name(study: Workspace, source: _Input) -> str:
    name = str(source.name)
    return name if name in (FRAME, clients.LIST) else file_name(source.name, study.path)


def _add_rows(
    study: Workspace,
    before: Run,
    source: _Input,
    columns: AddedColumns,
    named: Sought,
    may_pool: bool,
) -> Added:
    shown = _Shown(source.name, study.settings.items.show)
    seen: set[int] = set()
    rows = _identified(study, before, source, columns.columns)
    for batch in limits.batches(rows, size=lambda row: len(row.encoded), count=2000):
        keys = _store(study, before, source, batch, columns, shown)
        seen.update(keys)
        if columns.columns:
            for key, row in zip(keys, batch, strict=True):
                named.look(row.record)
                columns.read(key, row.number, row.record)
            columns.store_verdicts(before)
    after = study.run(before.name)
    added = after.items - before.items
    shown.check()
    if not may_pool and added and len(seen) < after.items:
        raise InputError(
            f"{source.name} would be pooled with other items in the run {after.name!r}. "
            f"Give --run with a new name, or --run {after.name} to pool them."
        )
    verdicts, labels = columns.finish(after)
    return Added(after.name, added, len(seen) - added, after.items, verdicts, labels)


def source_of(file: Items, encoding: str | None, columns: list[str], steps: StepNames) -> _Input:
    if isinstance(file, str | PathLike):
        rows = partial(read_rows, file, encoding=encoding, columns=columns, steps=steps)
        return _Input(Path(file), Path(file).stem, rows)
    if isinstance(file, list):
        return _Input(Path(clients.LIST), "", partial(listed_rows, file, steps))
    return _Input(Path(FRAME), "", partial(frame_rows, cast("pd.DataFrame", file), steps))


def fetched(file: Items) -> Items:
    """Items that can be read more than once: a path, a DataFrame or a list of records."""
    if isinstance(file, str | PathLike) or (hasattr(file, "iloc") and hasattr(file, "columns")):
        return file
    with naming(clients.LIST):
        return clients.records(file)


def _store(
    study: Workspace,
    run: Run,
    source: _Input,
    rows: list[_NewRow],
    added: AddedColumns,
    shown: _Shown,
) -> list[int]:
    """Store the rows that are new, and give every row's item key."""
    items = study.store.items
    stored = items.find(run, (row.id for row in rows))
    new: dict[str, Item] = {}
    keys, encoded, restored, check = [], [], [], TextCheck(study)
    first, updated = items.next_key(), dict[int, str]()
    for number, id, record, as_text in rows:
        if (item := stored[id] if id in stored else new.get(id)) is None:
            item = new[id] = Item(first + len(new), id, run.items, record)
            encoded.append((item.key, id, as_text))
            shown.look(number, record)
        elif not has_text(item.record):
            column = check.difference(item.record, record)
            if column in study.settings.items.evidence and _overlaps(source, record):
                keys.append(item.key)  # the export that has this score gives the text
                continue
            if column:
                raise InputError(
                    f"{source.name}, row {number}: the id {id!r} differs in {column!r} from the "
                    f"item that record/ has in the run {run.name!r}. Add the file that the run "
                    "was made from, or give this one another --run."
                )
            restored.append((item.key, as_text))
        elif image := changed_image(item.record, record):
            raise InputError(
                f"{source.name}, row {number}: the run {run.name!r} already has the id {id!r}, "
                f"with another image at {image!r:.200}. Give the file another --run."
            )
        elif item.record != record:
            place = f"{source.name}, row {number}: the run {run.name!r} already has the id {id!r}"
            whole = _updated(study, source, item.record, record, added, place)
            whole = with_new_images(whole, record) or whole
            if whole != item.record:
                updated[item.key] = as_stored(whole)
        keys.append(item.key)
    items.add(run, encoded)
    items.restore(restored)
    items.update([*updated.items()])
    return keys


def _overlaps(source: _Input, record: Record) -> bool:
    """Whether other exports may hold the same item, as it was at another time."""
    return is_trace(record) or bool(period_of(source.runs_by))


def _updated(
    study: Workspace, source: _Input, old: Record, new: Record, added: AddedColumns, place: str
) -> Record:
    """A stored item, with what a later export adds to it, such as a tag or a score."""
    new = {name: value for name, value in new.items() if name != images.KEY}
    column = changed(old, new, study.settings)
    if _overlaps(source, new):
        if column:
            raise InputError(
                f"{place}, with other content in {column!r}. If the first export cut it short, "
                "remove the run and add this file. Otherwise leave the row out."
            )
        return dict(merged(old, new))
    if not (differing := _difference(old, new, added)):
        return old
    if column or not only_gained(_content(old, added.columns), _content(new, added.columns)):
        raise InputError(
            f"{place}, with other content in {column or differing!r}. Give this row another id, "
            f"or the file another --run.{_RATERS if added.humans else ''}"
        )
    return dict(merged(old, new))


def _content(record: Record, imported: Collection[str]) -> Record:
    """The item's columns, without any verdicts and labels."""
    content = {loose(name): v for name, v in record.items() if v is not None and name != images.KEY}
    for name in imported:
        content.pop(loose(name), None)
        if name.startswith(_LOGGED):
            content = {key: v for key, v in content.items() if f"{key}." not in _LOGGED}
    return content


def _difference(stored: Record, given: Record, added: AddedColumns) -> str | None:
    imported = added.ignored(stored, given)
    old, new = _content(stored, imported), _content(given, imported)
    # A file of verdicts or labels need not repeat the items' other columns.
    differing = (
        name for name in (new if imported else old | new) if old.get(name) != new.get(name)
    )
    return next((name for name in differing if not same(old.get(name), new.get(name))), None)


def _identified(
    study: Workspace, run: Run, source: _Input, imported: list[str]
) -> Iterator[_NewRow]:
    column = study.settings.items.id
    if column is None:
        yield from _numbered(study, run, source, imported)
        return
    for number, record in source.rows():
        value = field(record, column)
        id = text(value).strip()
        if value is None or not id or isinstance(value, list | dict):
            fix = "Fill it in." if column in record else suggest(column, record)
            raise InputError(
                f"{source.name}, row {number}: no id in {column!r}. {fix} "
                "Without `id` in trueup.toml, trueup numbers the items itself."
            )
        if rounded_by_excel(id):
            raise InputError(
                f"{source.name}, row {number}: Excel has rounded the id to {id!r}. "
                "Export the file again with that column as text."
            )
        yield _NewRow(number, id, record, as_stored(record))


def _numbered(study: Workspace, run: Run, source: _Input, imported: list[str]) -> Iterator[_NewRow]:
    """Ids for rows that have none. Equal rows stay separate items, unless a file is added again.

    A file counts as added again if it holds all the rows of an earlier one, or only rows of it.
    """

    period = period_of(source.runs_by)  # then exports overlap, and a row is known by its time

    def whole_hash(record: Record) -> bytes:
        own = _content(record, [*imported, "timestamp"] if is_trace(record) else imported)
        if period:
            shown = content_hash(record, study.settings.items.show)
            own = {"at": text(field(record, period[0])), "shown": shown}
        return blake2b(dumps(own, sort_keys=True).encode()).digest()[:16]

    row_hash = recorded_hash(study, run) or whole_hash
    count = run.items
    files: dict[int, Counter[bytes]] = defaultdict(Counter)
    held: dict[bytes, list[tuple[int, str]]] = defaultdict(list)
    for item in study.store.items.stream(run):
        files[item.file][hashed := row_hash(item.record)] += 1
        held[hashed].insert(0, (item.file, item.id))
        if (end := item.id.removeprefix(f"{run.name}-")).isdecimal():
            count = max(count, int(end))  # removed items leave gaps
    given = Counter(row_hash(record) for _, record in source.rows()) if files else Counter()
    again = {file for file, hashes in files.items() if period or hashes <= given}
    if sum((files[file] for file in again), Counter[bytes]()) != given:
        again |= {file for file, hashes in files.items() if given <= hashes}
    for number, record in source.rows():
        equal = held.get(row_hash(record), []) if again else []
        while equal and equal[-1][0] not in again:
            equal.pop()
        count += not equal
        id = equal.pop()[1] if equal else f"{run.name}-{count}"
        yield _NewRow(number, id, record, as_stored(record))
