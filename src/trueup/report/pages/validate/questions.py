"""A summary of several questions, and the sum of their costs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import isnan

from trueup.core.results import About
from trueup.report.blocks import Block, Lead, Mark, Note, Table, Text, detail
from trueup.report.format import capitalised, count, formatted, listed, percent, quoted, score
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.validate import all_any, scores, tasks
from trueup.report.pages.validate.costs import (
    amount,
    cost,
    cost_clause,
    ends_table,
    limits_sentence,
    limits_table,
)
from trueup.report.pages.validate.segments import segments, what_if
from trueup.report.pages.validate.summary import cautions
from trueup.report.pages.validate.trust import labels_needed, verdict
from trueup.report.plots import RED, Interval, intervals, money_ticks, percent_ticks
from trueup.validation.validate.results import Result, Results

_BRACKETS = "Brackets are 95% intervals."


def overview(
    results: Mapping[str, Result],
    total: Results,
    about: About | None = None,
    *,
    next_step: bool = False,
) -> Iterator[Block]:
    """A page with a `next_step` has that ask for the labels that a verdict on the judge needs."""
    total = replace(total, questions=dict(results))  # a study keeps them apart
    yield Lead(f"{_sentence(results, total, about)} {limits_sentence(*results.values())}".strip())
    yield from map(
        Note, (*total.notes, *_by_question({name: cautions(r) for name, r in results.items()}))
    )
    rated = {name: result for name, result in results.items() if result.positive}
    told = (name for name, r in rated.items() if not (next_step and labels_needed(r)))
    if verdicts := {name: [f"{text}."] for name in told if (text := verdict(rated[name]))}:
        yield Text(" ".join(_by_question(verdicts)), "strong")
    if rated:
        yield from _rates(rated, total, about)
        yield from all_any.of_questions(rated, total)
    for name, result in results.items():  # the page has these in each question's own section
        own = tasks.sections(result, name)
        yield from (replace(block, recap=True) for block in own if isinstance(block, Table))
    yield from _means(results, about)


def _means(results: Mapping[str, Result], about: About | None) -> Iterator[Block]:
    means, judges = [], []
    for name, r in results.items():
        if r.mean and r.raw_mean:
            scale = scores.range_of(r)
            means.append([name, str(scale), score(r.raw_mean.value, scale), score(r.mean, scale)])
            if r.bias:
                judges.append([name, f"{r.counts.labels:,}", *scores.judge_cells(r, scale)])
    yield Table(["Question", "Scale", "Judge says", "Corrected mean"], means, caption=_BRACKETS)
    yield Table(["Judge against truth", "Labels", *scores.JUDGE_HEADER], judges)
    for name, result in results.items():
        # Tables that the user asked for.
        rate = rate_name(result.positive, wording_of(about, name))
        for block in (*segments(result, rate, "Mean"), *what_if(result)):
            if isinstance(block, Table):
                yield replace(block, title=name, recap=True)


def _rates(results: Mapping[str, Result], total: Results, about: About | None) -> Iterator[Block]:
    yield _table(results, total, about)
    yield from _plots(results, total)
    yield from detail(ends_table(total))
    yield limits_table(
        [(f"{name}: {limit.name}", limit) for name, r in results.items() for limit in r.limits]
    )
    rows = [
        [name, f"{r.counts.labels:,}", percent(r.tpr), percent(r.tnr), percent(r.precision)]
        for name, r in results.items()
    ]
    yield Table(["Judge against truth", "Labels", "TPR", "TNR", "Precision"], rows, detail=True)
    yield Table(
        ["Questions", "Both positive"],
        [[listed(overlap.questions), percent(overlap.rate)] for overlap in total.overlaps],
        "How often the questions overlap",
        detail=True,
    )


def _sentence(results: Mapping[str, Result], total: Results, about: About | None) -> str:
    errors, rates = [], []
    for name, result in results.items():
        wording = wording_of(about, name)
        wrong = result.error_rate
        if (points := result.points) and not isnan(points.value):
            rates.append(f"the {points.label} on {name} is {formatted(points)}")
            continue
        if not result.positive and result.mean and not isnan(result.mean.value):
            figure = wording.figure or f"mean of {name}"
            rates.append(f"the {figure} is {score(result.mean, scores.range_of(result))}")
        if isnan(result.rate.value):
            continue
        if wrong and not isnan(wrong.value) and not (wording.figure and wrong == result.rate):
            errors.append(f"{percent(wrong)} of items for {name}")
        elif wording.figure:
            rates.append(f"the {wording.figure} is {percent(result.rate)}")
        else:
            rates.append(f"{name} is {quoted(result.positive)} for {percent(result.rate)}")
    if not (errors or rates):
        return "The true figures are not known: label a sample first."
    # One sentence, or a rate would read as the correction of another question's errors.
    wrong_on = [f"the agent is wrong on {listed(errors)}"] if errors else []
    if rates:
        sentences = [f"Corrected, {'; '.join([*wrong_on, listed(rates)])}."]
    else:
        sentences = [f"{capitalised(wrong_on[0])}."]
    priced = [name for name, result in results.items() if result.cost]
    if clause := cost_clause(total):
        over = f"Over {count(len(priced), 'question')}" if priced[1:] else f"On {priced[0]}"
        sentences.append(f"{over}, the agent's mistakes cost {clause}.")
    elif total.cost:
        sentences.append("The total cost is not known.")
    return " ".join(sentences)


def _by_question(notes: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Each note once, with the questions it applies to."""
    questions: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            questions.setdefault(note, []).append(name)
    return (f"[{', '.join(names)}] {note}" for note, names in questions.items())


