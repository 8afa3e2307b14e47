"""How often the 95% intervals hold in messy studies.

    python benchmarks/messy.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Exits with 1 if any figure of any case covers less than 92% of the time.
"""

import sys

import numpy as np
import pandas as pd
import public_data
from messy_cases import CASES, REAL

TARGET = 0.92


def simulate(name: str, repeats: int) -> pd.DataFrame:
    """One row for each figure of a case: its coverage, bias and width."""
    rows = [
        (figure, found.low <= true <= found.high, found.value - true, found.high - found.low, true)
        for seed in range(repeats)
        for figure, (found, true) in CASES[name](np.random.default_rng(seed)).items()
    ]
    runs = pd.DataFrame(rows, columns=["figure", "covered", "error", "width", "true"])
    each = runs.assign(squared=runs.error**2, stated=runs.error.notna()).groupby(
        "figure", sort=False
    )
    means = each.mean()
    return pd.DataFrame(
        {
            "coverage": means.covered,
            "stated": means.stated,  # the rest had no value, and the widest interval
            "bias": means.error.abs() / np.sqrt(means.squared),
            "width": means.width / means.true,
        }
    )


def main(repeats: int, part: str) -> int:
    print(
        "| Case | Figure | Coverage | Width / truth | Has a value | Lowest coverage of any figure |"
    )
    print("|---|---|---:|---:|---:|---|")
    worst = 1.0
    for name in CASES:
        if part not in name:
            continue
        if name in REAL and not public_data.available():
            print(f"| {name} | not run: needs --data | | | | |")
            continue
        table = simulate(name, repeats)
        first, lowest = table.iloc[0], table.coverage.min()
        worst = min(worst, lowest)
        print(
            f"| {name} | {first.name} | {first.coverage:.3f} | {first.width:.2f} "
            f"| {first.stated:.0%} | {lowest:.3f} ({table.coverage.idxmin()}) |",
            flush=True,
        )
    return int(worst < TARGET)


if __name__ == "__main__":
    sys.exit(main(*public_data.repeats_and_part(__doc__, 1000)))
