"""Who is one person, and whose labels are set aside."""

import re
from dataclasses import replace

from trueup.core.questions import fold
from trueup.core.records import Label
from trueup.data.store.events import AnnotatorRenamed, AnnotatorRestored, AnnotatorSetAside
from trueup.data.store.labels import StoredLabel
from trueup.study.state.memory import cached_across_draws
from trueup.study.workspace import Workspace

# A merge adds it to the later of two clones' different answers under one name.
_SECOND_ANSWER = re.compile(r"( \(2\))+$")


def person(name: str) -> str:
    """The same for every name of one person.

    >>> person(" Bob  Li (2)")
    'bob li'
    """
    return _SECOND_ANSWER.sub("", fold(name) or "")


@cached_across_draws
def spellings(study: Workspace) -> dict[str, str]:
    """Each person's name as it was first given."""
    names = reversed(study.store.labels.annotators())
    return {person(name): _SECOND_ANSWER.sub("", name) for name in names}


def under_one_name(study: Workspace, stored: list[StoredLabel]) -> list[StoredLabel]:
    """Each person's labels under one name, so that they have one vote.

    A second answer keeps its suffix for as long as it differs, which makes the item a tie.
    """
    spelled = spellings(study)
    names = {name: spelled[person(name)] for name in {each.label.annotator for each in stored}}
    if all(name == own for name, own in names.items()):
        return stored

    def vote(each: StoredLabel) -> tuple[int, str]:
        return each.item, names[each.label.annotator]

    first = {
        vote(e): e.label.answer for e in stored if not _SECOND_ANSWER.search(e.label.annotator)
    }
    found = []
    for each in stored:
        name, answer = names[each.label.annotator], each.label.answer
        if _SECOND_ANSWER.search(each.label.annotator) and first.get(vote(each), answer) != answer:
            name += " (2)"
        found.append(each._replace(label=replace(each.label, annotator=name)))
    return found


def people_set_aside(study: Workspace) -> set[str]:
    """Each as `person` gives their present name."""
    names = set[str]()
    for event in study.store.db.events(AnnotatorSetAside, AnnotatorRestored, AnnotatorRenamed):
        if isinstance(event, AnnotatorSetAside):
            names.add(person(event.annotator))
        elif isinstance(event, AnnotatorRestored):
            names.discard(person(event.annotator))
        elif isinstance(event, AnnotatorRenamed) and person(event.old) in names:
            names = names - {person(event.old)} | {person(event.new)}
    return names


def as_skip(label: Label) -> Label:
    """A label that was set aside. Its item stays in the sample, with any answer possible.

    To drop the item would bias the figures, unless this person's items were like all the others.
    """
    return replace(label, answer=None, reason="", category=None, ambiguous=False)
