"""The sections of a report's page that cover the study's other runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

from trueup.core.results import About, Rendered
from trueup.report.blocks import Block, Fold, Heading, Note, Table, Text, nested
from trueup.report.format import count
from trueup.report.pages import section
from trueup.report.pages.about import rate_name, wording_of
from trueup.report.pages.validate.accuracy import accuracy_table
from trueup.report.pages.validate.costs import limits
from trueup.report.pages.validate.rates import rates_table
from trueup.report.pages.validate.summary import summary
from trueup.validation.validate.results import Result


@dataclass(frozen=True)
class OtherRun:
    name: str
    added: str
    items: int
    results: dict[str, Result] | None = None  # by question; None if left out to save time
    error: str = ""  # why it has no results, if it was tried


@dataclass(frozen=True)
class OtherRuns:
    runs: tuple[OtherRun, ...]  # oldest first
    history: Rendered | None = None
    baseline: str | None = None  # the run that the report's own is compared with
    comparison: Rendered | str = ""  # or why there is none


def other_runs(found: OtherRuns, run: str, about: About | None) -> Iterator[Block]:
    left_out = [each for each in found.runs if each.results is None and not each.error]
    if found.baseline:
        yield Heading(f"Comparison of {run} with {found.baseline}")
        compared = found.comparison
        yield from [Note(compared)] if isinstance(compared, str) else nested(section(compared))
    if found.history:
        yield Heading("History")
        yield from nested(section(found.history))
        if left_out:
            yield Text(f"This leaves out {count(len(left_out), 'run')}. `trueup history` has all.")
    for each in reversed(found.runs):
        if each not in left_out:
            yield Heading(f"Run {each.name}")
            yield from _run(each, about)
    if left_out:
        yield Heading("Runs that this page leaves out")
        yield Text("To keep the report quick, old or very large runs are not analysed again.")
        rows = [[r.name, r.added[:10], f"{r.items:,}", _command(r)] for r in reversed(left_out)]
        table = Table(["Run", "Added", "Items", "Its own report"], rows, align="llrl")
        yield Fold(count(len(rows), "run"), [table])


def _run(run: OtherRun, about: About | None) -> Iterator[Block]:
    if run.error:
        yield Note(run.error)
    results = run.results or {}
    for name, result in results.items():
        wording = wording_of(about, name)
        if len(results) > 1:
            yield Heading(name, 2)
        yield from summary(result, wording)
        yield rates_table(result, rate_name(result.positive, wording))
        yield from nested(limits(result))
        yield accuracy_table(result)
    size = f"{count(run.items, 'item')}, added {run.added[:10]}"
    yield Text(f"{size}. For its full report, run `{_command(run)}`.", "muted")


def _command(run: OtherRun) -> str:
    return f"trueup report --run {quote(run.name)}"
