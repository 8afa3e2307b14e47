"""Whether the judge can be trusted, in one sentence."""

from math import isnan

from trueup.core.results import Estimate
from trueup.report.format import percent, quoted
from trueup.validation.validate.results import Result

GOOD = 0.8  # that TPR, TNR and precision must each reach, over their whole intervals
SLIGHT = 0.2  # a kappa below this is little more than chance


def trust(result: Result) -> str:
    """Empty if no label measures the judge."""
    if not (found := verdict(result)):
        return ""
    return f"{found}." if result.sampling == "borrowed" else f"{found}: {_errors(result)}."


def verdict(result: Result) -> str:
    """The sentence's first part. It uses the intervals, never the values."""
    kappa, figures = result.kappa, (result.tpr, result.tnr, result.precision)
    if isnan(result.tpr.value) and isnan(result.tnr.value):
        return ""
    if result.sampling == "borrowed":
        return "The judge was not measured on this run, so its accuracy is assumed from another"
    if kappa.high < 0:
        return "The judge is worse than chance"
    if kappa.low <= 0 and kappa.high < SLIGHT:
        return "The judge is no better than chance"
    if any(figure.high < GOOD for figure in figures):
        doubt = ", and may be no better than chance" if kappa.low <= 0 else ""
        return f"The judge cannot be trusted alone{doubt}"
    if all(figure.low >= GOOD for figure in figures):
        return "The judge can be trusted on this run"
    return "It is not yet known whether the judge can be trusted alone"


def _errors(result: Result) -> str:
    positive = quoted(result.positive)
    misses = f"it misses {_rest(result.tpr)} of the items that truly are {positive}"
    if isnan(result.tpr.value):
        misses = f"no labelled item is truly {positive}, so its misses are not measured"
    if isnan(result.tnr.value):
        return f"{misses}, and no other item has a label"
    if isnan(result.precision.value) or result.tnr.value < result.precision.value:
        return f"{misses}, and it says {positive} on {_rest(result.tnr)} of the other items"
    return (
        f"{misses}, and when it says {positive} it is wrong {_rest(result.precision)} of the time"
    )


def _rest(share: Estimate) -> str:
    return percent(share.complement())