def _table(results: Mapping[str, Result], total: Results, about: About | None) -> Table:
    header = ["Question (positive)", "Judge says", "Corrected rate"]
    rows: list[list[str | Mark]] = [
        [
            Mark(name, aside=wording_of(about, name).figure or quoted(r.positive)),
            percent(r.raw_rate.value),
            percent(r.rate),
        ]
        for name, r in results.items()
    ]
    priced = sum(result.cost is not None for result in results.values())
    if priced:
        header.append("Cost per 1,000 items")
        for row, result in zip(rows, results.values(), strict=True):
            row.append(cost(result) if result.cost else Mark("not priced", "muted"))
    if priced < 2 or total.cost is None:
        return Table(header, rows, caption=_BRACKETS)
    rows.append([Mark("Sum", "strong"), "", "", Mark(cost(total), "strong")])
    return Table(
        header, rows, caption=f"{_BRACKETS} The sum assumes that costs add.{_overlap(total)}"
    )


def _overlap(total: Results) -> str:
    known = [overlap for overlap in total.overlaps if not isnan(overlap.rate.value)]
    if not known:
        return ""
    most = max(known, key=lambda overlap: overlap.rate.value)
    which = "The largest overlap" if len(total.overlaps) > 1 else "Overlap"
    return f" {which}: {listed(most.questions)} are both positive on {percent(most.rate)} of items."


def _plots(results: Mapping[str, Result], total: Results) -> Iterator[Block]:
    errors = {name: r.error_rate for name, r in results.items()}
    if any(e and e != results[name].rate for name, e in errors.items()):
        rows = [Interval(name, e, percent(e), RED) for name, e in errors.items() if e]
        yield intervals("How often the agent is wrong", rows, percent_ticks)
    rates = [Interval(name, r.rate, percent(r.rate)) for name, r in results.items()]
    yield intervals("Corrected rate of the positive answers", rates, percent_ticks)
    costs = [
        Interval(name, r.cost_per_1000, amount(r.cost_per_1000, r), span=r.contested)
        for name, r in results.items()
        if r.cost_per_1000
    ]
    if cost_clause(total):  # the questions then share a unit
        yield intervals("Cost per 1,000 items", costs, money_ticks(total.unit or ""))
