"""Reason categories: whether judge and people agree on why, and what each reason comes to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from trueup.core.questions import NOT_APPLICABLE, fold
from trueup.core.records import SKIPPED
from trueup.core.results import Estimate, Rendered
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.engine.draws import CostDraws, share
from trueup.validation.engine.question import Reading, read
from trueup.validation.table.answers import read_answers
from trueup.validation.table.columns import Ints, Mask, categories
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.spec import LabelledTable

NO_REASON = "no reason given"
_SAID, _GIVEN, _FIRST = "\0verdict's reason", "\0truth's reason", "\0first answer's reason"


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


class Finer(NamedTuple):
    """A question whose answers are the pairs of an answer and a reason."""

    table: LabelledTable
    answer: Ints  # for each finer answer, its plain one
    reason: Ints  # and its reason; "not applicable" has none
    said: Ints  # each item's reason, by the judge


def with_reasons(
    table: LabelledTable, said: pd.Series | None, given: pd.Series, first: pd.Series | None = None
) -> LabelledTable:
    """With each row's reason by the judge, by its label and, if that differs, by the label's
    `first` answer. A "skipped" one is not known."""
    columns = {_SAID: None if said is None else said.array, _GIVEN: given.array}
    columns[_FIRST] = (given if first is None else first).array
    return table.with_frame(table.frame.assign(**columns))


def recoded(table: LabelledTable, recode: Callable[[pd.Series, str], pd.Series]) -> LabelledTable:
    """With other answers. `recode` takes cells, and the name of the column that they stand in."""
    spec, frame, checks = table.spec, table.frame, table.sample.checks
    if checks and spec.human:
        first = recode(pd.Series(checks.first, frame.index), _FIRST).to_numpy(object)
        table = table.with_sample(checks=checks._replace(first=first))
    names = filter(None, (spec.judge, spec.human, spec.earlier))
    columns = {name: recode(frame[name], name) for name in names}
    return table.with_frame(frame.assign(**columns)).with_spec(
        costs=None, points=None, sum_points=False, trials=None, systems=(), sides=()
    )


def finer_table(table: LabelledTable, base: Reading, names: Sequence[str]) -> Finer:
    """The engine corrects it like any other. `table` is `with_reasons`, and `base` its reading."""
    frame, answers, names = table.frame, base.answers, [*names, NO_REASON]
    applying = np.flatnonzero(answers.applies).tolist()
    fine = {(a, r): f"{a}:{r}" for a in applying for r in range(len(names))}
    said, given, first = (_codes(frame, column, names) for column in (_SAID, _GIVEN, _FIRST))
    reasons = {base.judge: said, base.human: given, _FIRST: first}

    def finer(cells: pd.Series, name: str) -> pd.Series:
        """Cells that hold no answer, such as a skip, stay as they are."""
        named = {"positive": answers.positives, "answers": answers.names}
        known = read_answers(pd.DataFrame({name: cells}), judge=None, human=name, **named)
        found = cells.to_numpy(dtype=object, copy=True)
        for (answer, reason), text in fine.items():
            found[(known.truth == answer) & (reasons.get(name, len(names) - 1) == reason)] = text
        if name in (base.human, _FIRST):
            found[frame[_GIVEN].eq(SKIPPED).to_numpy(bool)] = SKIPPED
        return pd.Series(found, cells.index)

    if base.design.scheme == "by-verdict":  # the strata are the answers, not the finer ones
        weights = np.where(base.design.typical > 0, base.design.typical, np.nan)
        table = table.with_sample(rounds=Rounds.none(len(frame)).add(1 / weights, base.design.rows))
    table = recoded(table, finer).with_spec(
        answers=list(fine.values()),
        positive=[name for (answer, _), name in fine.items() if answers.positive[answer]],
        evidence=base.evidence,
    )
    plain = {name: pair for pair, name in fine.items()}
    plain[NOT_APPLICABLE] = len(answers.names) - 1, -1
    answer, reason = np.array([plain[name] for name in table.answers().names]).T
    return Finer(table, answer, reason, said)


def reason_figures(table: LabelledTable, names: Sequence[str], seed: int = 0) -> Reasons | None:
    """Of a table `with_reasons`. None if the labels give at most the judge's accuracy."""
    frame, base = table.frame, read(table)
    if base.design.scheme in ("none", "hand-picked", "by-truth"):
        return None
    finer, answer, reason, said = finer_table(table, base, names)
    analysis, answers, names = analyse_table(finer, seed=seed), base.answers, [*names, NO_REASON]
    found = analysis.answers

    def agreement(truths: Mask, items: Mask) -> Estimate:
        same, counted = reason[:, None] == said, truths[:, None] & items
        fresh = analysis.unshown(None)
        rows = analysis.judged.design.rows
        rows = rows if fresh is None else np.intersect1d(rows, fresh)
        rows = rows[found.truth[rows] >= 0]
        draws = share(*(analysis.judged.total(counted & s, fresh) for s in (same, ~same)))
        return (draws if counted[found.truth[rows], rows].any() else draws.unsupported()).estimate()

    applies = found.applies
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
