"""How often `improve` says "better" when no prompt can be: the labels are coin flips.

    python benchmarks/improve_errors.py [REPEATS] [ATTEMPTS]

Each repeat is a new study of 1,000 items and 150 labels. Each prompt gives its own random verdicts,
so the search always has noise to fit. `improve` is run ATTEMPTS times with other seeds, on the same
test labels. Only the model calls are simulated. Exits with 1 if any attempt says "better" in over
5% of the studies.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import trueup
from trueup.core.questions import digest
from trueup.core.records import Verdict
from trueup.judges.replies import WRITTEN

TARGET = 0.05
SETTINGS = """\
labels.second_opinions = false

[items]
id = "id"
show = ["text"]

[questions.bad]
ask = "Is it bad?"
answers = ["yes", "no"]
positive = "yes"
model = "openai/simulated"
"""


def guess(judge, items, **_):
    for name, record in items:
        coin = int(digest(judge.fingerprint, record["text"]), 16) % 2
        yield name, Verdict("yes" if coin else "no", price=0.0)


def rewrite(task, items, **_):
    for name, record in items:
        yield name, Verdict(WRITTEN, json.dumps({"guidance": f"Rule {digest(record['text'])}."}))


def answer(judge, items, **_):
    return (rewrite if WRITTEN in judge.question.answers else guess)(judge, items)


def attempts(seed: int, times: int) -> list:
    """The results of `improve` on one study."""
    ids = [f"s{seed}-{n}" for n in range(1000)]
    truth = pd.Series(np.random.default_rng(seed).choice(["yes", "no"], len(ids)), ids)
    with (
        TemporaryDirectory() as name,
        patch("trueup.judges.grade", guess),
        patch("trueup.judges.replay.grade", answer),
        patch("trueup.judges.retirement", return_value=None),
    ):
        folder = Path(name)
        (folder / "trueup.toml").write_text(SETTINGS)
        pd.DataFrame({"id": ids, "text": ids}).to_csv(folder / "items.csv", index=False)
        study = trueup.Study(folder)
        study.add(folder / "items.csv")
        study.judge()
        study.label(truth[list(study.sample(150, seed=seed).ids)], annotator="simulated")
        return [study.improve(seed=attempt) for attempt in range(times)]


def main(repeats: int = 400, times: int = 3) -> int:
    studies = [attempts(seed, times) for seed in range(repeats)]
    said = np.array([[each.verdict == "better" for each in study] for study in studies])
    rows = {
        "A new judge won on dev, first attempt": sum(bool(study[0].new) for study in studies),
        '"better" at the first attempt': said[:, 0].sum(),
        f'"better" at any of {times} attempts': said.any(axis=1).sum(),
    }
    for name, hits in rows.items():
        low, high = binomtest(int(hits), repeats).proportion_ci()
        print(f"{name}: {hits} of {repeats}, {hits / repeats:.1%} ({low:.1%}-{high:.1%})")
    return int(said.any(axis=1).mean() > TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
