"""One question on one run as a `LabelledTable`, with what the study knows about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from math import inf

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import Question
from trueup.core.records import SKIPPED, UNSETTLED
from trueup.data.store.items import Run
from trueup.data.store.verdicts import Version
from trueup.labeling import Truth
from trueup.study.state.earlier_runs import assisted
from trueup.study.state.judge_samples import SamplesInUse, sampled_before
from trueup.study.state.judges import JudgeOnRun, find_judge, judges_on
from trueup.study.state.known_values import with_known_values
from trueup.study.state.label_weights import UsableLabels, usable_labels
from trueup.study.state.leakage.seen import Leakage, leakage
from trueup.study.state.lineage import added_at, batches, contents
from trueup.study.state.memory import remembered
from trueup.study.state.opinions import table_checks
from trueup.study.state.pools import pooled_table
from trueup.study.state.question_data import QuestionData
from trueup.study.state.repeats import cluster_repeats, with_run_trials
from trueup.study.workspace import Workspace
from trueup.validation.table.carried import Identities
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.weights import Tuning

# The default judge has all the others as evidence. Each other judge has only this many, so that
# comparing all of them takes time in proportion to their number.
MOST_OTHER_JUDGES = 5


@dataclass(frozen=True)
class QuestionTable:
    record: QuestionData
    judge: JudgeOnRun
    usable: UsableLabels
    leakage: Leakage
    table: LabelledTable  # its frame is indexed by id
    keys: pd.Index  # each row's item key
    independent: bool  # the judge was not tuned on these labels, and is not on trial

    @property
    def identity(self) -> Identities:
        """For each row: equal in two runs if the item is unchanged."""
        found = contents(self.record.study, self.record.run).identity
        return found[self.record.items.keys.get_indexer(self.keys)]

    @property
    def question(self) -> Question:
        return self.record.question


def cell(truth: Truth) -> str:
    """A truth as a table holds it."""
    return truth.answer or (UNSETTLED if truth.state == "tie" else SKIPPED)


def question_tables(
    records: Sequence[QuestionData],
    judge: str | None = None,
    columns: Iterable[str] = (),
    *,
    as_of: Run | None = None,
    forecast: bool = True,
) -> list[QuestionTable]:
    """A table for each question of one run. `columns` are further columns of the items.

    `as_of` is a later version: labels that were shown before it was added then weigh 1, and a
    judge's sample from before then is not used, since its items are the likeliest to have changed.
    The `forecast` from earlier runs is slow, and changes no figure of one run without labels.
    """
    run, settings = records[0].items, records[0].study.settings.items
    wanted = [*settings.evidence, *columns, *filter(None, [settings.cluster])]
    wanted += [name for r in records for name in r.settings.stakes]
    if taken := set(wanted).intersection(SampleColumns.NAMES):  # an export would replace it
        raise InputError(f"trueup uses the column name {taken.pop()!r} itself: rename that column.")
    with run.store.db.reading():
        as_of = as_of if as_of and _chosen_before(run.study, run.run, as_of) else None
        return [_remembered(run.study, r, judge, tuple(wanted), as_of, forecast) for r in records]


def _chosen_before(study: Workspace, run: Run, later: Run) -> bool:
    """Whether any item was chosen, for a label or for the run's judge, before `later` was added."""
    made = (batch.made for own in batches(study).values() for batch in own)
    return min(made, default=inf) <= added_at(study)[later] or sampled_before(study, run, later)


@remembered
def _remembered(
    study: Workspace,
    record: QuestionData,
    judge: str | None,
    wanted: Sequence[str],
    as_of: Run | None,
    forecast: bool,
) -> QuestionTable:
    return _table(record, find_judge(record, judge), wanted, as_of, forecast)


def question_table(record: QuestionData, judge: str | None = None) -> QuestionTable:
    return question_tables([record], judge)[0]


def pooled(
    record: QuestionData, judge: JudgeOnRun, parts: Sequence[QuestionTable]
) -> QuestionTable:
    """A pool's table, from those of its runs."""
    usable = UsableLabels(
        None,
        None,
        {item: truth for part in parts for item, truth in part.usable.truths.items()},
        {item: batch for part in parts for item, batch in part.usable.batches.items()},
        {item for part in parts for item in part.usable.outsiders},
        sum(part.usable.unused for part in parts),
        {item for part in parts for item in part.usable.carried},
    )
    leaked = Leakage(
        {batch: test for part in parts for batch, test in part.leakage.batches.items()},
        {item for part in parts for item in part.leakage.items},
        tuple(id for part in parts for id in part.leakage.pasted),
    )
    keys = parts[0].keys.append([part.keys for part in parts[1:]])
    independent = all(part.independent for part in parts)
    return QuestionTable(record, judge, usable, leaked, stacked(parts), keys, independent)


def stacked(parts: Sequence[QuestionTable]) -> LabelledTable:
    """The runs as one table. A carried label is in several of them, so its item is one cluster."""
    settings, carried = parts[0].record.study.settings.items, any(p.usable.carried for p in parts)
    frames = [part.table.frame for part in parts]
    if carried and settings.id is None:
        frames = [p.table.frame.set_axis(p.identity.astype(str)) for p in parts]
    if carried and (name := settings.cluster):  # an item stays in the cluster that it first had
        first = pd.concat([p.table.frame[name].set_axis(p.identity) for p in parts])
        first = first[~first.index.duplicated()]
        frames = [
            frame.assign(**{name: first.loc[part.identity].to_numpy()})
            for part, frame in zip(parts, frames, strict=True)
        ]
    return pooled_table(
        {p.record.run.name: p.table.with_frame(f) for p, f in zip(parts, frames, strict=True)},
        {part.record.run.name for part in parts if not part.independent},
        own_ids=settings.id is not None or carried,
    )


