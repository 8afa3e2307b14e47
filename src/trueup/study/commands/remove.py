"""`remove`: take out a run, what one file added, a judge's imported verdicts, or an item."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.data.contents import content_hash
from trueup.data.record.changes import FOLDER, held_lines
from trueup.data.record.export import Export
from trueup.data.record.lines import Line
from trueup.data.record.merged_items import keep_names
from trueup.data.record.private import TextFiles
from trueup.data.record.removals import Removals, erased_id
from trueup.data.store.events import (
    FileAdded,
    ItemErased,
    Leaked,
    RemovalUndone,
    RowsRemoved,
    VerdictsAdded,
)
from trueup.data.store.items import Run
from trueup.data.store.removal import Removal, Selection
from trueup.labeling.annotators import file_name
from trueup.report.format import clipped, count
from trueup.results.remove import Removed
from trueup.study.state import erasure
from trueup.study.state.exchange import exchanging, untold
from trueup.study.state.labels import versions
from trueup.study.state.leakage.kept import keep_leakage
from trueup.study.state.lineage import twin_keys
from trueup.study.state.locks import renumbering
from trueup.study.state.removed_tasks import noting_removed_tasks
from trueup.study.state.without_text import record_columns
from trueup.study.workspace import StrPath, Workspace

# The run, id and content of each item that shows the same as an erased one. None if none is erased.
Twins = list[tuple[str, str, str]]


def remove(
    study: Workspace,
    *,
    run: str | None = None,
    file: StrPath | None = None,
    judge: str | None = None,
    item: str | Sequence[str] = (),
    question: str | None = None,
    undo: bool = False,
    yes: bool = False,
    dry_run: bool = False,
) -> Removed:
    """Remove a `run`, what a `file` added, the verdicts imported as `judge`, or an `item` by id.

    With any of the last three, `run` limits it to that run. An item's text is also erased from the
    cache, the study's pages and sheets, and its Label Studio. Labels go only if `yes` is true.
    `undo` takes back the latest removal with these options, except of an `item`. `dry_run` only
    says what would happen.
    """
    ids = [str(item)] if isinstance(item, str | int) else list(map(str, item))
    named = [bool(ids), file is not None, judge is not None]
    given = {"run": run, "file": file and file_name(Path(file), study.path), "judge": judge}
    options = {key: str(to) for key, to in (given | {"question": question}).items() if to}
    if undo and ids:
        raise InputError("An erased item's text is gone, so --item cannot be undone.")
    if undo:
        return _undo(study, options, dry_run)
    if sum(named) > 1 or not (any(named) or run):
        raise InputError("Say what to remove, with one of --run, --file, --judge and --item.")
    if question is not None and judge is None:
        raise InputError("--question limits --judge to one question's verdicts: give both.")

    hidden = _hidden(study, ids, run)

    def select() -> Selection:
        runs = study.runs(run) if run else study.store.items.runs()
        if ids:
            return _items(study, runs, ids, hidden)
        if file is not None:
            return _file(study, runs, Path(file), several=run is not None)
        if judge is not None:
            return _verdicts(study, runs, judge, question)
        return Selection(items={key for each in runs for key in study.store.items.ids(each)})

    if dry_run:
        with study.store.db.reading():
            chosen = _completed(study, select())
            return _described(study, chosen, _twins(study, chosen.items) if ids else None)
    with renumbering(study, "remove"):
        notes = erasure.finish(study)  # in case the last one was interrupted
        with study.store.db.writing():
            chosen = _completed(study, select())
            twins = _twins(study, chosen.items) if ids else None
            plan = _described(study, chosen, twins)
            if plan.labels and not yes:
                raise InputError(
                    f"This would take {count(plan.labels, 'label')}, so nothing was removed. "
                    "To remove them, give --yes (`yes=True` in Python)."
                )
            touched = Removal(study.store.db).runs_of(chosen)
            runs = [each for each in study.store.items.runs() if each.key in touched]
            earlier = len(study.store.db.events(Leaked))
            keep_leakage(study, runs, chosen)
            keep_names(study.store)
            if twins is None:
                _hide(study, chosen, options, study.store.db.events(Leaked)[earlier:])
            else:
                notes += _erase(study, runs, chosen, twins, hidden)
        notes += erasure.finish(study)
    return replace(plan, dry_run=False, notes=(*plan.notes, *notes))


def _hide(
    study: Workspace, chosen: Selection, options: dict[str, str], leaks: list[Leaked]
) -> None:
    """The rows first go into a change, from which `undo` can bring them back."""
    with exchanging(study) as exchange:
        rows = Removal(study.store.db).uids(chosen, uids := exchange.export())
        exchange.add(RowsRemoved(rows, False, options, [uids["events"][e.clock] for e in leaks]))
        exchange.merge()


class _DryRun(Exception):
    """It rolls the transaction back."""


def _undo(study: Workspace, options: dict[str, str], dry_run: bool) -> Removed:
    store = study.store

    def counts() -> dict[str, tuple[int, ...]]:
        judges = store.verdicts.versions()
        return {
            run.name: (
                run.items,
                sum(store.verdicts.tally(judge, run).tried for judge in judges),
                len(store.labels.current(run)),
            )
            for run in store.items.runs()
        }

    with renumbering(study, "remove"), suppress(_DryRun), exchanging(study) as exchange:
        before = counts()
        exchange.export()
        shown = exchange.changes.in_order(exchange.changes.shown)
        events = [(change, line) for change in shown for line in change.lines("events")]
        removals = Removals(shown, events).undoable
        fitting = [
            uid for uid, e in removals.items() if options.items() <= (e.options or {}).items()
        ]
        if not fitting:
            known = "; ".join(filter(None, (each.command for each in removals.values())))
            hint = f" These can be undone: {clipped(known, 200)}." if known else ""
            raise InputError(f"There is no such removal to undo.{hint}")
        exchange.add(RemovalUndone(fitting[-1]))
        exchange.merge()
        after, notes = counts(), tuple(untold(study))
        if dry_run:
            raise _DryRun
    runs = tuple(name for name in after if after[name] != before.get(name))
    items, verdicts, labels = (
        sum(each[n] for each in after.values()) - sum(each[n] for each in before.values())
        for n in range(3)
    )
    whole, shared = tuple(name for name in runs if name not in before), bool(store.sharing.clone())
    return Removed(dry_run, runs, whole, items, verdicts, labels, False, shared, notes, True)


def _hidden(study: Workspace, ids: list[str], run: str | None) -> list[Line]:
    """The items with these ids that were removed or are on another branch, in any run."""
    if not ids or run:
        return []
    shown = set(study.store.sharing.uids("items").values())
    events = held_lines(study.store, "events")
    removals = (line["detail"] for line in events if line["kind"] == RowsRemoved.kind)
    shown.update(uid for each in removals if each["erase"] for uid in each["uids"])
    lines = held_lines(study.store, "items")
    return [line for line in lines if line["id"] in ids and line["item"] not in shown]


def _items(study: Workspace, runs: list[Run], ids: list[str], hidden: list[Line]) -> Selection:
    found = [study.store.items.find(run, ids) for run in runs]
    for id in ids:
        if not any(id in each for each in (*found, {line["id"] for line in hidden})):
            where = f"The run {runs[0].name!r}" if len(runs) == 1 else "The study"
            raise InputError(f"{where} has no item with the id {id!r}.")
    return Selection(items={item.key for each in found for item in each.values()})


def _file(study: Workspace, runs: list[Run], file: Path, *, several: bool) -> Selection:
    """A file is known by its path from the study's folder or, if that is enough, by its name."""
    db, names = study.store.db, {run.name for run in runs}
    added: list[FileAdded | VerdictsAdded] = [*db.events(FileAdded), *db.events(VerdictsAdded)]
    events = [each for each in added if each.run in names]
    paths, path = {each.file for each in events}, file_name(file, study.path)
    if path not in paths:
        alike = [each for each in sorted(paths) if Path(each).name == file.name]
        if len(alike) != 1:
            raise InputError(
                f"No file {str(file)!r} was added. {suggest(path, alike or paths)} A file that "
                "was added before format 2 is not known by name: remove its --run or --item."
            )
        (path,) = alike
    events = [each for each in events if each.file == path]
    if len(holding := list(dict.fromkeys(each.run for each in events))) > 1 and not several:
        raise InputError(
            f"{path} was added to several runs ({clipped(', '.join(holding), 80)}). "
            "Name one with --run, or all with --run '*'."
        )
    chosen, judges = Selection(), {v.fingerprint: v.key for v in study.store.verdicts.versions()}
    for each in events:
        if isinstance(each, VerdictsAdded):
            chosen.verdicts.update((judges[each.judge], item) for item in each.items)
        else:
            chosen.items.update(each.items)
            chosen.labels.update(each.labels)
            chosen.batches.update(each.batches)
    return chosen


