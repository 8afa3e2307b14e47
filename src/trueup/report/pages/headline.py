"""The top of a study's report: a few large figures, any alarm, and one next step."""

from collections.abc import Iterator
from math import inf, isnan

from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.results import ABSENT, Estimate, FigureEstimate, QuestionWording
from trueup.report.blocks import Lead, Note, Tile, Tiles, Tone
from trueup.report.format import (
    UNKNOWN,
    Formatted,
    capitalised,
    count,
    money,
    percent,
    quoted,
    rating,
    score,
)
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.alarms import opening
from trueup.report.pages.failures import finding, what_to_fix
from trueup.report.pages.styles import Style, Styles
from trueup.report.pages.terms import terms_for
from trueup.report.pages.validate import trust
from trueup.report.pages.validate.accuracy import without_judge
from trueup.report.pages.validate.costs import amount, has_cost
from trueup.report.pages.validate.scores import mean_heading
from trueup.results.report import QuestionReport, Report
from trueup.validation.compare.ranks import RankedRuns
from trueup.validation.compare.runs import Comparison
from trueup.validation.history.results import History
from trueup.validation.validate.results import Result, Results

_MOST_QUESTIONS = 6  # with a tile of their own
_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}


def tiles(report: Report) -> Tiles:
    results = {name: question.result for name, question in report.questions.items()}
    first, *others = results.values()
    found = [
        _main(result, wording_of(report.about, name), name if others else "")
        for name, result in list(results.items())[:_MOST_QUESTIONS]
    ]
    found += [*_cost(report.total or first), *_change(report), *(() if others else _judge(first))]
    labels = count(max(result.counts.labels for result in results.values()), "labelled item")
    caption = f"From {labels}. Each range very likely holds the true figure: it is a 95% interval."
    return Tiles(found, caption if any(tile.range for tile in found) else "")


def alarms(report: Report) -> Iterator[Note]:
    """As `history` opens, unless the latest change is for the better."""
    history = report.other_runs and report.other_runs.history
    for name, found in history.questions.items() if isinstance(history, History) else ():
        raised = [alarm for alarm in found.alarms if alarm.status != "not confirmed"]
        if any(a.verdict != "better" for a in raised if a.run == raised[-1].run):
            styles = Styles(found, found.entries, wording_of(report.about, name))
            lead = next(block for block in opening(found, styles, True) if isinstance(block, Lead))
            which = f" on {name}" if len(report.questions) > 1 else ""
            yield Note(f"Alarm{which}: {lead.text} `trueup history` weighs all the runs.", "bad")


def next_step(report: Report) -> Note:
    """The most useful step of any question. Of equals, that of the costliest."""

    def order(name: str) -> tuple[int, float]:
        ends = report.questions[name].result.cost_per_1000_ends
        return steps[name][0], -ends[1].high if ends else 0

    steps = {name: min(_steps(question)) for name, question in report.questions.items()}
    name = min(steps, key=order)
    return Note(f"Next step{f' for {name}' if len(steps) > 1 else ''}: {steps[name][1]}", "strong")


def _steps(question: QuestionReport) -> Iterator[tuple[int, str]]:
    """Each with its place in the order of usefulness."""
    result, failures = question.result, question.failures
    if not result.counts.labels or isnan(getattr(result, terms_for(result).main).value):
        waiting = "Label the sample: `trueup push`." if result.counts.not_reached else ""
        yield 0, waiting or "Label a sample to learn the true figures: `trueup sample 100`."
    for limit in result.limits:
        if limit.status == "broken":
            yield 1, f'Fix "{limit.name}" first: it is over its limit.'
    if failures and (fix := what_to_fix(failures)):
        yield 2, fix
    if needed := trust.labels_needed(result):
        yield 3, f"{trust.to_know(needed)}: `trueup sample {needed}`."
    for each in failures.suspects[:1] if failures else ():
        if more := each.labels_needed:
            what = f"whether the agent fails more where {each.name}"
            yield 4, f"Label about {more:,} more items to know {what}: `trueup sample {more}`."
    if failures and failures.kinds[1:]:
        yield 5, finding(failures)
    elif failures and (failures.kinds or failures.examples):
        yield 5, "Read the agent's failures, and sort them into kinds: `trueup failures --group`."
    if _ratings(result):
        yield 2, "To see which systems differ, run `trueup compare --rank`."
    elif not failures:
        yield 6, "To see what to fix, name any answers that are failures: `failing` in trueup.toml."
    yield 7, "The labels show nothing to fix. To keep it so, set thresholds for `trueup check`."


