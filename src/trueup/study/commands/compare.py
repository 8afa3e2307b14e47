"""`compare`: runs, decision columns or judges, side by side."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Any

from trueup.core.errors import InputError
from trueup.core.questions import Question, fold
from trueup.data.files import read_costs, read_table
from trueup.data.store.items import Run
from trueup.data.text import naming
from trueup.study.sources import DESIGN_COLUMNS
from trueup.study.state import other_runs as rivals
from trueup.study.state.judges import JudgeOnRun, seat, seats, versions
from trueup.study.state.question_table import prepare
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.compare import api as comparison
from trueup.validation.compare.judges import RankedJudge, Ranking, rank
from trueup.validation.compare.paired import ComparedRun, Contrast, runs
from trueup.validation.compare.runs import OPEN, Comparison, weigh, weigh_questions
from trueup.validation.table.columns import listed

_OPTIONAL = re.compile(f"id|{DESIGN_COLUMNS.pattern}")


def compare(
    study: Workspace,
    *names: str,
    question: str | None = None,
    judge: str | None = None,
    decisions: Sequence[str] = (),
    judges: bool | Sequence[str] = False,
    better: str | None = None,
    matters: str | None = None,
    seed: int = 0,
) -> Comparison | Ranking:
    """Each named run minus the first. One name is set against the run before it, and so is the
    latest run by default. `better` says which rate is better, "lower" or "higher".

    `decisions` compares decision columns, or runs of the same items, on one run's labels. `judges`
    ranks a run's judges, all of them if True, by what `matters`: "missed", "false-alarms", "cost"
    or "both".
    """
    comparison.check_options(bool(judges), matters, better)
    if not (decisions or judges):
        return _compare_runs(study, _runs(study, names), question, judge, better, seed)
    if len(names) > 1 or (decisions and judges):
        raise InputError("Compare one thing at a time: runs, or one run's decisions or judges.")
    run, chosen = study.run(*names), study.question(question)
    if judges:
        wanted = [] if judges is True else listed(judges)
        return _rank(study, run, chosen, wanted, judge, matters, seed)
    decisions = listed(decisions)
    (prepared,) = rivals.prepare_with(study, run, [chosen], decisions, judge)
    columns = comparison.decision_columns(prepared.frame, prepared.options, decisions, seed)
    return weigh(columns, better)


def contrast(
    study: Workspace,
    baseline: Run,
    run: Run,
    *,
    question: str | None = None,
    judge: str | None = None,
    **drawing: Any,
) -> Contrast:
    """`run` minus `baseline`, for a gate. `drawing` is the engine's seed and draws."""
    return Contrast(*_contenders(study, [baseline, run], question, judge, **drawing))


def compare_files(
    files: Sequence[StrPath], *, costs: StrPath | None = None, **options: Any
) -> Comparison | Ranking:
    """The same on tables, with no study. `options` are those of `trueup.compare`."""
    matrix = None if costs is None else read_costs(costs)
    keys = ("judge", "human", "decisions", "judges", "by", "pair", "evidence", "cluster")
    wanted = [name for key in keys for name in listed(options.get(key))]
    priced = matrix.columns if matrix else []
    if matrix and len(options.get("decisions", ())) > 1:  # they stand in for the costs' own column
        priced = [name for name in priced if name != matrix.decision]
    stems = [Path(file).stem for file in files]
    names = stems if len(set(stems)) == len(stems) else list(map(str, files))
    if len(set(names)) < len(names):
        raise InputError("A file is named twice. Name each once.")
    frames = [read_table(file, [*wanted, *priced], optional=_OPTIONAL) for file in files]
    with naming(files[0]) if len(files) == 1 else nullcontext():
        return comparison.compare(dict(zip(names, frames, strict=True)), costs=matrix, **options)


