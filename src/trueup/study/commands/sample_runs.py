"""`sample --run '*'`: one budget of labels for several runs."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from trueup.data.store.batches import SAMPLED
from trueup.data.store.events import BatchMade
from trueup.data.store.items import Run
from trueup.results.progress import Sampled
from trueup.study.commands.compare import analyse_runs
from trueup.study.state.label_weights import already_drawn
from trueup.study.state.lineage import contents
from trueup.study.state.question_data import RunRecord, read_question_data, run_record
from trueup.study.state.question_table import question_tables
from trueup.study.workspace import Workspace
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import check_sample
from trueup.validation.sampling.shares import DRAWS, apportion, share_budget, shared_clocks
from trueup.validation.table.spec import TableSpec


def sample_runs(
    study: Workspace,
    n: int,
    runs: Sequence[Run],
    question: str | None,
    aim: str,
    seed: int,
    draw: Callable[..., Sampled],
) -> Sampled:
    """Each run gets a round of its own from `draw`, as in `draw_round`, all in one event."""
    records = [read_question_data(study, run, study.questions(question)) for run in runs]
    items = [own[0].items for own in records]
    check_sample(items[0].ids.to_frame(), n, [SampleAim(TableSpec())], seed)
    sizes = [each.run.items - len(each.outsiders) for each in items]
    left = [_left(study, run) for run in runs]
    sampled = [size - own for size, own in zip(sizes, left, strict=True)]
    labelled = any(record.labels for own in records for record in own)
    analyses = (
        [run.analyses for run in analyse_runs(records, None, seed, DRAWS)] if labelled else []
    )
    tables = [question_tables(own) for own in records]
    counts = np.array(share_budget(analyses, sampled, sizes, n, aim))

    inputs = dict(zip((run.name for run in runs), _inputs(study, items), strict=True))
    clocks = shared_clocks(inputs, sampled, seed + (study.store.sharing.stream(runs[0]) << 32))
    made = study.store.db.record(BatchMade(runs[0].name, SAMPLED))
    drawn: list[Sampled] = []
    short = n  # not by the items drawn, since whole clusters give only about the number asked
    for place, run in enumerate(runs):
        # An earlier run may just have drawn this one's identical outputs. The later ones get more.
        count = int(counts[place])
        if count > left[place] - sum(len(each.ids) for each in drawn):
            count = min(count, _left(study, run))
        if (spare := counts[place] - count) and runs[place + 1 :]:
            rest = slice(place + 1, None)
            even = np.ones(len(counts[rest]))
            counts[rest] += apportion(even, counts[rest], np.array(left[rest]), spare)
        short -= count
        if count:
            own = clocks[place].set_axis(items[place].ids.to_numpy())
            drawn.append(draw(run, count, made=made, clocks=own, tables=tables[place]))
    # Near the end of the items, the last run may have had too few left.
    if short and any(_left(study, r) for r in runs):
        drawn += sample_runs(study, short, runs, question, aim, seed, draw).runs
    return Sampled(
        ", ".join(dict.fromkeys(each.run for each in drawn)),
        max(each.round for each in drawn),
        tuple(id for each in drawn for id in each.ids),
        sum(sizes) - sum(_left(study, run) for run in runs),
        sum(sizes),
        runs=tuple(drawn),
    )


def _left(study: Workspace, run: Run) -> int:
    """The items that a round could still draw."""
    items, taken = run_record(study, run), already_drawn(study, run)
    return int(np.count_nonzero(~taken & ~items.keys.isin(items.outsiders)))


def _inputs(study: Workspace, runs: Sequence[RunRecord]) -> list[pd.Index]:
    """What items must have in common for their draws to be linked.

    A run leaves out the identical outputs that another has drawn. For the rest of those to keep
    their stated chance, their two draws must be independent, so each copy gets another name.
    """
    copies, names = Counter[int](), []
    for each in runs:
        identities = contents(study, each.run).identity.tolist()
        own = zip(identities, each.ids.tolist(), strict=True)
        names.append(pd.Index([f"{copies[identity]} {id}" for identity, id in own]))
        copies.update(identities)
    return names
