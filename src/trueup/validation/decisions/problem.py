"""A table read as a decision problem: beliefs, costs and, where known, the true states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.options import build
from trueup.core.questions import fold
from trueup.validation.decisions import matrix_from_costs
from trueup.validation.decisions.matrix import CostMatrix
from trueup.validation.decisions.rule import joint_belief, probabilities
from trueup.validation.engine.slips import Slips
from trueup.validation.table.answers import read_answers
from trueup.validation.table.columns import (
    EMPTY,
    UNRESOLVED,
    Answers,
    Floats,
    Ints,
    Mask,
    column,
    column_name,
    flags,
    listed,
    spelling,
)
from trueup.validation.table.costs import truths
from trueup.validation.table.sample import Sample
from trueup.validation.table.spec import LabelledTable, TableSpec

# One column, or one for each factor. The key "" stands for the factor that is not named.
ByFactor = str | Mapping[str, str] | None
STATE = "state"  # the name of a lone factor that has none of its own


@dataclass(frozen=True)
class BeliefSpec:
    """What `calibrate` and `score_policy` need besides a `TableSpec`, under their keywords."""

    score: str | None = None
    belief: ByFactor = None
    forbid: Mapping[str, str] | None = None
    review_cost: float | None = None
    matrix: CostMatrix | None = None  # costs by action and state, in place of the table's costs
    truths: Mapping[str, str] | None = None  # labels by factor, in place of the table's `human`
    unit: str | None = None
    inclusion: str | None = None

    def columns(self, spec: TableSpec) -> list[str]:
        """The columns that a table must have, for both specs."""
        beliefs = belief_columns(self.matrix or spec.costs, self.belief, spec.answers).values()
        named = [self.score, *(name for each in beliefs for name in each), self.inclusion]
        named += [*(self.truths or {}).values(), *(self.forbid or {}).values()]
        return list(dict.fromkeys(filter(None, [*spec.columns(), *named])))


def split_specs(given: Mapping[str, Any]) -> tuple[TableSpec, BeliefSpec]:
    """The keywords of `score_policy` as specs. `costs` and `human` may belong to either."""
    read, human = matrix_from_costs.read_costs(given.get("costs")), given.get("human")
    mistakes, matrix = (None, read) if isinstance(read, CostMatrix) else (read, None)
    labels, by_factor = (None, human) if isinstance(human, Mapping) else (human, None)
    score = column_name(given.get("score"))
    return (
        build(TableSpec, given, human=labels, costs=mistakes),
        build(BeliefSpec, given, score=score, matrix=matrix, truths=by_factor),
    )


@dataclass(frozen=True)
class Problem:
    frame: pd.DataFrame
    sample: Sample
    matrices: dict[str | None, CostMatrix]  # for each end of a cost range, else one under None
    unit: str
    beliefs: dict[str, Floats]  # by factor: items x levels; NaN for an item that has none
    focus: str  # the factor that the score is about, or else the last
    positive: Mask | None  # for each level of the focus
    truth: Ints  # each item's state, the count of states for "not applicable", EMPTY or UNRESOLVED
    verdict: Ints | None  # the judge's, where its column was named
    evidence: list[str]  # the columns that help to predict the truth
    slips: Slips | None = None  # with first answers as states

    @property
    def factors(self) -> dict[str, tuple[Any, ...]]:
        return next(iter(self.matrices.values())).factors

    @property
    def scored(self) -> Mask:
        return np.asarray(~np.isnan(sum(belief[:, 0] for belief in self.beliefs.values())))

    @property
    def score(self) -> Floats:
        return self.beliefs[self.focus][:, 1]

    def level(self, factor: str) -> Ints:
        """For each state, its level of one factor."""
        grid = np.indices([len(levels) for levels in self.factors.values()])
        return np.asarray(grid[list(self.factors).index(factor)].ravel())

    def joint(self) -> Floats:
        return np.nan_to_num(joint_belief(list(self.beliefs.values())))

    def believing(self, factor: str, belief: Floats) -> Self:
        return replace(self, beliefs={**self.beliefs, factor: belief})

    def rescored(self, score: Floats | float) -> Self:
        score = np.where(self.scored, score, np.nan)
        return self.believing(self.focus, np.column_stack([1 - score, score]))

    def if_sure(self, matrix: CostMatrix) -> list[Floats]:
        """Items x actions: the expected costs at a score of 0, and at a score of 1."""
        return [matrix.expected(self.rescored(score).joint()) for score in (0.0, 1.0)]


def read_problem(table: LabelledTable, given: BeliefSpec) -> Problem:
    """With no belief, the verdict is a score of 0 or 1."""
    frame, spec = table.frame, table.spec
    costs, human = given.matrix or spec.costs, given.truths or spec.human
    score, belief, review_cost, unit = given.score, given.belief, given.review_cost, given.unit
    judge, positive, answers = spec.judge, spec.positive, spec.answers
    known = _levels(costs, answers)
    patterns, labels = _by_factor(belief, known, "belief"), _by_factor(human, known, "human")
    focus = _focus(list(known), patterns, score, judge)
    if labels and (missing := [name for name in known if name not in labels]):
        raise InputError(f"the costs need the true {missing[0]} too: --human {missing[0]}=COL.")
    columns = belief_columns(costs, belief, answers)
    columns.setdefault(focus, [str(score or judge)])
    used = [*(name for each in columns.values() for name in each), *spec.evidence]
    if twice := [name for name in labels.values() if name in used]:
        raise InputError(f"{twice[0]!r} holds the labels, so it cannot predict them too. Drop it.")

    def read(name: str) -> Answers:
        wanted = listed(positive) if name == focus else []
        if not wanted and name in patterns and set(map(fold, known[name])) != {"0", "1"}:
            wanted = [known[name][-1]]  # a stand-in: nothing will be called positive
        return read_answers(
            frame,
            judge=judge if name == focus else None,
            human=labels.get(name),
            positive=wanted,
            answers=known[name],
            priced=truths(costs) if isinstance(costs, Costs) else (),
        )

    found = {name: read(name) for name in known}
    main = found[focus]
    matrices = matrix_from_costs.matrices(frame, costs, main, focus, review_cost)
    factors = next(iter(matrices.values())).factors
    places = {name: _places(found[name], factors[name]) for name in known}
    # For each factor, the level that each of its answers stands for.
    codes: dict[str, Ints] = {name: np.argsort(places[name]) for name in known}
    sides = main.positive[places[focus]]
    stated = bool(listed(positive)) or set(map(fold, factors[focus])) == {"0", "1"}

    beliefs = {}
    for name in known:
        if name in patterns:
            beliefs[name] = _beliefs(frame, _expanded(patterns[name], factors[name]))
            continue
        beliefs[name] = _verdicts(main) if score is None else _beliefs(frame, [score])
        matrices = {
            end: matrix_from_costs.two_sided(each, name, sides) for end, each in matrices.items()
        }
        codes[name], sides = sides[codes[name]].astype(np.intp), np.array([False, True])
    if forbid := given.forbid:
        matrices = {end: _forbidding(each, frame, forbid) for end, each in matrices.items()}
    if isinstance(costs, Costs) and review_cost is not None:
        used += listed(costs.decision)
    if unit is None:
        unit = costs.unit if isinstance(costs, Costs) else "" if costs else matrix_from_costs.ERRORS
    truth = _states(found, codes, shape := [belief.shape[1] for belief in beliefs.values()])
    # Labels with an `inclusion` column of their own need not fit the recorded rounds.
    sample = table.read_sample((truth != EMPTY) & (given.inclusion is None))
    slips = sample.checks and Slips.of(sample.checks, main)
    if slips:
        first = found | {focus: replace(main, truth=slips.first)}
        slips = replace(slips, first=_states(first, codes, shape))
    problem = Problem(
        frame=frame,
        sample=sample,
        slips=slips,
        matrices=matrices,
        unit=unit,
        beliefs=beliefs,
        focus=focus,
        positive=sides if stated else None,
        truth=truth,
        verdict=main.verdict if judge else None,
        evidence=used,
    )
    if not problem.scored.any():
        raise InputError("no item has a belief to act on. Judge the items, or give a score.")
    return problem


def belief_columns(
    costs: Costs | CostMatrix | None, belief: ByFactor, answers: Sequence[object] | None
) -> dict[str, list[str]]:
    """By factor, the columns that `belief` names."""
    known = _levels(costs, answers)
    patterns = _by_factor(belief, known, "belief")
    return {name: _expanded(pattern, known[name]) for name, pattern in patterns.items()}


def _levels(costs: Costs | CostMatrix | None, answers: object) -> dict[str, tuple[Any, ...]]:
    """Each factor's levels; none where only the table can tell."""
    return costs.factors if isinstance(costs, CostMatrix) else {STATE: tuple(listed(answers))}


