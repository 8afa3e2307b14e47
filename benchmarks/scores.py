"""Coverage of a score's corrected mean and of the judge's three figures, and the labels saved.

    python benchmarks/scores.py [REPEATS] [PART OF A POPULATION'S NAME] [--data DIR]

Each repeat draws a run from the population, samples it with `trueup.sample` and validates it.
`ppi_py` is how many random labels that library needs for as narrow a mean, over ours. It gets the
main judge's score (in `any judge`, each judge's in turn), and runs only if `ppi-python` is
installed. Exits with 1 if any coverage is under 93%, or if on the public data ppi_py needs under
1.3 times the labels on average.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import public_data

import trueup

ITEMS = 5000
LABELS = (50, 200)
COVERAGE, SAVING = 0.93, 1.3
FIGURES = ("mean", "bias", "mean_error", "correlation")


class Population(NamedTuple):
    frame: pd.DataFrame  # with the columns `judge` and `truth`
    scale: tuple[float, float]
    evidence: tuple[str, ...] = ()
    public: bool = False


def simulated():
    rng, size = np.random.default_rng(0), 100_000

    def made(truth, judge, high=4, **evidence):
        columns = {"truth": truth, "judge": judge, **evidence}
        return Population(pd.DataFrame(columns).clip(0, high), (0, high), tuple(evidence))

    def noise(spread):
        return rng.normal(0, spread, size)

    def rarely(share):
        return rng.random(size) < share

    truth = (2.3 + noise(1.0)).clip(0, 4)
    others = {f"judge_{i}": (truth + noise(0.9)).round() for i in range(3)}
    yield "ordinary", made(truth, (0.6 + 0.8 * truth + noise(0.7)).round())
    yield "several judges", made(truth, (truth + noise(0.9)).round(), **others)
    yield "useless judge", made(truth.round(), 3 + noise(0.5))
    close = truth + noise(0.2)
    yield "close judge, rare misses", made(np.where(rarely(0.03), 0, truth), close)
    truth = rng.lognormal(1.5, 1.0, size).clip(0, 100)
    yield "skewed", made(truth, truth * rng.lognormal(0, 0.6, size), 100)
    truth = np.where(rarely(0.05), rng.integers(0, 4, size), 4)
    judge = np.where(rarely(0.5), truth, 4) - rarely(0.04)
    yield "nearly always top", made(truth, judge)
    truth = np.where(rarely(0.03), 0, 4 - rarely(0.15))
    yield "top, blind judge", made(truth, 4 - rarely(0.2))


def public():
    frame = public_data.read("conala").rename(
        columns={"human": "truth", "judge_gpt35_ref": "judge"}
    )
    evidence = (*frame.filter(like="judge_"), "codebertscore_f1")
    yield "conala", Population(frame[["truth", "judge", *evidence]], (0, 4), evidence, True)
    frame = public_data.read("llm_rubric")
    frame = frame.rename(columns={"human": "truth", "score_gpt35_expected": "judge"})
    evidence = ("criterion", "system")
    yield "llm_rubric", Population(frame[["truth", "judge", *evidence]], (1, 4), evidence, True)


def measure(population, labels, repeats):
    frame, scale, evidence, _ = population
    gaps = frame.judge - frame.truth
    real = frame.truth.mean(), gaps.mean(), gaps.abs().mean(), frame.judge.corr(frame.truth)
    options = {"judge": "judge", "scale": scale, "evidence": evidence}
    covered, widths = [], []
    for seed in range(repeats):
        run = frame.sample(ITEMS, replace=True, random_state=seed, ignore_index=True)
        run = trueup.sample(run, labels, seed=seed, **options)
        run["human"] = run.truth.where(run.selected)
        result = trueup.validate(run, human="human", seed=seed, **options)
        found = [getattr(result, name) for name in FIGURES]
        covered.append([e.low <= x <= e.high for e, x in zip(found, real, strict=True)])
        widths.append(result.mean.high - result.mean.low)
    return dict(zip(FIGURES, np.mean(covered, axis=0), strict=True)) | {"width": np.mean(widths)}


def ppi(frame, judge, labels, width, repeats=400):
    """ppi_py's coverage at `labels`, and the labels that it needs for `width`, over `labels`."""
    try:
        from ppi_py import ppi_mean_ci
    except ImportError:
        return np.nan, np.nan
    rng, pairs = np.random.default_rng(0), frame[["truth", judge]].dropna().to_numpy(float)

    def intervals(count):
        runs = (pairs[rng.integers(len(pairs), size=ITEMS)] for _ in range(repeats))
        found = [ppi_mean_ci(*run[:count].T, run[count:, 1], alpha=0.05) for run in runs]
        return np.reshape(found, (repeats, 2))

    counts = (labels * np.array([0.125, 0.5, 1, 1.5, 2.5, 5])).astype(int)
    found = [intervals(count) for count in counts]
    widths = [np.diff(each).mean() for each in found]
    needed = np.exp(np.interp(-np.log(width), -np.log(widths), np.log(counts)))
    (low, high), real = found[2].T, pairs[:, 0].mean()
    return np.mean((low <= real) & (real <= high)), needed / labels


def main():
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    rows = []
    for name, population in (*simulated(), *(public() if public_data.available() else ())):
        for labels in LABELS if part in name else ():
            found = measure(population, labels, repeats)
            frame, width = population.frame, found["width"]
            peers = [ppi(frame, judge, labels, width) for judge in frame.filter(like="judge")]
            found["ppi_py covers"], found["ppi_py"] = peers[0]
            found["any judge"] = np.mean([needed for _, needed in peers])
            rows.append({"population": name, "labels": labels, "public": population.public} | found)
    table = pd.DataFrame(rows)
    print(table.drop(columns="public").round(3).to_string(index=False))
    least, saving = table[list(FIGURES)].min(axis=None), table.ppi_py[table.public].mean()
    print(f"{repeats} repeats. Lowest coverage: {least:.1%} (target {COVERAGE:.0%}).")
    if not np.isnan(saving):
        print(f"On the public data, ppi_py needs {saving:.2f} times the labels (target {SAVING}).")
    return int(least < COVERAGE or saving < SAVING)


if __name__ == "__main__":
    sys.exit(main())
