"""Commands on studies with many questions, evidence columns, judges, items or runs.

    python benchmarks/commands_speed.py [CASE ...]    # questions evidence judges export weeks

Each command is timed as a whole process. The items, verdicts and labels are simulated.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from million import measure

from trueup import Study

QUESTION = """
[questions.{}]
ask = "Is it bad in the way called {}?"
answers = ["yes", "no"]
positive = "yes"
costs.cell = [{{ truth = "yes", cost = 0.1, per = "value" }}]
"""


def build(
    folder: Path,
    items: int = 10_000,
    questions: int = 1,
    evidence: int = 1,
    judges: int = 1,
    runs: int = 1,
    labels: int = 300,
) -> None:
    """A study whose ids recur in each run. A fifth of the texts change from one run to the next."""
    rng, asked = np.random.default_rng(0), [f"q{n}" for n in range(questions)]
    columns = [f"e{n}" for n in range(evidence)]
    settings = f'[items]\nid = "id"\nshow = ["text"]\nevidence = {columns}\n'
    tables = "".join(QUESTION.format(q, q) for q in asked)
    # Labels carry only once the study is built, which keeps the building quick.
    (folder / "trueup.toml").write_text(f"{settings}carry_labels = false\n{tables}")
    study, ids = Study(folder), [f"item-{n}" for n in range(items)]
    bad = pd.DataFrame(False, ids, asked)
    frame = pd.DataFrame({"id": ids, "text": "", "value": rng.lognormal(5, 1, items).round(2)}, ids)
    for week in range(runs):
        run, new = f"w{week + 1}", frame.index[rng.random(items) < (0.2 if week else 1)]
        frame.loc[new, "text"] = [f"Order {id} left in {run}. " * 20 for id in new]
        bad.loc[new] = rng.random((len(new), questions)) < 0.15
        signs = {e: (rng.normal(size=items) + 0.2 * bad["q0"]).round(3) for e in columns}
        said = {
            f"{q}_j{n}": np.where(bad[q] ^ (rng.random(items) < 0.1 + n / 200), "yes", "no")
            for q in asked
            for n in range(judges)
        }
        rows = pd.concat([frame, pd.DataFrame(signs | said, ids)], axis=1)
        for q in asked:
            study.add(rows, run=run, question=q, judge=[f"{q}_j{n}" for n in range(judges)])
        drawn = list(study.sample(labels, run=run, seed=week).ids)
        for q in asked:
            answers = bad.loc[drawn, q].map({True: "yes", False: "no"})
            study.label(answers, annotator="simulated", run=run, question=q)
    (folder / "trueup.toml").write_text(settings + tables)


def cases(names: Sequence[str]) -> Iterator[tuple[dict[str, int], dict[str, str]]]:
    """Each study's sizes, and its commands with their targets."""
    judged = dict.fromkeys(["compare --judges", "history"], "8 s")
    known = {
        "questions": [({"questions": 30, "items": 2000}, {"report": "8 s", "plan": "8 s"})],
        "evidence": [({"evidence": 100}, {"plan": "8 s"})],
        "judges": [({"judges": count}, judged) for count in (2, 20)],
        "export": [({"items": 200_000}, {"export all.csv": "4 s", "export all.xlsx": "25 s"})],
        "weeks": [
            (
                {"runs": 52, "items": 1000, "labels": 30},
                dict.fromkeys(["report", "status", "sample 30"], ""),
            )
        ],
    }
    if unknown := set(names) - known.keys():
        raise SystemExit(f"No such case: {', '.join(unknown)}. Choose from {', '.join(known)}.")
    for name in names or known:
        yield from known[name]


def in_own_process(build: Callable[..., None], *arguments: object) -> None:
    """A child's peak memory starts from its parent's, so the parent must not build a study."""
    builder = get_context("spawn").Process(target=build, args=arguments)
    builder.start()
    builder.join()
    if builder.exitcode:
        raise SystemExit("The study could not be built.")


def main(names: Sequence[str]) -> None:
    for sizes, commands in cases(names):
        print(f"\n{sizes}\n\n| Command | Seconds | CPU seconds | Peak MB | Target |")
        print("|---|--:|--:|--:|---|", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            in_own_process(partial(build, **sizes), Path(folder))
            for command, target in commands.items():
                measure(folder, command, target)


if __name__ == "__main__":
    main(sys.argv[1:])
