"""How often the intervals of `calibrate` and `decide` hold the truth, on simulated traffic.

python benchmarks/decision_coverage.py [REPEATS]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import trueup
from trueup.validation.calibration.costs import TUNED, decision_costs
from trueup.validation.calibration.error import ece, losses
from trueup.validation.decisions.problem import read_problem, split_specs
from trueup.validation.decisions.recalibration import METHODS, deal_folds, reach
from trueup.validation.decisions.scoring import read_labels
from trueup.validation.table.spec import LabelledTable

COSTS = {"answer": [0, 10], "notify": [3, 0]}
# The true log-odds' mean and spread, then the slope and shift that distort them into the score.
SCORES = {
    "calibrated": (-0.7, 1.5, 1, 0),
    "overconfident": (-0.7, 1.5, 3, 0),
    "too low, rare": (-3.2, 1.5, 1.5, 0.3),
}
PREVALENCE = 0.1  # of the what-if
DESIGNS = ("all 50", "random 200", "unequal 200", "unequal, rows alone", "sample 200", "clusters")


def traffic(kind, size, rng, cluster=1):
    """`chance` is each item's true probability. A cluster's items share it, and their luck."""
    mean, spread, slope, shift = SCORES[kind]
    odds, luck = (
        np.repeat(draw, cluster)
        for draw in (rng.normal(mean, spread, size // cluster), rng.random(size // cluster))
    )
    luck = np.where(rng.random(size) < 0.8, luck, rng.random(size))
    columns = {"p": expit(slope * odds + shift), "chance": expit(odds)}
    return pd.DataFrame(columns).assign(y=(luck < expit(odds)) * 1, deal=np.arange(size) // cluster)


def labelled(kind, design, rng):
    """A table, and the options that say how its labels were chosen."""
    if design == "all 50":
        return traffic(kind, 50, rng), {}
    if design == "clusters":
        return traffic(kind, 300, rng, cluster=5), {"cluster": "deal"}
    frame = traffic(kind, 3000, rng)
    if design == "random 200":
        return frame.assign(y=frame.y.where(frame.index < 200)), {"sampling": "random"}
    if design == "sample 200":
        frame["verdict"] = (frame.p > 0.5) * 1
        frame = trueup.sample(frame, 200, judge="verdict", seed=int(rng.integers(2**31)))
        return frame.assign(y=frame.y.where(frame.selected)), {}
    frame["pi"] = 200 * (0.1 + frame.p) / (0.1 + frame.p).sum()  # high scores, up to 11 times
    chosen = rng.random(len(frame)) < frame.pi
    frame = frame.assign(y=frame.y.where(chosen))
    return frame[chosen] if "alone" in design else frame, {"inclusion": "pi"}


def cost(score, chance):
    return np.where(score > 3 / 13, 3 * (1 - chance), 10 * chance).mean()


def truths(world):
    p, q = world.p.to_numpy(), world.chance.to_numpy()
    safe, sent = p.clip(0.001, 0.999), p > 3 / 13
    recall, alarms = q[sent].sum() / q.sum(), (1 - q)[sent].sum() / (1 - q).sum()
    return {
        "ECE": np.abs(np.bincount(np.minimum(p * 10, 9).astype(int), q - p)).sum() / len(p),
        "Brier": (q * (1 - p) ** 2 + (1 - q) * p**2).mean(),
        "Cross-entropy": -(q * np.log2(safe) + (1 - q) * np.log2(1 - safe)).mean(),
        "Cost": cost(p, q),
        "Less uniform": cost(p, q) - cost(p > 0.5, q),
        "Less fixed": cost(p, q) - 3 * (1 - q).mean(),
        "Recall": recall,
        "What-if cost": PREVALENCE * 10 * (1 - recall) + (1 - PREVALENCE) * 3 * alarms,
    }


def trial(frame, options, world, true):
    """Each figure's estimate and true value. A map's true change is that of the map as fitted."""
    given = {"costs": COSTS, "score": "p", "human": "y"}
    policy = trueup.score_policy(
        frame, escalate="notify", prevalence=PREVALENCE, **given, **options
    )
    scores = policy.scores
    # The parts of `calibrate`, without most of its curves, which take the time.
    spec, beliefs = split_specs(given)
    problem = read_problem(LabelledTable(frame, spec), beliefs)
    labels = read_labels(problem, **options)
    brier, surprise = (
        labels.alone.mean(x).estimate() for x in losses(problem, labels.alone, 0.001)
    )
    uniform, _, notify = scores.rivals
    found = [ece(problem, labels.alone, 10), brier, surprise, scores.policy.cost]
    found += [uniform.difference, notify.difference, scores.policy.recall]
    found += [policy.what_if[0].policy.cost]
    pairs = dict(zip(true, zip(found, true.values(), strict=True), strict=True))
    folds = deal_folds(problem, labels, None, 0)
    if folds.enough:
        p, q, alone = world.p.to_numpy(), world.chance.to_numpy(), folds.testing(labels.alone)
        maps = {name: folds.final(fit) for name, fit in METHODS.items()}
        held = {name: (folds.held_out(fit), reach(maps[name])) for name, fit in METHODS.items()}
        costs = decision_costs(problem, None, labels, folds, held)
        mapped = {name: fitted(p) for name, fitted in maps.items()} | {TUNED: p >= costs.cheapest}
        for name, score in mapped.items():
            pairs[f"Cost, {name}"] = costs.held_out[name].cost, cost(score, q)
            pairs[f"Change, {name}"] = costs.held_out[name].change, cost(score, q) - cost(p, q)
        rescored = problem.rescored(held["isotonic"][0])
        old, new = (losses(each, alone, 0.001)[0] for each in (problem, rescored))
        change = ((mapped["isotonic"] - q) ** 2 - (p - q) ** 2).mean()
        pairs["Brier change"] = alone.mean(new - old).estimate(), change
    return pairs


def coverage(kind, design, repeats):
    rng = np.random.default_rng([list(SCORES).index(kind), DESIGNS.index(design)])
    world = traffic(kind, 400_000, rng)
    true, world = truths(world), world.sort_values("p")[10::20]  # enough to price a map
    held = []
    for _ in range(repeats):
        pairs = trial(*labelled(kind, design, rng), world, true)
        held.append({name: e.low <= value <= e.high for name, (e, value) in pairs.items()})
    return pd.DataFrame(held, dtype=float).mean()


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 300
    for place, (kind, design) in enumerate((k, d) for k in SCORES for d in DESIGNS):
        found = coverage(kind, design, repeats)
        if not place:
            print(f"| Score | Labels | {' | '.join(found.index)} |\n|---|---|{'--:|' * len(found)}")
        print(f"| {kind} | {design} | {' | '.join(f'{100 * x:.0f}' for x in found)} |", flush=True)
