"""A study's other runs, as its report shows them."""

from dataclasses import dataclass

from trueup.core.results import Rendered
from trueup.validation.validate.results import Results


@dataclass(frozen=True)
class OtherRun:
    """Another run of the study, as the report's page shows it.

    Attributes:
        added: when.
        results: None if left out to save time.
        error: why it has no results, if it was tried.
    """

    name: str
    added: str
    items: int
    results: Results | None = None
    error: str = ""


@dataclass(frozen=True)
class OtherRuns:
    """The study's runs, their history and a comparison, for the report's page.

    Attributes:
        runs: oldest first.
        baseline: the run that the report's own is compared with.
        comparison: with `baseline`, or why there is none.
        ranking: or why there is none. Runs that are systems get this, and no history or baseline.
    """

    runs: tuple[OtherRun, ...]
    history: Rendered | None = None
    baseline: str | None = None
    comparison: Rendered | str = ""
    ranking: Rendered | str = ""
