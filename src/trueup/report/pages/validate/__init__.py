"""What `validate` returns, for one question or several."""

from collections.abc import Iterator

from trueup.core.results import QuestionWording
from trueup.report.blocks import Block, Heading, Table, Title, describes, detail, nested
from trueup.report.format import capitalised, count, formatted
from trueup.report.pages import ratings
from trueup.report.pages.about import rate_name
from trueup.report.pages.terms import terms_for
from trueup.report.pages.validate import all_any, scores, tasks
from trueup.report.pages.validate.accuracy import agent, judge, recap
from trueup.report.pages.validate.costs import costs, limits
from trueup.report.pages.validate.method import method
from trueup.report.pages.validate.questions import overview
from trueup.report.pages.validate.rates import rates
from trueup.report.pages.validate.segments import segments, what_if
from trueup.report.pages.validate.summary import summary
from trueup.results.report import Known
from trueup.validation.engine import trials
from trueup.validation.validate.results import Result, Results


def sections(
    result: Result, wording: QuestionWording, known: Known | None = None
) -> Iterator[Block]:
    """Everything between the summary and the method. The judge's section comes last."""
    yield from tasks.sections(result)
    yield from ratings.tables([("", result.figures)] if result.counts.labels else [])
    if result.scale:
        name = scores.mean_heading(wording)
        yield from scores.means(result, name)
        yield from _further(result)
        if result.pairs:
            yield scores.scatter(result)
        yield from segments(result, name, name)
        yield from scores.judge(result)
        return
    yield from rates(result, wording, known)
    yield from detail(scores.means(result, "Mean answer"))  # the summary has given the mean
    yield from _further(result)
    yield from all_any.of_question(result)
    for section in (limits, recap, costs, agent):
        yield from section(result)
    yield from segments(result, rate_name(result.positive, wording))
    yield from what_if(result)
    yield from judge(result)


def _further(result: Result) -> Iterator[Block]:
    further = {n: each for n, each in result.figures.items() if not trials.NAME.fullmatch(n)}
    rows = [
        [capitalised(f.label), formatted(f)] for n, f in further.items() if not ratings.is_rated(n)
    ]
    shares = all(name.startswith("share:") for name in result.figures)
    if rows and result.counts.labels:
        # The terminal's summary has given a mean answer in place of each answer's share.
        yield Table(["Further figures", "Corrected"], rows, detail=bool(result.mean and shares))


@describes
def _result(result: Result) -> Iterator[Block]:
    size = f"{count(result.counts.items, 'item')} · {count(result.counts.labels, 'label')}"
    wording = QuestionWording()
    counted = terms_for(result).counted(result.positive)
    aside = f"{counted} · judge column: {result.judge} · {size}"
    yield Title("Corrected figures", aside, detail=True)
    yield from summary(result, wording)
    yield from sections(result, wording)
    yield from method(result)


@describes
def _results(results: Results) -> Iterator[Block]:
    yield Title(count(len(results.questions), "question"), detail=True)
    yield from overview(results.questions, results)
    for name, result in results.questions.items():
        yield from detail([Heading(name), *nested(_result(result))])
