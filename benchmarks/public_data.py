"""The public data sets, which are not part of this project: docs/measurements.md lists them.

A benchmark reads them from `--data DIR`. Without it, it runs its simulated cases only.
"""

import argparse
import os
import sys
from pathlib import Path

import pandas as pd

# The tests' folder serves as a default, since they run the benchmarks' cases too.
_folder = Path(given, "data") if (given := os.environ.get("TRUEUP_TEST_DATA")) else None


def available() -> bool:
    return _folder is not None


def read(name: str) -> pd.DataFrame:
    if _folder is None or not (path := _folder / f"{name}.csv").is_file():
        sys.exit(f"{name}.csv was not found. Give its folder with --data (docs/measurements.md).")
    return pd.read_csv(path)


def parser(description: str, repeats: int) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("repeats", nargs="?", type=int, default=repeats, help=f"default: {repeats}")
    made.add_argument("--data", type=Path, default=_folder, metavar="DIR", help="public data sets")
    return made


def parse(made: argparse.ArgumentParser) -> argparse.Namespace:
    global _folder
    options = made.parse_intermixed_args()
    if options.repeats < 1:
        made.error("repeats must be 1 or more")
    _folder = options.data
    if _folder is None:
        print("Simulated cases only. Add --data DIR for the public data sets.", file=sys.stderr)
    return options


def repeats_and_part(description: str, repeats: int) -> tuple[int, str]:
    """The arguments of a benchmark whose cases can be chosen by a part of their name."""
    made = parser(description, repeats)
    made.add_argument("part", nargs="*", help="run only the cases with this in their name")
    options = parse(made)
    return options.repeats, " ".join(options.part)
