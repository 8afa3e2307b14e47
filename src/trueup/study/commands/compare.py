"""`compare`: runs, decision columns or judges, side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trueup.core.errors import InputError
from trueup.core.options import build
from trueup.data.store.items import Run
from trueup.study.state.about import better_rate, with_about
from trueup.study.state.judges import JudgeOnRun, find_judge, judges_on
from trueup.study.state.lineage import families, share_items, twins_in
from trueup.study.state.other_runs import with_decisions
from trueup.study.state.question_data import QuestionData, read_question_data
from trueup.study.state.question_table import question_table, question_tables
from trueup.study.state.repeats import cluster_alike
from trueup.study.workspace import Pool, Workspace, runs_in
from trueup.validation.compare.api import CompareOptions, compared_decisions
from trueup.validation.compare.judge_results import Ranking
from trueup.validation.compare.judges import RankedJudge
from trueup.validation.compare.judges import rank as rank_judges
from trueup.validation.compare.paired import ComparedRun, compared_runs
from trueup.validation.compare.ranks import RankedRuns, check_ranking, least_unchanged, rank_runs
from trueup.validation.compare.runs import Comparison, weigh, weigh_questions
from trueup.validation.compare.systems import rank_systems
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.engine.bootstrap import DRAWS
from trueup.validation.table.columns import listed
from trueup.validation.table.spec import LabelledTable


def compare(
    study: Workspace,
    *names: str,
    question: str | None = None,
    judge: str | None = None,
    decisions: Sequence[str] = (),
    judges: bool | Sequence[str] = False,
    better: str | None = None,
    on: str | None = None,
    matters: str | None = None,
    rank: bool = False,
    seed: int = 0,
) -> Comparison | Ranking | RankedRuns:
    """Each named run minus the first. One name is compared with the run before it, and so is the
    latest run by default. A name may pool runs, as `w1..w5` does. `better` says which rate is
    better, "lower" or "higher". `on` names another figure for the verdict, such as
    "all_per_cluster" or "share:rude".

    `decisions` compares decision columns, or runs of the same items, on one run's labels. `judges`
    ranks a run's judges, all of them if True, by what `matters`: "missed", "false-alarms", "cost"
    or "both". `rank` puts the named runs in order, or all of them; a pattern then pools nothing.
    For a question with `systems`, it ranks those on the votes of one run or pool.
    """
    build(CompareOptions, locals())  # it refuses options that do not go together
    rated = [q.name for q in study.questions(question) if study.settings.questions[q.name].systems]
    one_run = not (decisions or judges or names[1:] or study.store.items.runs()[1:])
    if rated and (rank or one_run) and on in (None, "rating"):
        if names[1:]:
            raise InputError("Systems are ranked on one run. To pool runs, write w1..w5 or '*'.")
        asked = study.question(question if rated[1:] else rated[0])
        record = QuestionData(study, asked, study.pool(*names))
        analysis = analyse_table(question_table(record, judge).table, seed=seed)
        return with_about(rank_systems(analysis, better), [record])
    if rank:
        runs = list(dict.fromkeys(run for name in names or ["*"] for run in study.runs(name)))
        check_ranking(len(runs))
        records = [read_question_data(study, each, study.questions(question)) for each in runs]
        compared = analyse_runs(records, judge, seed, least=least_unchanged(len(runs)))
        ranked = rank_runs(compared, better, better_rate(records[0][0]), on)
        return with_about(ranked, (record for run in records for record in run))
    if not (decisions or judges):
        records = [
            read_question_data(study, r, study.questions(question)) for r in _runs(study, names)
        ]
        usual = {record.question.name: better_rate(record) for record in records[0]}
        found = weigh_questions(analyse_runs(records, judge, seed), usual, better, on)
        return with_about(found, (record for run in records for record in run))
    if len(names) > 1 or (decisions and judges):
        raise InputError("Compare one thing at a time: runs, or one run's decisions or judges.")
    run = study.pool(*names)
    record = QuestionData(study, study.question(question), run)
    if judges:
        wanted = [] if judges is True else listed(judges)
        return with_about(_rank(record, wanted, judge, matters, seed), [record])
    (own,) = with_decisions([record], listed(decisions), judge)
    return with_about(
        weigh(compared_decisions(own.table, listed(decisions), seed), better, on=on), [record]
    )


def analyse_runs(
    runs: Sequence[Sequence[QuestionData]],
    judge: str | None,
    seed: int = 0,
    draws: int = DRAWS,
    least: float = 0.0,
) -> list[ComparedRun]:
    """Runs, each with a record for every question, analysed together so that items are paired.

    A run is a version of another if some of its items, and the `least` share, are unchanged.
    """
    names = [records[0].run.name for records in runs]
    if len({runs_in(records[0].run) for records in runs}) < len(names):
        raise InputError("A run cannot be compared with itself. Name each run once.")
    study, chosen = runs[0][0].study, [records[0].run for records in runs]
    single = [run for run in chosen if not isinstance(run, Pool)]

    def alike(run: Run, other: Run) -> bool:
        return share_items(study, run, other) and (twins_in(study, run, other) >= 0).mean() >= least

    versions = families(study, (r for r in single if any(alike(r, other) for other in single)))
    latest = max(versions, key=lambda run: run.key, default=None)
    given, held = {}, {}
    for run, records in zip(chosen, runs, strict=True):
        given[run.name] = _tables(records, judge, versions.get(run))
        if run in versions and run != latest:
            held[run.name] = _tables(records, judge, versions[run], latest)
    tables = iter(cluster_alike([t for own in (*given.values(), *held.values()) for t in own]))
    given, held = ({name: [next(tables) for _ in runs[0]] for name in own} for own in (given, held))
    return compared_runs(given, True, held=held, seed=seed, draws=draws)


def _tables(
    records: Sequence[QuestionData], judge: str | None, family: int | None, as_of: Run | None = None
) -> list[LabelledTable]:
    """A run's tables. They say which of its items another run of its `family` has unchanged."""
    study, found = records[0].study, []
    for each in question_tables(records, judge, as_of=as_of):
        table = each.table
        if family is not None:
            table = table.with_sample(identity=each.identity ^ np.uint64(family << 32))
        if not study.settings.items.id:  # ids that trueup made up pair nothing
            table = table.with_frame(table.frame.set_axis(each.keys))
        found.append(table)
    return found


