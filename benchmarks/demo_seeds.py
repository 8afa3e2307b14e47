"""The demo's result over other seeds of its sample, to show that the seed it uses is not special.

    python benchmarks/demo_seeds.py [REPEATS]

Exits with 1 if the labels' median worth is under 1.4 times their number.
"""

import sys
import tempfile
from functools import partial

import pandas as pd

from trueup.study.commands import demo
from trueup.study.commands.sample import sample

TARGET = 1.4


def measure(seed):
    demo.sample = partial(sample, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        report = demo.demo(folder)
    result, known = report.questions["signer"].result, report.questions["signer"].known
    return {
        "worth": result.effective_sample_size / demo.LABELS,
        "holds the truth": result.rate.low <= known.rate <= result.rate.high,
        "excludes the judge's rate": result.rate.high < result.raw_rate.value,
        "the newer version wins": report.other_runs.comparison.verdict == "better",
    }


if __name__ == "__main__":
    found = pd.DataFrame(map(measure, range(int(sys.argv[1]) if sys.argv[1:] else 40)))
    worth = found.pop("worth")
    print(f"Worth: median {worth.median():.2f}, from {worth.min():.2f} to {worth.max():.2f}.")
    print(found.assign(**{f"worth {TARGET} or more": worth >= TARGET}).mean().to_string())
    sys.exit(int(worth.median() < TARGET))
