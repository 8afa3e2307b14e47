"""What `judge --sample` costs in interval width, and whether its intervals hold.

    python benchmarks/judge_sample.py [--items N] [--sample K] [--repeats R] [--no-full]

Each repeat simulates a new run, and draws 300 labels twice: once with every item judged, and once
within the judge's sample. Coverage is of the figures of the traffic that the runs come from.
"""

import argparse
import time

import numpy as np
import pandas as pd

import trueup
from trueup.validation.sampling.judge_sample import draw_judge_sample, sizes_by_stakes
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec

LABELS = 300
COSTS = {"cell": [{"truth": "1", "cost": 1, "per": "value"}]}
# A fifth of the items are large. They fail more often, and the judge is worse on them, so that a
# figure which forgot the sample's weights would be far off.
LARGE = 0.2
MEAN_VALUE, RATE = np.array([50, 500]), np.array([0.15, 0.35])
JUDGES = {
    "usual": (np.array([0.85, 0.7]), np.array([0.95, 0.9])),
    "strong": (np.array([0.97, 0.93]), np.array([0.99, 0.98])),
}


def truths(tpr, tnr):
    mix = np.array([1 - LARGE, LARGE])
    return {
        "rate": mix @ RATE,
        "cost_per_1000": 1000 * mix @ (RATE * MEAN_VALUE),
        "raw_rate": mix @ (RATE * tpr + (1 - RATE) * (1 - tnr)),
        "tpr": mix @ (RATE * tpr) / (mix @ RATE),
        "tnr": mix @ ((1 - RATE) * tnr) / (mix @ (1 - RATE)),
    }


def run(items, tpr, tnr, rng):
    kind = (rng.random(items) < LARGE).astype(int)
    truth = rng.random(items) < RATE[kind]
    verdict = rng.random(items) < np.where(truth, tpr[kind], 1 - tnr[kind])
    value = MEAN_VALUE[kind] * rng.lognormal(-0.5, 1, items)
    return pd.DataFrame({"judge": verdict * 1.0, "value": value}), truth * 1.0


def with_sample(frame, size, rng):
    table = LabelledTable(frame, TableSpec(costs=parse_costs(COSTS), answers=[0, 1]))
    ids = pd.Series(frame.index + rng.integers(10**15)).astype(str)
    sample = draw_judge_sample(ids, sizes_by_stakes([table], len(frame)), size)
    judged = frame.assign(judge=frame.judge.where(sample.selected))
    return SampleColumns(judged).with_judge_sample(sample)


def measure(frame, truth, rounds, seed):
    frame = frame.assign(human=np.nan)
    for _ in range(rounds):
        frame = trueup.sample(
            frame, LABELS // rounds, judge="judge", human="human", costs=COSTS, seed=seed
        )
        frame["human"] = np.where(frame.selected, truth, np.nan)
    return trueup.validate(frame, judge="judge", human="human", costs=COSTS, seed=seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("items", 10**6), ("sample", 20_000), ("repeats", 10), ("rounds", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--judge", choices=JUDGES, default="usual")
    parser.add_argument("--no-full", action="store_true", help="Measure only coverage.")
    given = parser.parse_args()
    true, rows = truths(*JUDGES[given.judge]), []
    for seed in range(given.repeats):
        rng = np.random.default_rng([seed, 0x5A3])
        frame, truth = run(given.items, *JUDGES[given.judge], rng)
        ways = {"sample": with_sample(frame, given.sample, rng)}
        for way, own in (ways if given.no_full else ways | {"all": frame}).items():
            result = measure(own, truth, given.rounds, seed)
            for name, value in true.items():
                found = getattr(result, name)
                width, error = found.high - found.low, found.value / value - 1
                rows.append((name, way, found.low <= value <= found.high, width, error))
    found = pd.DataFrame(rows, columns=["figure", "judged", "coverage", "width", "relative bias"])
    print(found.groupby(["figure", "judged"]).mean().round(4).to_string())
    if not given.no_full:
        widths = found.groupby(["figure", "judged"]).width.agg(["mean", "sem"])
        for name in ("rate", "cost_per_1000"):
            own = widths.loc[name]
            ratio, noise = own["mean"]["sample"] / own["mean"]["all"], own["sem"] / own["mean"]
            print(f"{name}: {ratio:.3f} ± {np.hypot(*noise):.3f} of the width with all judged")
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
