"""What `remove` and `rename` return."""

from dataclasses import dataclass

from trueup.core.results import Rendered


@dataclass(frozen=True)
class Removed(Rendered):
    """What went or, in a dry run, would go.

    Attributes:
        runs: those that lose something.
        whole_runs: those of them that go.
        erased: the items' text goes from the cache, pages, sheets and Label Studio too.
        shared: the study has a record.
        undone: it all came back, and did not go.
    """

    dry_run: bool
    runs: tuple[str, ...]
    whole_runs: tuple[str, ...]
    items: int
    verdicts: int
    labels: int
    erased: bool
    shared: bool
    notes: tuple[str, ...]
    undone: bool = False


@dataclass(frozen=True)
class Renamed(Rendered):
    """A run that was called `old`, and is now called `run`.

    Attributes:
        baseline: trueup.toml names the old name as the baseline.
    """

    old: str
    run: str
    items: int
    baseline: bool
