"""`sample`: choose the further items most worth a label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.data.store.batches import SAMPLED
from trueup.report.pages.progress import Sampled
from trueup.study.state import parts
from trueup.study.state.batches import outsiders, rounds
from trueup.study.state.label_weights import round_columns
from trueup.study.state.other_runs import prepare_with
from trueup.study.state.question_table import Prepared
from trueup.study.workspace import Workspace
from trueup.validation.sampling.api import Aim, sample_for

AIMS = ("both", "rate", "cost")
_AIMING = ("judge", "human", "evidence", "costs", "positive", "answers")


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

    `question` aims the round at one question, `aim` at just the "rate" (with the judge's accuracy)
    or just the "cost", and `compare` at the difference in cost between the agent's decisions and
    those in other columns, or in another run of the same items.
    """
    store = study.store
    with store.db.writing():
        chosen = study.run(run)
        prepared = prepare_with(study, chosen, study.questions(question), compare)
        ids = store.items.ids(chosen)
        everything = pd.Index(np.fromiter(ids, np.int64))
        keys = everything[~everything.isin(outsiders(study, chosen))]
        # The stored rounds stand in for whatever design each question's labels have.
        columns = dict(round_columns(study, chosen, everything).loc[keys].items())
        for each in prepared:
            frame = each.frame.set_axis(each.keys).reindex(keys)
            columns = {**frame.drop(columns=["selected", "inclusion"], errors="ignore"), **columns}
        frame = pd.DataFrame(columns).set_axis([ids[key] for key in keys])
        wanted = aims(prepared, aim, compare)
        # Runs that shared their draws would sample the ids that a judge was tuned on again.
        own = seed + ((chosen.key - 1) << 32)
        drawn = sample_for(frame, n, wanted, cluster=study.settings.items.cluster, seed=own)
        drawn = drawn.set_axis(keys)
        number = len(rounds(study, chosen)) + 1
        members = drawn[drawn["sample_round"] == number].sort_values("sample_order").index.tolist()
        judges = {each.question.wording: each.judge.fingerprint for each in prepared}
        inclusions = drawn[f"inclusion_{number}"].reindex(everything)
        store.batches.add(chosen, SAMPLED, members, judges, inclusions)
        parts.deal(study, members)
    sampled = int(drawn["selected"].sum())
    return Sampled(chosen.name, number, tuple(ids[key] for key in members), sampled, chosen.items)


def aims(prepared: Sequence[Prepared], aim: str = "both", compare: Sequence[str] = ()) -> list[Aim]:
    """What a round serves. Aiming at the cost alone would starve the rate, TPR and TNR."""
    if aim not in AIMS:
        raise InputError(f"There is no aim {aim!r}. {suggest(aim, AIMS)}")
    if compare and aim == "rate":
        raise InputError("--compare aims at a difference in cost: drop `--aim rate`.")
    asked = [Aim(**{k: each.options[k] for k in _AIMING}, compare=compare) for each in prepared]
    rates = [replace(each, costs=None) for each in asked]
    costs = [each for each in asked if each.costs or compare]
    if aim == "cost" and not costs:
        raise InputError("There is no cost to aim at. Give a question its `costs` in trueup.toml.")
    return costs if compare else {"both": rates + costs, "rate": rates, "cost": costs}[aim]
