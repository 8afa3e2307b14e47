"""Text and reasons, which stay in the store unless the user asks to put them in record/text/.

No figure depends on those files. So a line may be deleted, as it is when its item is removed.
"""

import json
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from trueup.core.records import NO_REASON
from trueup.data import limits
from trueup.data.drafts import replacing
from trueup.data.record import lines
from trueup.data.record.export import reason_hash
from trueup.data.record.lines import Line
from trueup.data.store import Store
from trueup.data.store.events import Migration, private_fields
from trueup.data.store.kept import Key

_TEXT = "text"
# Two clones may delete neighbouring lines. Git then keeps both, and the next sync deletes both.
_MERGE = b"*.jsonl merge=union\n"


class Private:
    """What a merge must not lose of the store, by uid, with the `shared` lines of record/text/."""

    def __init__(
        self, store: Store, uids: dict[str, dict[int, str]], shared: list[Line], erased: set[str]
    ) -> None:
        sharing, items, self.erased = store.sharing, uids["items"], erased
        self.texts = {items[key]: key for key in sharing.with_text()}  # of the items with text
        self.records = {line["item"]: line["record"] for line in shared if "record" in line}
        self.migrations = store.db.events(Migration)
        self._values = {_key(line): line["reason"] for line in shared if "reason" in line}
        self._values |= store.kept.values()
        self._values |= {_key(line): line["reason"] for line in _reasons(store, items)}
        for row in sharing.rows("judges"):
            self._values[None, "judge", row["fingerprint"]] = row["definition"]
        for row in (row for row in sharing.rows("events") if row["id"] in uids["events"]):
            if own := private_fields(row["kind"], json.loads(row["detail"])):
                self._values[None, "event", uids["events"][row["id"]]] = own
        self._unused = dict(self._values)

    def get(self, key: Key, default: Any) -> Any:
        """A reason, a judge's definition or an event's private fields."""
        self._unused.pop(key, None)
        return self._values.get(key, default)

    def unused(self) -> dict[Key, Any]:
        return {key: value for key, value in self._unused.items() if key[0] not in self.erased}


class TextFiles:
    def __init__(self, record: Path) -> None:
        self.folder = record / _TEXT
        self.files = {path: lines.read(path) for path in sorted(self.folder.glob("[!.]*.jsonl"))}
        for path, body in self.files.items():
            lines.check(path, body, chained=False)

    @property
    def version(self) -> str:
        return " ".join(path.stem for path in self.files)

    def lines(self) -> list[Line]:
        return [line for body in self.files.values() for line in lines.parsed(body)]

    def write(self, store: Store, *, text: bool, reasons: bool) -> int:
        """Write what is not yet here. Gives the number of lines."""
        if not (text or reasons):
            return 0
        held, count = {_key(line) for line in self.lines()}, 0
        new = (line for line in _shared(store, text, reasons) if _key(line) not in held)
        encoded = (lines.dumped([line]) for line in new)
        for part in limits.batches(encoded, size=len, count=100_000):
            body, count = b"".join(part), count + len(part)
            self._save(self.folder / f"{sha256(body).hexdigest()[:12]}.jsonl", body)
        return count

    def drop(self, unwanted: Callable[[Line], bool]) -> None:
        for path, body in list(self.files.items()):
            pairs = zip(body.splitlines(keepends=True), lines.parsed(body), strict=True)
            if (kept := b"".join(raw for raw, line in pairs if not unwanted(line))) != body:
                self._save(path, kept)

    def _save(self, path: Path, body: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / ".gitattributes").write_bytes(_MERGE)
        with replacing(path) as draft:
            draft.write_bytes(body)
        self.files = dict(sorted((self.files | {path: body}).items()))


def _key(line: Line) -> Key:
    return tuple(line[name] for name in ("item", "hash", "judge", "answer") if name in line)


def _shared(store: Store, text: bool, reasons: bool) -> Iterator[Line]:
    uids, with_text = store.sharing.uids("items"), store.sharing.with_text()
    for run in store.items.runs() if text else ():
        own = (item for item in store.items.stream(run) if item.key in with_text)
        yield from ({"item": uids[item.key], "record": item.record} for item in own)
    if reasons:
        yield from _reasons(store, uids)


def _reasons(store: Store, uids: dict[int, str]) -> Iterator[Line]:
    given = dict.fromkeys((uids[r["item"]], r["reason"]) for r in store.sharing.rows("labels"))
    for item, reason in given:
        if reason not in ("", NO_REASON):
            yield {"item": item, "hash": reason_hash(item, reason), "reason": reason}
    for judge, key, answer, reason in store.sharing.verdict_reasons():
        yield {"item": uids[key], "judge": judge, "answer": answer, "reason": reason}
