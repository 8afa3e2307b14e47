"""What annotators wrote about items, whether or not there is a judge."""

from trueup.core.records import NO_REASON
from trueup.data.contents import turns_or_note
from trueup.data.store.items import Item
from trueup.results.disagreements import ItemNotes
from trueup.study.state.labels import by_item
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import QuestionTable, cell


def shown_id(own: QuestionTable, item: Item) -> str:
    """In a pool where ids recur, an item is known as run/id."""
    pooled = own.record.members and item.key in own.keys
    return str(own.table.frame.index[own.keys.get_loc(item.key)]) if pooled else item.id


def withheld_notes(record: QuestionData) -> int:
    """How many test items have a note."""
    noted = {each.item for each in record.labels if each.label.reason not in ("", NO_REASON)}
    return sum(record.items.parts[item] == "test" for item in noted)


def item_notes(own: QuestionTable, *, test: bool, judged: bool) -> list[ItemNotes]:
    """Each annotator's reason, also with a skip or a tie. `judged` keeps items with a verdict.

    Call `mark_shown` before showing any.
    """
    record, texts = own.record, {}
    verdicts = {} if judged else record.verdicts_on(own.judge.version, record.truths)
    for item, labels in by_item(record.labels).items():
        hidden = record.items.parts[item] == "test" and not test
        given = [label.reason for label in labels if label.reason not in ("", NO_REASON)]
        if given and not hidden and not (item in verdicts and verdicts[item].answer):
            texts[item] = tuple(dict.fromkeys(given))
    show = record.study.settings.items.show
    return [
        ItemNotes(
            shown_id(own, item),
            tuple(turns_or_note(item.record, show)),
            cell(record.truths[key]),
            texts[key],
        )
        for key, item in sorted(record.store.items.get(texts).items())
    ]
