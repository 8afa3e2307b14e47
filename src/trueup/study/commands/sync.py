"""`sync`: merge record/, the study as text for git, with the store, both ways."""

from trueup.data.record import changes
from trueup.data.record.branches import RECORDED
from trueup.data.store.events import Pasted
from trueup.results.sync import Synced
from trueup.study.state import erasure
from trueup.study.state.exchange import exchanging, tell, untold
from trueup.study.state.few_shot import record_fingerprint
from trueup.study.state.judges import configured
from trueup.study.state.leakage.recorded import recorded_as_pasted
from trueup.study.state.leakage.seen import in_prompt
from trueup.study.state.locks import changing_keys, renumbering
from trueup.study.state.question_data import QuestionData
from trueup.study.state.without_text import restoring_commands
from trueup.study.workspace import Workspace


def sync(
    study: Workspace, *, with_text: bool = False, with_reasons: bool = False, restore: bool = False
) -> Synced:
    """Write to record/ what it lacks, and merge what it holds into the store. Commit record/.

    It holds all that the figures need, but no shown text and no reasons. `with_text` adds the
    items with all their columns, and `with_reasons` the judges' and annotators' reasons. The work
    of other branches is kept and not shown; `restore` brings all of it into this record/.
    """
    store = study.store
    with renumbering(study, "sync"):
        with exchanging(study) as exchange:
            held, before = exchange.changes, _counts(study)
            found, known = changes.read_folder(exchange.folder, held.files), held.shown
            # After a checkout, the settings may not fit the rows that the store still shows.
            if unchanged := held.named(RECORDED) == found.keys():
                _record_what_needs_text(study)
            exchange.export(describe_again=unchanged)
            exchange.follow(found, restore=restore)
            incoming, texts = len(held.named(RECORDED) - known), exchange.texts
            more_text = store.sharing.local("text") != texts.version
            exchange.merge()
            if restore or more_text or not unchanged:
                # Another clone's labels may be in a prompt, or among a judge's examples.
                _record_what_needs_text(study)
                exchange.export(describe_again=True)
                exchange.merge()
            merged = {table: count - before[table] for table, count in _counts(study).items()}
        written, rewritten = exchange.write(set(found))
        present = set(store.sharing.uids("items").values())
        texts.drop(lambda line: line["item"] not in present)
        private = texts.write(store, text=with_text, reasons=with_reasons)
        tell(study, erasure.finish(study))
        lacking = [run for run in store.items.runs() if store.items.without_text(run)]
        to_add = dict.fromkeys(each for run in lacking for each in restoring_commands(study, run))
        merged = {table: count for table, count in merged.items() if count}
        notes = tuple(untold(study))
    return Synced(written, incoming, merged, private, rewritten, tuple(to_add), notes)


def follow(study: Workspace) -> None:
    """The half of `sync` that reads record/."""
    with changing_keys(study):
        with exchanging(study) as exchange:
            found = changes.read_folder(exchange.folder, exchange.changes.files)
            exchange.export()
            exchange.follow(found)
            exchange.merge()
        tell(study, erasure.finish(study))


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
