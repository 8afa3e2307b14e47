"""The sections of a report's page that cover the study's other runs."""

from collections.abc import Iterator
from shlex import quote

from trueup.core.results import ABSENT, Rendered
from trueup.report.blocks import Block, Fold, Heading, Note, Table, Text, nested
from trueup.report.format import count
from trueup.report.pages import section
from trueup.report.pages.about import rate_name, source_line, wording_of
from trueup.report.pages.validate.accuracy import accuracy_table
from trueup.report.pages.validate.costs import limits
from trueup.report.pages.validate.rates import rates_table
from trueup.report.pages.validate.summary import summary
from trueup.results.other_runs import OtherRun, OtherRuns

_TWO_ALONE = (
    "This compares just these two runs. `trueup compare --rank` tests every pair at once, which "
    "takes more evidence, so it can leave this pair open."
)


def other_runs(found: OtherRuns, run: str) -> Iterator[Block]:
    left_out = [each for each in found.runs if each.results is None and not each.error]
    if found.baseline:
        yield Heading(f"Comparison of {run} with {found.baseline}")
        yield from _section(found.comparison)
        if len(found.runs) > 1:
            yield Text(_TWO_ALONE, "muted")
    yield Heading("Ranking of the runs" if found.ranking else "History")
    if not (overview := found.ranking or found.history):
        yield Text(
            "The runs are too large for this page. See `trueup history` and `trueup compare`."
        )
    else:
        if left_out:
            command = "compare --rank" if found.ranking else "history"
            yield Note(f"This leaves out {count(len(left_out), 'run')}: see `trueup {command}`.")
        yield from _section(overview)
    for each in reversed(found.runs):
        if each.results or each.error:
            yield Heading(f"Run {each.name}")
            yield from _run(each)
    if left_out:
        yield Heading("Runs that this page leaves out")
        yield Text("To keep the report quick, old or very large runs are not analysed again.")
        rows = [[r.name, r.added[:10], f"{r.items:,}", _command(r)] for r in reversed(left_out)]
        table = Table(["Run", "Added", "Items", "Its own report"], rows, align="llrl")
        yield Fold(count(len(rows), "run"), [table])


def _section(result: Rendered | str) -> Iterator[Block]:
    if isinstance(result, str):
        yield Note(result)
        return
    yield from _source(result)
    yield from nested(section(result))


def _source(result: Rendered) -> Iterator[Block]:
    """A section has its own runs, and so its own count of simulated labels."""
    if result.about:
        yield Text(source_line(result.about), "muted")


def _run(run: OtherRun) -> Iterator[Block]:
    if run.results is None:
        yield Note(run.error)
        return
    yield from _source(run.results)
    results, about = run.results.questions, run.results.about
    for name, result in results.items():
        wording = wording_of(about, name)
        if len(results) > 1:
            yield Heading(name, 2)
        yield from summary(result, wording)
        if result.rate is ABSENT:
            continue
        yield rates_table(result, rate_name(result.positive, wording))
        yield from nested(limits(result))
        yield accuracy_table(result)
    size = f"{count(run.items, 'item')}, added {run.added[:10]}"
    yield Text(f"{size}. For its full report, run `{_command(run)}`.", "muted")


def _command(run: OtherRun) -> str:
    return f"trueup report --run {quote(run.name)}"
