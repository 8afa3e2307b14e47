"""How near the margin that `plan` predicts is to the one then obtained.

    python benchmarks/planning.py [REPEATS] [PART OF A POPULATION'S NAME] [--data DIR]

Each cell is the median of |predicted / obtained - 1| at 300 labels, with the median of the signed
error in brackets. Exits with 1 if any column's median is over 20%.
"""

import sys

import numpy as np
import pandas as pd
import public_data
from populations import populations

import trueup

TARGET = 0.2
PILOT, TOTAL = 60, 300
TOP_UPS = 5  # drawn for each plan
COSTS = {"cell": [{"truth": 1, "cost": 1, "per": "stakes"}]}


def labelled(frame, n, seed, options):
    human = "human" if "human" in frame else None
    frame = trueup.sample(frame, n, human=human, seed=seed, **options)
    return frame.assign(human=frame.truth.where(frame.selected))


def errors(frame, figure, repeats, **options):
    """Predicted over obtained, less 1. `frame` has `judge`, `truth` and `stakes`."""
    options |= {"judge": "judge", "costs": COSTS if figure == "cost" else None}

    def predicted(frame, labels, **more):
        plan = trueup.plan(frame, labels=labels, **options, **more)
        return getattr(plan, figure).curve[-1].margin

    def obtained(frame, labels, seeds):
        drawn = (labelled(frame, labels, seed, options) for seed in seeds)
        found = (getattr(trueup.validate(own, human="human", **options), figure) for own in drawn)
        return np.array([(each.high - each.low) / 2 for each in found])

    tpr, tnr = frame.judge[frame.truth == 1].mean(), 1 - frame.judge[frame.truth == 0].mean()
    fresh = obtained(frame, TOTAL, range(repeats * 3))
    later = []
    for seed in range(repeats):
        pilot, more = labelled(frame, PILOT, seed, options), TOTAL - PILOT
        seeds = range(seed * TOP_UPS, (seed + 1) * TOP_UPS)
        later += [*predicted(pilot, more, human="human", seed=seed) / obtained(pilot, more, seeds)]
    return {
        "No label, nothing known": predicted(frame, TOTAL) / fresh - 1,
        "No label, TPR and TNR known": predicted(frame, TOTAL, tpr=tpr, tnr=tnr) / fresh - 1,
        f"After {PILOT} labels": np.array(later) - 1,
    }


def row(name, found):
    cells = (f"{np.median(abs(e)):.0%} ({np.median(e):+.0%})" for e in found.values())
    return f"| {name} | {' | '.join(cells)} |"


def main(repeats, part):
    table = []
    for each in (each for each in populations() if part in each.name):
        frame = each.frame.rename(columns={"human": "truth"})
        for figure in ("rate", "cost"):
            table.append(errors(frame, figure, repeats, evidence=each.evidence))
            if len(table) == 1:
                print(f"| Population | {' | '.join(table[0])} |\n|---|---:|---:|---:|")
            print(row(f"{each.name}, {figure}", table[-1]), flush=True)
    pooled = {name: np.concatenate(own.to_list()) for name, own in pd.DataFrame(table).items()}
    print(row("All", pooled))
    return int(max(np.median(abs(e)) for e in pooled.values()) > TARGET)


if __name__ == "__main__":
    sys.exit(main(*public_data.repeats_and_part(__doc__, 10)))
