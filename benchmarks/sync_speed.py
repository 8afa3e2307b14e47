"""How long `trueup sync` takes on 100,000 simulated items, in both directions.

    python benchmarks/sync_speed.py [ITEMS]

Exits with 1 if a step takes 10 s or more of CPU time for each 100,000 items.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from trueup import Study

TARGET = 10
SETTINGS = """
[items]
id = "id"
show = ["question", "reply"]
evidence = ["score", "segment"]

[questions.bad]
ask = "Is the reply bad?"
answers = ["yes", "no"]
positive = "yes"

[[questions.bad.costs.cell]]
truth = "yes"
cost = 1
per = "stakes"
"""


def make(folder: Path, size: int) -> Study:
    folder.mkdir()
    (folder / "trueup.toml").write_text(SETTINGS)
    rng, study = np.random.default_rng(0), Study(folder)
    frame = pd.DataFrame(
        {
            "id": [f"item-{n}" for n in range(size)],
            "question": [f"Where is order {n}? " * 5 for n in range(size)],
            "reply": [f"Order {n} is on its way. " * 20 for n in range(size)],
            "score": rng.random(size),
            "segment": rng.choice(list("abcdefgh"), size),
            "stakes": rng.lognormal(size=size),
            "judge": rng.choice(["yes", "no"], size),
            "why": "The reply does not say when the order will arrive.",
        }
    )
    study.add(frame, run="week1", judge="judge", reason="why")
    label(study)
    return study


def label(study: Study) -> None:
    study.label(dict.fromkeys(study.sample(250).ids, "yes"), annotator="simulated")


def timed(name: str, folder: Path) -> float:
    """The command's CPU seconds, with its start."""
    start, command = time.perf_counter(), [sys.executable, "-m", "trueup", "sync"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name}: sync failed")
    cpu, wall = used.ru_utime + used.ru_stime, time.perf_counter() - start
    print(f"{name:<28} {cpu:5.1f} s CPU {wall:5.1f} s wall {used.ru_maxrss / 1024:6.0f} MB")
    return cpu


def main(size: int = 100_000) -> int:
    with tempfile.TemporaryDirectory() as temporary:
        first, clone = Path(temporary, "first"), Path(temporary, "clone")
        study = make(first, size)
        times = [timed("store to record", first), timed("nothing new", first)]
        shutil.copytree(first, clone, ignore=shutil.ignore_patterns(".trueup"))
        times.append(timed("record to a fresh clone", clone))
        label(study)
        times.append(timed("a further round to record", first))
        files = (first / "record").rglob("*.jsonl")
        print(f"record/ holds {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
    return int(max(times) >= TARGET * max(size / 100_000, 1))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