def _verdicts(study: Workspace, runs: list[Run], name: str, question: str | None) -> Selection:
    verdicts = study.store.verdicts
    known = versions(study, study.question(question)) if question else verdicts.versions()
    held = [(v, run) for v in known for run in runs if verdicts.tally(v, run).tried]
    imported = [(version, run) for version, run in held if version.model is None]
    if judged := {(version.key, run.key) for version, run in imported if version.name == name}:
        return Selection(judged=judged)
    if any(version.name == name for version, _ in held):
        raise InputError(
            f"The verdicts of {name!r} were not imported. To stop using that judge, take it out "
            "of trueup.toml."
        )
    hint = suggest(name, {version.name for version, _ in imported})
    raise InputError(f"No verdicts were imported as {name!r}. {hint}")


def _completed(study: Workspace, chosen: Selection) -> Selection:
    """With each run that would be empty. It refuses what would make an estimate invalid."""
    store, removal = study.store, Removal(study.store.db)
    touched = removal.runs_of(chosen)
    lost = {pair for pair in removal.verdicts(chosen) if pair[1] not in chosen.items}
    judges = {version.fingerprint: version for version in store.verdicts.versions()}
    for run in (run for run in store.items.runs() if run.key in touched):
        if not (left := store.items.ids(run).keys() - chosen.items):
            chosen.runs.add(run.key)
        for batch in store.batches.of(run):
            stays = batch.key not in chosen.batches and not left.isdisjoint(batch.members)
            for judge in batch.judges.values() if stays and batch.sampling == "by-verdict" else ():
                if any((judges[judge].key, item) in lost for item in left):
                    raise InputError(
                        f"Labels of the run {run.name!r} were chosen by the verdicts of "
                        f"{judges[judge].name!r}, and cannot be weighted without them. First "
                        "remove those labels, with `trueup remove --file FILE`."
                    )
    return chosen


