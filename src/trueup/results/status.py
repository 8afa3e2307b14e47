"""What `status` returns."""

import shlex
from dataclasses import dataclass

from trueup.core.results import Rendered


@dataclass(frozen=True)
class JudgeStatus:
    """What one judge has graded.

    Attributes:
        model: None for verdicts that came with a file.
        unjudged: tried without a verdict, by cause.
        sample: the size of the random sample that it graded, in place of the run.
    """

    name: str
    model: str | None
    fingerprint: str
    judged: int
    unjudged: dict[str, int]
    sample: int | None = None


@dataclass(frozen=True)
class QuestionStatus:
    """The judging and labelling of one question.

    Attributes:
        hand_picked: labels that were not drawn at random.
        ties: items on which annotators are split.
        to_push: sampled items not yet sent to annotators.
        waiting: items that were sent, and have no answer yet.
        set_aside: labels given to an earlier wording.
        carried: of `labels`: given in another run, on the same id and shown content.
        worn_out: of those: too many versions were judged on them.
        uncovered: with carried labels: the items that none covers.
        checks: of `to_push` and `waiting`, the second and third opinions.
    """

    name: str
    judges: tuple[JudgeStatus, ...]
    labels: int
    hand_picked: int
    ties: int
    skips: int
    to_push: int
    waiting: int
    set_aside: int
    carried: int = 0
    worn_out: int = 0
    uncovered: int = 0
    checks: int = 0


@dataclass(frozen=True)
class Step:
    """A command to run, and why.

    Attributes:
        command: a method of `Study`, and a command of the command line.
        options: the method's keywords.
        words: why it is next.
    """

    command: str
    options: dict[str, str | int]
    words: str

    @property
    def line(self) -> str:
        """
        >>> Step("sample", {"n": 50, "run": "week 1"}, "").line
        "trueup sample 50 --run 'week 1'"
        """
        parts = ["trueup", self.command]
        for name, value in self.options.items():
            option = f"--{name.replace('_', '-')}"
            parts += [str(value)] if name in ("n", "file") else [option, str(value)]
        return shlex.join(parts)


@dataclass(frozen=True)
class Status(Rendered):
    """The result of `status`.

    Attributes:
        runs: each run's items, oldest first.
        sampled: the items in the run's sample.
        next: the command to run next.
        step: the same in parts, with its reason.
        items: of the run, or of the runs that it pools.
        unrecorded_labels: of any run, not yet in record/.
        unmerged_changes: in record/, not yet in the store.
    """

    run: str | None
    runs: dict[str, int]
    sampled: int
    questions: tuple[QuestionStatus, ...]
    next: str
    step: Step
    items: int = 0
    unrecorded_labels: int = 0
    unmerged_changes: int = 0
