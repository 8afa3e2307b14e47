"""A table read as a decision problem: beliefs, costs and, where known, the true states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import fold
from trueup.validation import decisions_costs as matrices
from trueup.validation.costs import parse_costs, truths
from trueup.validation.decisions import joint_belief, probabilities
from trueup.validation.decisions_matrix import Matrix, read_matrix
from trueup.validation.inputs import (
    EMPTY,
    UNRESOLVED,
    Answers,
    Floats,
    Ints,
    Mask,
    column,
    flags,
    listed,
    read_answers,
    spelling,
)

# One column, or one for each factor. The key "" stands for the factor that is not named.
ByFactor = str | Mapping[str, str] | None
_STATE, _BLANK = "state", "(no verdict)"


@dataclass(frozen=True)
class Problem:
    frame: pd.DataFrame
    matrices: dict[str | None, Matrix]  # for each end of a contested cost, else one under None
    unit: str
    beliefs: dict[str, Floats]  # by factor: items x levels; NaN for an item that has none
    focus: str  # the factor that the score is about, or else the last
    positive: Mask | None  # for each level of the focus
    truth: Ints  # each item's state, the count of states for "not applicable", EMPTY or UNRESOLVED
    verdict: Ints | None  # the judge's, where its column was named
    evidence: list[str]  # the columns that the beliefs came from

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


def read_problem(
    frame: pd.DataFrame,
    *,
    costs: Any = None,
    score: str | None = None,
    belief: ByFactor = None,
    human: ByFactor = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    forbid: Mapping[str, str] | None = None,
    review_cost: float | None = None,
    judge: str | None = None,
    unit: str | None = None,
) -> Problem:
    """The options are those of `score_policy`."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"expected a pandas DataFrame, not {type(frame).__name__}.")
    mistakes = parse_costs(costs) if isinstance(costs, Costs | Mapping) else None
    given = None if costs is None or mistakes else read_matrix(costs)
    if costs is None and review_cost is not None:
        raise InputError(
            "a review cost needs the costs of mistakes (--costs) to be weighed against."
        )
    names = list(given.factors) if given else [_STATE]
    patterns = _by_factor(belief, names, "belief")
    rest = [name for name in names if name not in patterns]
    if len(rest) != (score is not None):
        raise InputError(
            f"give one belief for each factor of the costs ({', '.join(names)}): a score (--score "
            "COL) for one with two sides, or a column for each state (--belief FACTOR=p_{})."
        )
    focus = rest[0] if rest else names[-1]
    labels = _by_factor(human, names, "human")
    if labels and (missing := [name for name in names if name not in labels]):
        raise InputError(f"the costs need the true {missing[0]} too: --human {missing[0]}=COL.")
    if score is not None and score in labels.values():
        raise InputError(f"{score!r} is named as both the score and the labels. Name two columns.")

    def read(name: str) -> Answers:
        known = given.factors[name] if given else answers
        wanted = listed(positive) if name == focus else []
        if known and not wanted and name in patterns and set(map(fold, known)) != {"0", "1"}:
            wanted = [known[-1]]  # a stand-in: nothing will be called positive
        return read_answers(
            frame.assign(**{_BLANK: np.nan}),
            judge=judge if judge and name == focus else _BLANK,
            human=labels.get(name),
            positive=wanted,
            answers=known,
            priced=truths(mistakes),
        )

    found = {name: read(name) for name in names}
    main = found[focus]
    made: dict[str | None, Matrix]
    if mistakes:
        made = matrices.from_mistakes(frame, mistakes, main, focus, review_cost)
    else:
        made = {None: given or matrices.errors(focus, main)}
    factors = next(iter(made.values())).factors
    places = {n: [found[n].places.get(str(fold(level))) for level in factors[n]] for n in names}
    if any(None in each for each in places.values()):
        raise InputError('"not applicable" is no state, and costs nothing. Drop it from the costs.')
    # For each factor, the level that each of its answers stands for.
    codes = {name: np.argsort(np.array(places[name])) for name in names}
    sides = main.positive[np.array(places[focus])]
    stated = bool(listed(positive)) or (main.places.keys() >= {"0", "1"} and len(sides) == 2)

    beliefs, evidence = {}, []
    for name in names:
        pattern = patterns.get(name)
        columns = [str(score)] if pattern is None else _columns(pattern, factors[name])
        beliefs[name] = _beliefs(frame, columns)
        evidence += columns
    if score is not None:
        made = {end: matrices.two_sided(each, focus, sides) for end, each in made.items()}
        codes[focus], sides = sides[codes[focus]].astype(np.intp), np.array([False, True])
    if review_cost is not None:
        made = {end: matrices.with_review(each, review_cost) for end, each in made.items()}
        evidence += [mistakes.decision] if mistakes and mistakes.decision else []
    if forbid:
        made = {end: _forbidding(each, frame, forbid) for end, each in made.items()}
    if unit is None:
        unit = mistakes.unit if mistakes else "" if given else "errors"
    truth = _states(found, codes, [belief.shape[1] for belief in beliefs.values()])
    verdict = main.verdict if judge else None
    return Problem(
        frame, made, unit, beliefs, focus, sides if stated else None, truth, verdict, evidence
    )


def _by_factor(given: ByFactor, names: list[str], what: str) -> dict[str, str]:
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


def _columns(pattern: str, levels: Sequence[object]) -> list[str]:
    if "{}" not in pattern:
        raise InputError(
            f"belief {pattern!r}: write {{}} where a state's name goes, as in p_{{}}. "
            "For a single column, use `score` (--score)."
        )
    return [pattern.replace("{}", spelling(level)) for level in levels]


def _beliefs(frame: pd.DataFrame, columns: list[str]) -> Floats:
    """Items x levels. An item whose cells are all empty has no belief."""
    values = np.column_stack([numbers(column(frame, name)) for name in columns])
    held = ~np.isnan(values).all(axis=1)
    what = f"column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns))}"
    if not held.any():
        raise InputError(f"{what}: every cell is empty. Give probabilities from 0 to 1.")
    beliefs = np.full((len(frame), max(len(columns), 2)), np.nan)
    beliefs[held] = probabilities(values[held], frame.index[held], what)
    return beliefs


def _forbidding(matrix: Matrix, frame: pd.DataFrame, forbid: Mapping[str, str]) -> Matrix:
    forbidden = np.zeros((len(frame), len(matrix.actions)), bool)
    for action, name in forbid.items():
        forbidden[:, matrix.action(action)] |= flags(frame, name)
    return matrix.forbidding(forbidden, frame.index)


def _states(found: dict[str, Answers], codes: dict[str, Ints], shape: list[int]) -> Ints:
    """Each item's true state. One that is known for only some factors is unresolved."""
    answers = np.array([each.truth for each in found.values()])
    counts = np.array([[len(code)] for code in codes.values()])
    levels = [c[a.clip(0, len(c) - 1)] for c, a in zip(codes.values(), answers, strict=True)]
    return np.select(
        [
            (answers == EMPTY).all(axis=0),
            (answers >= counts).any(axis=0),
            (answers < 0).any(axis=0),
        ],
        [EMPTY, int(np.prod(shape)), UNRESOLVED],
        np.ravel_multi_index(levels, shape),
    )
