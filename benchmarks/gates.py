"""How often `trueup check` passes a system, when the team tops up until it gets an answer.

    python benchmarks/gates.py [REPEATS] [PART OF A CASE'S NAME]

Each repeat draws fresh traffic whose true figure is known, samples and labels it round by round,
and checks after every round. "On the threshold" is the hardest wrong side. "Unspent" is a gate with
a one-sided 95% bound at every look. Exits with 1 if a wrong system passes over 5% of the time.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import exp

import numpy as np
import pandas as pd
from labelled_tables import table_of

import trueup
from trueup.validation.compare.paired import ComparedRun, Contrast
from trueup.validation.engine.analysis import analyse_tables
from trueup.validation.gates import thresholds as gates
from trueup.validation.gates.repeated_checks import Looks

TARGET = 0.05
DRAWS = 2000  # fewer than the gate's own, for speed; their noise only adds to the risk
DOUBLING = (100, 100, 200, 400, 800)
DRIP = (50,) * 12
PRICED = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}
LIMITED = {"cell": [{"truth": 1, "limit": 0.02}]}


@dataclass(frozen=True)
class Case:
    key: str
    true: float  # the figure, and so the hardest threshold
    clear: float  # a threshold that the system clears
    rounds: Sequence[int] = DOUBLING
    rate: float = 0.2
    tpr: float = 0.8
    tnr: float = 0.9
    options: dict = field(default_factory=dict)
    baseline: float | None = None  # its rate
    cluster: int = 1  # how many items share one truth and verdict


CASES = {
    "Rate, doubling": Case("max_rate", 0.2, 0.25),
    "Rate, 12 rounds of 50": Case("max_rate", 0.2, 0.26, DRIP),
    "Rare rate": Case("max_rate", 0.03, 0.055, rate=0.03, tnr=0.97),
    "Rate, clusters of 10": Case("max_rate", 0.2, 0.28, options={"cluster": "deal"}, cluster=10),
    "TPR": Case("min_tpr", 0.8, 0.68),
    "TNR": Case("min_tnr", 0.9, 0.87),
    "Cost, heavy tail": Case(
        "max_cost", 200 * exp(1.125), 270 * exp(1.125), options={"costs": PRICED}
    ),
    "Cost, rare mistakes": Case(
        "max_cost", 30 * exp(1.125), 70 * exp(1.125), rate=0.03, tnr=0.99, options={"costs": PRICED}
    ),
    "Limit": Case("limit", 0.02, 0.04, rate=0.02, options={"costs": LIMITED}),
    "Rise from a baseline": Case("max_rate_rise", 0.03, 0.1, baseline=0.17),
}


def traffic(rng, case, rate, size=5000):
    deal = np.arange(size) // case.cluster
    truth = rng.random(size)[deal] < rate
    judge = rng.random(size)[deal] < np.where(truth, case.tpr, 1 - case.tnr)
    columns = {"truth": truth * 1, "judge": judge * 1, "stakes": rng.lognormal(0, 1.5, size)}
    return pd.DataFrame(columns).assign(human=np.nan, deal=deal)


class Unspent(Looks):
    tail = TARGET

    def tail_after(self, growth):
        return TARGET


def status(case, runs, looks, threshold):
    gate = gates.Gate("q", case.key, threshold)
    if case.key == "limit":
        rate = runs[0].analyses[0].limits(looks.tail)[0].rate
        return "pass" if rate.high <= threshold else "fail" if rate.low > threshold else None
    if case.baseline is None:
        gate = gates.on_run(gate, runs[0], looks)
    else:
        gate = gates.on_change(gate, Contrast(*runs), looks)
    return None if gate.status == "inconclusive" else gate.status


def team(case, seed):
    """For each gate, its first pass or fail and the labels by then. They share one sample."""
    rng = np.random.default_rng(seed)
    frames = [traffic(rng, case, rate) for rate in (case.baseline, case.rate) if rate]
    options = {"judge": "judge", "human": "human", **case.options}
    counts, ended = [], {}
    for more in case.rounds:
        frames = [trueup.sample(f, more, **options, seed=seed + i) for i, f in enumerate(frames)]
        frames = [f.assign(human=f.truth.where(f.selected)) for f in frames]
        counts.append(sum(counts[-1:]) + more)
        analyses = analyse_tables([table_of(f, **options) for f in frames], draws=DRAWS)
        runs = [ComparedRun.run(str(i), [each]) for i, each in enumerate(analyses)]
        own = Looks.at(counts)
        looks = Looks.together(
            replace(own, past=tuple(k._replace(made=2 * k.made + i) for k in own.past))
            for i in range(len(runs))
        )
        for name, (how, threshold) in {
            "wrong": (looks, case.true),
            "unspent": (Unspent(), case.true),
            "clear": (looks, case.clear),
        }.items():
            if name not in ended and (found := status(case, runs, how, threshold)):
                ended[name] = found, counts[-1]
        if len(ended) == 3:
            break
    return ended


def simulate(name, repeats):
    teams = [team(CASES[name], seed) for seed in range(repeats)]

    def ending(gate, result):
        return [each[gate][1] for each in teams if each.get(gate, [None])[0] == result]

    return {
        "wrong": len(ending("wrong", "pass")) / repeats,
        "failed": len(ending("wrong", "fail")) / repeats,
        "unspent": len(ending("unspent", "pass")) / repeats,
        "clear": len(ending("clear", "pass")) / repeats,
        "labels": np.median(ending("clear", "pass") or [np.nan]),
    }


def main(repeats, part):
    print(
        "| Gate | Most labels | On the threshold: passes | Fails | Unspent: passes "
        "| Clear system, threshold | Passes | Median labels |"
    )
    print("|---|---:|---:|---:|---:|---|---:|---:|")
    worst = 0.0
    for name, case in CASES.items():
        if part in name:
            found = simulate(name, repeats)
            worst = max(worst, found["wrong"])
            print(
                f"| {name} | {sum(case.rounds):,} | {found['wrong']:.1%} | {found['failed']:.1%} "
                f"| {found['unspent']:.1%} | {case.true:.3g}, {case.clear:.3g} "
                f"| {found['clear']:.0%} | {found['labels']:,.0f} |",
                flush=True,
            )
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500, " ".join(sys.argv[2:])))
