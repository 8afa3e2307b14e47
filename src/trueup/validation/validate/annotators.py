"""Each annotator's work: how far they agree with the others and with the judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import hypot, isnan
from statistics import NormalDist

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.core.results import LEVEL, Estimate, Rendered
from trueup.validation.validate.agreement import Agreement, Floats, coded, pair_agreement
from trueup.validation.validate.replacement import EPSILON, Replacement, could_replace

FEWEST_ITEMS = 10  # below this a figure says little, and could give away a single label
FEWEST_TO_FLAG = 20
RATIO = 0.5  # a person is flagged whose kappa is clearly under this share of their colleagues'
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Annotator:
    """`seconds` is the sum over their timed tasks. Each agreement is with one answer at a time.

    Attributes:
        shared: items that someone else answered too.
        agreement: how often a colleague gives the same answer.
        kappa: with colleagues.
        judged: items that can measure the judge.
        judge_agreement: how often the judge gives the same answer.
        checked: there are enough double labels to tell whether to flag them.
        flagged: `kappa` is clearly under half of `colleagues_kappa`.
        colleagues_kappa: of the people they share items with, without them.
        set_aside: their labels count as skips.
        slip_rate: how often their answer is not the settled one, from the items with several.
    """

    name: str
    labels: int
    skips: int
    seconds: float | None
    median_seconds: float | None
    shared: int = 0
    agreement: Estimate | None = None
    kappa: Estimate | None = None
    judged: int = 0
    judge_agreement: Estimate | None = None
    judge_kappa: Estimate | None = None
    checked: bool = False
    flagged: bool = False
    colleagues_kappa: Estimate | None = None
    set_aside: bool = False
    slip_rate: Estimate | None = None


@dataclass(frozen=True)
class QuestionAnnotators:
    """One question's annotators.

    Attributes:
        ordered: kappa weighs a disagreement by its squared distance on the scale.
        replacement: whether the judge could replace one of them.
    """

    annotators: tuple[Annotator, ...]
    ordered: bool
    replacement: Replacement


@dataclass(frozen=True)
class Annotators(Rendered):
    """Everyone who labelled, for each question.

    Attributes:
        queued: items that were just queued again, because their labels were set aside.
    """

    questions: dict[str, QuestionAnnotators] = field(default_factory=dict)
    queued: int = 0

    @property
    def annotators(self) -> tuple[Annotator, ...]:
        return self._only.annotators

    @property
    def replacement(self) -> Replacement:
        return self._only.replacement

    @property
    def _only(self) -> QuestionAnnotators:
        if len(self.questions) != 1:
            raise InputError("there are several questions. See `questions`.")
        return next(iter(self.questions.values()))

    @property
    def flagged(self) -> tuple[str, ...]:
        """The people who agree with their colleagues far less than those agree with each other."""
        people = (each for question in self.questions.values() for each in question.annotators)
        return tuple(dict.fromkeys(each.name for each in people if each.flagged))


def assess(
    labels: pd.DataFrame,
    *,
    order: Sequence[object] | None = None,
    aside: Sequence[str] = (),
    epsilon: float = EPSILON,
    error: float = 1 - LEVEL,
    seed: int = 0,
) -> QuestionAnnotators:
    """One question's annotators. The chance of flagging anyone wrongly is at most `error`.

    `labels` has a row for each label or skip: `item`, `cluster`, `annotator`, `answer`, `seconds`,
    `verdict` (empty where the item cannot measure the judge), `weight` (the items that it
    represents) and `vote` (false for a review, which goes to the hard cases, or a replaced answer).
    `slip` is 1 if a checked answer is not the settled one, and `chance` is that of its check.
    `order` lists the answers of a scale. People set `aside` are measured, but measure nobody else.
    """
    labels = labels.assign(answer=labels["answer"].map(fold), verdict=labels["verdict"].map(fold))
    votes = labels[labels["vote"] & labels["answer"].notna()]
    others = votes.loc[~votes["annotator"].isin(aside), ["item", "annotator", "answer"]]
    others.columns = pd.Index(["item", "colleague", "other"])
    pairs = votes.merge(others, on="item").query("annotator != colleague")
    checks = _check(pairs[~pairs["annotator"].isin(aside)], order, error, seed)

    people = []
    for name, own in labels.groupby("annotator", sort=True):
        person = replace(_work(str(name), own), set_aside=name in aside)
        shared = pairs[pairs["annotator"] == name]
        judged = votes[(votes["annotator"] == name) & votes["verdict"].notna()]
        person = replace(person, shared=shared["item"].nunique(), judged=len(judged))
        if found := _agreement(_spread(shared), order, seed):
            person = replace(person, agreement=found.raw, kappa=found.kappa)
        if found := _agreement(judged.assign(other=judged["verdict"]), order, seed):
            person = replace(person, judge_agreement=found.raw, judge_kappa=found.kappa)
        person = replace(person, slip_rate=_slip_rate(own, seed))
        if name in checks:
            flagged, kappa = checks[str(name)]
            person = replace(person, checked=True, flagged=flagged, colleagues_kappa=kappa)
        people.append(person)
    # A judge beats a coin-flipper too easily.
    doubted = [each.name for each in people if each.flagged or each.set_aside]
    replacement = could_replace(votes[~votes["annotator"].isin(doubted)], order, epsilon)
    return QuestionAnnotators(tuple(people), order is not None, replacement)


def _work(name: str, own: pd.DataFrame) -> Annotator:
    answered, times = int(own["answer"].notna().sum()), own["seconds"].dropna().astype(float)
    spent = (float(times.sum()), float(times.median())) if len(times) else (None, None)
    return Annotator(name, answered, len(own) - answered, *spent)


def _slip_rate(own: pd.DataFrame, seed: int) -> Estimate | None:
    """Checks go to the doubtful labels, so each counts for all those that had its chance."""
    if "slip" not in own or (own := own[own["slip"].notna()]).empty:
        return None
    weight, slip = own["weight"] / own["chance"], own["slip"]
    sides = [
        own.assign(other=str(i), weight=weight * share) for i, share in enumerate([slip, 1 - slip])
    ]
    found = _agreement(pd.concat(sides).assign(answer="0").query("weight > 0"), None, seed)
    return found.raw if found else None


def _spread(pairs: pd.DataFrame) -> pd.DataFrame:
    """A person's pairs on one item share its weight."""
    sizes = pairs.groupby(["item", "annotator"])["answer"].transform("size")
    return pairs.assign(weight=pairs["weight"] / sizes)


