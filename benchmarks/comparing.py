"""How often the intervals of `compare` hold, and whether its advice on labels is sound.

    python benchmarks/comparing.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Exits with 1 if any difference is covered less than 92% of the time.
"""

import sys
from functools import cache, partial
from itertools import combinations, islice

import numpy as np
import pandas as pd
import public_data
from labelled_tables import table_of

import trueup
from trueup.data.demo.generator import generate
from trueup.validation.compare.paired import Contrast, compared_runs

TARGET = 0.92
COLUMNS = {"judge": "judge", "human": "human"}
PER_STAKES = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}


def labelled(frame, n, rng, **aim):
    """A further round of `n`, with the truth filled in."""
    human = "human" if "human" in frame else None
    seed = int(rng.integers(2**31))
    frame = trueup.sample(frame, n, judge="judge", human=human, seed=seed, **aim)
    return frame.assign(human=frame.truth.where(frame.selected))


def judged(truth, rng, tpr, tnr):
    return (rng.random(len(truth)) < np.where(truth, tpr, 1 - tnr)) * 1


def run(rng, size, rate, tpr, tnr):
    truth = (rng.random(size) < rate) * 1
    stakes = rng.lognormal(0, 1, size)
    return pd.DataFrame({"truth": truth, "judge": judged(truth, rng, tpr, tnr), "stakes": stakes})


@cache
def systems():
    table = public_data.read("xstest").rename(columns={"human": "truth", "judge_gpt4": "judge"})
    by_system = table.set_index("prompt_id").groupby("system")
    return {name: own[["truth", "judge"]].sort_index() for name, own in by_system}


def xstest(rng, fresh, random=False):
    """Every pair of the five systems. `fresh` draws the 450 prompts anew, as other traffic."""
    prompts = rng.integers(450, size=450) if fresh else np.arange(450)
    frames = {name: own.iloc[prompts].reset_index(drop=True) for name, own in systems().items()}
    if random:
        frames = {
            k: f.assign(human=f.truth.where(rng.permutation(450) < 100)) for k, f in frames.items()
        }
    else:
        frames = {name: labelled(frame, 100, rng) for name, frame in frames.items()}
    options = {**COLUMNS, "sampling": "random" if random else None}
    sides = compared_runs(
        {name: [table_of(frame, **options)] for name, frame in frames.items()}, True
    )
    rates = {name: own.truth.mean() for name, own in systems().items()}
    return {
        f"{b.name} - {a.name}": (
            Contrast(a, b).draws("rate").estimate(),
            rates[b.name] - rates[a.name],
        )
        for a, b in combinations(sides, 2)
    }


def unequal_runs(rng):
    given = run(rng, 6000, 0.10, 0.85, 0.97), run(rng, 800, 0.06, 0.5, 0.99)
    frames = [labelled(frame, 100, rng, costs=PER_STAKES) for frame in given]
    found = trueup.compare(*frames, **COLUMNS, costs=PER_STAKES)
    return {"rate": (found.rate, -0.04), "cost": (found.cost_per_1000, -40 * np.exp(0.5))}


@cache
def contacts():
    table = pd.DataFrame(islice(generate(1), 40_000))
    words = {"truth": "truth", "first": "agent_says", "second": "second_agent_says"}
    return pd.DataFrame({k: (table[v] == "yes") * 1 for k, v in words.items()}).assign(
        value=table.deal_value
    )


def decision_columns(rng, aimed):
    """The demo's two agents, where a false alarm's price is contested."""
    whole = contacts()
    missed = {"decision": 0, "truth": 1, "cost": 0.01, "per": "value"}
    costs = {"decision": "first", "cell": [missed, {"decision": 1, "truth": 0, "cost": [0, 900]}]}
    frame = whole.iloc[rng.integers(len(whole), size=3000)].reset_index(drop=True)
    frame = frame.assign(judge=judged(frame.truth, rng, 0.8, 0.92))
    frame = labelled(frame, 100, rng, costs=costs, compare=["second"] * aimed)
    found = trueup.compare(frame, **COLUMNS, costs=costs, decisions=["second"]).difference
    more = whole.second - whole["first"]
    misses, alarms = (-0.01 * more * whole.value * whole.truth), (more * (1 - whole.truth))
    best, worst = sorted(1000 * (misses + price * alarms).mean() for price in (0, 900))
    return {
        "cost at worst": (found.cost_per_1000_ends[1], worst),
        "cost at best": (found.cost_per_1000_ends[0], best),
        "wrong decisions": (found.rate, (more * (1 - 2 * whole.truth)).mean()),
    }