def _tile(label: str, figure: Formatted, after: str = "", tone: Tone = "plain") -> Tile:
    ends = figure.interval.strip("()")
    return Tile(label, figure.value, after if figure.value != UNKNOWN else "", ends, tone)


def _main(result: Result, wording: QuestionWording, name: str) -> Tile:
    prefix = f"{name}: " if name else ""
    k = max(result.pass_all, default=1)
    if k > 1 and not result.scale and not isnan(result.pass_all[k].value):
        after = f"of tasks are {quoted(result.positive)} in all {k} trials"
        return _tile(f"{prefix}pass^{k}", percent(result.pass_all[k]), after)
    if points := result.points:
        return _tile(prefix + capitalised(points.label), Style.of("points", points).text(points))
    if result.scale:
        mean = score(result.mean or ABSENT, result.scale)
        return _tile(prefix + mean_heading(wording), mean, f"on a scale of {result.scale}")
    if ratings := _ratings(result):
        best = max(ratings, key=lambda each: -inf if isnan(each.value) else each.value)
        return _tile(f"{prefix}Highest: {best.label}", rating(best), "where the average is 1,000")
    errors = result.error_rate
    if errors and not (wording.figure and errors == result.rate):
        label = "How often the agent is wrong" if isnan(errors.value) else "The agent is wrong on"
        return _tile(prefix + label, percent(errors), "of items")
    return _tile(prefix + rate_name(result.positive, wording), percent(result.rate), "of items")


def _ratings(result: Result) -> list[FigureEstimate]:
    return [each for name, each in result.figures.items() if name.startswith("rating:")]


def _cost(result: Result | Results) -> Iterator[Tile]:
    if has_cost(result) and (ends := result.cost_per_1000_ends):
        low, high = (amount(end, result) for end in ends)
        assert isinstance(low, Formatted) and isinstance(high, Formatted)
        if low != high:
            span = (money(x, result.unit or "") for x in _rough(ends))
            low = Formatted(f"{low.value} to {high.value}", " to ".join(span))
        by_price = ", by price" if result.contested else ""
        yield _tile("Its mistakes cost", low, f"per 1,000 items{by_price}")


def _rough(ends: tuple[Estimate, Estimate]) -> Iterator[float]:
    return (float(f"{x:.2g}") for x in (ends[0].low, ends[1].high))


def _change(report: Report) -> Iterator[Tile]:
    ranking = report.other_runs and report.other_runs.ranking
    ranks = ranking.ranks if isinstance(ranking, RankedRuns) else ()
    for own in ranks:
        if own.name == report.run and not isnan(own.place.value):
            ends = f"{own.low} to {own.high}" if own.low < own.high else ""
            yield Tile("Its rank", f"{own.place.value:g}", f"of {len(ranks)} systems", ends)
    found = report.other_runs and report.other_runs.comparison
    if not isinstance(found, Comparison) or len(found.differences) != 1 or not found.on:
        return
    change, name = found.difference, "cost_per_1000" if found.on == "cost" else found.on
    style = Styles(found, found.differences, wording_of(report.about))[name]
    gap, way = style.estimate(change), ""
    if gap.high < 0 or gap.low > 0:  # "$5 lower" is easier to read than a negative range
        gap, way = (gap, " higher") if gap.low > 0 else (gap.times(-1), " lower")
    if isnan(gap.value):
        after, ends = style.label, style.bounds(style.estimate(change))
    else:
        text = style.text(gap, signed=not way or style.unit == "share")
        value, ends = (
            part.replace("+", "") if way else part for part in (text.value, text.interval)
        )
        after = f"{style.label}: {value}{way}"
        ends = ends.replace(")", " points") if style.unit == "share" else ends
    label, tone = f"Since {change.baseline}", _TONES.get(change.verdict, "plain")
    yield Tile(label, capitalised(change.verdict), after, ends.strip("()"), tone)


def _judge(result: Result) -> Iterator[Tile]:
    if without_judge(result) or not result.counts.labels:
        return
    if result.scale:
        error = score(result.mean_error or ABSENT, result.scale)
        yield _tile("The judge is off by", error, "on an item, on average")
    elif not isnan(result.accuracy.value):
        answers = set(map(fold, result.answers)) - {NOT_APPLICABLE}
        about = f", about {quoted(result.positive)}" if len(answers) > 2 else ""
        after = f"of items{about}; {trust.in_short(result)}"
        yield _tile("The judge is right on", percent(result.accuracy), after)