def _agreement(pairs: pd.DataFrame, order: Sequence[object] | None, seed: int) -> Agreement | None:
    if pairs["item"].nunique() < FEWEST_ITEMS:
        return None
    cells = pairs.groupby(["cluster", "answer", "other"], as_index=False)[["weight"]].sum()
    return pair_agreement(cells, order, seed)


def _check(
    pairs: pd.DataFrame, order: Sequence[object] | None, error: float, seed: int
) -> dict[str, tuple[bool, Estimate]]:
    """For each person who can be checked: whether they are flagged, and their colleagues' kappa.

    The clearest case is taken out first, so that nobody is blamed for disagreeing with that person.
    """
    found: dict[str, tuple[bool, Estimate]] = {}
    critical = _NORMAL.inv_cdf(1 - error / max(pairs["annotator"].nunique(), 1))
    while len(pairs):
        team = _Team(pairs, order, seed)
        tests: dict[str, tuple[float, Estimate]] = {}
        # Intervals are slow, so those of people who cannot be flagged wait for the last pass.
        low = [name for name in team.names if team.is_low(name)]
        for names in (low, team.names.drop(low)):
            tests |= {name: test for name in names if (test := team.shortfall(name))}
            worst = max(tests, key=lambda name: tests[name][0], default=None)
            if worst is not None and tests[worst][0] > critical:
                break
        else:
            return found | {name: (False, kappa) for name, (_, kappa) in tests.items()}
        found[worst] = True, tests[worst][1]
        pairs = pairs[(pairs["annotator"] != worst) & (pairs["colleague"] != worst)]
    return found


class _Team:
    """Pairs of answers as arrays, to compare each person's kappa with their colleagues'."""

    def __init__(self, pairs: pd.DataFrame, order: Sequence[object] | None, seed: int) -> None:
        self._pairs, self._order, self._seed = pairs, order, seed
        self._annotator, self.names = pd.factorize(pairs["annotator"])
        self._colleague = self.names.get_indexer(pd.Index(pairs["colleague"]))
        self._label = pairs.groupby(["item", "annotator"]).ngroup().to_numpy()
        codes, self._distance = coded(pd.concat([pairs["answer"], pairs["other"]]), order)
        self._cell = codes[: len(pairs)] * len(self._distance) + codes[len(pairs) :]

    def is_low(self, name: str) -> bool:
        """Whether their kappa is under RATIO of their colleagues', by however little."""
        weights = self._weights(name)
        return bool(weights and self._kappa(weights[0]) < RATIO * self._kappa(weights[1]))

    def shortfall(self, name: str) -> tuple[float, Estimate] | None:
        """By how many standard errors it is under that, and the colleagues' kappa."""
        if not (weights := self._weights(name)):
            return None
        sides = (self._pairs.assign(weight=each)[each > 0] for each in weights)
        first, second = (_agreement(side, self._order, self._seed) for side in sides)
        if not (first and second) or isnan(first.kappa.value + second.kappa.value):
            return None
        mine, theirs = first.kappa, second.kappa
        margin = hypot(mine.high - mine.value, RATIO * (theirs.value - theirs.low))
        gap = (RATIO * theirs.value - mine.value) * _NORMAL.inv_cdf((1 + LEVEL) / 2)
        return (gap / margin if margin else 0.0), theirs

    def _weights(self, name: str) -> tuple[Floats, Floats] | None:
        """Each pair's weight in the two kappas. Sampling weights would only add noise to a test.

        When two people disagree, only a third can show who is wrong. So each colleague counts as
        far as they share items both with this person and with others, and equally in the two.
        """
        person, people = self.names.get_loc(name), len(self.names)
        mine = self._annotator == person
        own, rest = (
            kept / np.bincount(self._label, kept).clip(1)[self._label]
            for kept in (mine, ~mine & (self._colleague != person))
        )
        here = np.bincount(self._colleague, own, people)
        there = np.bincount(self._annotator, rest, people)
        counts = np.minimum(here, there)
        if round(counts.sum()) < FEWEST_TO_FLAG:
            return None
        own *= (counts / here.clip(1e-300))[self._colleague]
        rest *= (counts / there.clip(1e-300))[self._annotator]
        return own, rest

    def _kappa(self, weights: Floats) -> float:
        table = np.bincount(self._cell, weights, self._distance.size).reshape(self._distance.shape)
        chance = table.sum(axis=1) @ self._distance @ table.sum(axis=0) / table.sum()
        return float(1 - (table * self._distance).sum() / chance) if chance else np.nan
