"""A stream of weeks, each with 1,000 items and 25 labels: pooling, alarms and earlier runs.

Parts: pooling, alarms, assisting. A year is 52 weeks, so `alarms` resamples a stock of weeks.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import populations
import public_data

import trueup
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.history.alarms import alarms
from trueup.validation.history.observed import Observed
from trueup.validation.history.results import Entry
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec

ITEMS, LABELS = 1000, 25
COLUMNS = {"judge": "judge", "human": "human"}
COSTS = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
MEAN_STAKE = np.exp(0.5)
# Each week's failure rate and TPR. In the second the judge flags as many as before the change.
BEFORE, SEEN, UNSEEN = (0.2, 0.8), (0.34, 0.8), (0.34, 0.174 / 0.34)
DECIDING = {
    "decision": "says",
    "cell": [{"decision": says, "truth": 1 - says, "cost": 1, "per": "stakes"} for says in (0, 1)],
}
STEADY = {
    "a rate": ((BEFORE,),) * 2,
    "with costs": ((BEFORE, 1),) * 2,
    "a deciding agent": ((BEFORE, 1, 0.1),) * 2,
    "the judge flags more from week 6": ((BEFORE,), ((0.2, 0.8, 0.2),)),
}
RISES = {  # the figure, and the arguments of `observed` before week 6 and from then on
    "rate, 20% to 34%": ("rate", (BEFORE,), (SEEN,)),
    "the same, with labels aimed at cost": ("rate", (BEFORE, 1), (SEEN, 1)),
    "the same, unseen by the judge": ("rate", (BEFORE,), (UNSEEN,)),
    "errors, 10% to 30%": ("error_rate", (BEFORE, 1, 0.1), (BEFORE, 1, 0.3)),
    "cost, twofold": ("cost", (BEFORE, 1), (BEFORE, 2)),
    "cost, sevenfold": ("cost", (BEFORE, 1), (BEFORE, 7)),
}


def labelled(frame, rng, labels=LABELS, evidence=(), costs=None):
    seed = int(rng.integers(2**31))
    chosen = trueup.sample(frame, labels, judge="judge", evidence=evidence, costs=costs, seed=seed)
    return chosen.assign(human=frame.human.where(chosen.selected))


def week(rng, rate, tpr, false_alarms=0.1):
    human = rng.random(ITEMS) < rate
    judge = rng.random(ITEMS) < np.where(human, tpr, false_alarms)
    return pd.DataFrame(
        {"human": human * 1, "judge": judge * 1, "stakes": rng.lognormal(0, 1, ITEMS)}
    )


def analysed(frame, evidence=(), costs=None):
    spec = TableSpec("judge", "human", evidence, parse_costs(costs))
    return analyse_table(LabelledTable(frame, spec))


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def pooling(repeats):
    rows = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        old = [labelled(week(rng, *BEFORE), rng) for _ in range(5)]
        for name, change in (("seen", SEEN), ("unseen", UNSEEN)):
            new = [labelled(week(rng, *change), rng) for _ in range(3)]
            pools = trueup.pool(old), trueup.pool(new)
            found = trueup.compare(*pools, **COLUMNS, costs=COSTS, better="lower", seed=seed)
            rows.append(
                {
                    "change": name,
                    "called worse": found.verdict == "worse",
                    "covers w1..w5": covers(found.sides[0].rate, 0.2),
                    "w6..w8": covers(found.sides[1].rate, 0.34),
                    "difference": covers(found.rate, 0.14),
                    "cost difference": covers(found.cost_per_1000, 140 * MEAN_STAKE),
                    "w4..w7": covers(
                        analysed(trueup.pool(old[3:] + new[:2])).rate().estimate(), 0.27
                    ),
                }
            )
    print(pd.DataFrame(rows).groupby("change").mean().round(3).to_string())


def observed(rng, state, stakes=None, errors=None):
    """With `stakes`, mistakes cost that many times the usual, and the sample is aimed at cost.

    With `errors`, the agent decides, and that share of its decisions is wrong.
    """
    frame, costs = week(rng, *state), COSTS if stakes else None
    frame["stakes"] *= stakes or 1
    if errors:
        frame["says"], costs = frame.human ^ (rng.random(ITEMS) < errors), DECIDING
    analysis = analysed(labelled(frame, rng, costs=costs), costs=costs)
    found = {f: f.estimate(analysis) for f in analysis.figures.values() if Entry.holds(f)}
    figures = Entry.filled(found, analysis)
    entry = Entry("", "", ITEMS, "judge", "", ITEMS, True, labels=LABELS, **figures)
    return Observed.of(entry, analysis, True, pd.Index([]))


def alarm_rates(repeats):
    """Weeks are independent, so years are drawn from a stock of twice `repeats` of each kind."""
    rng, size = np.random.default_rng(0), max(2 * repeats, 52)

    @cache
    def stock(*state):
        return [observed(rng, *state) for _ in range(size)]

    def year(before, after):
        picks = enumerate(rng.choice(size, 52, replace=False), 1)
        weeks = ((n, stock(*(before if n < 6 else after))[pick]) for n, pick in picks)
        return [replace(w, entry=replace(w.entry, run=str(n))) for n, w in weeks]

    def confirmed(weeks, figure):
        found = (a for a in alarms(weeks, "lower") if a.status == "confirmed")
        return any(figure in a.figure and a.verdict == "worse" for a in found)

    for name, states in STEADY.items():
        years = [year(*states) for _ in range(repeats)]
        found = [alarms(each, "lower") for each in years]
        false = np.mean([any(a.status == "confirmed" for a in own) for own in found])
        judge = np.mean([any(a.kind == "judge" for a in own) for own in found])
        may = np.mean(
            [any(a.kind == "labels" and a.status == "open" for a in own) for own in found]
        )
        print(
            f"steady, {name}: a false confirmation in {false:.1%} of "
            f"years, a judge's alarm in {judge:.1%}; 'may have' in week 52 in {may:.1%}"
        )
    for name, (figure, before, after) in RISES.items():
        raised, weeks = [], []
        for own in (year(before, after) for _ in range(repeats)):
            sixth = alarms(own[:6], "lower")
            raised.append(any(figure in a.figure and a.since == "6" for a in sixth))
            weeks.append(next((n for n in range(6, 21) if confirmed(own[:n], figure)), 99))
        print(
            f"{name}: raised in week 6 in {np.mean(raised):.0%}, confirmed by week 9 in "
            f"{np.mean(np.array(weeks) <= 9):.0%}, median week {np.median(weeks):.0f}",
            flush=True,
        )


def assisting(repeats):
    """Week 5 with and without weeks 1 to 4. In the shifted one, unflagged items fail more often."""
    for population in populations.populations():
        source, evidence, rows = population.frame, population.evidence, []
        helped = [*evidence, "earlier_runs"]
        hidden = (source.judge == 0) & (np.random.default_rng(0).random(len(source)) < 0.15)
        shifted = source.assign(human=source.human.where(~hidden, 1))
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            old = source.sample(4 * ITEMS, random_state=rng).reset_index(drop=True)
            old = labelled(old, rng, 4 * LABELS, evidence)
            new = source.sample(ITEMS, random_state=rng)
            warm = trueup.with_earlier_runs(new, old, **COLUMNS, evidence=evidence)
            row = []
            for frame, names, whole in (
                (new, evidence, source),
                (warm, helped, source),
                (warm.assign(human=shifted.human), helped, shifted),
            ):
                rate = analysed(labelled(frame, rng, LABELS, names), names).rate().estimate()
                row += [rate.value - frame.human.mean(), covers(rate, whole.human.mean())]
            rows.append(row)
        cold, _, error, steady, shift_error, shift = np.array(rows, float).T
        print(
            f"{population.name}: saving {np.mean(cold**2) / np.mean(error**2):.2f}, coverage "
            f"{steady.mean():.1%}; shifted: coverage {shift.mean():.1%}, "
            f"bias {shift_error.mean():+.3f}",
            flush=True,
        )


if __name__ == "__main__":
    count, part = public_data.repeats_and_part(__doc__, 400)
    for title, run in (("pooling", pooling), ("alarms", alarm_rates), ("assisting", assisting)):
        if part in title:
            print(f"{title}, {count} repeats")
            run(count)
