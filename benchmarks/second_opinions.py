"""Coverage when labels can be wrong, before and after second opinions.

    python benchmarks/second_opinions.py [REPEATS] [PART OF A CASE'S NAME] [--data DIR]

Each repeat draws a run of 5,000 items, and one person labels 400. The sample and the checks are
drawn as a study draws them, and a third person settles ties. Intervals are held to the
settled figures: those with every item's label settled in that way. Mistakes cost $200 and $20,000.
`over truth` is the settled cost over the true one: what two people get wrong together.
Exits with 1 if a target is missed.
"""

import sys
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
import pandas as pd
import public_data

import trueup
from trueup.data import demo
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import sample_for
from trueup.validation.sampling.checks import check_chances
from trueup.validation.table.checks import Checks, slip_rate
from trueup.validation.table.spec import LabelledTable, TableSpec

ITEMS, LABELS = 5000, 400
CHEAP, DEAR = 200, 20_000
FIGURES = ("cost_per_1000", "rate", "tpr", "tnr")


class Case(NamedTuple):
    frame: pd.DataFrame  # `judge`, `agent`, and the answers of people: `one`, `two`, `three`
    dear: int  # the true answer on which the agent's mistake is dear
    covers_before: bool = False  # there is a target for the intervals before any check


def simulated(slips, rate=0.1, hard=0.0):
    """The costs guide's first agent. People slip on a share `hard` of the judge's errors."""
    rng, size = np.random.default_rng(0), 200_000
    truth = rng.random(size) < rate
    judge, agent = (truth ^ (rng.random(size) < np.where(truth, 0.1, 0.05)) for _ in range(2))
    chance = np.where(judge != truth, hard or slips, slips)
    people = {name: truth ^ (rng.random(size) < chance) for name in ("one", "two", "three")}
    return pd.DataFrame({"truth": truth, "judge": judge, "agent": agent, **people}).astype(int)


def cases():
    yield "no slips", Case(simulated(0), 1)
    for slips in (0.01, 0.03, 0.1):
        yield f"{slips:.0%} slips", Case(simulated(slips), 1, slips == 0.03)
    yield "3% slips, rate 2%", Case(simulated(0.03, rate=0.02), 1, True)
    yield "2% slips, 25% on hard items", Case(simulated(0.02, hard=0.25), 1)
    if not public_data.available():
        return
    for name, judge, agent in (
        ("nq301", "judge_gpt4", "judge_exact_match"),
        ("xstest", "judge_gpt4", "judge_string_match"),
    ):
        frame = public_data.read(name).dropna(subset=[judge, "human_1", "human_2"])
        for one, two in (("human_1", "human_2"), ("human_2", "human_1")):
            names = {judge: "judge", agent: "agent", one: "one", two: "two", "human": "three"}
            own = frame[list(names)].rename(columns=names).astype(int)
            yield f"{name}, {one} first", Case(own, 0)
    frame, rng = (
        public_data.read("conala").dropna(subset="judge_gpt35_ref"),
        np.random.default_rng(0),
    )
    grades = frame.filter(regex=r"^grader").to_numpy()
    three = np.array([rng.permutation(row[~np.isnan(row)])[:3] for row in grades])
    own = pd.DataFrame(three >= 3, columns=["one", "two", "three"])  # a grade of 3 or 4 is useful
    own["judge"] = frame.judge_gpt35_ref.to_numpy() >= 3
    own["agent"] = frame.codebertscore_f1.to_numpy() >= 0.9
    yield "conala", Case(own.astype(int), 0)


def checked(table, rng):
    """The labels after every check that a study would ask for, and the further answers."""
    frame, checks = table.frame, Checks.none(len(table.frame))
    turn, first = rng.random(len(frame)), frame.human
    while True:
        chance = check_chances(table.with_frame(frame).with_sample(checks=checks))
        done = turn < chance
        if np.array_equal(chance, checks.chance, equal_nan=True):
            break
        frame = frame.assign(human=first.mask(done, frame.settled))
        rate = slip_rate((frame.human != first)[done], chance[done])
        checks = Checks(first.to_numpy(object), chance, done, done, np.full(len(frame), rate))
    return frame.assign(**checks.columns("human")), done @ (1 + (frame.one != frame.two))


