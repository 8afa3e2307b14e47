"""What `improve` returns."""

from dataclasses import dataclass

from trueup.core.results import Estimate, Rendered
from trueup.core.scales import Scale
from trueup.validation.compare.judge_results import Standing, Versus


@dataclass(frozen=True)
class NewJudge:
    """The judge that won on dev, and how it does on the test labels.

    Attributes:
        file: the new prompt, in the study; None if only the examples differ.
        diff: from the present prompt, in unified form.
        examples: train labels that it is shown first.
        settings: the lines of trueup.toml that adopt it.
        dev_score: too high, since the judge was chosen by it.
        attempt: its number among the uses of this run's test labels by `improve`.
        before: the present judge, on the test labels.
        after: the new one.
        versus: the new one minus the present one.
        labels: all of the run's that count.
        labels_saved: of that many, for an interval on the rate or mean that is as narrow.
        unit, positive, scale: of the costs, and of the question.
        command: that has it grade the run, or the run's sample, once it is adopted.
    """

    fingerprint: str
    file: str | None
    diff: str
    examples: int
    settings: str
    dev_score: float
    attempt: int
    before: Standing
    after: Standing
    versus: Versus
    labels: int
    labels_saved: Estimate
    unit: str | None
    positive: tuple[str, ...]
    scale: Scale | None
    command: str = "trueup judge"


@dataclass(frozen=True)
class Improvement(Rendered):
    """The result of `improve`.

    Attributes:
        judge: the name of the present judge.
        model: the judge's.
        writer: the model that wrote prompts; None if only examples were tried.
        verdict: better, worse, same, not yet known; or unchanged, if nothing won on dev.
        proposals: prompts that the writer was asked for.
        unusable: proposals that gave no prompt, by cause.
        dev_score: the present judge's, from 0 to 1.
        fixed_score: the most that one fixed answer gets.
        spend: in USD, by this call; None if a price is not known.
        new: the `NewJudge`; None if unchanged.
    """

    run: str
    question: str
    judge: str
    model: str
    writer: str | None
    verdict: str
    train_labels: int
    dev_labels: int
    proposals: int
    unusable: dict[str, int]
    dev_score: float
    fixed_score: float
    spend: float | None
    new: NewJudge | None
