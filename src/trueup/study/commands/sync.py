"""`sync`: merge record/, the study as text for git, with the store, both ways."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from trueup.data.record import changes
from trueup.data.record.export import Export
from trueup.data.record.merge import Merge
from trueup.data.record.private import Private, TextFiles
from trueup.data.store.events import Pasted
from trueup.data.store.sharing import Files
from trueup.results.sync import Synced
from trueup.study.state import erasure
from trueup.study.state.few_shot import record_fingerprint
from trueup.study.state.judges import configured
from trueup.study.state.leakage.recorded import recorded_as_pasted
from trueup.study.state.leakage.seen import in_prompt
from trueup.study.state.locks import renumbering
from trueup.study.state.question_data import QuestionData
from trueup.study.state.without_text import record_columns, restoring_commands
from trueup.study.workspace import Workspace


def sync(study: Workspace, *, with_text: bool = False, with_reasons: bool = False) -> Synced:
    """Write to record/ what it lacks, and merge what it holds into the store. Commit record/.

    It holds all that the figures need, but no shown text and no reasons. `with_text` adds the
    items with all their columns, and `with_reasons` the judges' and annotators' reasons.
    """
    folder, store = study.path / changes.FOLDER, study.store
    with renumbering(study, "sync"):
        with store.db.writing(), _without_collecting():
            held = {name: store.sharing.files(name) for name in store.sharing.names()}
            found, texts = changes.read_folder(folder, held), TextFiles(folder)
            incoming = {name: found[name] for name in found.keys() - held.keys()}
            absent, before = len(held.keys() - found.keys()), _counts(study)
            exchange = _Exchange(study, held, texts)
            if exchange.run(incoming):
                # Another clone's labels may be in a prompt, or among a judge's examples.
                exchange.run({})
            merged = {table: count - before[table] for table, count in _counts(study).items()}
        changes.write_folder(folder, ((name, held[name]) for name in held.keys() - found.keys()))
        present = set(store.sharing.uids("items").values())
        texts.drop(lambda line: line["item"] not in present)
        private = texts.write(store, text=with_text, reasons=with_reasons)
        exchange.notes += erasure.finish(study)
    lacking = [run for run in store.items.runs() if store.items.without_text(run)]
    return Synced(
        dict(exchange.written),
        len(incoming),
        {table: count for table, count in merged.items() if count},
        private,
        absent,
        tuple(command for run in lacking for command in restoring_commands(study, run)),
        tuple(exchange.notes),
    )


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A merge makes millions of objects that all stay. Searching them for garbage is slow."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class _Exchange:
    """It adds to the changes that are `held`."""

    def __init__(self, study: Workspace, held: dict[str, Files], texts: TextFiles) -> None:
        self.study, self.held, self.texts = study, held, texts
        self.written = Counter[str]()
        self.notes: list[str] = []

    def run(self, incoming: dict[str, Files]) -> bool:
        """Gives whether anything came from other clones."""
        study, store, new = self.study, self.study.store, dict(incoming)
        _record_what_needs_text(study)
        export = Export(store, record_columns(study))
        if lines := export.lines():
            name, files = changes.packed(lines, self.held)
            new[name] = files
            self.written.update({kind: len(lines[kind]) for kind in lines if kind != "settings"})
        more_text = store.sharing.set_local("text", self.texts.version)
        if not (new or more_text):
            return False
        del lines
        self.held |= new
        merge = Merge(changes.in_order(self.held))
        erased = merge.removals.erased - merge.items.items.keys()
        if keys := {key for key, uid in export.uids["items"].items() if uid in erased}:
            self.notes += erasure.begin(study, keys, self.texts)
        private = Private.of(store, export.uids)
        private.add(self.texts.lines())
        merge.write(store, private)
        for name, files in new.items():
            store.sharing.keep(name, files)
        self.notes += merge.notes if self._is_new(merge.notes) else ()
        return bool(incoming or more_text)

    def _is_new(self, notes: list[str]) -> bool:
        """Every merge decides the same again, but the user is told only when that changes."""
        return self.study.store.sharing.set_local("notes", "\n".join(notes))


def _counts(study: Workspace) -> dict[str, int]:
    tables = ("runs", "items", "verdicts", "batches", "labels")
    return {table: study.store.sharing.count(table) for table in tables}


def _record_what_needs_text(study: Workspace) -> None:
    """Record the facts that figures depend on, and that a clone without text cannot work out."""
    verdicts, runs = study.store.verdicts, study.store.items.runs()
    for question in study.questions() if runs else ():
        for judge in configured(study, question).values():
            if version := verdicts.version(judge.fingerprint):
                record_fingerprint(study, judge)
                if "prompt" not in verdicts.definition(version):
                    verdicts.define(version, judge.definition)
        for record in (QuestionData(study, question, run) for run in runs):
            for version in record.versions:
                found = in_prompt(study, version, set(record.truths)).keys()
                if new := sorted(found - recorded_as_pasted(study, version)):
                    study.store.db.record(Pasted(version.fingerprint, new))
