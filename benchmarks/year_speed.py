"""`add`, `check` and `history` on a year of daily runs of 1,000 simulated items.

    python benchmarks/year_speed.py

One run a week has 25 labels. Each command is timed as a whole process.
"""

import tempfile
from pathlib import Path

from commands_speed import in_own_process
from million import measure
from runs_speed import SETTINGS, simulated

import trueup

DAYS, ITEMS, LABELS = 365, 1000, 25
GATES = '[check]\nbaseline = "r358"\nmax_rate = 0.9\nmax_judge_rise = 0.5\n'


def build(folder: Path) -> None:
    (folder / "trueup.toml").write_text(SETTINGS + GATES)
    study = trueup.Study(folder)
    *days, last = simulated("weeks", ITEMS, DAYS + 1)
    last.drop(columns="truth").to_csv(folder / "today.csv", index=False)
    for day, frame in enumerate(days):
        study.add(frame.drop(columns="truth"), run=frame.run[0], judge="judge")
        if day % 7 == 0:
            drawn = list(study.sample(LABELS).ids)
            study.label(frame.set_index("id").truth[drawn], annotator="simulated")


if __name__ == "__main__":
    print("| Command | Seconds | CPU seconds | Peak MB | Target |\n|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        in_own_process(build, Path(folder))
        for command in ("check", "history", "add today.csv --judge judge"):
            measure(folder, command, "5 s")
