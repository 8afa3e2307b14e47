"""Whether every kind of figure holds when the judge graded only a sample.

    python benchmarks/judge_sample_coverage.py [CASE ...] [--repeats R]

Each repeat simulates the runs of judge_sample.py, in which stakes go with failing. "width" is the
mean width of the interval. Where a case has "alone", that is the same labels without the verdicts.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from judge_sample import COSTS, JUDGES, LARGE, MEAN_VALUE, RATE, run, truths, with_sample

import trueup
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.engine.bootstrap import bootstraps
from trueup.validation.engine.draws import share
from trueup.validation.engine.totals import Totals
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import next_round
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.weights import Design

ITEMS, SAMPLE, LABELS = 8000, 800, 120
USUAL = JUDGES["usual"]
TRUE = truths(*USUAL)
NAMED = {"judge": "judge", "human": "human", "costs": COSTS}


def labelled(frame, truth, seed, n=LABELS, **options):
    frame = frame if "human" in frame else frame.assign(human=np.nan)
    frame = trueup.sample(frame, n, **NAMED | options, seed=seed)
    return frame.assign(human=np.where(frame.selected, truth, np.nan))


def judged(whole, frame, size, salt):
    """`frame` with a sample's verdicts, and those of its labelled items."""
    frame = with_sample(frame.assign(judge=whole.judge), size, np.random.default_rng(salt))
    return frame.assign(judge=whole.judge.where(frame.sample_judged | frame.get("selected", False)))


def sampled(rng, seed, size=SAMPLE):
    whole, truth = run(ITEMS, *USUAL, rng)
    return labelled(with_sample(whole, size, rng), truth, seed)


def alone(frame):
    return frame.drop(columns=["sample_judged", "sample_judged_inclusion"])


def figures(result, prefix=""):
    return {prefix + name: (getattr(result, name), value) for name, value in TRUE.items()}


def raw_rate(rng, seed):
    """20,000 of very many items. Only they are simulated: each is drawn in proportion to size."""
    frame, _ = run(200_000, *USUAL, rng)
    sizes = (1 + frame.value.to_numpy() / (MEAN_VALUE @ [1 - LARGE, LARGE])) / 2
    rows = np.flatnonzero(rng.random(len(sizes)) < np.minimum(sizes / 10, 1))
    weights, said = 1 / np.minimum(sizes[rows] / 10, 1), frame.judge.to_numpy()[rows]
    weights /= weights.mean()
    (boot,) = bootstraps([np.arange(len(rows))], [rng.choice(len(rows), 300, False)], seed)
    design = Design("none", rows[:0], weights[:0], weights, weights)
    totals = Totals(design, boot.expanded(weights), rows, weights, rows, expansion=weights)
    found = share(*(totals.known(None, np.flatnonzero(said == side)) for side in (1, 0)))
    return {"raw_rate": (found.estimate(), TRUE["raw_rate"])}


def extended(rng, seed):
    """Labels before any verdict, within a sample, within a larger one, and with all judged."""
    whole, truth = run(ITEMS, *USUAL, rng)
    frame, found = labelled(whole.assign(judge=np.nan), truth, seed, 40), {}
    for size in (300, 1200):
        frame = labelled(judged(whole, frame, size, seed), truth, seed, 60)
    found |= figures(trueup.validate(frame, **NAMED, seed=seed))
    frame = labelled(alone(frame).assign(judge=whole.judge), truth, seed, 40)
    return found | figures(trueup.validate(frame, **NAMED, seed=seed), "all judged: ")


