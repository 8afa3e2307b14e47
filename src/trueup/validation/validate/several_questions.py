"""Several questions on one run: the sum of their costs, and how often they overlap."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from trueup.core.errors import InputError
from trueup.core.results import Estimate
from trueup.validation.engine.analysis import Analysis
from trueup.validation.table.columns import EMPTY
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.results import UNKNOWN, Overlap, Result, Results, with_cost


def by_columns(
    table: LabelledTable, judges: Sequence[str], humans: Sequence[str]
) -> dict[str, LabelledTable]:
    """A question for each pair of columns, named after its labels."""
    if len(judges) != len(humans) or len(set(map(str, humans))) < len(humans):
        raise InputError(
            "give one column of verdicts (--judge) and one of labels (--human) for each question, "
            "in the same order. No column of labels may be named twice."
        )
    if leaked := set(map(str, humans)).intersection([*table.spec.evidence, *map(str, judges)]):
        raise InputError(f"{min(leaked)!r} holds labels, so it cannot be verdicts or evidence too.")
    pairs = zip(judges, humans, strict=True)
    return {str(human): table.with_spec(judge=judge, human=human) for judge, human in pairs}


def gather(results: dict[str, Result], analyses: dict[str, Analysis]) -> Results:
    """The analyses must have been made together, so that their draws line up."""
    pairs = combinations([name for name, each in analyses.items() if each.outcome.positives], 2)
    overlaps = tuple(Overlap((a, b), _overlap(analyses[a], analyses[b])) for a, b in pairs)
    gathered = Results(results, overlaps)
    priced = {name: result for name, result in results.items() if result.cost is not None}
    if not priced:
        return gathered
    units = {str(result.unit) for result in priced.values()}
    if len(units) > 1:
        note = (
            f"The costs are in different units ({', '.join(sorted(units))}), so they have no sum."
        )
        return replace(gathered, notes=(note,))
    if not (sizes := {result.counts.items for result in priced.values()}) - {0}:
        return gathered
    # A by-truth set takes its rows out of one question's items, so each cost is scaled to the most.
    items = max(sizes)
    first, *rest = (
        cost * (items / max(each.items, 1)) for each in analyses.values() if (cost := each.costs())
    )
    free = ", ".join(name for name in results if name not in priced)
    return replace(
        with_cost(gathered, sum(rest, first), items),
        unit=units.pop(),
        contested=any(result.contested for result in priced.values()),
        notes=(f"Without a price, and so not in the sum: {free}.",) if free else (),
    )


def _overlap(one: Analysis, other: Analysis) -> Estimate:
    """From the weighted labels of the question that has fewer, with the other's answers to them."""
    if one.known_accuracy or other.known_accuracy:
        return UNKNOWN
    one, other = sorted((one, other), key=lambda analysis: len(analysis.design.rows))
    rows, index = one.totals.design.rows, other.reading.frame.index
    theirs = rows
    if not index.equals(one.reading.frame.index):
        theirs = index.get_indexer(one.reading.frame.index[rows])
    truths = [one.answers.truth[rows], np.append(other.answers.truth, EMPTY)[theirs]]
    yes = [(t >= 0) & a.answers.positive[t] for t, a in zip(truths, (one, other), strict=True)]
    if not ((truths[0] >= 0) & (truths[1] >= 0)).any():
        return UNKNOWN
    maybe = np.all([hit | (truth < 0) for hit, truth in zip(yes, truths, strict=True)], axis=0)
    totals = one.totals
    found = totals.alone(yes[1], maybe, kind=one.answers.positive) * (1 / one.items)
    if other.slips:
        weights, slips = totals.label_weights / totals.label_weights.sum(), other.slips.take(theirs)
        now, first = np.where(truths[1] >= 0, yes[1], np.nan), other.answers.positive[slips.first]
        stakes, boot = weights * yes[0] * (truths[1] != EMPTY), one.bootstrap
        found += slips.added(stakes, now, first, other.answers.side[theirs], rows, boot)
    return found.clipped().estimate()
