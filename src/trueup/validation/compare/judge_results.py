"""What a comparison of judges returns."""

from dataclasses import dataclass

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale


@dataclass(frozen=True)
class Versus:
    """A judge minus the baseline, on the labels that are fair to both.

    A score has no `tpr` and `tnr`: they are ABSENT.

    Attributes:
        verdict: better, worse, same or not yet known.
        labels_needed: further ones; None if settled, or if no number would do.
        difference: in the figure that the judges are ranked by (`matters`).
        labels_saved: the share of the run's labels that it would save, for the same margin on the
            rate or mean as with the baseline.
    """

    verdict: str
    labels: int
    labels_needed: int | None
    tpr: Estimate
    tnr: Estimate
    difference: Estimate
    labels_saved: Estimate


@dataclass(frozen=True)
class Standing:
    """One judge, on the labels that are fair to every judge.

    Attributes:
        trial: it graded only labelled items.
        unjudged: of the items or, on trial, of the labelled ones.
        tpr, tnr: ABSENT for a score, which has `bias`, `mean_error` and `correlation`.
        misjudged_per_1000: the cost that its verdicts hide or invent; under a range, at the higher
            prices.
        labels_saved: the share of random labels that it saves, for the rate or mean: the squared
            correlation of verdict and truth.
        spend_per_1000: in USD; None if the price is not known.
        shown: labels that its author had seen, and that never count for it.
        own_labels: all the labels that are fair to this judge.
        own_tpr, own_tnr: its figures on those, as `validate` gives them.
        versus: this judge minus the baseline; None for the baseline.
    """

    name: str
    model: str | None
    fingerprint: str | None
    trial: bool
    unjudged: int
    labels: int
    tpr: Estimate
    tnr: Estimate
    misjudged_per_1000: Estimate | None
    labels_saved: Estimate
    spend_per_1000: float | None
    shown: int
    own_labels: int
    own_tpr: Estimate
    own_tnr: Estimate
    versus: Versus | None = None
    bias: Estimate | None = None
    mean_error: Estimate | None = None
    correlation: Estimate | None = None

    def estimate(self, name: str) -> Estimate | None:
        return getattr(self, name, None)


@dataclass(frozen=True)
class Ranking(Rendered):
    """Judges, each compared with the one named `baseline`.

    Attributes:
        matters: what ranks them: "missed" (TPR), "false-alarms" (TNR), "both" (their mean),
            "cost" or, for a score, "mean_error".
        positive: the answers that count toward the rate.
        unit: of the costs.
        judges: a `Standing` for each, best first.
        scale: of a score.
    """

    matters: str
    baseline: str
    positive: tuple[str, ...]
    unit: str | None
    judges: tuple[Standing, ...]
    notes: tuple[str, ...] = ()
    scale: Scale | None = None