def _runs(study: Workspace, names: Sequence[str]) -> list[Run]:
    if len(names) > 1:
        return [study.pool(name) for name in names]
    run = study.pool(*names)
    before = [each for each in study.store.items.runs() if each.key < runs_in(run)[0].key]
    if not before:
        raise InputError(
            f"There is no run before {run.name!r} to compare it with. Name two runs, add one with "
            "`trueup add FILE`, or compare --decision columns or --judges."
        )
    return [Pool.of(before[-len(runs_in(run)) :]), run]


def _rank(
    record: QuestionData,
    wanted: Sequence[str],
    baseline: str | None,
    matters: str | None,
    seed: int,
) -> Ranking:
    current, question, run = judges_on(record), record.question, record.run

    def find(name: str | None) -> JudgeOnRun:
        return find_judge(record, name and name.rpartition("@")[2])

    def named(each: JudgeOnRun) -> str:
        today = each.name in current and current[each.name].fingerprint == each.fingerprint
        return each.name if today else f"{each.name}@{each.fingerprint[:6]}"

    def everyone() -> Iterator[JudgeOnRun]:
        yield from current.values()
        past = (find(version.fingerprint) for version in reversed(record.versions))
        yield from (each for each in past if each.tally.judged)

    chosen: dict[str, JudgeOnRun] = {}
    first = [find(baseline)] if baseline or len(wanted) < 2 else []
    for each in (*first, *(map(find, wanted) if wanted else everyone())):
        chosen.setdefault(each.fingerprint, each)
    idle = ", ".join(named(each) for each in chosen.values() if not each.tally.judged)
    ready = [each for each in chosen.values() if each.tally.judged]
    fix = "`trueup judge --labelled` grades just the labelled items."
    if len(ready) < 2:
        add = f"Add one under [questions.{question.name}.judges] in trueup.toml."
        raise InputError(
            f"Fewer than two judges have graded the run {run.name!r}. {fix if idle else add}"
        )
    ranked = [ranked_judge(record, each, named(each)) for each in ready]
    ranking = rank_judges(ranked, matters=matters, seed=seed)
    notes = [f"Left out, with no verdict on this run: {idle}. {fix}"] if idle else []
    return replace(ranking, notes=(*ranking.notes, *notes))


def ranked_judge(record: QuestionData, judge: JudgeOnRun, name: str) -> RankedJudge:
    assert judge.version is not None
    graded = [each for each in record.members or [record] if each.tally(judge.version).judged]
    price = record.store.verdicts.spend(judge.version, graded[-1].run)[1]
    table = question_table(record, judge.fingerprint).table
    spend = None if price is None else 1000 * price
    return RankedJudge(name, table, judge.model, judge.fingerprint, spend)
