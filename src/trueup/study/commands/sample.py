"""`sample`: choose the further items most worth a label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.errors import InputError, suggest
from trueup.data.store.batches import SAMPLED
from trueup.data.store.events import BatchMade, SampledAgainst
from trueup.data.store.items import Run
from trueup.results.progress import Sampled
from trueup.study.commands.sample_runs import sample_runs
from trueup.study.state.label_weights import rounds_to_extend
from trueup.study.state.labels import deal
from trueup.study.state.lineage import twins_in
from trueup.study.state.memory import draws_on, only_drawing
from trueup.study.state.other_runs import with_decisions
from trueup.study.state.question_data import RunRecord, read_question_data
from trueup.study.state.question_table import QuestionTable
from trueup.study.workspace import Workspace
from trueup.validation.sampling.against import draw_against
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import check_sample, next_round
from trueup.validation.table.columns import Floats, Ints, read_clusters
from trueup.validation.table.sample import Sample

AIMS = ("both", "rate", "cost")


def sample(
    study: Workspace,
    n: int,
    *,
    run: str | None = None,
    question: str | None = None,
    aim: str = "both",
    compare: Sequence[str] = (),
    against: str | None = None,
    whole_clusters: bool = False,
    seed: int = 0,
) -> Sampled:
    """Draw the next round of `n` items. Every question may be asked of them.

    It adds to the earlier rounds, and to labels that were imported as random or by-verdict.
    `question` aims the round at one question, `aim` at just the "rate" (with the judge's accuracy)
    or just the "cost", and `compare` at the difference in cost between the agent's decisions and
    those in other columns, or in another run of the same items.
    The aim "segments" gives about a quarter of a run's round to those that `failures` suspects.
    `against` names another version of the run. The `n` labels are then for both runs together, and
    go where they differ. No item is drawn whose id and shown content another run has sampled.
    If `run` names several, as "*" does, they share the `n` items: at first evenly, and then most
    to the runs that `compare(rank=True)` cannot yet tell apart.
    `whole_clusters` draws every item of some clusters, about `n` items in all. `report` then also
    gives the share of clusters whose items are all positive, and of those with any. Where
    the items are trials of tasks, that is done without being asked.
    """
    with study.store.db.writing():
        if whole_clusters and against is not None:
            raise Refused.WHOLE_CLUSTERS_AGAINST.error()
        draw = partial(
            draw_round, study, question=question, aim=aim, whole_clusters=whole_clusters, seed=seed
        )
        if against is None and len(runs := study.runs(run)) > 1:
            if compare:
                raise InputError("--compare is for one run. Name it with --run.")
            with only_drawing(study):
                return sample_runs(study, n, runs, question, aim, seed, draw)
        chosen = study.run(run)
        if against is None:
            return draw(chosen, n, compare=compare)
        if compare:
            raise InputError("--against and --compare aim at different things. Give one of them.")
        return _draw_against(study, study.run(against), chosen, n, question, aim, seed)


def draw_round(
    study: Workspace,
    run: Run,
    n: int,
    *,
    question: str | None = None,
    aim: str = "both",
    compare: Sequence[str] = (),
    whole_clusters: bool = False,
    seed: int = 0,
    made: int | None = None,
    clocks: pd.Series | None = None,
    tables: Sequence[QuestionTable] = (),
) -> Sampled:
    """Draw and store one run's round. `made` is the event of a round that it is drawn with, and
    `tables` are the run's from before that event: a draw changes no verdict or label."""
    pick = _Candidates.of(study, run, question, compare, tables)
    frame, wanted = pick.frame, aims(pick.tables, "both" if aim == "segments" else aim, compare)
    if aim == "segments":
        from trueup.study.commands.failures import suspected_ids  # slow to import

        wanted[0] = replace(wanted[0], segments=suspected_ids(pick.tables))
    check_sample(frame, n, wanted, seed)
    chances, rows = next_round(
        frame,
        pick.sample,
        n,
        wanted,
        read_clusters(frame, pick.tables[0].table.spec.cluster),
        whole_clusters,
        # Runs that shared their draws would again sample the ids that a judge was tuned on.
        seed + (study.store.sharing.stream(run) << 32),
        None if clocks is None else clocks.loc[frame.index].to_numpy(),
    )
    pick.store(rows, chances, made)
    return pick.sampled(rows)


def _draw_against(
    study: Workspace, old: Run, new: Run, n: int, question: str | None, aim: str, seed: int
) -> Sampled:
    """One round on each run, as one event, so that one project holds both."""
    if old == new:
        raise InputError(
            f"--against names the run that is being sampled, {new.name!r}. Name the earlier "
            "version with --against, and the new one with --run."
        )
    # An unchanged item is labelled on the later run, whose labels the difference uses.
    runs = sorted([old, new], key=lambda run: run.key)
    before, after = picks = [_Candidates.of(study, run, question) for run in runs]
    wanted = [aims(pick.tables, aim) for pick in picks]
    check_sample(after.frame, n, wanted[1], seed)
    twin = np.append(before.rows_of_items, -1)[twins_in(study, runs[1], runs[0])]
    partner = before.frame.index.get_indexer(after.frame.index)
    taken = [pick.sample.selected for pick in picks]
    rounds = draw_against(
        [pick.frame for pick in picks],
        wanted,
        [pick.sample for pick in picks],
        twin[after.rows_of_items >= 0],
        partner if study.settings.items.id else np.full(len(partner), -1),
        int(n),
        np.random.default_rng([seed, study.store.sharing.stream(runs[1]), *map(sum, taken)]),
    )
    made, batches = study.store.db.record(BatchMade(runs[1].name, SAMPLED)), []
    for pick, drawn in zip(picks, rounds, strict=True):
        if len(drawn.rows):
            batches.append(pick.store(drawn.rows, drawn.inclusion, made))
    study.store.db.record(SampledAgainst([run.name for run in runs], batches))
    own, other = (
        picks[place].sampled(rounds[place].rows) for place in (runs.index(new), runs.index(old))
    )
    unchanged = int(np.count_nonzero(twin >= 0))
    return replace(own, against=old.name, against_ids=other.ids, unchanged=unchanged)


@dataclass(frozen=True)
class _Candidates:
    """The items that a run's next round is drawn from."""

    items: RunRecord
    tables: list[QuestionTable]  # of the questions that it is aimed at
    keys: pd.Index
    frame: pd.DataFrame  # a row for each key, indexed by id
    sample: Sample

    @classmethod
    def of(
        cls,
        study: Workspace,
        run: Run,
        question: str | None,
        compare: Sequence[str] = (),
        tables: Sequence[QuestionTable] = (),
    ) -> "_Candidates":
        records = read_question_data(study, run, study.questions(question))
        tables = list(tables) or with_decisions(records, compare)
        items = records[0].items
        rows = np.flatnonzero(~items.keys.isin(items.outsiders))
        keys = items.keys[rows]
        own = [each.table.take(each.keys.get_indexer(keys)) for each in tables]
        columns = {name: values for each in reversed(own) for name, values in each.frame.items()}
        sample = Sample(
            own[0].sample.tuning,
            rounds_to_extend(records[0]).take(rows),
            next(filter(None, (each.sample.judged for each in own)), None),
            next(filter(None, (each.sample.evidence for each in own)), None),
        )
        return cls(items, tables, keys, pd.DataFrame(columns), sample)

    @property
    def rows_of_items(self) -> Ints:
        """For each of the run's items, its row in the frame, or -1."""
        return self.keys.get_indexer(self.items.keys)

    def store(self, rows: Ints, chances: Floats, made: int | None) -> int:
        items, members = self.items, self.keys[rows].tolist()
        inclusions = pd.Series(np.where(chances > 0, chances, np.nan), self.keys).reindex(
            items.keys
        )
        judges = {each.question.wording: each.judge.fingerprint for each in self.tables}
        batch = items.store.batches.add(items.run, SAMPLED, members, judges, inclusions, made)
        deal(items.study, members)
        draws_on(items.study)[items.run] += 1
        return batch

    def sampled(self, rows: Ints) -> Sampled:
        """The reply for a round that drew these rows."""
        run, rounds = self.items.run, self.items.rounds
        sampled = len(rows) + sum(len(batch.members) for batch in rounds)
        ids, carried = tuple(self.frame.index[rows]), len(self.tables[0].usable.carried)
        return Sampled(run.name, len(rounds) + 1, ids, sampled, run.items, carried=carried)


def aims(
    tables: Sequence[QuestionTable], aim: str = "both", compare: Sequence[str] = ()
) -> list[SampleAim]:
    """What a round is for. By default the rate too, or it would get too few useful labels."""
    if aim not in AIMS:
        raise InputError(f"There is no aim {aim!r}. {suggest(aim, AIMS)}")
    if compare and aim == "rate":
        raise InputError("--compare aims at a difference in cost: drop `--aim rate`.")
    specs = [replace(each.table.spec, sampling=None) for each in tables]
    rates = [SampleAim(replace(spec, costs=None), compare) for spec in specs]
    costs = [SampleAim(spec, compare) for spec in specs if spec.costs or compare]
    if aim == "cost" and not costs:
        raise InputError("There is no cost to aim at. Give a question its `costs` in trueup.toml.")
    return costs if compare else {"both": rates + costs, "rate": rates, "cost": costs}[aim]
