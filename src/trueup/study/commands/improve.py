"""`improve`: a better prompt from the train labels, chosen on dev and measured on test."""

import difflib
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from trueup import judges
from trueup.core.errors import InputError
from trueup.core.records import Verdict
from trueup.data.drafts import write_text
from trueup.data.store.events import Improved
from trueup.data.transcripts import turns
from trueup.judges import Judge
from trueup.judges.prompt_search import PromptSearch, WeightedLabel, fixed_score, score
from trueup.judges.replay import grade_once
from trueup.report.pages.improve import UNCHANGED
from trueup.results.improve import Improvement, NewJudge
from trueup.study.commands.compare import ranked_judge
from trueup.study.commands.judge import JudgeJob, progress
from trueup.study.settings import MAIN
from trueup.study.state.about import with_about
from trueup.study.state.few_shot import keep_examples, with_examples
from trueup.study.state.images import fetch_images
from trueup.study.state.judge_samples import sample_command, sample_size
from trueup.study.state.judges import JudgeOnRun, find_judge
from trueup.study.state.leakage.seen import must_mark_shown, pasted
from trueup.study.state.lineage import source_runs
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import question_table
from trueup.study.state.required_columns import require_shown
from trueup.study.state.tuning_labels import require_both_sides, tuning_labels
from trueup.study.state.without_text import require_text
from trueup.study.state.writer import find_writer
from trueup.study.workspace import Workspace
from trueup.validation.compare.judges import rank
from trueup.validation.engine.labels_needed import TAIL

PROPOSALS = 10
_EXAMPLES = (4, 8)  # the numbers of few-shot examples that are tried


def improve(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    model: str | None = None,
    proposals: int = PROPOSALS,
    max_spend: float | None = None,
    concurrency: int = judges.CONCURRENCY,
    seed: int = 0,
) -> Improvement:
    """Rewrite a judge's prompt from the train labels, choose on dev, and measure it on test.

    `model` writes the prompts, up to `proposals` of them; with 0, only examples are tried.
    `max_spend` caps the judge's and the writer's spend together, in USD. Only labelled items are
    graded. Run it again to resume. The prompt goes to a new file, and no setting is changed.
    """
    if proposals < 0:
        raise InputError(f"--proposals is {proposals}: give 0 or more.")
    chosen, asked = study.run(run), study.question(question)
    require_shown(study, chosen)
    record = QuestionData(study, asked, chosen)
    require_text(study, chosen, record.truths)
    name, current = _current(record, judge)
    require_both_sides(record)
    meter, settings = judges.Meter(max_spend), record.settings.lineup[name]
    writer = find_writer(study, settings, model, meter) if proposals else None
    with study.alone("improve"), study.alone("judge"):
        fetch_images(study, chosen)
        grader = _LabelledGrading(record, name, meter, concurrency)
        grader.store(current)
        record = QuestionData(study, asked, chosen)
        own = question_table(record, name)
        train, dev = tuning_labels(own, "train"), tuning_labels(own, "dev")
        must_mark_shown(record)
        found, search = [current], None
        if writer:
            texts = {each.key: _texts(each, current) for each in (*train, *dev)}
            held = set(pasted(current.prompt, texts))
            search = PromptSearch(
                current, writer, grader, lambda text: not held >= set(pasted(text, texts)), seed
            )
            with progress(f"{asked.name}: prompts", proposals, meter) as advance:
                found += search.run(train, dev, proposals, advance)
        found += _with_examples(study, max(found, key=lambda each: score(each, dev, grader)))
        scores = [score(each, dev, grader) for each in found]
        best, new = found[scores.index(max(scores))], None
        fixed = fixed_score(current, dev)
        if max(scores) > max(scores[0], fixed):
            grader.store(best)
            new = _measure(QuestionData(study, asked, chosen), name, best, max(scores), seed)
    made = Improvement(
        run=chosen.name,
        question=asked.name,
        judge=name,
        model=current.model,
        writer=writer.model if writer else None,
        verdict=new.versus.verdict if new else UNCHANGED,
        train_labels=len(train),
        dev_labels=len(dev),
        proposals=search.written if search else 0,
        unusable=dict(search.unusable) if search else {},
        dev_score=scores[0],
        fixed_score=fixed,
        spend=grader.spend(),
        new=new,
    )
    return with_about(made, [record])


def _current(record: QuestionData, name: str | None) -> tuple[str, Judge]:
    lineup = record.settings.lineup
    if not lineup:
        raise InputError("No judge is set up. Give the question a `model` in trueup.toml.")
    found = find_judge(record, name or next(iter(lineup)))
    if found.judge is None or isinstance(found.judge, judges.Grader):
        raise InputError(
            f"The judge {found.name!r} has no prompt to improve. With --judge, name one that has "
            "a `model` in trueup.toml."
        )
    return found.name, found.judge


def _texts(label: WeightedLabel, judge: Judge) -> list[str]:
    return [turn.content for turn in turns(label.record, judge.show)]


def _with_examples(study: Workspace, judge: Judge) -> list[Judge]:
    """Each choice is recorded, so that a resumed run picks the same examples."""
    keep_examples(study, judge)
    found = []
    for size in _EXAMPLES:
        found.append(with_examples(study, replace(judge, examples=()), size))
        keep_examples(study, found[-1])
    return found