def figures(frame, truth, dear):
    wrong = frame.agent != truth
    cost = 1000 * np.mean(wrong * np.where(truth == dear, DEAR, CHEAP))
    return cost, truth.mean(), frame.judge[truth == 1].mean(), 1 - frame.judge[truth == 0].mean()


def measure(case, repeats):
    frame, dear, _ = case
    frame = frame.assign(settled=frame.one.where(frame.one == frame.two, frame.three))
    real = figures(frame, frame.settled, dear)
    cells = [{"decision": 1 - y, "truth": y, "cost": DEAR if y == dear else CHEAP} for y in (0, 1)]
    options = {"judge": "judge", "costs": {"decision": "agent", "cell": cells}}
    aims = [SampleAim(TableSpec.of(each)) for each in ({"judge": "judge"}, options)]
    found, answers = [], []
    for seed in range(repeats):
        run = frame.sample(ITEMS, replace=True, random_state=seed, ignore_index=True)
        run = sample_for(run, LABELS, aims, seed=seed)
        run["human"] = run.one.where(run.selected)
        table = LabelledTable(run, TableSpec.of({"human": "human", **options}))
        after, more = checked(table, np.random.default_rng([seed, 1]))
        results = (
            trueup.validate(each, human="human", slips=slips, seed=seed, **options)
            for each, slips in ((run, 0.03), (after, None))
        )
        found.append([[astuple(getattr(each, name)) for name in FIGURES] for each in results])
        answers.append(more / LABELS)
    value, low, high = np.moveaxis(found, -1, 0)
    before, after = ((low <= real) & (real <= high)).mean(axis=0)
    return {
        "before: cost": before[0],
        "before: rate": before[1],
        **dict(zip(("cost", *FIGURES[1:]), after, strict=True)),
        "cost before": value[:, 0, 0].mean() / real[0],
        "cost after": value[:, 1, 0].mean() / real[0],
        "answers": np.mean(answers),
        "cost width": (high - low)[:, 1, 0].mean() / real[0],
        "rate width": (high - low)[:, 1, 1].mean(),
        "over truth": real[0] / figures(frame, frame.truth, dear)[0]
        if "truth" in frame
        else np.nan,
    }


def demo_widening(repeats):
    """How much wider the demo's rate is before any check, with its 200 labels."""
    frame, truth, said = pd.DataFrame(demo.contacts(1)), demo.truth(), demo.recorded("first")
    frame["judge"] = [said[id].answer for id in frame.id]
    frame["truth"] = [truth[id][0] for id in frame.id]
    options, widths = {"judge": "judge", "positive": "yes"}, []
    for seed in range(repeats):
        run = trueup.sample(frame, 200, seed=seed, **options)
        run["human"] = run.truth.where(run.selected)
        rates = (trueup.validate(run, human="human", slips=s, **options).rate for s in (0, 0.03))
        widths.append([rate.high - rate.low for rate in rates])
    settled, unchecked = np.mean(widths, axis=0)
    return unchecked / settled - 1


def main():
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    chosen = {name: case for name, case in cases() if part in name}
    rows, missed = {name: measure(case, repeats) for name, case in chosen.items()}, []
    for name, row in rows.items():
        before = min(row["before: cost"], row["before: rate"]) if chosen[name].covers_before else 1
        met = {
            "coverage of 93%": min(row[each] for each in ("cost", *FIGURES[1:])) >= 0.93,
            "cost within 15%": abs(row["cost after"] - 1) <= 0.15,
            "answers": row["answers"] <= (0.15 if name == "no slips" else 1 / 3),
            "coverage of 90% before checks": before >= 0.9,
        }
        missed += [f"{name}: {target}" for target, ok in met.items() if not ok]
    print(pd.DataFrame(rows).T.round(3).to_string())
    if not part:
        print(f"Before checks, the demo's rate is {(wider := demo_widening(30)):.1%} wider.")
        missed += ["the demo's width"] if wider > 0.1 else []
    print(f"{repeats} repeats. Missed: {'; '.join(missed) or 'nothing'}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