def _focus(names: list[str], patterns: dict[str, str], score: str | None, judge: str | None) -> str:
    rest = [name for name in names if name not in patterns]
    if len(rest) > 1 or (not (score or judge) if rest else score):
        factors = f" for each factor of the costs ({', '.join(names)})" * (len(names) > 1)
        raise InputError(
            f"give one belief{factors}: the probability of a positive answer (--score COL), or a "
            f"column for each state (--belief {'FACTOR=' if factors else ''}p_{{}})."
        )
    return rest[0] if rest else names[-1]


def _by_factor(given: ByFactor, names: Mapping[str, object], what: str) -> dict[str, str]:
    named = {"": given} if isinstance(given, str) else dict(given or {})
    known = {fold(name): name for name in names}
    found = {}
    for key in filter(None, named):
        if fold(key) not in known:
            raise InputError(f"{what}: the costs have no factor {key!r}. {suggest(key, names)}")
        found[known[fold(key)]] = named[key]
    if "" in named:
        rest = [name for name in names if name not in found]
        if len(rest) != 1:
            raise InputError(
                f"{what}: say which factor {named['']!r} is about, as FACTOR={named['']}. "
                f"The costs have {', '.join(names)}."
            )
        found[rest[0]] = named[""]
    return found


def _places(answers: Answers, levels: Sequence[object]) -> Ints:
    places = [answers.places.get(str(fold(level)), len(levels)) for level in levels]
    if max(places) >= len(matrix_from_costs.levels(answers)):
        raise InputError('"not applicable" is no state, and costs nothing. Drop it from the costs.')
    return np.array(places)