class _LabelledGrading:
    """Grades labelled items. Only the present judge and the chosen one go in the store."""

    def __init__(
        self, record: QuestionData, name: str, meter: judges.Meter, concurrency: int
    ) -> None:
        self._record, self._name, self._meter = record, name, meter
        self._concurrency = concurrency
        self._known: dict[str, dict[int, Verdict]] = {}
        self._paid: list[float | None] = []

    def __call__(self, judge: Judge, labels: Sequence[WeightedLabel]) -> list[Verdict]:
        known, cache = self._known.setdefault(judge.fingerprint, {}), self._record.study.cache
        new = [(label.key, label.record) for label in labels if label.key not in known]
        known.update(
            grade_once(
                judge, new, cache=cache, concurrency=self._concurrency, max_spend=self._meter
            )
        )
        return [known[label.key] for label in labels]

    def store(self, judge: Judge) -> None:
        """As `judge --labelled` does, unless the judge has tried every labelled item."""
        record, verdicts = self._record, self._record.store.verdicts

        def stored() -> dict[int, Verdict]:
            version = verdicts.version(judge.fingerprint)
            return verdicts.get(version, record.run, record.truths) if version else {}

        if stored().keys() < record.truths.keys():
            job = JudgeJob(record.study, record.run, self._name, judge, labelled=True)
            self._paid.append(job.grade(self._meter, concurrency=self._concurrency).spend)
        self._known[judge.fingerprint] = stored()

    def spend(self) -> float | None:
        paid = [*self._paid, self._meter.paid]
        return None if None in paid else sum(filter(None, paid), 0.0)


def _measure(record: QuestionData, name: str, best: Judge, dev: float, seed: int) -> NewJudge:
    """The new judge beside the present one, on the labels that are fair to both."""
    # The store may know this judge from before some labels were shown, but it was chosen just now.
    record.versions = [
        each._replace(made=sys.maxsize) if each.fingerprint == best.fingerprint else each
        for each in record.versions
    ]
    old, new = find_judge(record, name), find_judge(record, best.fingerprint)
    assert old.judge is not None
    attempt = _count_attempt(record, old, new)
    # These tails add up to 5% over any number of attempts.
    tail = TAIL / max(1, attempt * (attempt - 1))
    pair = [ranked_judge(record, old, name), ranked_judge(record, new, f"{name}, improved")]
    ranking = rank(pair, seed=seed, tail=tail)
    before, after = sorted(ranking.judges, key=lambda each: each.versus is not None)
    assert after.versus is not None
    settings, file, diff = record.settings.lineup[name], None, ""
    table = f"questions.{record.question.name}" + f".judges.{name}" * (name != MAIN)
    lines = [f"# under [{table}]"]
    if best.prompt != old.judge.prompt:
        file = _write_prompt(record, best.prompt)
        texts = (old.judge.prompt.splitlines(), best.prompt.splitlines())
        diff = "\n".join(difflib.unified_diff(*texts, settings.prompt, file, lineterm=""))
        lines.append(f'prompt = "{file}"')
    if best.examples != old.judge.examples:
        lines.append(f"examples = {len(best.examples)}")
    labels = int((pair[0].table.answers().truth >= 0).sum())
    size = sample_size(record, name)
    return NewJudge(
        fingerprint=best.fingerprint,
        file=file,
        diff=diff,
        examples=len(best.examples),
        settings="\n".join(lines),
        dev_score=dev,
        attempt=attempt,
        before=before,
        after=replace(after, versus=None),
        versus=after.versus,
        labels=labels,
        labels_saved=after.versus.labels_saved.times(labels),
        unit=ranking.unit,
        positive=ranking.positive,
        scale=ranking.scale,
        command=f"trueup {sample_command(record, name, size) if size else 'judge'}",
    )


def _count_attempt(record: QuestionData, old: JudgeOnRun, new: JudgeOnRun) -> int:
    """Record this use of the run's test labels, and give its number. A repeat keeps its number."""
    db, parts = record.store.db, record.items.parts
    if not (labels := sum(parts[item] == "test" for item in record.truths)):
        return 1
    use = Improved(
        record.run.name, record.question.wording, labels, old.fingerprint, new.fingerprint
    )
    sharing = {each.name for each in (record.run, *source_runs(record.study, record.run))}
    earlier = [e for e in db.events(Improved) if e.run in sharing and e.wording in record.wordings]
    if use not in earlier:
        db.record(use)
    return [*earlier, use].index(use) + 1


def _write_prompt(record: QuestionData, text: str) -> str:
    """The new file's path in the study. An existing file is used only if it holds this text."""
    study = record.study
    (study.path / "prompts").mkdir(exist_ok=True)

    def usable(path: Path) -> bool:
        if not (path.exists() or path.is_symlink()):
            write_text(path, text)
        return path.is_file() and path.read_bytes().splitlines() == text.encode().splitlines()

    names = (f"prompts/{record.question.name}.improved{f'-{n}' * (n > 1)}.md" for n in count(1))
    return next(name for name in names if usable(study.path / name))
