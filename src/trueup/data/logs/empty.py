"""Why an item has nothing to show, and how to fix that."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueup.data.fields import field
from trueup.data.logs.chats import batch_failure, is_batch_row
from trueup.data.transcripts import turns
from trueup.data.values import text


def nothing_to_show(record: Mapping[str, Any], show: Sequence[str]) -> str | None:
    """The cause and fix if the judge would be shown nothing of this item, and else None."""
    for name in show:  # most items show plain text, which needs no further work
        value = field(record, name)
        if isinstance(value, str) and value.lstrip()[:1] not in ("", "[", "{", '"'):
            return None
    if not show or any(
        turn.content.strip() not in ("", "[]", "{}") for turn in turns(record, show)
    ):
        return None
    start = f"the item has nothing to show in {', '.join(map(repr, show))}"
    failure = batch_failure(record) if is_batch_row(record) else record.get("error")
    if failure:
        return f"{start}: its request failed ({text(failure):.200}). Run it again, or remove it."
    if is_batch_row(record):
        return (
            f"{start}: a batch's results do not hold the prompts. Put the requests in the same "
            "file, as with `cat requests.jsonl results.jsonl > batch.jsonl`."
        )
    if record.keys() >= {"messages", "scores"}:
        return (
            f"{start}: the log has no prompt or reply for the id {text(record.get('id'))!r}. "
            "Export it with inputs and outputs, or leave it out of the export."
        )
    return f"{start}. Fill it in, remove the row, or add another column to `show` in trueup.toml."
