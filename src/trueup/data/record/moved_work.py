"""What one branch can use of work that was done on another, and was not recorded there."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueup.core.questions import digest
from trueup.data.record.changes import Change, in_order, packed
from trueup.data.record.lines import Line
from trueup.data.record.merged_items import MergedItems
from trueup.data.record.removals import Removals
from trueup.data.store.events import RemovalUndone, RowsRemoved, translated
from trueup.data.store.sharing import Files

# For each kind of line: the field with its uid, and those with the uids of rows that it needs.
_KINDS = {
    "settings": ("columns", ()),
    "runs": ("run", ()),
    "items": ("item", ("run",)),
    "judges": ("fingerprint", ()),
    "verdicts": ("judge", ("item",)),
    "batches": ("batch", ("run",)),
    "parts": ("item", ("item",)),
    "queues": ("queue", ("run", "batch")),
    "tasks": ("task", ("queue", "item")),
    "labels": ("label", ("item", "batch")),
    "events": ("event", ()),
}


def moved(
    work: Change, known: Mapping[str, Files], others: Sequence[Change]
) -> tuple[dict[str, list[Line]], bool]:
    """The lines of `work` that hold with the `known` changes alone, and whether that is all.

    Its author also knew the `others`.
    """
    here: set[str | None] = {None}
    for change in in_order(known):
        here.update(line[uid] for kind, (uid, _) in _KINDS.items() for line in change.lines(kind))
    recorded, lines, whole = set(here), dict[str, list[Line]](), True
    for kind, (uid, needs) in _KINDS.items():
        given = work.lines(kind)
        own = [line for line in given if all(line[name] in here for name in needs)]
        if kind == "batches" and own:
            own = _still_random(own, lines, known, others)
        elif kind == "events":
            references = [_references(line) for line in given]
            whole &= all(each <= here for each in references)
            own = [e for e, to in zip(given, references, strict=True) if not to or to & here]
        lines[kind], whole = own, whole and len(own) == len(given)
        here.update(line[uid] for line in own)
    # A judge that first graded on the other branch comes along with its verdicts.
    used = {line["judge"] for line in lines["verdicts"]}
    used.update(judge for line in lines["batches"] for judge in line["judges"].values())
    judges = [j for c in others for j in c.lines("judges") if j["fingerprint"] in used - recorded]
    made = {judge["made"] for judge in judges}
    lines["judges"][:0] = judges
    lines["events"][:0] = [e for c in others for e in c.lines("events") if e["event"] in made]
    if not lines["items"]:
        del lines["settings"]
    return {kind: own for kind, own in lines.items() if own}, whole


def _references(event: Line) -> set[str]:
    kind, detail, found = event["kind"], event["detail"], set[str]()
    if kind == RowsRemoved.kind:
        return {uid.rpartition("/")[2] for uid in detail["uids"]}
    if kind == RemovalUndone.kind:
        return {detail["removal"]}

    def note(_: str, uid: Any) -> Any:
        found.add(uid)
        return uid

    translated(kind, detail, note)
    return found


def _still_random(
    batches: list[Line],
    lines: Mapping[str, list[Line]],
    known: Mapping[str, Files],
    others: Sequence[Change],
) -> list[Line]:
    """Those whose run has the same items and the same earlier batches without the `others`."""
    name, files = packed(lines, known)
    changes = in_order({**known, name: files})
    events = [(change, line) for change in changes for line in change.lines("events")]
    items = MergedItems(changes, events, Removals(changes, events))
    view = next(change for change in changes if change.name == name)
    differing = {line["run"] for change in others for line in change.lines("batches")}
    for line in batches:
        if digest(items.as_known_to(view, line["run"])[: line["size"]]) != line["population"]:
            differing.add(line["run"])
    return [line for line in batches if line["run"] not in differing]