def pool(rng, seed):
    whole, truth = run(ITEMS // 4, *USUAL, rng)
    runs = [sampled(rng, seed), sampled(rng, seed + 1, 400), labelled(whole, truth, seed, 40)]
    return figures(trueup.validate(trueup.pool(runs), **NAMED, seed=seed))


def compare(rng, seed):
    runs, found = [sampled(rng, seed), sampled(rng, seed + 1)], {}
    for prefix, frames in (("", runs), ("alone: ", map(alone, runs))):
        result = trueup.compare(*frames, **NAMED, seed=seed)
        found |= {prefix + name: (getattr(result, name), 0) for name in ("rate", "cost_per_1000")}
    return found


def versions(rng, seed):
    """In a share of the items the output is new, and as likely to fail."""
    found = {}
    for changed in (0.03, 0.5):
        (old, before), (other, after) = run(ITEMS, *USUAL, rng), run(ITEMS, *USUAL, rng)
        same = rng.random(ITEMS) > changed
        old = old.assign(id=old.index, text=0)
        new = old.where(pd.Series(same), other.assign(id=other.index, text=1), axis=0)
        wholes, truth = (old, new), (before, np.where(same, before, after))
        frames = [judged(each, each, SAMPLE, seed).assign(human=np.nan) for each in wholes]
        frames = trueup.sample(frames[1], LABELS, against=frames[0], show=["text"], **NAMED)
        frames = [
            judged(whole, frame.assign(human=np.where(frame.selected, own, np.nan)), SAMPLE, seed)
            for whole, frame, own in zip(wholes, frames, truth, strict=True)
        ]
        result = trueup.compare(*frames, show=["text"], **NAMED, seed=seed)
        for name in ("rate", "cost_per_1000"):
            found[f"{changed:.0%} changed: {name}"] = getattr(result, name), 0
    return found


def second_judge(rng, seed):
    """A nearly perfect one on 400 items, beside a judge that graded all of them, or 2,000."""
    whole, truth = run(ITEMS, *USUAL, rng)
    whole["dear"] = np.where(rng.random(ITEMS) < 0.98, truth, 1 - truth)
    spec, found = TableSpec("judge", "human", costs=parse_costs(COSTS)), {}
    none = np.zeros(ITEMS, bool)
    part = SampleColumns(judged(whole, whole, 400, seed)).read(none).judged
    for name, frame in (("all", whole), ("2,000", judged(whole, whole, 2000, seed))):
        frame = frame.assign(dear=frame.dear.where(part.selected), human=np.nan)
        sample = replace(SampleColumns(frame).read(none), evidence=part)
        added = next_round(frame, sample, LABELS, [SampleAim(spec)], seed=seed)
        sample = replace(sample, rounds=sample.drawn.add(*added))
        frame = frame.assign(human=np.where(sample.selected, truth, np.nan))
        table = LabelledTable(frame, spec, sample)
        for way, names in (("", ["dear"]), (", without it", [])):
            own = analyse_table(table.with_spec(sampled_evidence=names), seed=seed)
            for figure in ("rate", "cost_per_1000", "tpr"):
                found[f"{name}{way}: {figure}"] = getattr(own, figure)().estimate(), TRUE[figure]
    return found


def decide(rng, seed):
    """Acting on the verdict, where a miss costs 3 and a false alarm 1."""
    frame, found = sampled(rng, seed), {}
    rate, costs = TRUE["rate"], {"pass": [0, 3], "flag": [1, 0]}
    true = 3 * rate * (1 - TRUE["tpr"]) + (1 - rate) * (1 - TRUE["tnr"])
    for prefix, own in (("", frame), ("alone: ", alone(frame))):
        own = own.assign(p=own.judge * 0.8 + 0.1)
        result = trueup.score_policy(own, costs=costs, score="p", human="human", seed=seed)
        found[prefix + "cost"] = result.scores.policy.cost, true
    return found


def clusters(rng, seed):
    """Tasks of 4 items that share their truth, verdict and stake. Segments are 3% and 97%."""
    whole, truth = run(ITEMS // 4, *USUAL, rng)
    whole = whole.assign(task=whole.index, small=rng.random(len(whole)) < 0.03)
    whole = whole.loc[whole.index.repeat(4)].reset_index(drop=True)
    frame = labelled(with_sample(whole, SAMPLE, rng), truth.repeat(4), seed, cluster="task")
    result = trueup.validate(frame, **NAMED, cluster="task", by="small", seed=seed)
    small = result.segments[1]
    names = "rate", "raw_rate", "cost_per_1000"
    return figures(result) | {f"3%: {name}": (getattr(small, name), TRUE[name]) for name in names}


def scores(rng, seed):
    """Scores from 0 to 4 that fall with the stakes. The judge gives 0.2 too much."""
    whole, truth = run(ITEMS, *USUAL, rng)
    truth = 3 - 2 * truth + rng.uniform(-0.5, 0.5, ITEMS)
    whole["judge"] = truth + rng.uniform(-0.1, 0.5, ITEMS)
    frame = with_sample(whole, SAMPLE, rng)
    named = {"judge": "judge", "human": "human", "scale": (0, 4)}
    frame = labelled(frame, truth, seed, **named, costs=None)
    result, mean = trueup.validate(frame, **named, seed=seed), 3 - 2 * RATE @ [1 - LARGE, LARGE]
    true = {"mean": mean, "raw_mean": mean + 0.2, "bias": 0.2}
    return {name: (getattr(result, name), value) for name, value in true.items()}


CASES = (raw_rate, extended, pool, compare, versions, second_judge, decide, clusters, scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(case.__name__ for case in CASES))
    parser.add_argument("--repeats", type=int, default=300)
    given = parser.parse_args()
    for case in (case for case in CASES if case.__name__ in given.cases or not given.cases):
        rows = [
            (name, found.low <= true <= found.high, found.high - found.low, found.value - true)
            for seed in range(given.repeats)
            for name, (found, true) in case(np.random.default_rng([seed, 0xC0]), seed).items()
        ]
        found = pd.DataFrame(rows, columns=[case.__name__, "coverage", "width", "bias"])
        print(found.groupby(case.__name__, sort=False).mean().round(4).to_string(), flush=True)
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
