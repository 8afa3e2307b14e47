"""The replies of `remove` and `rename`."""

from collections.abc import Iterator

from trueup.report.blocks import Block, Note, Text, describes
from trueup.report.format import clipped, count, listed
from trueup.results.remove import Removed, Renamed


def _runs(names: tuple[str, ...]) -> str:
    return f"the run{'s' * (len(names) > 1)} {clipped(', '.join(names), 200)}"


@describes
def _removed(done: Removed) -> Iterator[Block]:
    counts = ((done.items, "item"), (done.verdicts, "verdict"), (done.labels, "label"))
    what = listed([count(n, word) for n, word in counts if n], "and") or "a sample"
    verb = "This removes" if done.dry_run else "Removed"
    if done.undone:
        verb = "This brings back" if done.dry_run else "Brought back"
        yield Text(f"{verb} {what} in {_runs(done.runs)}." if done.runs else "Nothing comes back.")
    elif not done.runs:
        yield Text(f"{verb} what was kept of the item from a removed run or another branch.")
    elif done.whole_runs == done.runs:
        yield Text(f"{verb} {_runs(done.runs)}, with {what}.")
    else:
        yield Text(f"{verb} {what} from {_runs(done.runs)}.")
        if done.whole_runs:
            yield Text(f"That is all of {_runs(done.whole_runs)}.")
    yield from map(Note, done.notes)
    if done.erased and not done.dry_run:
        yield Text(
            "Its text is gone from the store, the cache, the study's Label Studio, and trueup's "
            "pages and sheets in this folder. Check your data files, exports and git's history "
            "yourself."
        )
    elif not (done.dry_run or done.undone):
        yield Text("To take that back: `trueup remove --undo`.")
    if done.shared and not done.dry_run:
        yield Text("Run `trueup sync` and commit record/, so that other clones do the same.")


@describes
def _renamed(done: Renamed) -> Iterator[Block]:
    yield Text(f"Renamed the run {done.old} to {done.run}.")
    if done.baseline:
        yield Note("It is the `baseline` in trueup.toml: change the name there too.")
