"""Second opinions through a whole study: `sample`, `label` until nothing waits, and `report`.

    python benchmarks/second_opinions_study.py [REPEATS] [ITEMS] [LABELS]

Simulated people slip independently. A wrong "no" of the agent is rare, and costs 100 times a wrong
"yes". Intervals are held to the truth. `waves` counts the rounds of checks. The last column is the
CPU time of the first `label`, which stores the labels and draws their checks.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import trueup

SETTINGS = """
[items]
id = "id"
show = ["text"]

[questions.q]
ask = "Is it so?"
answers = ["yes", "no"]
positive = "yes"
costs.decision = "agent"
costs.cell = [
    { decision = "yes", truth = "no", cost = 200 },
    { decision = "no", truth = "yes", cost = 20000 },
]
"""


def once(seed: int, slips: float, items: int, labels: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth = rng.random(items) < 0.3
    judge, agent = (rng.random(items) < np.where(truth, *p) for p in ((0.9, 0.08), (0.93, 0.1)))
    words = np.array(["no", "yes"])
    frame = pd.DataFrame({"judge": words[judge * 1], "agent": words[agent * 1]})
    with TemporaryDirectory() as folder:
        Path(folder, "trueup.toml").write_text(SETTINGS)
        study = trueup.Study(folder)
        study.add(frame.assign(id=frame.index, text=frame.index), run="a", judge="judge")
        waiting, asked, times = study.sample(labels, seed=seed).ids, [], []
        while waiting:
            said = truth[list(map(int, waiting))] ^ (rng.random(len(waiting)) < slips)
            answers, start = dict(zip(waiting, words[said * 1], strict=True)), time.process_time()
            waiting = study.label(answers, annotator=f"person {len(asked)}").ids
            asked.append(len(answers))
            times.append(time.process_time() - start)
        result = study.report(html=None).questions["q"].result
    cost = 200 * (agent & ~truth).sum() + 20_000 * (truth & ~agent).sum()
    true = {"cost": cost, "rate": truth.mean(), "tpr": judge[truth].mean()}
    true["tnr"] = 1 - judge[~truth].mean()
    found = {name: getattr(result, name) for name in true}
    return {
        **{name: found[name].low <= value <= found[name].high for name, value in true.items()},
        "cost over true": result.cost.value / cost,
        "more answers": sum(asked) / labels - 1,
        "waves": len(asked) - 1,
        "seconds": times[0],
    }


def main(repeats: int = 100, items: int = 4000, labels: int = 400) -> None:
    rows = {
        f"{slips:.0%} slips": pd.DataFrame(
            once(seed, slips, items, labels) for seed in range(repeats)
        ).mean()
        for slips in (0, 0.03)
    }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
