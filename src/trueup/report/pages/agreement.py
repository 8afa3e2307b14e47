"""Agreement between annotators."""

from collections.abc import Iterator

from trueup.report.blocks import Block, Table, Title, describes
from trueup.report.format import count, number, percent
from trueup.validation.validate.agreement import Agreement


@describes
def _agreement(result: Agreement) -> Iterator[Block]:
    yield Title("Agreement between annotators", detail=True)
    weighted = ", weighted" if result.ordered else ""
    yield Table(
        (),
        [
            ["Same answer", percent(result.raw)],
            [f"{result.kappa_kind}'s kappa{weighted}", number(result.kappa)],
            [f"Krippendorff's alpha{weighted}", number(result.alpha)],
        ],
        title="Annotator against annotator",
        caption=(
            f"From {count(result.annotators, 'annotator')} on the {count(result.items, 'item')}"
            " that two or more of them answered. Read the judge's kappa against this ceiling."
        ),
    )
