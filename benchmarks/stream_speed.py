"""`add` on a year of daily runs of 1,000 simulated items, in CPU seconds of the whole process.

python benchmarks/stream_speed.py [DAYS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

SETTINGS = """
[items]
id = "id"
show = ["text"]
[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
"""


def export(first: int, days: int, tag: str = "") -> pd.DataFrame:
    numbers = pd.Series(range(first * 1000, (first + days) * 1000))
    times = pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(numbers * 86.4 + 1, unit="s")
    text = "The agent's reply to request " + numbers.astype(str)
    verdicts = (numbers % 7 == 0).map({True: "yes", False: "no"})
    return pd.DataFrame({"id": numbers, "at": times, "text": text, "tag": tag, "judge": verdicts})


def timed(folder: Path, name: str, frame: pd.DataFrame) -> None:
    frame.to_csv(folder / "export.csv", index=False)
    command = "-m trueup add export.csv --runs-by at:day --judge judge"
    before = os.times()
    subprocess.run([sys.executable, *command.split()], cwd=folder, check=True, capture_output=True)
    print(f"{name}: {sum(os.times()[2:4]) - sum(before[2:4]):.1f} s")


if __name__ == "__main__":
    days = int(sys.argv[1]) if sys.argv[1:] else 365
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "trueup.toml").write_text(SETTINGS)
        timed(Path(name), f"{days} days in one file", export(0, days))
        timed(Path(name), "the next day", export(days, 1))
        timed(Path(name), "a week that overlaps by six days, tagged", export(days - 5, 7, "seen"))
