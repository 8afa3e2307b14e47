"""Annotators whose labels are set aside."""

from dataclasses import replace

from trueup.core.records import Label
from trueup.data.store.events import AnnotatorRenamed, AnnotatorRestored, AnnotatorSetAside
from trueup.study.workspace import Workspace


def people_set_aside(study: Workspace) -> set[str]:
    """By their present names."""
    names = set[str]()
    for event in study.store.db.events(AnnotatorSetAside, AnnotatorRestored, AnnotatorRenamed):
        if isinstance(event, AnnotatorSetAside):
            names.add(event.annotator)
        elif isinstance(event, AnnotatorRestored):
            names.discard(event.annotator)
        elif isinstance(event, AnnotatorRenamed) and event.old in names:
            names = names - {event.old} | {event.new}
    return names


def as_skip(label: Label) -> Label:
    """A label that was set aside. Its item stays in the sample, with any answer possible.

    To drop the item would bias the figures, unless this person's items were like all the others.
    """
    return replace(label, answer=None, reason="", category=None, ambiguous=False)
