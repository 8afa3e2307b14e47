"""Annotators whose labels are set aside."""

from dataclasses import replace

from trueup.core.records import Label
from trueup.study.workspace import Workspace

SET_ASIDE, RESTORED, _RENAMED = "annotator set aside", "annotator restored", "annotator renamed"


def people_set_aside(study: Workspace) -> set[str]:
    """By their present names."""
    db, names = study.store.db, set[str]()
    events = [
        (event, kind) for kind in (SET_ASIDE, RESTORED, _RENAMED) for event in db.events(kind)
    ]
    for event, kind in sorted(events, key=lambda each: each[0].clock):
        if kind == SET_ASIDE:
            names.add(event.detail["annotator"])
        elif kind == RESTORED:
            names.discard(event.detail["annotator"])
        elif event.detail["old"] in names:
            names = names - {event.detail["old"]} | {event.detail["new"]}
    return names


def as_skip(label: Label) -> Label:
    """A label that was set aside. Its item stays in the sample, with any answer possible.

    To drop the item would bias the figures, unless this person's items were like all the others.
    """
    return replace(label, answer=None, reason="", category=None, ambiguous=False)
