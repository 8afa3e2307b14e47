"""The short replies of `add`, `judge`, `sample`, `push`, `pull` and similar commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trueup.report.blocks import Block, Code, Heading, Note, Quote, Table, Text, describes
from trueup.report.format import count, listed, money
from trueup.report.pages.judge_sample_plan import verdict_advice
from trueup.results.progress import (
    Added,
    Exported,
    Judged,
    KeptLabels,
    Pulled,
    Reviewed,
    Sampled,
    Sent,
    Setup,
)


def causes(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{cause} ({n:,})" for cause, n in counts.items())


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


@describes
def _set_up(done: Setup) -> Iterator[Block]:
    if done.added is None:
        yield Text(f"Edit {done.file}, then run `trueup add FILE` in that folder.")
        return
    model = f"{done.model}, since {done.key} is set" if done.key else done.model
    cause = "that study has none" if done.systems else "no key such as OPENAI_API_KEY is set"
    alone = "" if done.verdicts else ", so labels alone are used"
    means = f" ({', '.join(done.means)})" if done.means else ""
    hidden = [*done.hidden[:6], *([f"{len(done.hidden) - 6} more"] if done.hidden[6:] else [])]
    chosen = {
        "Question": done.ask if done.systems else f"{done.ask} The rate is the share of 'yes'.",
        "Systems": done.systems and f"{', '.join(done.systems)}; nobody is shown which is which",
        "Id": done.id or "none, so the items are numbered",
        "Shown": ", ".join(done.show),
        "Hidden": hidden and f"{listed(hidden, 'and')}, which may give the answer away",
        "Cluster": done.cluster,
        "Runs": done.runs_by and f"one for each value of {done.runs_by}",
        "Verdicts": ", ".join(done.verdicts) + means,
        "Evidence": ", ".join(done.evidence),
        "Model": model or f"none: {cause}{alone}",
    }
    yield Text(f"Wrote {done.file}. Edit it if a choice is wrong.")
    yield Table([], [[name, value] for name, value in chosen.items() if value], align="ll")
    yield Heading("One item, as people will see it")
    turns, left_out = done.example, len(done.example) - 6
    if left_out > 1:
        turns = (*turns[:3], ("...", count(left_out, "more turn")), *turns[-3:])
    for speaker, words in turns:
        yield Quote(speaker, " ".join(words[:240].split()) + ("..." if words[240:] else ""))
    if not done.systems:  # only the user knows whether yes is good
        yield Note(
            'For `trueup failures`, remove the # before `failing = "no"` in trueup.toml. '
            'Make it "yes" if that answer means that the agent erred.'
        )
    for column in done.pooled[:1]:
        yield Note(f"The run mixes several values of {column!r}. --runs-by {column} parts them.")
    yield from _added(done.added)


def price(spend: float | None, *, forecast: bool = False) -> str:
    if spend is None:
        return "an unknown price"
    return f"about {money(spend)}" if forecast and spend else money(spend)


@describes
def _judged(done: Judged) -> Iterator[Block]:
    for each in done.judges:
        who = f"{each.question}, judge {each.judge} ({each.model})"
        work = f"{count(each.items, 'item')}, {each.cached:,} from the cache"
        if not each.items:
            yield Text(f"{who}: nothing left to grade.")
        elif each.function:  # its own calls to a model are not seen
            verb = "would grade" if done.dry_run else "graded"
            yield Text(f"{who}: {verb} {count(each.items, 'item')}.")
        elif done.dry_run:
            yield Text(f"{who}: would grade {work}, for {price(each.spend, forecast=True)}.")
        else:
            yield Text(f"{who}: graded {work}, for {price(each.spend)}.")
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
    if done.for_others:
        where = ' The column "not for" names them.' if done.sheet else ""
        yield Text(
            f"{count(done.for_others, 'task')} should go to someone other than those who "
            f"answered before.{where}"
        )
    if done.sheet:
        yield Text("Fill it in from the top, then run `trueup pull FILE`.")
    elif done.deliveries:
        yield Text('Open that address, press "Label All Tasks", and afterwards run `trueup pull`.')
    else:
        yield Text("Every task has its labels. Choose more items with `trueup sample N`.")


def _some(places: tuple[str, ...], most: int = 20) -> str:
    rest = [f"{len(places) - most:,} more"] if places[most:] else []
    return "; ".join([*places[:most], *rest])


@describes
def _pulled(done: Pulled) -> Iterator[Block]:
    labels = done.answers if done.answers or done.skips else done.new
    skips = [count(done.skips, "skip")] if done.skips else []
    stored = listed([count(labels, "new label"), *skips, count(done.edited, "edit")])
    yield Text(f"Stored {stored}; {count(done.waiting, 'task')} still waiting.")
    if done.checks:
        yield Text(
            f"That includes {count(done.checks, 'second opinion')}, in case a label is wrong. "
            "`trueup push` sends the new ones."
        )
    if done.outvoted:
        yield Text(
            f"Checks overruled {count(done.outvoted, 'label')}. `trueup export` lists all answers."
        )
    if done.counts:
        yield Text(f"Also found: {causes(done.counts)}.", "muted")
    if done.unsaved:
        yield Note(f"Changes that were not submitted do not count: {_some(done.unsaved)}.")
    if done.refused:
        yield Note(
            f"These are no answers, so they count as skips: {_some(done.refused)}. Correct them "
            "and pull again, or run `trueup review`."
        )
    for title in done.absent:
        yield Note(f"The server has no project for {title!r}. `trueup push` makes it again.")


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


@describes
def _kept(done: KeptLabels) -> Iterator[Block]:
    for question, labels in done.labels.items():
        yield Text(f"Recorded that {question} means the same, and kept {count(labels, 'label')}.")
    if not done.labels:
        yield Text("No question has labels under an earlier wording.")


@describes
def _exported(done: Exported) -> Iterator[Block]:
    yield Text(f"Wrote {count(done.items, 'item')} of the run {done.run} to {done.file}.")
    if done.withheld:
        yield Note(
            f"The verdicts of {count(done.withheld, 'test item')} are left out. --with-test writes "
            "them too, but those labels then cannot measure any judge that you make afterwards."
        )
