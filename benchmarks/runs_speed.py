"""Commands and Python calls on many runs: at a usual size, with ten times the items, and the runs.

    python benchmarks/runs_speed.py [PART ...] [SIZE ...]

The parts are versions, weeks and systems, and the sizes usual, items and runs.
Each command is timed as a whole process. The items, verdicts and labels are simulated.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from commands_speed import in_own_process
from million import measure

import trueup

SIZES = {"usual": (2000, 5), "items": (20_000, 5), "runs": (2000, 50)}
LABELS = 40  # for each run
SETTINGS = """
[items]
id = "id"
show = ["text"]
[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
costs.cell = [{ truth = "yes", cost = 0.1, per = "value" }]
"""
COSTS = {"cell": [{"truth": "yes", "cost": 0.1, "per": "value"}]}
OPTIONS = {"judge": "judge", "positive": "yes", "costs": COSTS}
# The last version or week has no labels. {old} is the one before it.
COMMANDS = {
    "versions": [
        *("status", "report", "compare", "history", "check --baseline {old}"),
        "sample 100 --against {old}",
    ],
    "weeks": [
        *("report --run {half}", "compare {half} {rest}", "history", "history --window 4"),
        "check --borrow {old}",
    ],
    "systems": [
        "sample {budget} --run *",
        "compare --rank",
        "add all.csv --runs-by copy --judge judge",
    ],
}


def simulated(part: str, items: int, runs: int) -> Iterator[pd.DataFrame]:
    """A version changes a fifth of the outputs of the one before, and a week has new ids.
    Each system has three tenths of its outputs in common with the first."""
    rng, ids = np.random.default_rng(0), pd.Series([f"item-{n}" for n in range(items)])
    base = pd.DataFrame({"id": ids, "value": rng.lognormal(5, 1, items).round(2)})
    for number in range(1, runs + 1):
        share = {"versions": 0.2, "weeks": 1, "systems": 0.7}[part] if number > 1 else 1
        frame, new, bad = base.copy(), rng.random(items) < share, rng.random(items) < 0.15
        frame.loc[new, "text"] = (ids[new] + f" left in run {number}. ") * 20
        frame.loc[new, "truth"] = np.where(bad, "yes", "no")[new]
        frame.loc[new, "judge"] = np.where(bad ^ (rng.random(items) < 0.1), "yes", "no")[new]
        base = frame if part == "versions" or number == 1 else base
        yield frame.assign(id=ids + f"-{number}" * (part == "weeks"), run=f"r{number}")


def calls(part: str, frames: list[pd.DataFrame]) -> dict[str, Callable[[], object]]:
    options = OPTIONS | {"human": "human"}
    labelled = [trueup.sample(f, LABELS, seed=n, **OPTIONS) for n, f in enumerate(frames)]
    labelled = [frame.assign(human=frame.truth.where(frame.selected)) for frame in labelled]
    old, new, every = labelled[-2], frames[-1].assign(human=None), pd.concat(labelled)
    if part == "versions":
        return {
            "validate(carry=)": lambda: trueup.validate(new, carry=old, show="text", **options),
            "compare(show=)": lambda: trueup.compare(old, new, show="text", **options),
            "sample(against=)": lambda: trueup.sample(
                new, 100, against=old, show="text", **options
            ),
        }
    if part == "weeks":
        lender, flat = trueup.validate(old, **options), options | {"costs": None}
        return {
            "validate(pool())": lambda: trueup.validate(trueup.pool(labelled), **options),
            "history(window=4)": lambda: trueup.history(labelled, window=4, **options),
            "validate(borrow=)": lambda: trueup.validate(new, borrow=lender, **flat),
        }
    return {
        "sample(by=)": lambda: trueup.sample(every, LABELS * len(frames), by="run", **options),
        "compare(rank=True)": lambda: trueup.compare(every, by="run", rank=True, **options),
    }


def build(folder: Path, part: str, items: int, runs: int) -> None:
    """Make the study, and time the calls on its frames."""
    frames = list(simulated(part, items, runs))
    gate = "max_rate_rise = 0.3" if part == "versions" else "max_rate = 0.9"
    # Labels carry only once the study is built, which keeps the building quick.
    (folder / "trueup.toml").write_text(
        SETTINGS.replace("[items]", "[items]\ncarry_labels = false")
    )
    study = trueup.Study(folder)
    every = pd.concat(frames).drop(columns="truth")
    if part == "systems":
        study.add(every, runs_by="run", judge="judge")
        every.assign(copy="copy-" + every.run).to_csv(folder / "all.csv", index=False)
    for frame in frames:
        run = frame.run[0]
        if part != "systems":
            study.add(frame.drop(columns="truth"), run=run, judge="judge")
        if part == "systems" or frame is not frames[-1]:
            drawn = list(study.sample(LABELS, run=run).ids)
            study.label(frame.set_index("id").truth[drawn], annotator="simulated", run=run)
    (folder / "trueup.toml").write_text(f"{SETTINGS}[check]\n{gate}")
    for name, call in calls(part, frames).items():
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"| `trueup.{name}` | {wall:.2f} | {cpu:.2f} | | |", flush=True)


def main(names: Sequence[str]) -> None:
    if unknown := set(names) - {*COMMANDS, *SIZES}:
        known = ", ".join([*COMMANDS, *SIZES])
        raise SystemExit(f"No such part or size: {', '.join(unknown)}. Choose from {known}.")
    for part in [each for each in COMMANDS if each in names] or COMMANDS:
        for items, runs in [SIZES[each] for each in SIZES if each in names] or SIZES.values():
            print(f"\n{part}: {runs} runs of {items:,} items\n")
            print("| Command | Seconds | CPU seconds | Peak MB | Target |", flush=True)
            print("|---|--:|--:|--:|---|", flush=True)
            fill = {"old": f"r{runs - 1}", "budget": LABELS * runs}
            fill |= {"half": f"r1..r{runs // 2}", "rest": f"r{runs // 2 + 1}..r{runs - 1}"}
            with tempfile.TemporaryDirectory() as folder:
                in_own_process(build, Path(folder), part, items, runs)
                for command in COMMANDS[part]:
                    measure(folder, command.format(**fill), "")


if __name__ == "__main__":
    main(sys.argv[1:])
