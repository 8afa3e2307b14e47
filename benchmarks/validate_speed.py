"""How long `sample` and `validate` take, beside judgy and ppi_py.

    pip install judgy ppi-python    # optional
    python benchmarks/validate_speed.py

Exits with 1 if a target is missed.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numpy as np
import pandas as pd

from trueup import sample, validate

LABELS = 500
PRICED = {
    "judge": "judge",
    "evidence": ["score", "segment"],
    "costs": {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]},
}


def items(size: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    truth = rng.random(size) < 0.2
    return pd.DataFrame(
        {
            "truth": truth * 1,
            "judge": (truth ^ (rng.random(size) < 0.1)) * 1,
            "score": rng.normal(truth),
            "segment": pd.Series(list("abcdefgh")).array.take(rng.integers(8, size=size)),
            "stakes": rng.lognormal(size=size),
        }
    )


def timed(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The median wall-clock and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append([time.perf_counter(), time.process_time()] - start)
    return tuple(np.median(times, axis=0))


def beside_peers() -> bool:
    frame = items(100_000)
    frame["human"] = frame.truth.where(frame.index < LABELS)
    arrays = frame.truth[:LABELS].values, frame.judge[:LABELS].values, frame.judge[LABELS:].values
    random = {"human": "human", "sampling": "random"}
    work = {
        "trueup: every figure": lambda: validate(frame, judge="judge", **random),
        "trueup: with evidence and costs": lambda: validate(frame, **PRICED, **random),
    }
    if find_spec("judgy"):
        from judgy import estimate_success_rate

        work["judgy: the rate"] = lambda: estimate_success_rate(*arrays)
    if find_spec("ppi_py"):
        from ppi_py import ppi_mean_ci

        work["ppi_py: the rate, by formula"] = lambda: ppi_mean_ci(*arrays, alpha=0.05)
    times = {name: timed(each, 7) for name, each in work.items()}
    print(f"| 100,000 rows, {LABELS} labels | Seconds | CPU seconds |\n|---|---:|---:|")
    for name, (wall, cpu) in times.items():
        print(f"| {name} | {wall:.3f} | {cpu:.3f} |")
    if "judgy: the rate" not in times:
        print("\njudgy is not installed, so the target of a tenth of its time was not checked.")
        return True
    return times["trueup: every figure"][0] <= times["judgy: the rate"][0] / 10


def at_scale(size: int) -> tuple[float, float, float, float]:
    frame = items(size)
    validate(frame[:50], judge="judge", human="truth")  # loads the libraries
    drawn = []
    sampling = timed(lambda: drawn.append(sample(frame, LABELS, **PRICED)), 1)
    frame = drawn.pop()
    frame["human"] = frame.truth.where(frame.selected)
    validating = timed(lambda: validate(frame, human="human", **PRICED), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return sampling[0], validating[0], sampling[1] + validating[1], peak / 1e9


def growth() -> bool:
    print("\n| Rows | `sample`, s | `validate`, s | Both, CPU s | Peak memory, GB |")
    print("|---:|---:|---:|---:|---:|")
    for size in (20_000, 500_000, 5_000_000):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            first, second, cpu, peak = fresh.submit(at_scale, size).result()
        print(f"| {size:,} | {first:.2f} | {second:.2f} | {cpu:.2f} | {peak:.2f} |", flush=True)
    return first + second < 10 and peak < 2


if __name__ == "__main__":
    sys.exit(not all([beside_peers(), growth()]))
