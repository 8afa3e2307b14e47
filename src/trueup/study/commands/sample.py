"""`sample`: choose the further items most worth a label."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.data.store.batches import SAMPLED
from trueup.report.pages.progress import Sampled
from trueup.study.state.label_weights import columns_for_next_round
from trueup.study.state.labels import deal
from trueup.study.state.other_runs import with_decisions
from trueup.study.state.question_table import QuestionTable
from trueup.study.state.record import read_records
from trueup.study.workspace import Workspace
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import sample_for
from trueup.validation.table.sample_columns import SampleColumns

AIMS = ("both", "rate", "cost")


def sample(
    study: Workspace,
    n: int,
    *,
    run: str | None = None,
    question: str | None = None,
    aim: str = "both",
    compare: Sequence[str] = (),
    seed: int = 0,
) -> Sampled:
    """Draw the next round of `n` items. Every question may be asked of them.

    It adds to the earlier rounds, and to labels that were imported as random or by-verdict.
    `question` aims the round at one question, `aim` at just the "rate" (with the judge's accuracy)
    or just the "cost", and `compare` at the difference in cost between the agent's decisions and
    those in other columns, or in another run of the same items.
    """
    with study.store.db.writing():
        chosen, aimed = study.run(run), study.questions(question)
        others = [each for each in study.questions() if each not in aimed]
        records = read_records(study, chosen, [*aimed, *others])
        tables, items = with_decisions(records[: len(aimed)], compare), records[0].items
        keys = items.keys[~items.keys.isin(items.outsiders)]
        columns = dict(columns_for_next_round(records).loc[keys].items())
        for each in tables:
            own = each.table.frame.set_axis(each.keys).drop(columns=each.usable.columns.columns)
            columns = {**own.reindex(keys), **columns}
        drawn = sample_for(
            pd.DataFrame(columns).set_axis(items.ids[keys].to_numpy()),
            n,
            aims(tables, aim, compare),
            cluster=tables[0].table.spec.cluster,
            # Runs that shared their draws would again sample the ids that a judge was tuned on.
            seed=seed + ((chosen.key - 1) << 32),
        )
        rows, chances = SampleColumns(drawn).last_round()
        members, inclusions = keys[rows].tolist(), pd.Series(chances, keys).reindex(items.keys)
        judges = {each.question.wording: each.judge.fingerprint for each in tables}
        study.store.batches.add(chosen, SAMPLED, members, judges, inclusions)
        deal(study, members)
    sampled = len(members) + sum(len(batch.members) for batch in items.rounds)
    ids = tuple(items.ids[members])
    return Sampled(chosen.name, len(items.rounds) + 1, ids, sampled, chosen.items)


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
