"""How often the gate on the judge's own change passes and fails, and how borrowing covers.

    python benchmarks/judge_gate.py [REPEATS] [PART OF A CASE'S NAME]

Two simulated versions answer 1,000 inputs. The judge has TPR 0.8 and TNR 0.9, and the margin is 3
points. Its mistakes follow the input on the share `alike` of them, and are drawn anew on the rest.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import public_data
from labelled_tables import table_of

from trueup.validation.compare.paired import Contrast, compared_runs
from trueup.validation.compare.uncorrected import BorrowedContrast, JudgeContrast
from trueup.validation.engine.analysis import analyse, analyse_table
from trueup.validation.engine.question import read
from trueup.validation.engine.rogan_gladen import Borrowed
from trueup.validation.gates.judge_change import on_judge_change
from trueup.validation.gates.thresholds import Gate

INPUTS, LABELS, MARGIN = 1000, 200, 0.03
CASES = {  # the true rise, and whether the judge sees the new failures
    "An equal version": (0.0, True),
    "The judge's change is the margin": (MARGIN / 0.7, True),
    "A 10-point rise": (0.1, True),
    "A 10-point rise that the judge cannot see": (0.1, False),
}


def versions(rng, rise, seen, alike):
    """5% of inputs go wrong, and 5% right, even between equal versions."""
    place, luck = rng.random((2, INPUTS))
    old, usual = place < 0.2, (place > 0.05) & (place < 0.25)
    new = usual | (place > 1 - rise)
    again = np.where(rng.random(INPUTS) < alike, luck, rng.random(INPUTS))
    labelled = np.where(np.arange(INPUTS) < LABELS, old, np.nan)
    sides = (old, luck, labelled), (new if seen else usual, again, np.nan)
    frames = (
        pd.DataFrame({"judge": (drawn < np.where(looks, 0.8, 0.1)) * 1, "human": human})
        for looks, drawn, human in sides
    )
    return [
        table_of(frame, judge="judge", human="human", sampling="random", positive=1)
        for frame in frames
    ]


def trial(seed, rise, seen, alike):
    old, new = versions(np.random.default_rng(seed), rise, seen, alike)
    base, own = compared_runs({"old": [old], "new": [new]}, True, seed=seed)
    gate = on_judge_change(Gate("q", "max_judge_rise", MARGIN), JudgeContrast(base, own))
    lender = analyse_table(old, seed=seed + 1)
    lent = Borrowed(lender.answers.positives, lender.draws("tpr"), lender.draws("tnr"))
    own = own.run("new", [analyse(read(new, borrow=lent), own.analyses[0].bootstrap)])
    own = replace(own, units=base.units)
    paired, apart = (kind(base, own).estimate("rate") for kind in (BorrowedContrast, Contrast))
    return {
        **{status: gate.status == status for status in ("pass", "fail", "inconclusive")},
        "covers the judge's": gate.estimate.low <= 0.7 * rise * seen <= gate.estimate.high,
        "wholly past": gate.estimate.low > MARGIN,
        "borrow covers": paired.low <= rise <= paired.high,
        "width": paired.high - paired.low,
        "unpaired": apart.high - apart.low,
    }


if __name__ == "__main__":
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    rows = {
        (name, alike): pd.DataFrame(trial(n, *case, alike) for n in range(repeats)).mean()
        for name, case in CASES.items()
        if part in name
        for alike in (0.0, 0.7)
    }
    print(pd.DataFrame(rows).T.rename_axis(["", "alike"]).round(3).to_string())
