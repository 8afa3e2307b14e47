"""Leakage that cannot be worked out here: the text is in another clone, or it was removed."""

from trueup.data.contents import content_hash
from trueup.data.store.events import Leaked, Pasted
from trueup.data.store.verdicts import Version
from trueup.study.state.question_data import QuestionData
from trueup.study.workspace import Workspace


def recorded_as_pasted(study: Workspace, judge: Version) -> set[int]:
    """The items that `sync` found in the judge's prompt, in any clone."""
    events = study.store.db.events(Pasted)
    return {item for each in events if each.judge == judge.fingerprint for item in each.items}


def leaked_before_removal(record: QuestionData, judge: Version) -> tuple[dict[int, bool], set[int]]:
    """The batches and the labelled items that the judge's author saw, by what `remove` noted.

    A batch is true if its test labels were seen too. An event with no judge is for all later ones.
    """
    batches: dict[int, bool] = {}
    contents: set[str] = set()
    for seen in record.store.db.events(Leaked):
        applies = seen.judge == judge.fingerprint if seen.judge else seen.clock < judge.made
        if applies and seen.wording in record.wordings:
            batches |= {batch: False for batch in seen.batches if batch not in batches}
            batches |= dict.fromkeys(seen.batches if seen.test else (), True)
            contents.update(seen.contents)
    labelled = record.store.items.get(record.truths if contents else ())
    show = record.study.settings.items.show
    items = {k for k, item in labelled.items() if content_hash(item.record, show) in contents}
    for each in record.labels if items else ():
        # Labels that were removed and imported again are the batch that was seen.
        if each.item in items and each.batch and not each.label.task:
            test = record.items.parts[each.item] == "test"
            batches[each.batch] = batches.get(each.batch, False) or test
    return batches, items
