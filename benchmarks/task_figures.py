"""Coverage of rubric points, pass^k and pass@k, at 100 and 400 labels.

    python benchmarks/task_figures.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Each repeat draws a run of tasks from the population, with replacement, and samples and validates it
with `points=` or `trials=`. Exits with 1 if any coverage is under 93%.
"""

import sys
from math import comb

import numpy as np
import pandas as pd
import public_data

import trueup

COVERAGE = 0.93
COLUMNS = {"judge": "judge", "human": "human", "cluster": "task"}
TRIALS = (2, 4)
TASKS = 300


def with_points(frame):
    """Simulated weights from 1 to 10. One in five is negative, but never a task's first."""
    rng = np.random.default_rng(0)
    negative = (rng.random(len(frame)) < 0.2) & frame.task.duplicated()
    return frame.assign(points=rng.integers(1, 11, len(frame)) * np.where(negative, -1, 1))


def devai():
    frame = public_data.read("devai")
    task = frame.groupby(["agent", "task"]).ngroup()
    return pd.DataFrame({"task": task, "truth": frame.human, "judge": frame.judge_agent})


def simulated():
    """Tasks of 4 to 8 items that differ in how hard they are. The judge errs on 8% of the items."""
    rng = np.random.default_rng(0)
    task = np.repeat(np.arange(5000), rng.integers(4, 9, 5000))
    truth = rng.random(len(task)) < rng.beta(1.4, 0.7, 5000)[task]
    judge = truth ^ (rng.random(len(task)) < 0.08)
    return pd.DataFrame({"task": task, "truth": truth * 1, "judge": judge * 1})


def erring_on_tasks(frame):
    """The judge is right, but on one task in ten it gets every item wrong."""
    return frame.assign(judge=np.where(frame.task % 10 == 0, 1 - frame.truth, frame.truth))


def true_figures(frame):
    if "points" in frame:
        earned = (frame.points * frame.truth).groupby(frame.task).sum()
        return {"points": (earned / frame.points.clip(0).groupby(frame.task).sum()).mean()}
    counts = frame.groupby("task").truth.agg(["size", "sum"]).to_numpy()
    found = {}
    for k in TRIALS:
        found[f"pass^{k}"] = np.mean([comb(c, k) / comb(n, k) for n, c in counts])
        found[f"pass@{k}"] = np.mean([1 - comb(n - c, k) / comb(n, k) for n, c in counts])
    return found


def measure(population, labels, repeats):
    rng, rows = np.random.default_rng(1), list(population.groupby("task").indices.values())
    given = COLUMNS | ({"points": "points"} if "points" in population else {"trials": TRIALS})
    real, found = pd.Series(true_figures(population)), []
    for seed in range(repeats):
        drawn = [rows[task] for task in rng.integers(len(rows), size=TASKS)]
        frame = population.iloc[np.concatenate(drawn)].reset_index(drop=True)
        frame = frame.assign(task=np.repeat(np.arange(TASKS), list(map(len, drawn))), human=None)
        frame = trueup.sample(frame, labels, **given, seed=seed)
        result = trueup.validate(
            frame.assign(human=frame.truth.where(frame.selected)), **given, seed=seed
        )
        figures = [result.figures.get(name, result.points) for name in real.index]
        found.append([(each.value, each.low, each.high) for each in figures])
    value, low, high = np.transpose(found, (2, 0, 1))
    covered = (low <= real.to_numpy()) & (real.to_numpy() <= high)
    return pd.DataFrame(
        {
            "true": real,
            "bias": value.mean(axis=0) - real,
            "width": (high - low).mean(axis=0),
            "coverage": covered.mean(axis=0),
        }
    )


def main():
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    source, criteria = ("devai", devai()) if public_data.available() else ("simulated", simulated())
    populations = {f"points on {source}": with_points(criteria), "trials": simulated()}
    populations |= {f"{n}, errs on tasks": erring_on_tasks(p) for n, p in populations.items()}
    found = {
        case: measure(population, labels, repeats)
        for name, population in populations.items()
        for labels in (100, 400)
        if part in (case := f"{name}, {labels} labels")
    }
    table = pd.concat(found)
    print(table.round(3).to_string())
    print(
        f"{repeats} repeats. Lowest coverage: {table.coverage.min():.1%} (target {COVERAGE:.0%})."
    )
    return int(table.coverage.min() < COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
