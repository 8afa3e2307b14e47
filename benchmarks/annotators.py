"""Whether `annotators` flags a coin-flipper, and leaves honest people alone.

    python benchmarks/annotators.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Exits with 1 if an honest person is flagged in more than 5% of a case's repeats.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import public_data

from trueup.validation.validate.annotators import assess

COIN = "coin-flipper"


def conala(rng, scale):
    """The 16 graders on a random quarter of the tasks: their grades, or 2 and over as useful."""
    table = public_data.read("conala")
    table = table[table.id.isin(rng.choice(table.id.unique(), 114, replace=False))]
    grades = table.set_index("id").filter(regex=r"^grader\d")
    return (grades, range(5)) if scale else ((grades >= 2).astype(float).mask(grades.isna()), None)


def simulated(rng, people, each, rate, errors=(0.03, 0.12)):
    """Two people label an item. Each has an error rate within `errors`."""
    size = people * each // 2
    truth = rng.random((size, 1)) < rate
    answers = truth ^ (rng.random((size, people)) < rng.uniform(*errors, people))
    return pd.DataFrame(answers * 1.0).where(rng.random((size, people)).argsort() < 2), None


CASES = {
    "conala, useful or not": partial(conala, scale=False),
    "conala, grades 0 to 4": partial(conala, scale=True),
    "Simulated, 4 people with 100 double labels each": partial(
        simulated, people=4, each=100, rate=0.3
    ),
    "Simulated, 30 people with 60 each": partial(simulated, people=30, each=60, rate=0.2),
    "Simulated, 6 equal people with 40 each, a rare answer": partial(
        simulated, people=6, each=40, rate=0.05, errors=(0.02, 0.02)
    ),
}


def flagged(grades, order, rng, flips=150):
    coin = rng.choice(order or 2, len(grades)).astype(float)
    wide = grades.assign(**{COIN: np.where(rng.permutation(len(grades)) < flips, coin, np.nan)})
    wide = wide.reset_index(names="cluster").reset_index(names="item")
    rows = wide.melt(["item", "cluster"], var_name="annotator", value_name="answer").dropna()
    rows = rows.assign(verdict=None, weight=1.0, vote=True, seconds=None)
    found = assess(rows.astype({"annotator": str}), order=order)
    return {each.name for each in found.annotators if each.flagged}


def main(repeats, part):
    print("| Case | A coin-flipper with up to 150 labels is flagged | An honest person is |")
    print("|---|---:|---:|")
    worst = 0.0
    for name in (name for name in CASES if part in name):
        if "conala" in name and not public_data.available():
            print(f"| {name} | not run: needs --data | |")
            continue
        found = [flagged(*CASES[name](r), r) for r in map(np.random.default_rng, range(repeats))]
        caught, wrong = sum(COIN in f for f in found), sum(bool(f - {COIN}) for f in found)
        print(f"| {name} | {caught} of {repeats} | {wrong} of {repeats} |", flush=True)
        worst = max(worst, wrong / repeats)
    return int(worst > 0.05)


if __name__ == "__main__":
    sys.exit(main(*public_data.repeats_and_part(__doc__, 100)))
