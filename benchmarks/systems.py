"""Ranking many systems: whether all places hold together, and what a shared budget saves.

    python benchmarks/systems.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Each repeat draws the inputs anew, as other traffic, and labels in three equal rounds. The shared
budget is set against an equal split, which samples each system by itself in the same rounds, with
the same labels in all and with 1.3 times as many. The places hold if every system's range has every
place that it truly shares. Exits with 1 if they hold less than 93% of the time.
"""

import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import public_data

import trueup

TARGET, MORE, ROUNDS = 0.93, 1.3, 3
COLUMNS = {"judge": "judge", "human": "human"}
PER_STAKES = {"cell": [{"truth": 1, "cost": [1, 3], "per": "stakes"}]}


@cache
def public(name):
    table = public_data.read(name)
    if name == "xstest":
        columns = table.prompt_id, table.system, table.human, table.judge_gpt4
    else:  # useful: a grade of 2 or more, on the scale from 0 to 4
        verdict = (table.judge_gpt35_ref >= 2).astype(float).where(table.judge_gpt35_ref.notna())
        columns = table.id, table.run, (table.human >= 2) * 1, verdict
    return pd.concat(columns, axis=1, keys=["input", "system", "truth", "judge"])


def recorded(name, rng):
    table = public(name)
    inputs = table.input.unique()
    drawn = pd.DataFrame({"input": rng.choice(inputs, len(inputs))}).reset_index(names="id")
    return drawn.merge(table, on="input"), table.groupby("system").truth.mean()


def simulated(rates, rng, size=1500):
    """A system errs on the hard inputs half of the time. The judge's accuracy differs by system."""
    hardness, stakes, frames = rng.random(size), rng.lognormal(0, 0.7, size), {}
    for place, rate in enumerate(rates):
        truth = np.where(rng.random(size) < 0.5, hardness, rng.random(size)) < rate
        chance = np.where(truth, (0.9, 0.6, 0.8)[place % 3], (0.05, 0.12)[place % 2])
        columns = {"truth": truth * 1, "judge": (rng.random(size) < chance) * 1, "stakes": stakes}
        frames[f"s{place}"] = pd.DataFrame(columns)
    frame = pd.concat(frames, names=["system", "id"]).reset_index()
    return frame, pd.Series(rates, list(frames))


TIES = [0.1, 0.2, 0.2, 0.2, 0.32, 0.32, 0.6]
# Each case's data, its labels for each system, and its costs.
CASES = {
    "xstest": (partial(recorded, "xstest"), 90, None),
    "conala": (partial(recorded, "conala"), 90, None),
    "Simulated, 7 systems with ties": (partial(simulated, TIES), 120, None),
    "Simulated, 5 equal systems": (partial(simulated, [0.2] * 5), 60, None),
    "Simulated costs, with ties": (
        partial(simulated, [0.1, 0.1, 0.25, 0.25, 0.6]),
        120,
        PER_STAKES,
    ),
}


def labelled(frame, n, rng, **options):
    frame = frame.assign(human=np.nan)
    for part in np.array_split(np.arange(n), ROUNDS):
        seed = int(rng.integers(2**31))
        frame = trueup.sample(frame, len(part), **COLUMNS, seed=seed, **options)
        frame["human"] = frame.truth.where(frame.selected)
    return frame


def split_equally(frame, each, rng, costs):
    return pd.concat(labelled(own, each, rng, costs=costs) for _, own in frame.groupby("system"))


def measured(frame, truth, costs):
    """Whether all places hold, the settled pairs, and the share of own rates that are covered."""
    better = None if costs else "lower"
    found = trueup.compare(frame, **COLUMNS, by="system", costs=costs, better=better, rank=True)
    best, worst = truth.rank(method="min"), truth.rank(method="max")
    return (
        all(r.low <= best[r.name] and worst[r.name] <= r.high for r in found.ranks),
        sum(pair.verdict in ("better", "worse") for pair in found.pairs),
        np.mean([r.rate.low <= truth[r.name] <= r.rate.high for r in found.ranks]),
    )


def simulate(name, repeats):
    """Repeats x (shared, equal, equal with more) x what `measured` gives."""
    data, each, costs = CASES[name]
    rows = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        frame, truth = data(rng)
        ways = [labelled(frame, each * len(truth), rng, by="system", costs=costs)]
        if truth.nunique() > 1:
            ways += [split_equally(frame, round(each * more), rng, costs) for more in (1, MORE)]
        rows.append([measured(way, truth, costs) for way in ways])
    return np.array(rows, float)


def main(repeats, part):
    print(
        "| Case | Labels a system | Places hold | Own rates covered | Pairs settled | Equal split "
        f"| Equal split of {MORE} times | Shared minus that |\n|---|{'---:|' * 7}"
    )
    worst = 1.0
    for name in (name for name in CASES if part in name):
        if "Simulated" not in name and not public_data.available():
            print(f"| {name} | not run: needs --data |")
            continue
        found = simulate(name, repeats)
        held, _, covered = found[:, 0].mean(axis=0)
        cells = [name, CASES[name][1], f"{held:.3f}", f"{covered:.3f}"]
        cells += [f"{settled:.2f}" for settled in found[:, :, 1].mean(axis=0)]
        if found.shape[1] > 1:
            gaps = pd.Series(found[:, 0, 1] - found[:, 2, 1])
            cells.append(f"{gaps.mean():+.2f} ± {2 * gaps.sem():.2f}")
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        worst = min(worst, held)
    return int(worst < TARGET)


if __name__ == "__main__":
    sys.exit(main(*public_data.repeats_and_part(__doc__, 300)))
