"""How the figures were made."""

from collections.abc import Iterator, Sequence
from math import inf

from trueup.report.blocks import Block, Heading, Table, Text, detail
from trueup.report.format import count
from trueup.report.pages.terms import terms_for
from trueup.validation.validate.results import Result


def method(result: Result, facts: Sequence[tuple[str, str]] = ()) -> Iterator[Block]:
    """`facts` are further rows, which a study knows and a table does not."""
    counts, size = result.counts, result.effective_sample_size
    terms = terms_for(result)
    numbers = (
        ("Not applicable", counts.not_applicable, terms.not_applicable),
        ("Unresolved", counts.unresolved, "skipped or tied; each bound assumes the worst answer"),
        ("Not yet labelled", counts.not_reached, "sampled, with no label yet"),
        ("Outside the sample", counts.not_sampled, "no chance to be sampled"),
        ("Labels carried", counts.carried, "given in another run, on the same id and content"),
        ("Labels seen in tuning", counts.shown, "left out of the judge's accuracy"),
        ("Labels not used", counts.unused, "hand-picked, or outside the sample"),
    )
    clusters = f", in {count(counts.clusters, 'cluster')}" if counts.clusters else ""
    rounds = f", in {counts.rounds} rounds" if counts.rounds > 1 else ""
    rows = [
        ("Answers", terms.answers(result.answers, result.positive)),
        ("Items", f"{counts.items:,}{clusters}; {counts.unjudged:,} unjudged"),
        ("Labels", f"{counts.labels:,}{rounds}"),
        *_checks(result),
        *((name, f"{n:,} ({meaning})") for name, n, meaning in numbers if n),
    ]
    if 1 <= size < inf:
        rows.append(("Effective sample size", f"{size:,.0f}, for the {terms.main}"))
    yield Heading("How the figures were made", detail=True)
    yield from detail([Text(result.method), Table((), [*rows, *facts])])


def _checks(result: Result) -> Iterator[tuple[str, str]]:
    if (checks := result.second_opinions) is None:
        return
    yield "Second opinions", f"on {count(checks.checked, 'label')}; {checks.changed:,} changed"
    if checks.unchecked:
        cost = checks.unchecked_cost
        carry = "" if cost is None else f", with {cost:.0%} of the cost"
        allowed = f"the intervals allow for {100 * checks.slip_rate:.2g}% wrong answers"
        yield "Unchecked labels", f"{checks.unchecked:,}{carry}; {allowed}"
