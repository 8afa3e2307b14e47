"""What pages say differently of a rate and of a score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from trueup.core.scales import Scale
from trueup.report.format import far_off, quoted
from trueup.report.pages.styles import Style


class Terms:
    """Of a question with answers. `terms_for` chooses."""

    main = "rate"
    style = Style("", "", "share")  # of the main figure, and of the judge's errors
    not_applicable = "such items are outside the rate and cost nothing"
    judges_by = "mean of TPR and TNR"
    judge_error, judge_is = "Wrong", "Judge is wrong"
    mistake = ""  # what counts as one of the judge's, where that needs saying
    agent_heading, agent_is = "Agent is wrong", "the agent is wrong on"
    failure = "failure"
    examples = "failure", "failures"
    order = ""  # of those, where it is not by cost

    def counted(self, positive: Sequence[str]) -> str:
        return f"Positive: {quoted(positive)}"

    def answers(self, names: Sequence[str], positive: Sequence[str]) -> str:
        return f"{quoted(names, 'and')}; the rate counts {quoted(positive)}"

    def earns(self, positive: Sequence[str], summed: bool) -> str:
        return f"its points if it is {quoted(positive)}"

    def over_trials(self, k: object) -> tuple[Style, Style]:
        """Of any and of all of k trials."""
        return Style("", f"pass@{k}", "share"), Style("", f"pass^{k}", "share")

    def trials_mean(self, positive: Sequence[str]) -> str:
        return (
            f"pass@k is the chance that any of k trials of a task is {quoted(positive)}, "
            "and pass^k that all are."
        )


class _OfScore(Terms):
    main = "mean"
    not_applicable = "such items are outside the mean"
    judges_by = "mean error"
    judge_error, judge_is = "Mean error", "Judge is off by"
    agent_heading, agent_is = "Mean score", "the mean score is"
    failure = "difference between items"
    examples = "of the worst scores", "of the worst scores"
    order = ", worst first"

    def __init__(self, scale: Scale) -> None:
        self.scale, self.style = scale, Style("", "", "score", scale)
        self.mistake = far_off(scale.far)

    def counted(self, positive: Sequence[str]) -> str:
        return f"Scores from {self.scale}"

    def answers(self, names: Sequence[str], positive: Sequence[str]) -> str:
        return f"any number from {self.scale}"

    def earns(self, positive: Sequence[str], summed: bool) -> str:
        return "its points times its score" + ("" if summed else ", taken from 0 to 1")

    def over_trials(self, k: object) -> tuple[Style, Style]:
        highest = replace(self.style, label=f"the highest of {k}")
        return highest, replace(highest, label=f"the lowest of {k}")

    def trials_mean(self, positive: Sequence[str]) -> str:
        return "Each is the mean over tasks, for k of a task's trials."


class _OfQuestion(Protocol):
    @property
    def scale(self) -> Scale | None: ...


def terms_for(result: _OfQuestion) -> Terms:
    return _OfScore(result.scale) if result.scale else Terms()
