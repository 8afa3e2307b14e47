"""Leaving no text of a removed item: in the store, the cache, pages, sheets or Label Studio."""

import html
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from trueup.data.contents import content_hash, has_text
from trueup.data.record.changes import held_lines
from trueup.data.record.private import TextFiles
from trueup.data.store.events import ExamplesChosen
from trueup.data.store.kept import Key
from trueup.data.store.removal import Removal
from trueup.data.transcripts import turns
from trueup.judges.cache import Replies
from trueup.judges.replies import WRITTEN
from trueup.labeling.sheet_erasure import erase_rows
from trueup.labeling.studio_erasure import erase_tasks
from trueup.study.workspace import Workspace

_PENDING = "tasks to erase"  # stored until `finish` ends, so that it can be run again
_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_RUN = 5  # this many equal words in a row are a quotation
_SHORTEST = 6  # characters; a shorter text, such as "yes", is nobody's in particular
_OUR_PAGE = '<body><main class="trueup">'


class _Passages:
    """Finds quotations of some texts. Letter case, punctuation and spacing are ignored."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.known: set[str] = set()
        for words in map(_words, texts):
            self.known.update(_runs(words, min(len(words), _RUN)))
        self.known = {run for run in self.known if len(run) >= _SHORTEST}
        self.sizes = {run.count(" ") + 1 for run in self.known}

    def are_in(self, text: str) -> bool:
        words = _words(text)
        return any(not self.known.isdisjoint(_runs(words, size)) for size in self.sizes)

    def without(self, text: str) -> str:
        """The lines that quote nothing."""
        kept = "\n".join(line for line in text.splitlines() if not self.are_in(line))
        return "" if self.are_in(kept) else kept


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str], size: int) -> Iterator[str]:
    return (" ".join(words[start : start + size]) for start in range(len(words) - size + 1))


def begin(
    study: Workspace, keys: Collection[int], hidden: Collection[str], shared: TextFiles
) -> list[str]:
    """Clear what quotes the items. Call it in the transaction that then deletes them.

    `hidden` are the uids of further items, which the store keeps but does not show. Gives what is
    left for the user to do.
    """
    store, show = study.store, study.settings.items.show
    items, kept = list(store.items.get(keys).values()), store.kept.values()
    records = [*(item.record for item in items), *store.kept.records(hidden)]
    texts = [t.content for each in records if has_text(each) for t in turns(each, show)]
    reasons = [why for _, item, _, why in store.sharing.verdict_reasons() if item in keys]
    reasons += [row["reason"] for row in store.sharing.rows("labels") if row["item"] in keys]
    reasons += [why for (item, *_), why in kept.items() if item in hidden]
    tasks = [row["key"] for row in store.sharing.rows("tasks") if row["item"] in keys]
    ids, uids = [item.id for item in items], store.sharing.uids("items")
    gone = {*hidden, *(uids.get(key) for key in keys)} - {None}
    tasks += [line["task"] for line in held_lines(store, "tasks") if line["item"] in gone]
    if hidden:
        ids += [line["id"] for line in held_lines(store, "items") if line["item"] in hidden]
    tasks, passages = list(dict.fromkeys(tasks)), _Passages(texts)
    store.kept.drop_records(hidden)
    store.kept.set_values(
        {
            key: value
            for key, value in kept.items()
            if key[0] not in gone and key[1] != "event" and not passages.are_in(_plain(key, value))
        }
    )
    store.sharing.set_local(_PENDING, json.dumps([*_pending(study), *tasks]))
    Removal(store.db).clear_events({content_hash(each, show) for each in records})
    notes = _clear_judges(study, keys, passages, shared)
    _delete_pages(study, _Passages([*texts, *reasons]), ids)
    if tasks:
        notes.append(
            "It was sent to annotators. In sheets outside the study's folder, or on a Label Studio "
            f"other than its own, delete these tasks yourself: {', '.join(tasks)}."
        )
    return notes


def _plain(key: Key, value: str) -> str:
    """The text of a kept reason, or of a kept judge's prompt."""
    return str(json.loads(value).get("prompt", "")) if key[1] == "judge" else value


def finish(study: Workspace) -> list[str]:
    """Rewrite the files that may still hold the text. Call it outside a transaction.

    Gives what is left for the user to do.
    """
    store = study.store
    if not store.sharing.local(_PENDING):
        return []
    if study.cache.exists():
        # A reply is cached under a hash, so its item is unknown. Probes and replays are there too.
        with closing(Replies(study.cache, ())) as replies:
            kept = {reason for *_, reason in store.sharing.verdict_reasons()}
            replies.keep_reasons(kept, text_only=WRITTEN)
    erase_tasks(study.private / "studio", _pending(study))
    unread = erase_rows(_files(study), _pending(study))
    Removal(store.db).compact()
    store.sharing.set_local(_PENDING, "")
    return [
        f"{path} still holds the item, as it cannot be read. Edit it by hand." for path in unread
    ]


def _files(study: Workspace) -> Iterator[Path]:
    """Those in the study's folder, without hidden folders such as .git and .venv."""
    for folder, inner, names in os.walk(study.path):
        inner[:] = [name for name in inner if not name.startswith(".")]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


def _pending(study: Workspace) -> list[str]:
    return list(json.loads(study.store.sharing.local(_PENDING) or "[]"))


def _clear_judges(
    study: Workspace, keys: Collection[int], passages: _Passages, shared: TextFiles
) -> list[str]:
    """A judge that was shown the items, in its prompt or as examples, may quote them."""
    store, notes = study.store, []
    if example := any(set(keys) & {*e.items} for e in store.db.events(ExamplesChosen)):
        notes.append("It was one of a judge's `examples`, so that judge must grade again.")
    shown = {}
    for version in store.verdicts.versions():
        definition = store.verdicts.definition(version)
        if pasted := passages.are_in(prompt := definition.get("prompt", "")):
            store.verdicts.define(version, definition | {"prompt": passages.without(prompt)})
            notes.append(f"The prompt of the judge {version.name!r} quoted it. Check that file.")
        # A panel has no examples of its own, but repeats its members' reasons.
        if pasted or (example and version.model):
            shown[version.fingerprint] = version.key
    reasons = store.sharing.verdict_reasons()
    for fingerprint, key in shown.items():
        quoting = (
            i for judge, i, _, why in reasons if judge == fingerprint and passages.are_in(why)
        )
        Removal(store.db).clear_reasons(key, quoting)
    shared.drop(lambda line: line.get("judge") in shown and passages.are_in(line["reason"]))
    return list(dict.fromkeys(notes))


def _delete_pages(study: Workspace, passages: _Passages, ids: list[str]) -> None:
    """Those of trueup's pages in the study's folder that quote the items or name them."""
    named = re.compile("|".join(rf"[>/]\s*{re.escape(html.escape(id))}\s*[<:]" for id in ids))
    for path in (path for path in _files(study) if path.suffix.lower() in (".htm", ".html")):
        if _OUR_PAGE in (page := path.read_text("utf-8", "replace")):
            words = html.unescape(re.sub(r"<[^>]*>", " ", page))
            if named.search(page) or passages.are_in(words):
                path.unlink()
