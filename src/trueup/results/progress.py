"""What the commands that add, judge, sample and label return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered

if TYPE_CHECKING:
    from trueup.validation.plan.results import VerdictPlan


@dataclass(frozen=True)
class Added(Rendered):
    """The result of `add`.

    Attributes:
        added: new items.
        present: of the file's items, those that the run already had.
        items: in the run now.
        verdicts, labels: those that came with the file.
        runs: with `runs_by`, an `Added` for each run. The counts here are then their sums.
        notes: warnings, such as of image names that have no files.
    """

    run: str
    added: int
    present: int
    items: int
    verdicts: int
    labels: int
    runs: tuple[Added, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, runs: Sequence[Added]) -> Added:
        counts = [(r.added, r.present, r.items, r.verdicts, r.labels) for r in runs]
        added, present, items, verdicts, labels = map(sum, zip(*counts, strict=True))
        names = ", ".join(each.run for each in runs)
        return cls(names, added, present, items, verdicts, labels, tuple(runs))


@dataclass(frozen=True)
class Setup(Rendered):
    """The result of `init`. Most fields are the settings that it chose.

    Attributes:
        key: the variable that chose the model.
        hidden: columns that look like labels or verdicts.
        pooled: columns that name several systems, which the one run holds together.
        example: each turn's speaker and text, for one item.
        systems: the runs that its pairs rate.
    """

    file: str
    ask: str
    model: str | None
    key: str | None = None
    id: str | None = None
    show: tuple[str, ...] = ()
    cluster: str | None = None
    verdicts: tuple[str, ...] = ()
    means: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    runs_by: str | None = None
    pooled: tuple[str, ...] = ()
    example: tuple[tuple[str, str], ...] = ()
    added: Added | None = None
    systems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Graded:
    """What one judge graded or, in a dry run, would grade.

    Attributes:
        cached: of `items`, those whose replies were in the cache.
        spend: USD; None where the model's price is not known.
        unjudged: by cause.
        retirement: a warning, if the model is past or near its retirement date.
        notes: on its price, and one error of a function.
        function: it is a Python function, whose own calls are not in `spend`.
    """

    question: str
    judge: str
    model: str
    items: int
    cached: int
    spend: float | None
    unjudged: dict[str, int]
    retirement: str | None = None
    notes: tuple[str, ...] = ()
    function: bool = False


@dataclass(frozen=True)
class Judged(Rendered):
    """The result of `judge`. `judges` has a `Graded` for each judge of each question.

    Attributes:
        items: in the run.
        verdicts: in a dry run on one large run, or with a budget: how many items are enough.
    """

    run: str
    dry_run: bool
    judges: tuple[Graded, ...]
    items: int = 0
    verdicts: VerdictPlan | None = None

    @property
    def exit_code(self) -> int:
        return int(not self.dry_run and any(each.unjudged for each in self.judges))


@dataclass(frozen=True)
class Sampled(Rendered):
    """The result of `sample` in a study.

    Attributes:
        ids: this round's, in the shuffled order in which to label them.
        sampled: items in all rounds.
        items: in the run.
        runs: with a shared budget, a `Sampled` for each run. `ids` has theirs in turn.
        carried: labels that the run has from other runs.
        against: the other version, if the round is for their difference.
        against_ids: chosen in that run.
        unchanged: items with the same id and shown content in both.
    """

    run: str
    round: int
    ids: tuple[str, ...]
    sampled: int
    items: int
    runs: tuple[Sampled, ...] = ()
    carried: int = 0
    against: str | None = None
    against_ids: tuple[str, ...] = ()
    unchanged: int = 0


@dataclass(frozen=True)
class Delivery:
    """The tasks sent to one place.

    Attributes:
        place: a project's address, or the files written.
        added, present: the new tasks, and those that were there already.
        title: of the project.
    """

    place: str
    added: int
    present: int
    title: str = ""


@dataclass(frozen=True)
class Sent(Rendered):
    """The result of `push`.

    Attributes:
        sheet: the tasks went to a spreadsheet.
        not_shown: tasks with an image, sound or file that annotators will not get.
        for_others: second opinions that should not go to the person who gave the first.
    """

    run: str
    deliveries: tuple[Delivery, ...]
    sheet: bool = False
    not_shown: int = 0
    for_others: int = 0


@dataclass(frozen=True)
class Pulled(Rendered):
    """The result of `pull`.

    Attributes:
        new: labels and skips.
        edited: answers that were changed since the last pull.
        waiting: tasks that nobody has answered or skipped.
        counts: of drafts, double labels, missing tasks and the like.
        absent: titles of unfinished queues that the server does not have.
        answers: new ones; each question of a task counts.
        skips: tasks that were newly skipped.
        unsaved: the tasks with changes that nobody has submitted.
        refused: what was entered and is no answer, each with its task.
        checks: of `waiting`, the items that need a second or third opinion.
        outvoted: first answers that these checks overruled. They are kept.
        ids: after `label`, the items that are waiting.
    """

    new: int
    edited: int
    waiting: int
    counts: dict[str, int]
    absent: tuple[str, ...]
    answers: int = 0
    skips: int = 0
    unsaved: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    checks: int = 0
    outvoted: int = 0
    ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reviewed(Rendered):
    """The result of `review`: the items queued for a second look.

    Attributes:
        ties, skips: items on which annotators are split, and items that were skipped.
        doubted: labels that were named by their ids.
        agreements: labels that agree with the judge, mixed in at random with the doubted.
    """

    run: str
    ties: int
    skips: int
    doubted: int
    agreements: int


@dataclass(frozen=True)
class KeptLabels(Rendered):
    """The labels that still count after a question was reworded.

    Attributes:
        labels: by question.
    """

    labels: dict[str, int]


@dataclass(frozen=True)
class Exported(Rendered):
    """The result of `export`.

    Attributes:
        withheld: test items whose verdicts were left out.
    """

    file: str
    run: str
    items: int
    withheld: int
