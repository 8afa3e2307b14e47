"""`history`: each run and judge version, over time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trueup.core.errors import InputError
from trueup.core.results import Estimate
from trueup.data.store.items import Run
from trueup.report.pages.history import Entry, History, QuestionHistory
from trueup.study.state.about import with_about
from trueup.study.state.judges import JudgeOnRun, find_judge, version_on
from trueup.study.state.question_table import question_table
from trueup.study.state.record import QuestionRecord, read_records
from trueup.study.workspace import Workspace
from trueup.validation.compare.drift import Behaviour, accuracy_shifts, mix_shift
from trueup.validation.engine.analysis import Analysis, analyse_table


def history(
    study: Workspace, *, question: str | None = None, judge: str | None = None, seed: int = 0
) -> History:
    """The figures of every run under each judge version that graded it, and what has drifted.

    Each run is corrected with its own labels, or not at all. `judge` keeps one judge's versions.
    """
    study.run()  # refuses an empty study
    return history_of(study, study.store.items.runs(), question=question, judge=judge, seed=seed)


def history_of(
    study: Workspace,
    runs: Sequence[Run],
    *,
    question: str | None = None,
    judge: str | None = None,
    seed: int = 0,
) -> History:
    """The history of these runs, oldest first."""
    found = {}
    with study.store.db.reading():
        for asked in study.questions(question):
            latest = QuestionRecord(study, asked, runs[-1])
            if judge is not None and all(v.name != judge for v in latest.versions):
                find_judge(latest, judge)  # refuses a name that it does not know
            unit = costs.unit if (costs := latest.settings.costs) else None
            # One at a time, so that only one run's columns are in memory.
            entries = tuple(_entries((QuestionRecord(study, asked, r) for r in runs), judge, seed))
            found[asked.name] = QuestionHistory(asked.positive, unit, entries)
        used = (read_records(study, run, study.questions(question)) for run in runs)
        return with_about(History(found), (record for run in used for record in run))


def _entries(records: Iterable[QuestionRecord], name: str | None, seed: int) -> Iterator[Entry]:
    past: dict[str, list[Behaviour]] = defaultdict(list)
    for record in records:
        study, run, default = record.study, record.run, find_judge(record).fingerprint
        for judge in _judges(record, name):
            entry = Entry(
                run.name,
                run.added,
                run.items,
                judge.name,
                judge.fingerprint,
                judge.tally.judged,
                judge.fingerprint == default,
                consistency=_consistency(study, judge, run),
            )
            try:
                table = question_table(record, judge.fingerprint or None).table
                analysis = analyse_table(table, seed=seed)
            except InputError as error:  # an old run need not fit the current settings
                yield replace(entry, note=str(error))
                continue
            now = Behaviour.of(run.name, analysis, judge.tally.tried >= run.items)
            earlier = past[judge.fingerprint]
            entry = replace(entry, drift=accuracy_shifts(earlier, now), mix=mix_shift(earlier, now))
            earlier.append(now)
            yield _measured(entry, analysis)


def _judges(record: QuestionRecord, name: str | None) -> list[JudgeOnRun]:
    """The versions that graded the run, oldest first. A run that none has graded shows too."""
    found = [
        version_on(record, each)
        for each in record.versions
        if record.tally(each).tried
        and (name in (None, each.name) or each.fingerprint.startswith(str(name)))
    ]
    return found if found or name else [find_judge(record)._replace(fingerprint="")]


def _measured(entry: Entry, analysis: Analysis) -> Entry:
    entry = replace(
        entry,
        labels=analysis.labels,
        raw_rate=analysis.overall.raw_rate.estimate(),
        rate=analysis.rate().estimate(),
        tpr=analysis.tpr().estimate(),
        tnr=analysis.tnr().estimate(),
    )
    try:
        cost = analysis.costs()
    except InputError as error:  # labels of a design that cannot give a cost
        return replace(entry, note=str(error))
    if cost is None or not (cost.low.supported and cost.high.supported):
        return entry
    return replace(entry, cost_per_1000=cost.per_1000(analysis.items).span())


def _consistency(study: Workspace, judge: JudgeOnRun, run: Run) -> Estimate | None:
    for event in reversed(study.store.db.events("probe")):
        probed = event.detail
        if (probed["judge"], probed["run"]) == (judge.fingerprint, run.name) and probed.get(
            "flips"
        ):
            value, low, high = probed["flips"]
            return Estimate(1 - value, 1 - high, 1 - low)
    return None