def _table(
    record: QuestionData,
    judge: JudgeOnRun,
    wanted: Sequence[str],
    as_of: Run | None = None,
    forecast: bool = True,
) -> QuestionTable:
    if members := record.members:
        judges = ((m, judge._replace(tally=m.tally(judge.version))) for m in members)
        return pooled(record, judge, [_table(*each, wanted) for each in judges])
    study, question, run = record.study, record.question, record.run
    items = record.items.columns(wanted)
    settings, costs = study.settings.items, record.settings.costs
    usable = usable_labels(record, judge.fingerprint, as_of)
    frame = with_known_values(study, run, items, costs) if costs else items.copy()
    human = f"{question.name}.truth"
    answered = {item: cell(truth) for item, truth in usable.truths.items()}
    frame[human] = pd.Series(answered, frame.index, "str")
    leaked = cache(partial(leakage, record))
    alone = usable.sampling in ("by-truth", "by-verdict")
    alone |= bool(as_of and sampled_before(study, run, as_of))
    samples = SamplesInUse(record, judge, usable.batches, alone)

    def tuned(version: Version | None) -> bool:
        return bool(leaked(version).batches.keys() & usable.batches.values())

    def independent(version: Version | None) -> bool:
        """Whether its verdicts depend neither on the labels nor on which items were labelled."""
        return bool(version and not tuned(version) and not samples.on_trial(version))

    attached: dict[str, Version | None] = {}

    def attach(version: Version | None, prefix: str, *, every: bool = False) -> list[str]:
        attached[f"{question.name}.{prefix}"] = version
        found = (record if every else samples).verdicts(version)
        verdict, probability = (f"{question.name}.{prefix}{name}" for name in found.columns)
        frame[verdict], frame[probability] = found["verdict"], (chances := found["probability"])
        return [verdict, probability] if chances.notna().any() else [verdict]

    verdict, *evidence = attach(judge.version, "")
    trial, earlier, earlier_verdict = False, None, None
    if dependent := bool(judge.version and not independent(judge.version)):
        assert judge.version
        # A sample lacks more of its items to tuning than the run does, so the labels measure it.
        evidence, trial = [], samples.on_trial(judge.version) or bool(samples.used)
        # The rate and cost can still use a judge that saw no label: the most complete and latest.
        if fit := [v for v in record.versions if independent(v) and record.tally(v).judged]:
            earlier = max(fit, key=lambda v: (record.tally(v).judged, v.name == judge.name, v.made))
            earlier_verdict, *evidence = attach(earlier, "earlier.")
    unused = [j for j in judges_on(record).values() if j.version not in (judge.version, earlier)]
    others = (other for other in unused if other.tally.judged and independent(other.version))
    default = judge.fingerprint == find_judge(record).fingerprint
    for other in islice(others, None if default else MOST_OTHER_JUDGES):
        evidence += attach(other.version, f"{other.name}.")
    partly = (j for j in unused if samples.progress(j.version) and not tuned(j.version))
    second, seconds = samples.smaller(partly)
    sampled = [name for j in seconds for name in attach(j.version, f"{j.name}.", every=True)]
    spec = TableSpec(
        judge=verdict,
        human=human,
        evidence=[*settings.evidence, *evidence],
        costs=costs,
        positive=question.positive,
        answers=question.ordered_answers,
        sampling=usable.sampling,
        cluster=settings.cluster,
        earlier=earlier_verdict,
        trial=trial,
        scale=question.scale,
        systems=record.settings.systems,
        sides=question.sides,
        points=record.settings.points,
        sum_points=record.settings.sum_points,
        trials=record.settings.trials,
        sampled_evidence=sampled,
        failing=record.settings.failing,
    )
    sample = Sample(
        _tuning(record, usable, leaked(judge.version)),
        usable.rounds,
        samples.used,
        second,
        checks=table_checks(record, usable.truths),
    )
    table = LabelledTable(frame.set_axis(pd.Index(record.items.ids, name="id")), spec, sample)
    keys = record.items.keys
    if usable.outsiders:
        rows = np.flatnonzero(~keys.isin(usable.outsiders))
        table, keys = table.take(rows), keys[rows]
    # Imported and carried labels were not drawn independently of the earlier runs' labels.
    unfit = dependent or question.scale or usable.carried or record.declared or samples.used
    if forecast and not unfit:
        table = assisted(table, record, attached)
    table = with_run_trials(cluster_repeats(table, record.items.inputs[keys]))
    return QuestionTable(record, judge, usable, leaked(judge.version), table, keys, not dependent)


def _tuning(record: QuestionData, usable: UsableLabels, leaked: Leakage) -> Tuning:
    keys, parts, batches = record.items.keys, record.items.parts, usable.batches
    tuned = keys.isin([item for item, batch in batches.items() if batch in leaked.batches])
    seen = keys.isin(leaked.items & batches.keys())
    # A test label that was shown is no longer a test label.
    unshown = (item for item, batch in batches.items() if not leaked.batches.get(batch))
    test = keys.isin([item for item in unshown if parts[item] == "test"]) & ~seen
    # These already weigh 1, and the rest of their round more, since they were shown before the run.
    before = tuned & ~test & (usable.rounds.unshown == 0 if usable.rounds else False)
    return Tuning(tuned & ~before, test, seen & ~tuned | before)
