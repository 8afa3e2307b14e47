"""Coverage of the share of tasks with every requirement met, with any, and of the item rate.

    python benchmarks/whole_tasks.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Each repeat draws a run of tasks from the population, with replacement, samples it with
`whole_clusters=True` and validates it. Exits with 1 if any coverage is under 93%.
"""

import sys

import numpy as np
import pandas as pd
import public_data

import trueup

COVERAGE = 0.93
COLUMNS = {"judge": "judge", "human": "human", "cluster": "task"}


def simulated():
    """Tasks of 2 to 8 requirements. On one task in five, the judge passes everything."""
    rng = np.random.default_rng(0)
    task = np.repeat(np.arange(5000), rng.integers(2, 9, 5000))
    truth = rng.random(len(task)) < rng.beta(2, 1, 5000)[task]
    judge = (truth ^ (rng.random(len(task)) < 0.05)) | (task % 5 == 0)
    return pd.DataFrame({"task": task, "truth": truth * 1, "judge": judge * 1})


def devai():
    frame = public_data.read("devai")
    task = frame.groupby(["agent", "task"]).ngroup()
    return pd.DataFrame({"task": task, "truth": frame.human, "judge": frame.judge_agent})


def labelled(frame, rng, rounds, skips=0.0, done=1.0):
    """`rounds` are pairs of a size and whether it is of whole tasks. The last is partly `done`."""
    frame = frame.assign(human=None)
    for n, whole in rounds:
        seed = int(rng.integers(2**31))
        frame = trueup.sample(frame, n, **COLUMNS, whole_clusters=whole, seed=seed)
        frame["human"] = frame.truth.astype(object).where(frame.selected)
    frame.loc[frame.selected & (rng.random(len(frame)) < skips), "human"] = "skipped"
    last = (frame.sample_round == len(rounds)).fillna(False)
    frame.loc[last & (frame.sample_order > done * last.sum()), "human"] = None
    return frame


CASES = {
    "50 labels": {"rounds": [(50, True)]},
    "200 labels": {"rounds": [(200, True)]},
    "a half-done top-up": {"rounds": [(100, True), (200, True)], "done": 0.5},
    "single items first, 3% skips": {"rounds": [(100, False), (200, True)], "skips": 0.03},
}


def measure(population, case, repeats, tasks=165):
    rng, rows = np.random.default_rng(1), list(population.groupby("task").indices.values())
    by_task = population.groupby("task").truth
    real = np.array([by_task.min().mean(), by_task.max().mean(), population.truth.mean()])
    found = []
    for seed in range(repeats):
        drawn = [rows[task] for task in rng.integers(len(rows), size=tasks)]
        frame = population.iloc[np.concatenate(drawn)].reset_index(drop=True)
        frame["task"] = np.repeat(np.arange(tasks), list(map(len, drawn)))
        result = trueup.validate(labelled(frame, rng, **case), **COLUMNS, seed=seed)
        figures = result.per_cluster.all, result.per_cluster.any, result.rate
        found.append([(each.value, each.low, each.high) for each in figures])
    value, low, high = np.transpose(found, (2, 0, 1))
    return pd.DataFrame(
        {
            "figure": ["all", "any", "item rate"],
            "true": real,
            "bias": value.mean(axis=0) - real,
            "width": (high - low).mean(axis=0),
            "coverage": ((low <= real) & (real <= high)).mean(axis=0),
        }
    )


def main():
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    populations = {"simulated": simulated()} | (
        {"devai": devai()} if public_data.available() else {}
    )
    found = {
        f"{source}, {name}": measure(population, case, repeats).set_index("figure")
        for source, population in populations.items()
        for name, case in CASES.items()
        if part in f"{source}, {name}"
    }
    table = pd.concat(found)
    print(table.round(3).to_string())
    print(
        f"{repeats} repeats. Lowest coverage: {table.coverage.min():.1%} (target {COVERAGE:.0%})."
    )
    return int(table.coverage.min() < COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
