"""A study of a million 1 KB items: each command's time and memory, as a whole process.

python benchmarks/million.py [ITEMS]     # it writes 3.5 GB at the default size
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETTINGS = """
[items]
id = "id"
show = ["text"]
evidence = ["region"]

[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
costs.cell = [{ truth = "yes", cost = 0.1, per = "value" }]
"""
# In a process of its own, since a child's peak memory starts from its parent's.
LABEL = """
import sys, trueup
answers = {id: "no" if int(id) % 7 else "yes" for id in sys.argv[1:]}
trueup.Study().label(answers, annotator="simulated")
"""


def write_items(path: Path, count: int) -> None:
    """Simulated items with a judge's verdicts. Every seventh item is bad."""
    dice = random.Random(0)
    words = [f"{dice.getrandbits(28):07x}" for _ in range(5000)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "region", "value", "gpt"])
        for number in range(count):
            said = "yes" if dice.random() < (0.05 if number % 7 else 0.8) else "no"
            start, value = dice.randrange(4800), round(dice.lognormvariate(5, 1), 2)
            text = " ".join(words[start : start + 125])
            writer.writerow([f"{number:07}", text, dice.choice("NESW"), value, said])


def measure(folder: str, command: str, target: str) -> str:
    """Print the row of a command, or of a call such as `Study().sync()`; gives what it wrote."""
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "trueup", *command.split()]
    if command.startswith("Study()"):
        arguments[1:] = ["-c", f"from trueup import Study; print({command})"]
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`{command}` failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    memory = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| `{command}` | {wall:.2f} | {cpu:.2f} | {memory:,.0f} | {target} |", flush=True)
    return said


def main(count: int) -> None:
    print("| Command | Seconds | CPU seconds | Peak MB | Target |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        measure(folder, "--help", "0.3 s")
        Path(folder, "trueup.toml").write_text(SETTINGS)
        write_items(Path(folder, "items.csv"), count)
        measure(folder, "add items.csv --judge gpt", "60 s, 2 GB")
        ids = json.loads(measure(folder, "sample 500 --json", "60 s, 2 GB"))["ids"]
        subprocess.run([sys.executable, "-c", LABEL, *ids], cwd=folder, check=True)
        measure(folder, "status", "1 s")
        measure(folder, "report", "60 s, 2 GB")
        for command in ("plan", "disagreements", "cases", "history", "export all.parquet"):
            measure(folder, command, "")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
