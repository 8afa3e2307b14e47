"""What `validate` returns, for one question or several."""

from collections.abc import Iterator

from trueup.report.blocks import Block, Heading, Title, describes, detail, nested
from trueup.report.format import count, quoted
from trueup.report.pages.validate.accuracy import agent, judge, recap
from trueup.report.pages.validate.costs import costs, limits
from trueup.report.pages.validate.finding import finding
from trueup.report.pages.validate.method import method
from trueup.report.pages.validate.questions import overview
from trueup.report.pages.validate.segments import segments, what_if
from trueup.validation.validate.results import Result, Results


def sections(result: Result) -> Iterator[Block]:
    """All that lies between the finding and the method. It ends with the judge's section."""
    for section in (limits, recap, costs, segments, agent, what_if, judge):
        yield from section(result)


@describes
def _result(result: Result) -> Iterator[Block]:
    size = f"{count(result.counts.items, 'item')} · {count(result.counts.labels, 'label')}"
    yield Title(
        f"Rate of {quoted(result.positive)}", f"Judged by {result.judge} · {size}", detail=True
    )
    yield from finding(result)
    yield from sections(result)
    yield from method(result)


@describes
def _results(results: Results) -> Iterator[Block]:
    yield Title(count(len(results.questions), "question"), detail=True)
    yield from overview(results.questions, results)
    for name, result in results.questions.items():
        yield from detail([Heading(name), *nested(_result(result))])
