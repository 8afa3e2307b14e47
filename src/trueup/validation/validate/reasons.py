"""Reason categories: whether judge and people agree on why, and what each reason comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.results import Estimate, Rendered
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.engine.draws import CostDraws, share
from trueup.validation.engine.question import read
from trueup.validation.table.columns import Answers, Ints, Mask, categories
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.spec import LabelledTable

NO_REASON = "no reason given"


@dataclass(frozen=True)
class Reason:
    """One of the question's reasons.

    Attributes:
        raw_rate: of the judged items, those that the judge calls positive for this reason.
        rate: of all items, those that are positive for this reason.
        cost_per_1000: of the items whose truth has this reason.
    """

    name: str
    labels: int
    raw_rate: float
    rate: Estimate
    cost_per_1000: Estimate | None


@dataclass(frozen=True)
class Reasons(Rendered):
    """The rate and cost by reason, and how often the judge gives the true reason.

    Attributes:
        agreement: over all judged items: the same reason, or none from either side.
        agreement_when_positive: where judge and truth are both positive.
        unit: of the costs.
    """

    positive: tuple[str, ...]
    agreement: Estimate
    agreement_when_positive: Estimate
    reasons: tuple[Reason, ...]
    unit: str | None


def reason_figures(
    table: LabelledTable,
    *,
    judge: str,
    human: str,
    names: Sequence[str],
    seed: int = 0,
) -> Reasons | None:
    """`judge` and `human` are columns of reasons.

    Each pair of an answer and a reason is an answer of a finer question, which the engine corrects
    like any other. None where the labels give only the judge's accuracy, or nothing.
    """
    frame, earlier, base = table.frame, table.spec.earlier, read(table)
    if base.design.scheme in ("none", "hand-picked", "by-truth"):
        return None
    answers, names = base.answers, [*names, NO_REASON]
    pairs = [
        (a, r)
        for a in np.flatnonzero(answers.positive | answers.negative)
        for r in range(len(names))
    ]
    fine = {pair: f"{pair[0]}:{pair[1]}" for pair in pairs}
    said, given = (_codes(frame, column, names) for column in (judge, human))
    columns = {
        base.judge: _finer(frame[base.judge], answers.verdict, said, fine),
        str(base.human): _finer(frame[str(base.human)], answers.truth, given, fine),
    }
    if earlier and base.untuned_judge:
        none = np.full(len(frame), len(names) - 1)
        columns[earlier] = _finer(frame[earlier], base.untuned_judge.verdict, none, fine)
    frame = frame.assign(**columns)
    if base.design.scheme == "by-verdict":  # the strata are the answers, not the finer ones
        weights = np.where(base.design.typical > 0, base.design.typical, np.nan)
        table = table.with_sample(rounds=Rounds.none(len(frame)).add(1 / weights, base.design.rows))
    finer = table.with_frame(frame).with_spec(
        answers=list(fine.values()),
        positive=[name for (answer, _), name in fine.items() if answers.positive[answer]],
        costs=None,
        evidence=base.evidence,
    )
    analysis = analyse_table(finer, seed=seed)
    found: Answers = analysis.answers
    # For each finer answer, its plain answer and its reason. "Not applicable" has no reason.
    plain = {name: pair for pair, name in fine.items()} | {
        NOT_APPLICABLE: (len(answers.names) - 1, -1)
    }
    answer, reason = np.array([plain[name] for name in found.names]).T

    def agreement(truths: Mask, items: Mask) -> Estimate:
        same, counted = reason[:, None] == said, truths[:, None] & items
        fresh = analysis.unshown(None)
        rows = analysis.judged.design.rows
        rows = rows if fresh is None else np.intersect1d(rows, fresh)
        rows = rows[found.truth[rows] >= 0]
        draws = share(*(analysis.judged.total(counted & s, fresh) for s in (same, ~same)))
        return (draws if counted[found.truth[rows], rows].any() else draws.unsupported()).estimate()

    applies = found.positive | found.negative
    tables = [base.prices.table(end)[answer] for end in base.prices.ends] if base.prices else []
    truths = found.truth[analysis.design.rows]
    judged = answers.side < 2
    expansion = None if base.expansion is None else base.expansion[judged]
    each = []
    for code, name in enumerate(names):
        mine = found.positive & (reason == code)
        costs = [
            analysis.total(table * (reason == code)[:, None]) * (1000 / len(frame))
            for table in tables
        ]
        flagged = (answers.side == 1) & (said == code)
        each.append(
            Reason(
                name,
                labels=int(mine[truths[truths >= 0]].sum()),
                raw_rate=float(np.average(flagged[judged], weights=expansion))
                if judged.any() and not base.trial
                else np.nan,
                rate=share(analysis.total(mine), analysis.total(applies & ~mine)).estimate(),
                cost_per_1000=CostDraws.of(costs).span() if costs else None,
            )
        )
    return Reasons(
        tuple(answers.positives),
        agreement(applies, judged),
        agreement(found.positive, answers.side == 1),
        tuple(each),
        base.prices.costs.unit if base.prices and tables else None,
    )


def _codes(frame: pd.DataFrame, column: str, names: Sequence[str]) -> Ints:
    """Each row's reason as a place in `names`; the last is for none, or an unlisted one."""
    found, places = categories(frame, column), {fold(name): n for n, name in enumerate(names)}
    codes = found.recode({name: places.get(name, -1) for name in found.names})
    return np.where(codes < 0, len(names) - 1, codes)


def _finer(
    cells: pd.Series, answer: Ints, reason: Ints, fine: Mapping[tuple[Any, int], str]
) -> pd.Series:
    """Cells that hold no answer, such as a skip, stay as they are."""
    finer = cells.to_numpy(dtype=object, copy=True)
    for (one, why), name in fine.items():
        finer[(answer == one) & (reason == why)] = name
    return pd.Series(finer, cells.index)