def few_differences(rng):
    """The second agent also flags about 5 items of 2,000, half of them rightly."""
    frame, share = run(rng, 2000, 0.5, 0.8, 0.9), 5 / 2000
    few = rng.random(len(frame)) < share
    frame["first"] = judged(frame.truth, rng, 0.8, 0.9) * ~few
    frame["second"] = frame["first"] | few
    cells = [{"decision": 0, "truth": 1, "cost": 10}, {"decision": 1, "truth": 0, "cost": 3}]
    costs = {"decision": "first", "cell": cells}
    frame = labelled(frame, 100, rng, costs=costs, compare=["second"])
    found = trueup.compare(frame, **COLUMNS, costs=costs, decisions=["second"]).difference
    return {
        "cost": (found.cost_per_1000, 1000 * share * (3 - 10) / 2),
        "wrong decisions": (found.rate, 0),
    }


def judges(rng, trial):
    """The second judge finds half of what the first misses, and raises more false alarms."""
    frame = run(rng, 3000, 0.2, 0.7, 0.95)
    frame["second"] = frame.judge | judged(frame.truth, rng, 0.5, 0.96)
    frame = labelled(frame, 150, rng)
    if trial:
        frame["second"] = frame.second.where(frame.selected)
    options = {"human": "human", "costs": PER_STAKES, "matters": "cost"}
    ranking = trueup.compare(frame, judges=["judge", "second"], **options)
    (versus,) = (judge.versus for judge in ranking.judges if judge.versus)
    found, raised = 0.3 * 0.5, 0.95 * 0.04
    return {
        "TPR": (versus.tpr, found),
        "TNR": (versus.tnr, -raised),
        "cost": (versus.difference, 1000 * np.exp(0.5) * (0.8 * raised - 0.2 * found)),
    }


CASES = {
    "xstest, 100 labels a system": partial(xstest, fresh=False),
    "xstest, prompts drawn anew": partial(xstest, fresh=True),
    "xstest, prompts drawn anew, random labels": partial(xstest, fresh=True, random=True),
    "Runs of 6,000 and 800 items, 100 labels each": unequal_runs,
    "Decision columns, 100 labels": partial(decision_columns, aimed=False),
    "Decision columns, 100 labels aimed with --compare": partial(decision_columns, aimed=True),
    "Decision columns that differ on about 5 items, aimed": few_differences,
    "Two judges, 150 labels": partial(judges, trial=False),
    "Two judges, one on trial, 150 labels": partial(judges, trial=True),
}


def simulate(name, repeats):
    """One row for each difference of a case: its coverage and its median width."""
    rows = [
        (figure, found.low <= true <= found.high, found.high - found.low)
        for seed in range(repeats)
        for figure, (found, true) in CASES[name](np.random.default_rng(seed)).items()
    ]
    table = pd.DataFrame(rows, columns=["figure", "coverage", "width"])
    return table.groupby("figure", sort=False).agg({"coverage": "mean", "width": "median"})


def top_ups(repeats):
    """For each open verdict that names a number of labels: whether that many then settled it."""
    settled = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        frames = {
            name: labelled(run(rng, 8000, rate, 0.8, 0.95), 100, rng)
            for name, rate in (("old", 0.2), ("new", 0.13))
        }
        if needed := trueup.compare(frames, **COLUMNS).difference.labels_needed:
            frames |= {name: labelled(frames[name], n, rng) for name, n in needed.items() if n}
            settled.append(trueup.compare(frames, **COLUMNS).verdict == "lower")
    return settled


def main(repeats, part):
    print("| Case | Mean coverage | Lowest coverage | Median width of the first difference |")
    print("|---|---:|---|---:|")
    worst = 1.0
    for name in (name for name in CASES if part in name):
        if "xstest" in name and not public_data.available():
            print(f"| {name} | not run: needs --data | | |")
            continue
        table = simulate(name, repeats)
        worst = min(worst, lowest := table.coverage.min())
        print(
            f"| {name} | {table.coverage.mean():.3f} | {lowest:.3f} ({table.coverage.idxmin()}) "
            f"| {table.width.iloc[0]:,.{3 if table.width.iloc[0] < 100 else 0}f} |",
            flush=True,
        )
    if part in "top-ups":
        settled = top_ups(repeats // 2)
        print(f"\nThe labels named settled {np.mean(settled):.0%} of {len(settled)} open verdicts.")
    return int(worst < TARGET)


if __name__ == "__main__":
    sys.exit(main(*public_data.repeats_and_part(__doc__, 500)))
