"""`failures`: how and where the agent fails, and what changed since another run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.data.store.items import Run
from trueup.judges import Meter
from trueup.judges.writer import Writer
from trueup.results.disagreements import Example
from trueup.results.failures import Failures, Flip, QuestionFailures, SinceBaseline
from trueup.study.commands.compare import analyse_runs
from trueup.study.commands.run_failures import RunFailures
from trueup.study.state.about import with_about
from trueup.study.state.leakage.seen import READ_ONLY, mark_shown, must_mark_shown
from trueup.study.state.question_data import QuestionData, question_data, read_question_data
from trueup.study.state.question_table import QuestionTable, question_table, question_tables
from trueup.study.state.search_columns import length_columns, run_columns, searchable
from trueup.study.state.side_by_side import side_by_side
from trueup.study.state.without_text import no_text
from trueup.study.state.writer import find_writer
from trueup.study.workspace import Workspace, runs_in
from trueup.validation.compare.paired import Contrast
from trueup.validation.engine.analysis import analyse_readings
from trueup.validation.engine.question import read
from trueup.validation.failures.segments import Candidates, Where, search, suspected, worsened
from trueup.validation.table.columns import Ints

MOST_EXAMPLES, PAGE_EXAMPLES, MOST_FLIPS = 20, 200, 20
_FLIP = 0.25  # of a score's scale


def failures(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    baseline: str | None = None,
    group: bool = False,
    model: str | None = None,
    max_spend: float | None = None,
    seed: int = 0,
) -> Failures:
    """The kinds of failure, the segments that fail most, and what changed since `baseline`.

    The baseline is by default that of [check], or else the run before.
    `group` has `model` sort the labelled failures into kinds, for at most `max_spend` USD.
    Figures use every label. The examples are from train and dev, which then count as shown.
    """
    if not group and (model or max_spend is not None):
        raise InputError("--model and --max-spend are for --group: add it, or leave them out.")
    meter, chosen = Meter(max_spend), study.pool(run)
    for each in runs_in(chosen):
        if study.store.items.without_text(each):
            raise no_text(study, each)
    before = _baseline(study, chosen, baseline)
    records = read_question_data(study, chosen, study.questions(question))
    tables = [each for each in question_tables(records, judge) if can_fail(each)]
    if not tables:
        raise InputError(
            "The settings do not say which answers mean that the agent failed. Name them in "
            f'trueup.toml, as in failing = "no" under [questions.{records[0].question.name}].'
        )
    columns, found = {chosen: run_columns(records[0].items)}, {}
    if before and not any(map(study.store.items.without_text, runs_in(before))):
        columns[before] = run_columns(question_data(study, records[0].question, before).items)
    for own in tables:
        settings = own.record.settings.lineup.get(own.judge.name)
        writer = find_writer(study, settings, model, meter) if group else None
        found[own.question.name] = question_failures(own, columns, before, judge, seed, writer)
    found = {t.question.name: as_shown(found[t.question.name], t.record) for t in tables}
    return with_about(Failures(chosen.name, found, meter.read()), [each.record for each in tables])


def can_fail(own: QuestionTable) -> bool:
    """Whether the settings say what a failure is."""
    spec = own.table.spec
    return bool(spec.scale or spec.failing or spec.costs)


def question_failures(
    own: QuestionTable,
    columns: Mapping[Run, pd.DataFrame],
    baseline: Run | None,
    judge: str | None,
    seed: int,
    writer: Writer | None = None,
) -> QuestionFailures:
    """`columns` are those of the runs that are searched for segments. Show it only `as_shown`."""
    run = _analysed(own, seed)
    analysis, record, rows = run.analysis, own.record, run.quotable
    if writer:
        must_mark_shown(record)
        with record.study.alone("failures --group"):
            run.sort(writer)
    kinds, clear = run.kinds.ranked() if run.kinds else ([], False)
    found, where = None, Where({}, {}, {})
    if record.run in columns:
        found = _candidates(columns, run)
        where = search(found, run.loss)
    examples = run.examples(rows[:PAGE_EXAMPLES])
    for place, segment in (where.confirmed | where.suspects).items():
        assert found
        for at in np.flatnonzero(np.isin(rows[:PAGE_EXAMPLES], found.rows(place))):
            examples[at] = replace(examples[at], segments=(*examples[at].segments, segment.name))
    changes = None
    if baseline:
        try:
            changes = _changes(run, baseline, columns, judge, seed)
        except InputError as error:  # an old run need not fit the current settings
            run.notes.append(f"It cannot be compared with {baseline.name}: {error}")
    return QuestionFailures(
        labels=int(np.count_nonzero(run.loss.weights)),
        unit=analysis.unit,
        scale=analysis.outcome.scale,
        kinds=tuple(kinds),
        kinds_from=run.source,
        descriptions=run.kept.descriptions if run.source == "model" else {},
        clear_first=clear,
        searched=len(found.names) if found else None,
        segments=tuple(where.confirmed.values()),
        suspects=tuple(where.suspects.values()),
        judge_worse=tuple(where.judge_worse.values()),
        changes=changes,
        examples=tuple(examples[:MOST_EXAMPLES]),
        more_examples=len(rows[MOST_EXAMPLES:]),
        notes=tuple(run.notes),
        page_examples=tuple(examples[MOST_EXAMPLES:]),
    )


def as_shown(found: QuestionFailures, record: QuestionData) -> QuestionFailures:
    """Record that its labels are shown. This comes last, since a write has every run read again."""
    study, shown = record.study, [record] if found.examples else []
    if (since := found.changes) and (since.broke or since.fixed):
        shown = [record, question_data(study, record.question, study.pool(since.baseline))]
    if all(map(mark_shown, shown)):
        return found
    since = since and replace(since, broke=0, fixed=0, flips=())
    notes = (*found.notes, f"No example is listed: {READ_ONLY}.")
    return replace(found, changes=since, examples=(), page_examples=(), notes=notes)


def suspected_ids(tables: Sequence[QuestionTable]) -> list[pd.Index]:
    """The items of each segment that the verdicts suggest, on one run."""
    columns, ids = {tables[0].record.run: run_columns(tables[0].record.items)}, []
    for run in (_analysed(own, 0) for own in tables if can_fail(own)):
        found, index = _candidates(columns, run), run.own.table.frame.index
        ids += [index[found.rows(place)] for place in suspected(found, run.loss.by_judge(found))]
    if not ids:
        raise InputError("`trueup failures` suspects no segment, so leave out `--aim segments`.")
    return ids


def _analysed(own: QuestionTable, seed: int) -> RunFailures:
    return RunFailures(own, analyse_readings([read(own.table)], pair=True, seed=seed)[0])


def _candidates(columns: Mapping[Run, pd.DataFrame], *runs: RunFailures) -> Candidates:
    """Over the items of one run after another."""
    frames = [searchable(columns[r.own.record.run], r.own, r.analysis.reading) for r in runs]
    lengths = length_columns(runs[0].own.record.study.settings.items.show)
    return Candidates.of(pd.concat(frames, join="inner", ignore_index=True), lengths)


def _baseline(study: Workspace, run: Run, name: str | None) -> Run | None:
    own, runs = set(runs_in(run)), study.store.items.runs()
    if name is not None:
        if own.isdisjoint(runs_in(chosen := study.pool(name))):
            return chosen
        raise InputError(f"The baseline {name!r} shares a run with {run.name!r}. Name another.")
    if (name := study.settings.check.baseline) and own.isdisjoint(runs_in(study.pool(name))):
        return study.pool(name)
    earlier = [each for each in runs if each.key < runs_in(run)[0].key]
    return earlier[-1] if earlier and not side_by_side(study) else None


def _changes(
    run: RunFailures,
    baseline: Run,
    columns: Mapping[Run, pd.DataFrame],
    judge: str | None,
    seed: int,
) -> SinceBaseline:
    record = run.own.record
    earlier = question_data(record.study, record.question, baseline)
    compared = analyse_runs([[earlier], [record]], judge, seed)
    old, new = [
        RunFailures(own, each.analyses[0], run.cutoff)
        for own, each in zip((question_table(earlier, judge), run.own), compared, strict=True)
    ]
    kinds = []
    if old.kinds and new.kinds and old.source == new.source:
        tables = new.kinds.analysis is new.analysis  # not those of a finer question
        versions = next(iter(Contrast(compared[0], compared[1]).versions), None) if tables else None
        kinds = list(new.kinds.worse_than(old.kinds, versions))
    segments = []
    if {baseline, record.run} <= columns.keys():
        segments = worsened(_candidates(columns, old, new), old.loss, new.loss)
    return SinceBaseline(baseline.name, tuple(kinds), tuple(segments), *_flips(old, new))


def _flips(old: RunFailures, new: RunFailures) -> tuple[int, int, tuple[Flip, ...]]:
    """Items are paired by id. An unchanged one cannot have flipped, whatever the judge says."""
    ids = [each.own.table.frame.index for each in (old, new)]
    pooled = old.own.record.members or new.own.record.members
    if pooled or not new.own.record.study.settings.items.id:
        return 0, 0, ()
    now: Ints = np.flatnonzero((before := ids[0].get_indexer(ids[1])) >= 0)
    before = before[now]
    same = (old.own.identity[before] == new.own.identity[now]) & (
        old.decisions[before] == new.decisions[now]
    )
    rise = np.where(same, 0, np.nan_to_num(new.outcomes[now] - old.outcomes[before]))
    broke, fixed = rise >= _FLIP, rise <= -_FLIP
    labels = old.open_labels[before].astype(int) + new.open_labels[now]
    listed = np.flatnonzero((broke | fixed) & ~old.in_test[before] & ~new.in_test[now])
    listed = listed[np.lexsort((-abs(rise[listed]), -labels[listed]))]
    worse, better = listed[broke[listed]], listed[fixed[listed]]
    listed = np.append(worse[: MOST_FLIPS - len(better[:5])], better)[:MOST_FLIPS]
    sides: list[list[Example]] = [old.examples(before[listed]), new.examples(now[listed])]
    flips = (Flip(b.id, bool(broke[at]), a, b) for at, a, b in zip(listed, *sides, strict=True))
    return int(broke.sum()), int(fixed.sum()), tuple(flips)
