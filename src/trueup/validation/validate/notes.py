"""A result's method and caveats, in plain words."""

from collections.abc import Iterator

import numpy as np

from trueup.validation.engine.analysis import Analysis
from trueup.validation.table.carried import NOT_CARRIED, WORN_OUT

_ASSISTED = (
    "Each item's truth is predicted from its verdict and evidence, and the prediction is corrected "
    "by its errors on the labels, "
)
_METHODS = {
    "inclusion": (
        f"The labels are a random sample, with a known chance for each item. {_ASSISTED}each "
        "weighted by its inclusion."
    ),
    "random": f"The labels were drawn at random. {_ASSISTED}all weighted equally.",
    "by-verdict": (
        f"The labels were drawn at random within each of the judge's answers. {_ASSISTED}"
        "weighted by how common each answer is."
    ),
    "by-truth": (
        "The labels were drawn within each true answer, so they measure the judge's TPR and TNR "
        "and are not counted among the items. The raw rate is corrected with those (Rogan-Gladen)."
    ),
    "borrowed": "The raw rate is corrected with another run's TPR and TNR (Rogan-Gladen).",
    "all": "Every item has a label, so the figures are counted from the labels alone.",
    "hand-picked": "The labels were hand-picked, so they give no estimate.",
    "none": "There are no labels yet, so only the judge's raw figures are known.",
}
_INTERVALS = (
    " Intervals are 95% bootstrap intervals{} for traffic like this, "
    "and allow for an error of the judge that the labels have not yet shown."
)


def method(analysis: Analysis) -> str:
    text = _METHODS[analysis.scheme]
    if analysis.scheme in ("none", "hand-picked"):
        return text
    if (runs := analysis.design.runs) and analysis.scheme != "all":
        text = (
            f"The items of {len(runs)} runs are pooled, and each run keeps its own sample. "
            f"{_ASSISTED}each weighted by its inclusion in its run."
        )
    cluster = analysis.reading.cluster
    return text + _INTERVALS.format(f", by {cluster}," if cluster else "")


def carried_labels(analysis: Analysis) -> tuple[int, int, int]:
    """How many labels came from another run, were seen before this one, and are worn out."""
    rows, sample = analysis.design.rows, analysis.reading.sample
    rows = rows[analysis.answers.truth[rows] >= 0]
    wear, seen = sample.wear[rows], sample.seen_before_run[rows]
    return int((~np.isnan(wear)).sum()), int(seen.sum()), int((wear > WORN_OUT).sum())


def notes(analysis: Analysis) -> Iterator[str]:
    """What a reader must know that the counts do not say."""
    reading, answers = analysis.reading, analysis.answers
    if reading.borrow is not None:
        yield (
            "This assumes that the judge has the same TPR and TNR as on the run it borrows from. "
            "That often fails between agents, and the interval does not allow for it. "
            "Label a sample of this run to be sure."
        )
    bare = [run.name for run in analysis.design.runs if not len(run.design.rows)]
    if bare and analysis.labels:
        yield (
            f"No label counts in {', '.join(bare)}, and a judge's accuracy on other runs may not "
            "hold there. Label a sample there, or pool only the runs that have labels."
        )
    if analysis.known_accuracy:
        if not analysis.items:
            yield "Every row is in the label set, so there is no rate. Add the run's own items."
        elif not analysis.rate().supported:
            yield (
                "The rate cannot be corrected: the judge is not clearly better or worse than "
                "chance, or its raw rate does not fit its TPR and TNR. Draw labels with `sample`."
            )
        if reading.points or (reading.trials and reading.trials.asked):
            yield "TPR and TNR give neither points nor pass^k. Draw labels with `sample`."
    if analysis.points and (left_out := analysis.points.left_out):
        yield f"The points leave out the tasks with no positive points on offer: {left_out:,}."
    if reading.sample.unrelated:
        yield NOT_CARRIED.format("the earlier version")
    if judged := reading.sample.judged:
        yield (
            f"The figures use the verdicts on a random sample of {judged.size:,} items. They are "
            f"for all {analysis.items:,} items, and the intervals allow for that sample."
        )
    if reading.sampled:
        size = np.count_nonzero(reading.sampled.expansion)
        yield f"Another judge's verdicts on a random sample of {size:,} items are evidence."
    if reading.trial:
        yield (
            "Only sampled items were judged, so the judge's figures come from the weighted labels "
            "alone, and the corrected figures do not use its verdicts."
        )
    if analysis.prices:
        yield from analysis.prices.unpriced
    if len(others := answers.negatives) > 1:
        yield f"Counted as negative: {', '.join(others)}."