def _expanded(pattern: str, levels: Sequence[object]) -> list[str]:
    if "{}" not in pattern:
        raise InputError(
            f"belief {pattern!r}: write {{}} where a state's name goes, as in p_{{}}. "
            "For a single column, use `score` (--score)."
        )
    if not levels:
        raise InputError(f"belief {pattern!r}: list the states that fill it in (--answer).")
    return [pattern.replace("{}", spelling(level)) for level in levels]


def _beliefs(frame: pd.DataFrame, columns: list[str]) -> Floats:
    """Items x levels. An item whose cells are all empty has no belief."""
    values = np.column_stack([numbers(column(frame, name)) for name in columns])
    held = np.asarray(~np.isnan(values).all(axis=1))
    what = f"column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns))}"
    if not held.any():
        raise InputError(f"{what}: every cell is empty. Give probabilities from 0 to 1.")
    beliefs = np.full((len(frame), max(len(columns), 2)), np.nan)
    beliefs[held] = probabilities(values[held], frame.index[held], what)
    return beliefs


def _verdicts(answers: Answers) -> Floats:
    return np.array([[1, 0], [0, 1], [np.nan, np.nan]])[answers.side]


def _forbidding(matrix: CostMatrix, frame: pd.DataFrame, forbid: Mapping[str, str]) -> CostMatrix:
    forbidden = np.zeros((len(frame), len(matrix.actions)), bool)
    for action, name in forbid.items():
        forbidden[:, matrix.action(action)] |= flags(frame, name)
    return matrix.forbidding(forbidden, frame.index)


def _states(found: dict[str, Answers], codes: dict[str, Ints], shape: list[int]) -> Ints:
    """Each item's true state. One that people gave for only some factors is unresolved."""
    answers = np.array([each.truth for each in found.values()])
    counts = np.array([[len(code)] for code in codes.values()])
    levels = [c[a.clip(0, len(c) - 1)] for c, a in zip(codes.values(), answers, strict=True)]
    # A factor that is known for every item says nothing of which items were labelled.
    asked = (answers == EMPTY).any(axis=1)
    return np.select(
        [
            (answers[asked] == EMPTY).all(axis=0) & asked.any(),
            (answers >= counts).any(axis=0),
            (answers < 0).any(axis=0),
        ],
        [EMPTY, int(np.prod(shape)), UNRESOLVED],
        np.ravel_multi_index(levels, shape),
    )
