"""A stream of weeks, each with 1,000 items and 25 labels: pooling, alarms and earlier runs.

Parts: pooling, alarms, assisting. A year is 52 weeks, so `alarms` resamples a stock of weeks.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import populations
import public_data

import trueup
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.history.alarms import Observed, alarms
from trueup.validation.history.results import Entry
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec

ITEMS, LABELS = 1000, 25
COLUMNS = {"judge": "judge", "human": "human"}
COSTS = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
MEAN_STAKE = np.exp(0.5)
# Each week's failure rate and TPR. In the second the judge flags as many as before the change.
BEFORE, SEEN, UNSEEN = (0.2, 0.8), (0.34, 0.8), (0.34, 0.174 / 0.34)


def labelled(frame, rng, labels=LABELS, evidence=()):
    seed = int(rng.integers(2**31))
    chosen = trueup.sample(frame, labels, judge="judge", evidence=evidence, seed=seed)
    return chosen.assign(human=frame.human.where(chosen.selected))


def week(rng, rate, tpr):
    human = rng.random(ITEMS) < rate
    judge = rng.random(ITEMS) < np.where(human, tpr, 0.1)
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


def observed(rng, state):
    analysis = analysed(labelled(week(rng, *state), rng), costs=COSTS)
    figures = analysis.estimates(("tpr", "tnr", "cost_per_1000"))
    entry = Entry("", "", ITEMS, "judge", "", ITEMS, True, labels=LABELS, **figures)
    return Observed.of(entry, analysis, True, pd.Index([]))


def alarm_rates(repeats):
    """Weeks are independent, so years are drawn from a stock of twice `repeats` of each kind."""
    rng = np.random.default_rng(0)
    size = max(2 * repeats, 52)
    stock = {s: [observed(rng, s) for _ in range(size)] for s in (BEFORE, SEEN, UNSEEN)}
    for name, state in (("steady", BEFORE), ("seen", SEEN), ("unseen", UNSEEN)):
        first = []
        for _ in range(repeats):
            picks = rng.choice(size, 52, replace=False)
            year = [stock[BEFORE if n < 5 else state][pick] for n, pick in enumerate(picks)]
            year = [replace(w, entry=replace(w.entry, run=str(n))) for n, w in enumerate(year, 1)]
            found = alarms(year, "lower")
            kinds = ("labels", "judge")
            first.append(
                [min((int(a.run) for a in found if a.kind == k), default=99) for k in kinds]
            )
        for kind, weeks in zip(kinds, np.transpose(first), strict=True):
            week_of = f", median week {np.median(weeks):.0f}" * bool(np.median(weeks) <= 52)
            print(f"{name}: the {kind} alarm in {np.mean(weeks <= 52):.1%} of years{week_of}")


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
