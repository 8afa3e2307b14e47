"""What a judge's maker had seen of the labels. No such label may flatter that judge."""

from collections.abc import Sequence
from dataclasses import dataclass

from trueup.core.questions import Question
from trueup.data.store.items import Run
from trueup.data.store.labels import StoredLabel
from trueup.data.store.verdicts import Version
from trueup.data.transcripts import turns
from trueup.study.state.labels import labels, wordings
from trueup.study.state.pasted import pasted
from trueup.study.workspace import Workspace


@dataclass(frozen=True)
class Exposure:
    batches: dict[int, bool]  # those whose train and dev labels were seen; true if test ones too
    items: set[int]
    pasted: tuple[str, ...]  # ids of labelled items whose text is in the prompt


def record_shown(study: Workspace, question: Question, run: Run, *, test: bool = False) -> None:
    """Note that the run's train and dev labels, or all of them, were put before the user.

    Call it before showing any of them: seeing the mistakes also tells about the rest.
    """
    batches = sorted({each.batch for each in labels(study, question, run) if each.batch})
    detail = {"wording": question.wording, "batches": batches, "test": test}
    if batches and all(event.detail != detail for event in study.store.db.events("shown")):
        study.store.db.record("shown", **detail)


def exposure(study: Workspace, question: Question, run: Run, judge: Version | None) -> Exposure:
    """The run's labels that were shown before `judge` was made, or that its prompt gives away."""
    if judge is None:
        return Exposure({}, set(), ())
    store, same = study.store, wordings(study, question)
    batches: dict[int, bool] = {}
    for event in store.db.events("shown"):
        if event.clock < judge.made and event.detail["wording"] in same:
            for batch in event.detail["batches"]:
                batches[batch] = batches.get(batch, False) or event.detail["test"]

    stored, parts = labels(study, question, run), store.batches.parts()
    inside = _pasted(study, judge, {each.item for each in stored})
    earlier = {batch.key for batch in store.batches.of(run) if batch.made < judge.made}
    for each in stored:
        # Whoever pasted one label of a batch chose it from among the others.
        if each.item in inside and each.batch in earlier:
            batches[each.batch] = batches.get(each.batch, False) or parts[each.item] == "test"

    def seen(labelled: list[StoredLabel]) -> set[int]:
        return {
            each.item
            for each in labelled
            if each.batch in batches and (batches[each.batch] or parts[each.item] != "test")
        }

    items = seen(stored) | inside.keys()
    # The same output may come again in another run, and its label is then no news.
    others = (other for other in store.items.runs() if other.key != run.key and batches)
    if elsewhere := {item for other in others for item in seen(labels(study, question, other))}:
        show = study.settings.items.show
        known = set(_shown(study, elsewhere, show).values())
        here = _shown(study, {each.item for each in stored}, show)
        items |= {key for key, shown in here.items() if shown in known}
    return Exposure(batches, items, tuple(inside.values()))


def _shown(
    study: Workspace, keys: set[int], show: Sequence[str]
) -> dict[int, tuple[str, tuple[str, ...]]]:
    """Each item's id and the text of its turns."""
    return {
        key: (item.id, tuple(turn.content for turn in turns(item.record, show)))
        for key, item in study.store.items.get(keys).items()
    }


def _pasted(study: Workspace, judge: Version, keys: set[int]) -> dict[int, str]:
    definition = study.store.verdicts.definition(judge)
    if not (prompt := definition.get("prompt")):
        return {}
    shown = _shown(study, keys, definition["show"])
    found = pasted(prompt, {key: texts for key, (_, texts) in shown.items()})
    return {key: shown[key][0] for key in found}


def record_trial(study: Workspace, judge: Version, run: Run) -> None:
    study.store.db.record("trial", judge=judge.fingerprint, run=run.name)


def is_trial(study: Workspace, judge: Version, run: Run) -> bool:
    """Whether the judge graded the labelled items first, and has not caught up with the rest."""
    asked = {"judge": judge.fingerprint, "run": run.name}
    tried = any(event.detail == asked for event in study.store.db.events("trial"))
    return tried and study.store.verdicts.tally(judge, run).tried < run.items
