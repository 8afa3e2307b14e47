"""The features that cannot be used together. docs/combinations.md is tested against this table."""

from enum import Enum

from trueup.core.errors import InputError

_NO_MEANING = "{} has no meaning for a score (`scale`)."


class Refused(Enum):
    """Each has the manual's name for it, the start of its message, and the fix."""

    SCORE_WITH_ANSWERS = (
        "A score with costs, pairs, reasons, `positive` or `failing`",
        _NO_MEANING,
        "Leave out one of the two.",
    )
    SCORE_WITH_KNOWN_ACCURACY = (
        "A score with by-truth labels or `--borrow`",
        _NO_MEANING,
        "Draw labels for this run with `sample`.",
    )
    SCORE_WITH_RATE_OPTION = (
        "A score with `--decision`, `--matters`, `--prevalence`, `--tpr` or `--tnr`",
        _NO_MEANING,
        "Leave it out.",
    )
    SCORE_WITH_PROBABILITY = (
        "A score in `calibrate` or `decide`, or with a stated probability",
        _NO_MEANING,
        'It needs a question with `answers`. A score takes `probability = "logprobs"` or "none".',
    )
    POOL_WITH_BY_TRUTH = (
        "A pool with by-truth labels",
        "the labels of the run {!r} were chosen by truth, so they cannot be pooled.",
        "Leave that run out, or draw labels for it with `sample`.",
    )
    KNOWN_ACCURACY_WITH_STAKES = (
        "By-truth labels or `--borrow` with costs that vary",
        "{} accuracy gives the rate, but not which items are wrong, so it cannot support costs or "
        "limits that vary by item, decision or answer.",
        "Use one flat cost, or draw labels with `sample`.",
    )
    SYSTEMS_WITH_KNOWN_ACCURACY = (
        "Ratings with by-truth labels or `--borrow`",
        "one TPR and TNR cannot correct each system's wins, so they give no ratings (`systems`).",
        "Draw labels with `sample`.",
    )
    POINTS_WITH_TRIALS = (
        "`points` with `trials`",
        "`points` and `trials` cannot be used together: an item is a criterion or a trial.",
        "Leave out one of the two.",
    )
    WHOLE_CLUSTERS_AGAINST = (
        "`--whole-clusters` with `--against`",
        "`against` (--against) draws the items that changed, not `whole_clusters`.",
        "Leave out one of the two.",
    )

    def error(self, *what: object) -> InputError:
        """`what` fills the message."""
        _, cause, fix = self.value
        return InputError(f"{cause.format(*what)} {fix}")
