"""What `probe` returns in a study."""

from dataclasses import dataclass

from trueup.core.results import Rendered
from trueup.validation.probes.measures import Probes


@dataclass(frozen=True)
class Probing:
    """One question's probes. A dry run has only the expected work.

    Attributes:
        judged: of the run's items; the probes' items are drawn from these.
        column: the one that the planted and buried probes altered.
        verdicts, cached: the verdicts that the probes need, and those of them in the cache.
        spend: USD; None where the model's price is not known.
        unjudged: by cause.
    """

    judge: str
    fingerprint: str
    judged: int
    column: str
    verdicts: int
    cached: int
    spend: float | None
    unjudged: dict[str, int]
    probes: Probes | None


@dataclass(frozen=True)
class Probed(Rendered):
    """The result of `probe` in a study. Each value of `questions` is a `Probing`."""

    run: str
    items: int
    dry_run: bool
    questions: dict[str, Probing]
