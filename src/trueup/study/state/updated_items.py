"""A row whose id the run already has: the same item, the item with more known, or another."""

from typing import Any

from trueup.data.contents import content_hash
from trueup.data.fields import field, loose
from trueup.data.logs import is_trace
from trueup.data.transcripts import messages, text
from trueup.data.values import Record
from trueup.study.settings import Settings


def with_cluster(record: Record, cluster: str | None) -> Record:
    """A trace that belongs to no session is a cluster by itself."""
    alone = cluster and is_trace(record) and field(record, cluster) is None
    return record | {str(cluster): record["id"]} if alone else record


def same(old: object, new: object) -> bool:
    """The number 7 in a log is the text 7 in a CSV file. Transcripts count by their turns."""
    if old == new:
        return True
    if messages(old) and messages(new):
        return content_hash({"chat": old}, ["chat"]) == content_hash({"chat": new}, ["chat"])
    return text(old) == text(new)


def changed(stored: Record, given: Record, settings: Settings) -> str | None:
    """A column that differs, of those that labels, draws and costs rest on."""
    items = settings.items
    priced = [name for q in settings.questions.values() for name in q.stakes]
    for name in filter(None, [*items.show, items.cluster, *priced]):
        old, new = field(stored, name), field(given, name)
        if name == items.cluster and given.get("id") in (old, new) and is_trace(given):
            continue
        if new is not None and (old is not None or name in items.show) and not same(old, new):
            return name
    return None


def merged(old: Any, new: Any) -> Any:
    """The new value, with what only the old one has: an older export may be added later.

    >>> merged({"tags": ["a", "b"], "scores": {"x": 1}}, {"tags": ["a"], "scores": {"y": 0}})
    {'tags': ['a', 'b'], 'scores': {'x': 1, 'y': 0}}
    """
    if isinstance(old, dict) and isinstance(new, dict):
        spelled = {loose(name): name for name in old}
        own = {n if n in old else spelled.get(loose(n), n): v for n, v in new.items()}
        return old | {name: merged(old.get(name), value) for name, value in own.items()}
    return old if same(old, new) or _holds(old, new) else new


def only_gained(old: Record, new: Record) -> bool:
    """Whether a row has all that it had, and so is no other item under the same id."""
    return _holds(new, old)


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_holds(whole.get(name), value) for name, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(entry in whole for entry in part)
    return part is None or same(whole, part)
