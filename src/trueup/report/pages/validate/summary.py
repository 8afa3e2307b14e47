"""The first screen of a result: how often the agent is wrong, the cost, and the judge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import isnan

from trueup.core.results import QuestionWording
from trueup.report.blocks import Block, Lead, Note, Text
from trueup.report.format import count, percent, quoted, score
from trueup.report.pages.terms import terms_for
from trueup.report.pages.validate import scores, tasks
from trueup.report.pages.validate.accuracy import without_judge
from trueup.report.pages.validate.costs import cost_clause, limits_sentence
from trueup.report.pages.validate.trust import trust
from trueup.validation.table.checks import CAUTIOUS
from trueup.validation.validate.results import Counts, Result
from trueup.validation.validate.second_opinions import SecondOpinions


def summary(result: Result, wording: QuestionWording, notes: Iterable[str] = ()) -> Iterator[Block]:
    """`notes` are further warnings, which a study knows and a table does not."""
    first, *rest = _of_items(result, wording, notes)
    if over_tasks := tasks.sentence(result):
        assert isinstance(first, Lead)
        yield Lead(over_tasks)
        first = Text(f"Item by item, {first.text[0].lower()}{first.text[1:]}")
    yield from (first, *rest)


def _of_items(result: Result, wording: QuestionWording, notes: Iterable[str]) -> Iterator[Block]:
    if result.scale:
        lead, rest = scores.finding(result, scores.mean_name(wording)), list[str]()
        judge = scores.judge_sentence(result)
    else:
        (lead, *rest), judge = _sentences(result, wording), trust(result)
    yield Lead(lead)
    yield from map(Note, (*notes, *cautions(result)))
    if judge:
        yield Text(judge, "strong")
    if result.counts.labels:
        rest.append(_certainty(result))
    if rest:
        yield Text(" ".join(rest))


def _sentences(result: Result, wording: QuestionWording) -> Iterator[str]:
    """The lead, and then what it leaves out of the rate."""
    errors, rate = _errors(result), _rate(result, wording)
    lead = [
        errors or rate,
        _cost(result, "Its" if errors else "The agent's"),
        limits_sentence(result),
    ]
    if errors and wording.figure and result.error_rate == result.rate:
        lead[0], errors = f"{rate} On these items the agent is wrong.", ""
    if result.mean and not isnan(result.mean.value):
        lead.append(f"The corrected mean answer is {score(result.mean, scores.range_of(result))}.")
    yield " ".join(filter(None, lead))
    if errors:
        yield rate
    if errors and result.error_rate != result.rate:
        yield "This is not the agent's error rate."


def cautions(result: Result) -> Iterator[str]:
    """What the reader must know before using the figures."""
    counts = result.counts
    if without_judge(result):
        yield "No judge has graded these items, so the figures come from the labels."
    elif counts.unjudged:
        yield (
            f"Unjudged: {count(counts.unjudged, 'item')}. The judge's figures leave unjudged items "
            "out; the corrected figures include them."
        )
    if counts.unresolved:
        yield (
            f"Unresolved: {count(counts.unresolved, 'item')} (skipped, tied or blank). The "
            "intervals allow for any answer there. Label them, or run `trueup review`."
        )
    if counts.not_reached and counts.labels:
        yield (
            f"Not yet labelled: {count(counts.not_reached, 'sampled item')}. The figures hold if "
            "annotators label the sample in the order given."
        )
    if (checks := result.second_opinions) and checks.needed:
        yield _unchecked(checks)
    if counts.carried:
        yield _carried(counts)
    elif counts.not_sampled and counts.labels:
        yield (
            f"{count(counts.not_sampled, 'item')} had no chance to be sampled, as when items are "
            "added after the sample was drawn. The intervals allow for any answer there; sample "
            "again to narrow them."
        )
    if result.sampling == "hand-picked":
        yield "The labels were hand-picked, so they cannot give an estimate. Label a sample."
    yield from result.notes


def _unchecked(checks: SecondOpinions) -> str:
    cost = checks.unchecked_cost
    carry = "" if cost is None else f", on which {cost:.0%} of the cost rests"
    assumed = " (assumed)" if checks.slip_rate == CAUTIOUS and not checks.checked else ""
    return (
        f"Unchecked: {count(checks.unchecked, 'label')}{carry}. The intervals allow for "
        f"{100 * checks.slip_rate:.2g}% wrong answers there{assumed}. "
        f"Checking those that matter takes about {count(checks.needed, 'second opinion')}: "
        "`trueup push` in a study."
    )


def _carried(counts: Counts) -> str:
    seen = counts.seen_before_run - counts.worn_out
    sentences = [f"Carried from other runs: {count(counts.carried, 'label')}, on unchanged items."]
    if seen > 0:
        sentences.append(
            f"Of these, {seen:,} were seen before this run was added, so they count only for "
            "their own items."
        )
    if counts.worn_out:
        sentences.append(
            f"Worn out: {counts.worn_out:,}. Too many versions were judged on them, so they count "
            "only for their own items."
        )
    if counts.not_sampled:
        sentences.append(
            f"No label covers {count(counts.not_sampled, 'item')}, so the intervals allow for any "
            "answer there. Label a sample of this run to narrow them."
        )
    return " ".join(sentences)


def _errors(result: Result) -> str:
    if result.error_rate is None or isnan(result.error_rate.value):
        return ""
    assumed = "With borrowed accuracy, the" if result.sampling == "borrowed" else "The"
    return f"{assumed} agent is wrong on {percent(result.error_rate)} of items."


def _rate(result: Result, wording: QuestionWording) -> str:
    positive, known = quoted(result.positive), not isnan(result.rate.value)
    among = " of the items it judged" if result.counts.unjudged else ""
    corrected = percent(result.rate)
    # Where the corrected figure has decimals, the raw one gets them too.
    raw = percent(result.raw_rate if "." in corrected.value else result.raw_rate.value).value
    says = f"The judge says {raw}{among} are {positive}."
    if isnan(result.raw_rate.value):
        says = f"The judge gives no rate of {positive}."
    if not known:
        name = wording.figure or "rate"
        figures = f"{name} and cost are" if result.cost else f"{name} is"
        cause = "these labels cannot show it" if result.counts.labels else "label a sample first"
        return f"{says} The true {figures} not known: {cause}."
    if without_judge(result):
        return f"The {wording.figure or f'rate of {positive}'} is {corrected}."
    source = "Corrected with borrowed accuracy" if result.sampling == "borrowed" else "Corrected"
    if wording.figure:
        alone = "" if isnan(result.raw_rate.value) else f"; the judge alone says {raw}{among}"
        return f"{source}, the {wording.figure} is {corrected}{alone}."
    return f"{says} {source}: {corrected}."


def _cost(result: Result, whose: str) -> str:
    if result.cost is None or isnan(result.rate.value):
        return ""
    amount = cost_clause(result)
    return f"{whose} mistakes cost {amount}." if amount else "The cost is not known."


def _certainty(result: Result) -> str:
    size, labels = result.effective_sample_size, count(result.counts.labels, "label")
    text = f"Brackets are 95% intervals, from {labels}"
    if 1 <= size < float("inf") and result.sampling != "all":
        main = terms_for(result).main
        return f"{text}. The {main} is as precise as with {count(size, 'random label')} alone."
    return f"{text}."
