"""`remove`: take out a run, what one file added, a judge's imported verdicts, or an item."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from trueup.core.errors import InputError, suggest
from trueup.data.contents import content_hash
from trueup.data.record.changes import FOLDER
from trueup.data.record.export import Export
from trueup.data.record.merged_items import erased_id, keep_names
from trueup.data.record.private import TextFiles
from trueup.data.store.events import FileAdded, ItemErased, VerdictsAdded
from trueup.data.store.items import Run
from trueup.data.store.removal import Removal, Selection
from trueup.labeling.annotators import file_name
from trueup.report.format import clipped, count
from trueup.results.remove import Removed
from trueup.study.state import erasure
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
    yes: bool = False,
    dry_run: bool = False,
) -> Removed:
    """Remove a `run`, what a `file` added, the verdicts imported as `judge`, or an `item` by id.

    With any of the last three, `run` limits it to that run. An item's text is also erased from the
    cache, the study's pages and sheets, and its Label Studio. Labels are deleted only if `yes` is
    true. `dry_run` only says what would go.
    """
    ids = [str(item)] if isinstance(item, str | int) else list(map(str, item))
    named = [bool(ids), file is not None, judge is not None]
    if sum(named) > 1 or not (any(named) or run):
        raise InputError("Say what to remove, with one of --run, --file, --judge and --item.")
    if question is not None and judge is None:
        raise InputError("--question limits --judge to one question's verdicts: give both.")

    def select() -> Selection:
        runs = study.runs(run) if run else study.store.items.runs()
        if ids:
            return _items(study, runs, ids)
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
                    f"This would delete {count(plan.labels, 'label')}, so nothing was removed. "
                    "To delete them, give --yes (`yes=True` in Python)."
                )
            notes += _delete(study, chosen, twins)
        notes += erasure.finish(study)
    return replace(plan, dry_run=False, notes=(*plan.notes, *notes))


def _items(study: Workspace, runs: list[Run], ids: list[str]) -> Selection:
    found = [study.store.items.find(run, ids) for run in runs]
    for id in ids:
        if not any(id in each for each in found):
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
    if not runs:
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


def _keep_out(study: Workspace, runs: list[Run], keys: set[int], twins: Twins) -> None:
    """Keep the items from being added again: to any run, unless the user left them in one."""
    store, settings = study.store, study.settings.items

    def known_by(id: str, content: str) -> tuple[str | None, str]:
        return erased_id(id) if settings.id else None, content

    staying = [known_by(id, content) for _, id, content in twins]
    for run in runs:
        for item in store.items.get(keys & store.items.ids(run).keys()).values():
            name = known_by(item.id, content_hash(item.record, settings.show))
            where = run.name if name in staying else None
            store.db.record(ItemErased(settings.show, *name, where))


def _delete(study: Workspace, chosen: Selection, twins: Twins | None) -> list[str]:
    erase = twins is not None
    store, removal = study.store, Removal(study.store.db)
    touched, export = removal.runs_of(chosen), Export(store, record_columns(study))
    texts = TextFiles(study.path / FOLDER)
    runs = [run for run in store.items.runs() if run.key in touched]
    keep_leakage(study, runs, chosen)
    keep_names(store)
    for run in runs:
        export.identify(run)
    if twins is not None:
        _keep_out(study, runs, chosen.items, twins)
    notes = erasure.begin(study, chosen.items, texts) if erase else []
    with noting_removed_tasks(study):
        removal.delete(chosen, erase=erase)
    uids = {export.uids["items"][key] for key in chosen.items}
    texts.drop(lambda line: line["item"] in uids)
    return notes