def _compare_runs(
    study: Workspace,
    chosen: Sequence[Run],
    question: str | None,
    judge: str | None,
    better: str | None,
    seed: int,
) -> Comparison:
    asked = study.questions(question)
    contenders = _contenders(study, chosen, question, judge, seed=seed)
    found = weigh_questions(contenders, {each.name: _usual(study, each) for each in asked}, better)
    if len(asked) > 1 or len(chosen) > 2 or found.on != "cost" or found.verdict != OPEN:
        return found
    first, second = chosen if found.sides[0].labels >= found.sides[1].labels else chosen[::-1]
    try:
        rivals.decisions(study, asked[0], first, second)
    except InputError:
        return found
    note = (
        "Both runs decided on the same items, so one set of labels can serve both, and far fewer "
        f"will do: `trueup compare {quote(first.name)} --decision {quote(second.name)}`."
    )
    return replace(found, notes=(*found.notes, note))


def _usual(study: Workspace, question: Question) -> str | None:
    """Which rate is better, where the settings say which answers mean that the agent erred."""
    failing = set(map(fold, study.settings.questions[question.name].failing))
    positive = set(map(fold, question.positive))
    if failing == positive:
        return "lower"
    return "higher" if failing == set(map(fold, question.answers)) - positive else None


def _runs(study: Workspace, names: Sequence[str]) -> list[Run]:
    if len(names) > 1:
        return [study.run(name) for name in names]
    run = study.run(*names)
    before = [each for each in study.store.items.runs() if each.key < run.key]
    if not before:
        raise InputError(
            f"There is no run before {run.name!r} to compare it with. Name two runs, add one with "
            "`trueup add FILE`, or compare --decision columns or --judges."
        )
    return [before[-1], run]


def _contenders(
    study: Workspace, chosen: Sequence[Run], question: str | None, judge: str | None, **drawing: Any
) -> list[ComparedRun]:
    if len({run.name for run in chosen}) < len(chosen):
        raise InputError("A run cannot be compared with itself. Name each run once.")
    own_ids = study.settings.items.id is not None  # ids that trueup made up pair nothing
    given = {
        run.name: [
            (each.frame if own_ids else each.frame.set_axis(each.keys), each.options)
            for each in prepare(study, run, study.questions(question), judge=judge)
        ]
        for run in chosen
    }
    return runs(given, True, **drawing)


def _rank(
    study: Workspace,
    run: Run,
    question: Question,
    wanted: Sequence[str],
    baseline: str | None,
    matters: str | None,
    seed: int,
) -> Ranking:
    current = seats(study, question, run)

    def find(name: str | None) -> JudgeOnRun:
        return seat(study, question, run, name and name.rpartition("@")[2])

    def named(each: JudgeOnRun) -> str:
        today = each.name in current and current[each.name].fingerprint == each.fingerprint
        return each.name if today else f"{each.name}@{each.fingerprint[:6]}"

    def everyone() -> Iterator[JudgeOnRun]:
        yield from current.values()
        past = (find(version.fingerprint) for version in reversed(versions(study, question)))
        yield from (each for each in past if each.tally.judged)

    lineup: dict[str, JudgeOnRun] = {}
    first = [find(baseline)] if baseline or len(wanted) < 2 else []
    for each in (*first, *(map(find, wanted) if wanted else everyone())):
        lineup.setdefault(each.fingerprint, each)
    idle = ", ".join(named(each) for each in lineup.values() if not each.tally.judged)
    ready = [each for each in lineup.values() if each.tally.judged]
    fix = "`trueup judge --labelled` grades just the labelled items."
    if len(ready) < 2:
        add = f"Add one under [questions.{question.name}.judges] in trueup.toml."
        raise InputError(
            f"Fewer than two judges have graded the run {run.name!r}. {fix if idle else add}"
        )
    entrants = [_entrant(study, run, question, each, named(each)) for each in ready]
    ranking = rank(entrants, matters=matters, seed=seed)
    notes = [f"Left out, with no verdict on this run: {idle}. {fix}"] if idle else []
    return replace(ranking, notes=(*ranking.notes, *notes))


def _entrant(
    study: Workspace, run: Run, question: Question, judge: JudgeOnRun, name: str
) -> RankedJudge:
    assert judge.version is not None
    (prepared,) = prepare(study, run, [question], judge=judge.fingerprint)
    price = study.store.verdicts.spend(judge.version, run)[1]
    spend = None if price is None else 1000 * price
    return RankedJudge(
        name, prepared.frame, prepared.options, judge.model, judge.fingerprint, spend
    )
