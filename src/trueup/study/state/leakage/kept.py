"""What a judge's author has seen stays seen, also if it is removed and added again."""

from collections.abc import Collection, Mapping, Sequence

from trueup.data.contents import content_hash
from trueup.data.store.events import Leaked, Pasted
from trueup.data.store.items import Run
from trueup.data.store.removal import Removal, Selection
from trueup.study.state.leakage.recorded import recorded_as_pasted
from trueup.study.state.leakage.seen import in_prompt, leakage, shown_batches
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.workspace import Workspace


def keep_leakage(study: Workspace, runs: Sequence[Run], chosen: Selection) -> None:
    """Record the leakage that could not be worked out once `chosen` is gone."""
    removal = Removal(study.store.db)
    losing = set(removal.labelled(chosen).values())
    replaced = {judge for judge, _ in (*chosen.verdicts, *chosen.judged)}
    for record in (
        each for run in runs for each in read_question_data(study, run, study.questions())
    ):
        shown = shown_batches(record)
        seen = {
            each.item
            for each in record.labels
            if each.batch in shown
            and (shown[each.batch] or record.items.parts[each.item] != "test")
        }
        _record(record, None, {}, seen & losing)
        for judge in record.versions:
            leaked, pasted = leakage(record, judge), in_prompt(study, judge, set(record.truths))
            batches = leaked.batches if losing.intersection(pasted) else {}
            if judge.key in replaced:  # other verdicts may come under its name
                batches = {k: shown.get(k) or batches.get(k, False) for k in {*shown, *batches}}
            _record(record, judge.fingerprint, batches, leaked.items & losing)
            # Erasing an item also takes lines out of the stored prompts.
            if new := sorted(pasted.keys() - recorded_as_pasted(study, judge)):
                study.store.db.record(Pasted(judge.fingerprint, new))


def _record(
    record: QuestionData, judge: str | None, batches: Mapping[int, bool], items: Collection[int]
) -> None:
    store, show = record.store, record.study.settings.items.show
    contents = sorted({content_hash(item.record, show) for item in store.items.get(items).values()})
    for test, seen in ((False, contents), (True, [])):
        if (own := sorted(key for key in batches if batches[key] == test)) or seen:
            store.db.record(Leaked(judge, record.question.wording, own, test, seen))
