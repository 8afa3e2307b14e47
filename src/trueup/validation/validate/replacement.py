"""Could the judge replace an annotator? The alternative annotator test.

Calderon, Reichart and Dror (2025), "The Alternative Annotator Test for LLM-as-a-Judge". Each
annotator is left out in turn. On each item, whichever of that person and the judge is nearer to the
remaining annotators scores, and a tie scores for both. The judge wins against the person if their
lead is shown to be under epsilon, by a one-sided t-test with the Benjamini-Yekutieli correction. It
passes if it wins against at least half of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from trueup.core.errors import InputError
from trueup.core.results import LEVEL, Estimate
from trueup.validation.table.columns import Floats, Ints, Mask
from trueup.validation.validate.agreement import coded

EPSILON = 0.1  # the strictest that the paper suggests; it gives 0.15 for trained staff, 0.2 experts
FEWEST_ITEMS = 30  # that one person shares with others, as the paper asks for the t-test
YES, NO, OPEN, TOO_FEW = "yes", "no", "not yet known", "too few double labels"
NO_VERDICTS = "no verdicts"


@dataclass(frozen=True)
class Contest:
    """The judge against one annotator.

    Attributes:
        advantage: how often the judge is at least as near to the others as this person is.
        lead: the share of items where the person is nearer, less that where the judge is.
        judge_wins: the lead is shown to be under epsilon.
    """

    name: str
    items: int
    advantage: float
    lead: Estimate
    judge_wins: bool


@dataclass(frozen=True)
class Replacement:
    """The test's result. It is "no" if most people's lead is shown to be over epsilon.

    Attributes:
        verdict: yes, no, not yet known, no verdicts, or too few double labels.
        epsilon: the share of items by which the judge may be behind a person.
        items: with a verdict and two or more answers.
        winning_rate: the share of the contests that the judge wins.
        advantage: the mean over the contests.
        constant_answer: always giving this answer would pass too, so the verdict stays open.
    """

    verdict: str
    epsilon: float
    items: int
    winning_rate: float = nan
    advantage: float = nan
    contests: tuple[Contest, ...] = ()
    constant_answer: str | None = None


def check_epsilon(epsilon: float) -> None:
    if not 0 <= epsilon < 0.5:
        raise InputError(f"epsilon is {epsilon}. Give a share from 0 to under 0.5, such as 0.1.")


def could_replace(
    votes: pd.DataFrame, order: Sequence[object] | None = None, epsilon: float = EPSILON
) -> Replacement:
    """`votes` has one row for each item and annotator, with the columns that `assess` lists."""
    doubled = votes[votes.duplicated("item", keep=False)]
    votes = doubled[doubled["verdict"].notna()].reset_index(drop=True)
    items = votes["item"].nunique()
    people = {
        str(name): own.index.to_numpy()
        for name, own in votes.groupby("annotator")
        if own["cluster"].nunique() >= FEWEST_ITEMS
    }
    if len(people) < 2:
        return Replacement(NO_VERDICTS if len(doubled) and not items else TOO_FEW, epsilon, items)

    codes, distance = coded(pd.concat([votes["answer"], votes["verdict"]]), order)
    (answers, verdicts), item = np.split(codes, 2), pd.factorize(votes["item"])[0]
    # For each vote and each possible answer: its summed distance from the item's other votes.
    sums = np.zeros((items, len(distance)))
    np.add.at(sums, item, distance[answers])
    apart, rows = (sums[item] - distance[answers]).round(9), np.arange(len(votes))
    weights, clusters = votes["weight"].to_numpy(float), pd.factorize(votes["cluster"])[0]

    def play(rival: Ints) -> tuple[list[Contest], Mask]:
        leads = np.sign(apart[rows, rival] - apart[rows, answers])
        tests = [_t_test(leads[r], weights[r], clusters[r], epsilon) for r in people.values()]
        below = np.array([p for _, p in tests])
        contests = [
            Contest(name, len(r), float(np.average(leads[r] <= 0, weights=weights[r])), lead, won)
            for (name, r), (lead, _), won in zip(
                people.items(), tests, _rejected(below).tolist(), strict=True
            )
        ]
        return contests, _rejected(1 - below)

    def winning_rate(contests: Sequence[Contest]) -> float:
        return float(np.mean([each.judge_wins for each in contests]))

    contests, lost = play(verdicts)
    verdict, constant = (NO if lost.mean() > 0.5 else OPEN), None
    if winning_rate(contests) >= 0.5:
        usual = np.bincount(answers, weights).argmax()
        if winning_rate(play(np.full(len(votes), usual))[0]) >= 0.5:
            constant = str(votes["answer"][answers == usual].iloc[0])
        else:
            verdict = YES
    advantage = float(np.mean([each.advantage for each in contests]))
    return Replacement(
        verdict, epsilon, items, winning_rate(contests), advantage, tuple(contests), constant
    )


def _t_test(
    leads: Floats, weights: Floats, clusters: Ints, epsilon: float
) -> tuple[Estimate, float]:
    """The mean lead, and the p-value of its being under `epsilon`.

    With equal weights and no clusters this is the paper's test, but for a floor on the variance:
    that of a person who leads on exactly `epsilon` of the items. Else a few ties would be proof.
    """
    shares, clusters = weights / weights.sum(), pd.factorize(clusters)[0]
    mean = float(shares @ leads)
    size = 1 / (np.bincount(clusters, shares) ** 2).sum()  # the effective number of clusters
    freedom = max(size - 1, 1)
    variance = (np.bincount(clusters, shares * (leads - mean)) ** 2).sum() * size / freedom
    error = float(np.sqrt(max(variance, epsilon * (1 - epsilon) * (shares @ shares), 1e-18)))
    margin = error * float(stdtrit(freedom, (1 + LEVEL) / 2))
    lead = Estimate(mean, max(mean - margin, -1.0), min(mean + margin, 1.0))
    return lead, float(stdtr(freedom, (mean - epsilon) / error))


def _rejected(p_values: Floats) -> Mask:
    from scipy.stats import false_discovery_control  # slow to import

    return np.asarray(false_discovery_control(p_values, method="by") <= 1 - LEVEL)
