"""The short replies of `add`, `judge`, `sample`, `push`, `pull` and similar commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.core.results import Rendered
from trueup.report.blocks import Block, Code, Note, Table, Text, describes
from trueup.report.format import count, listed, money
from trueup.report.pages.judge_sample_plan import verdict_advice

if TYPE_CHECKING:
    from trueup.validation.plan.results import VerdictPlan


def causes(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{cause} ({n:,})" for cause, n in counts.items())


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


@describes
def _added(done: Added) -> Iterator[Block]:
    yield from map(Note, done.notes)
    if done.runs:
        counts = {r.run: (r.added, r.verdicts, r.labels, r.items) for r in done.runs}
        rows = [[run, *(f"{n:,}" for n in own)] for run, own in counts.items()]
        yield Table(["Run", "New items", "New verdicts", "New labels", "Items now"], rows)
        return
    extras = [
        count(n, word) for n, word in ((done.verdicts, "verdict"), (done.labels, "label")) if n
    ]
    present = f" It already had {done.present:,} of the file's items." if done.present else ""
    yield Text(
        f"Added {listed([count(done.added, 'item'), *extras], 'and')} to the run {done.run}, "
        f"which has {count(done.items, 'item')}.{present}"
    )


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


@describes
def _judged(done: Judged) -> Iterator[Block]:
    for each in done.judges:
        who = f"{each.question}, judge {each.judge} ({each.model})"
        work = f"{count(each.items, 'item')}, {each.cached:,} from the cache"
        spend = "an unknown price" if each.spend is None else money(each.spend)
        if not each.items:
            yield Text(f"{who}: nothing left to grade.")
        elif each.function:  # its own calls to a model are not seen
            verb = "would grade" if done.dry_run else "graded"
            yield Text(f"{who}: {verb} {count(each.items, 'item')}.")
        elif done.dry_run:
            yield Text(f"{who}: would grade {work}, for {'about ' * bool(each.spend)}{spend}.")
        else:
            yield Text(f"{who}: graded {work}, for {spend}.")
        if each.retirement:
            yield Note(each.retirement)
        if each.unjudged and done.dry_run:
            yield Note(f"Cannot be sent as things stand: {causes(each.unjudged)}.")
        elif each.unjudged:
            yield Note(
                f"Left unjudged: {causes(each.unjudged)}. The corrected figures still count these "
                "items. The same command tries them again."
            )
        yield from map(Note, each.notes)
    yield from map(Text, verdict_advice(done.verdicts, done.items))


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


@describes
def _sampled(done: Sampled) -> Iterator[Block]:
    if done.carried:
        yield Text(f"{done.run} already has {count(done.carried, 'label')} from other runs.")
    if done.against:
        yield Text(
            f"Chose {count(len(done.ids) + len(done.against_ids), 'item')} where the runs differ: "
            f"{len(done.ids):,} of {done.run} and {len(done.against_ids):,} of {done.against}. "
            f"Outputs that are the same in both: {done.unchanged:,} of {done.items:,}. "
            "Send the items out with `trueup push`."
        )
        return
    if done.runs:
        rows = [[r.run, f"{len(r.ids):,}", f"{r.sampled:,} of {r.items:,}"] for r in done.runs]
        yield Table(["Run", "Chosen", "Now sampled"], rows)
        yield Text(
            f"Chose {count(len(done.ids), 'item')} in all. Send them out with `trueup push`: "
            "annotators cannot tell which run an item is from."
        )
        return
    yield Text(
        f"Round {done.round} chose {count(len(done.ids), 'item')} of the run {done.run}; "
        f"{done.sampled:,} of {done.items:,} are now sampled. Send them out with `trueup push`."
    )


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
    """

    run: str
    deliveries: tuple[Delivery, ...]
    sheet: bool = False
    not_shown: int = 0


@describes
def _sent(done: Sent) -> Iterator[Block]:
    for each in done.deliveries:
        present = f" ({each.present:,} there already)" if each.present else ""
        verb, project = (
            "Wrote" if done.sheet else "Sent",
            each.title and f" the project {each.title}",
        )
        yield Text(f"{verb} {count(each.added, 'task')}{present} to{project}:")
        yield Code(each.place)
    if done.not_shown:
        fix = "A sheet cannot show images: use `trueup studio`." if done.sheet else "Each says why."
        yield Note(
            f"An image, sound or file is missing from {count(done.not_shown, 'task')}. {fix}"
        )
    if done.sheet:
        yield Text("Fill it in from the top, then run `trueup pull FILE`.")
    elif done.deliveries:
        yield Text('Open that address, press "Label All Tasks", and afterwards run `trueup pull`.')
    else:
        yield Text("Every task has its labels. Choose more items with `trueup sample N`.")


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
    """

    new: int
    edited: int
    waiting: int
    counts: dict[str, int]
    absent: tuple[str, ...]
    answers: int = 0
    skips: int = 0


@describes
def _pulled(done: Pulled) -> Iterator[Block]:
    labels = done.answers if done.answers or done.skips else done.new
    skips = [count(done.skips, "skip")] if done.skips else []
    stored = listed([count(labels, "new label"), *skips, count(done.edited, "edit")])
    yield Text(f"Stored {stored}; {count(done.waiting, 'task')} still waiting.")
    if done.counts:
        yield Text(f"Also found: {causes(done.counts)}.", "muted")
    for title in done.absent:
        yield Note(f"The server has no project for {title!r}. `trueup push` makes it again.")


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


@describes
def _reviewed(done: Reviewed) -> Iterator[Block]:
    kinds = {
        "tie": done.ties,
        "skip": done.skips,
        "doubted label": done.doubted,
        "random control label": done.agreements,
    }
    if queued := [count(n, kind) for kind, n in kinds.items() if n]:
        yield Text(f"Queued {listed(queued, 'and')} for review. Send them out with `trueup push`.")
    else:
        yield Text("There is nothing new to review.")


@dataclass(frozen=True)
class KeptLabels(Rendered):
    """The labels that still count after a question was reworded.

    Attributes:
        labels: by question.
    """

    labels: dict[str, int]


@describes
def _kept(done: KeptLabels) -> Iterator[Block]:
    for question, labels in done.labels.items():
        yield Text(f"Recorded that {question} means the same, and kept {count(labels, 'label')}.")
    if not done.labels:
        yield Text("No question has labels under an earlier wording.")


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


@describes
def _exported(done: Exported) -> Iterator[Block]:
    yield Text(f"Wrote {count(done.items, 'item')} of the run {done.run} to {done.file}.")
    if done.withheld:
        yield Note(
            f"The verdicts of {count(done.withheld, 'test item')} are left out. --with-test writes "
            "them too, but those labels then cannot measure any judge that you make afterwards."
        )
