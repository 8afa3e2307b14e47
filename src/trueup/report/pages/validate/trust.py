"""Whether the judge can be trusted, in one sentence."""

from math import isnan

from trueup.core.results import Estimate
from trueup.report.format import count, percent, quoted
from trueup.validation.engine.labels_needed import labels_to_settle, roughly
from trueup.validation.validate.results import Result

GOOD = 0.8  # that TPR, TNR and precision must each reach, over their whole intervals
SLIGHT = 0.2  # a kappa below this is little more than chance
_GOOD = "The judge can be trusted on this run"
_OPEN = "It is not yet known whether the judge can be trusted alone"


def trust(result: Result) -> str:
    """Empty if no label measures the judge."""
    if not (found := verdict(result)):
        return ""
    if needed := labels_needed(result):
        return f"{to_know(needed)}. So far, {_errors(result)}."
    return f"{found}." if result.sampling == "borrowed" else f"{found}: {_errors(result)}."


def labels_needed(result: Result) -> int | None:
    """To settle an open verdict: until one figure is clearly too low, or all are high enough."""
    if verdict(result) != _OPEN:
        return None
    counts, draws = result.counts, [result.draws[name] for name in ("tpr", "tnr", "precision")]
    have, items = counts.labels - counts.shown, counts.items - counts.shown
    low = [each for each in draws if each.value < GOOD]
    needed = [labels_to_settle(each, have, GOOD, items=items) for each in low or draws]
    known = [n for n in needed if n is not None]
    most = min(known, default=0) if low else max(known) if known == needed else 0
    return min(roughly(most), items - have) or None


def to_know(labels: int) -> str:
    return f"Label about {count(labels, 'more item')} to know whether the judge can be used alone"


def in_short(result: Result) -> str:
    found = {_GOOD: "it can be used alone", _OPEN: "not yet known if it can be used alone"}
    return found.get(verdict(result), "do not use it alone")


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
        return _GOOD
    return _OPEN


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
