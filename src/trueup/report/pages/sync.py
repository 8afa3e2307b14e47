"""The reply of `sync`."""

from collections.abc import Iterator, Mapping

from trueup.report.blocks import Block, Code, Note, Text, describes
from trueup.report.format import count, listed
from trueup.results.sync import Synced

_WORDS = {"runs": "run", "items": "item", "verdicts": "verdict"}
_WORDS |= {"batches": "sample", "labels": "label"}


def _counted(counts: Mapping[str, int], sign: int = 1) -> str:
    own = ((sign * counts.get(kind, 0), word) for kind, word in _WORDS.items())
    return listed([count(n, word) for n, word in own if n > 0], "and")


@describes
def _synced(done: Synced) -> Iterator[Block]:
    if done.changes:
        added, removed = _counted(done.merged), _counted(done.merged, -1)
        parts = [f"{verb} {n}" for verb, n in (("added", added), ("removed", removed)) if n]
        what = f", which {' and '.join(parts)}" if parts else ""
        yield Text(f"Merged {count(done.changes, 'change')} from record/{what}.")
    if done.written:
        yield Text(f"Wrote {_counted(done.written) or 'the latest steps'} to record/.")
    if done.text_lines:
        yield Text(f"Wrote {count(done.text_lines, 'line')} of text or reasons to record/text/.")
    if done.rewritten:
        yield Text(f"Wrote {count(done.rewritten, 'change')} to record/ again.")
    yield from map(Note, done.notes)
    if done.written or done.text_lines or done.rewritten:
        yield Text("Commit it:")
        yield Code("git add record && git commit")
    elif not done.changes:
        yield Text("record/ and the study are the same.")
    if done.to_add and done.changes:
        more = " A command that needs another names it." if done.to_add[1:] else ""
        yield Text(f"The figures need no text. To judge, label or read items, add a file.{more}")
        yield Code(done.to_add[-1])