def _described(study: Workspace, chosen: Selection, twins: Twins | None) -> Removed:
    store, removal = study.store, Removal(study.store.db)
    touched, notes = removal.runs_of(chosen), []
    runs = [run for run in store.items.runs() if run.key in touched]
    if not runs and twins is None:
        raise InputError("All that it added has already been removed.")
    if staying := ", ".join(f"{id} in {run}" for run, id, _ in twins or ()):
        notes.append(f"These items show the same text, and stay: {clipped(staying, 200)}.")
    if losing := ", ".join(_losing_labels(study, chosen)):
        notes.append(
            f"Labels that go also count in these runs, whose intervals will widen: "
            f"{clipped(losing, 200)}."
        )
    whole = tuple(run.name for run in runs if run.key in chosen.runs)
    if study.settings.check.baseline in whole:
        notes.append("It is the `baseline` in trueup.toml: name another there.")
    return Removed(
        True,
        tuple(run.name for run in runs),
        whole,
        len(chosen.items),
        len(removal.verdicts(chosen)),
        removal.count_labels(chosen),
        twins is not None,
        bool(store.sharing.clone()),
        tuple(notes),
    )


def _losing_labels(study: Workspace, chosen: Selection) -> Iterator[str]:
    """The runs with an item that stays, and whose carried label goes."""
    labelled = set(Removal(study.store.db).labelled(chosen).values())
    for run in study.store.items.runs() if labelled else ():
        with suppress(InputError):  # a run that cannot be read must still be removable
            pairs = (pair for keys in twin_keys(study, run).values() for pair in keys.items())
            if any(theirs in labelled and own not in chosen.items for theirs, own in pairs):
                yield run.name


def _twins(study: Workspace, keys: set[int]) -> Twins:
    items, show = study.store.items, study.settings.items.show
    contents = {content_hash(item.record, show) for item in items.get(keys).values()}
    return [
        (run.name, item.id, content)
        for run in items.runs()
        for item in items.stream(run)
        if item.key not in keys and (content := content_hash(item.record, show)) in contents
    ]


def _keep_out(
    study: Workspace, runs: list[Run], keys: set[int], twins: Twins, hidden: list[Line]
) -> None:
    """Keep the items from being added again: to any run, unless the user left them in one.

    They are known by their id or, in a study without ids, by their content.
    """
    items, settings = study.store.items, study.settings.items
    gone: list[tuple[str | None, str, str]] = [(None, e["id"], e["content"]) for e in hidden]
    for run in runs:
        own = items.get(keys & items.ids(run).keys()).values()
        gone += [(run.name, item.id, content_hash(item.record, settings.show)) for item in own]
    ids, contents = [id for _, id, _ in gone], {content for *_, content in twins}
    found = (item for run in items.runs() for item in items.find(run, ids).values())
    left = {item.id for item in found if item.key not in keys}
    # A merge may have given an item that stays another id than record/ has.
    staying = {uid for key, uid in study.store.sharing.uids("items").items() if key not in keys}
    left.update(line["id"] for line in held_lines(study.store, "items") if line["item"] in staying)
    for name, id, content in gone:
        erased = partial(ItemErased, settings.show, content=content)
        if settings.id and id not in left:
            study.store.db.record(erased(erased_id(id), any_content=True))
            continue
        if name and (settings.id or content in contents):
            study.store.db.record(erased(erased_id(id) if settings.id else None, run=name))
        if content not in contents:
            study.store.db.record(erased(None))


def _erase(
    study: Workspace, runs: list[Run], chosen: Selection, twins: Twins, hidden: list[Line]
) -> list[str]:
    export, texts = Export(study.store, record_columns(study)), TextFiles(study.path / FOLDER)
    for run in runs:
        export.identify(run)
    _keep_out(study, runs, chosen.items, twins, hidden)
    others = {line["item"] for line in hidden}
    notes = erasure.begin(study, chosen.items, others, texts)
    with noting_removed_tasks(study):
        Removal(study.store.db).erase(chosen, others)
    uids = others | {export.uids["items"][key] for key in chosen.items}
    texts.drop(lambda line: line["item"] in uids)
    return notes
