"""Items as pages quote them. Call `mark_shown` before showing one that has a label."""

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.data.contents import has_text, turns_or_note
from trueup.data.fields import field, loose
from trueup.data.store.items import Item
from trueup.data.values import text
from trueup.study.state.notes import shown_id
from trueup.study.state.question_table import QuestionTable
from trueup.study.state.search_columns import is_short

_MOST_COLUMNS = 30


def quoted_item(own: QuestionTable, item: Item) -> dict[str, Any]:
    """The fields of an `Example` that need no verdict or label."""
    settings, costs, record = own.record.study.settings.items, own.table.spec.costs, item.record
    found = {"id": shown_id(own, item), "turns": tuple(turns_or_note(record, settings.show))}
    if not has_text(record):
        return found
    decision = costs and costs.decision
    apart = {loose(name) for name in (*settings.show, settings.id, decision) if name}
    columns = dict(list(_columns(record, apart))[:_MOST_COLUMNS])
    return found | {
        "decision": text(field(record, decision)) if decision else "",
        "columns": columns,
    }


def _columns(record: Mapping[str, Any], apart: set[str], at: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if key.startswith("\0") or loose(name := f"{at}{key}") in apart:
            continue
        if isinstance(value, dict):
            yield from _columns(value, apart, f"{name}.")
        elif is_short(value) and value not in (None, "", []):
            yield name, ", ".join(map(text, value)) if isinstance(value, list) else text(value)


def error_name(said_positive: bool, truly_positive: bool) -> str:
    return "" if said_positive == truly_positive else "false alarm" if said_positive else "miss"
