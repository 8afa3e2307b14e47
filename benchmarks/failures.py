"""`failures`: segments found and falsely found, the coverage of kinds, public data, and speed.

    python benchmarks/failures.py [REPEATS] [segments|kinds|public|speed] [--data DIR]

A simulated run has 3,000 items and 150 labels, and a judge with a TPR of 85% and a TNR of 92%.
Its 40 segments are 8 columns of 5 values, or one column of 40. Exits with 1 if a target is missed.
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import public_data

import trueup
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.failures.kinds import Kinds
from trueup.validation.failures.segments import Candidates, Loss, search, suspected
from trueup.validation.sampling.aims import SampleAim
from trueup.validation.sampling.api import sample_for
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.validate.reasons import with_reasons

ITEMS, LABELS = 3000, 150
FOUND, FALSELY, COVERAGE, SECONDS = 0.8, 0.05, 0.93, 8
SPEC = {"judge": "judge", "positive": "fail", "answers": ("fail", "pass"), "failing": ("fail",)}
CATEGORIES = {"common": 0.6, "rarer": 0.3, "rare": 0.1}
SETTINGS = """labels.second_opinions = false
[items]
id = "id"
show = ["text"]
[questions.q]
ask = "Did it fail?"
answers = ["fail", "pass"]
positive = "fail"
failing = "fail"
"""


def answers(failed):
    return np.where(failed, "fail", "pass")


def run_of(rng, columns, values, *, rate=0.15, alarms=0.08, items=ITEMS):
    """`rate` and `alarms` (1 - TNR) are those of the segment c0 = v0."""
    codes = rng.integers(values, size=(columns, items))
    frame = pd.DataFrame(
        {f"c{n}": np.char.add("v", own.astype(str)) for n, own in enumerate(codes)}
    )
    failed = rng.random(items) < np.where(codes[0] == 0, rate, 0.15)
    flagged = rng.random(items) < np.where(failed, 0.85, np.where(codes[0] == 0, alarms, 0.08))
    return frame.assign(judge=answers(flagged), truth=answers(failed))


def labelled(frame, spec, seed, labels=LABELS, segments=()):
    drawn = sample_for(frame, labels, [SampleAim(spec, segments=segments)], seed=seed)
    drawn["human"] = drawn["truth"].where(drawn["selected"])
    return LabelledTable(drawn, spec).with_spec(human="human")


def findings(frame, columns, seed, *, aimed=False, labels=LABELS):
    found, spec, segments = Candidates.of(frame[columns]), TableSpec(**SPEC), ()
    if aimed:
        loss = Loss.of_agent(analyse_table(LabelledTable(frame, spec)), "")
        segments = [frame.index[found.rows(at)] for at in suspected(found, loss.by_judge(found))]
    table = labelled(frame, spec, seed, labels, segments)
    where = search(found, Loss.of_agent(analyse_table(table, seed=seed), ""))
    return {(each.column, each.value) for each in where.confirmed.values()}


def segments(repeats):
    for columns, values, aimed in ((8, 5, False), (1, 40, False), (1, 40, True)):
        names, hits, false = [f"c{n}" for n in range(columns)], 0, 0
        for seed in range(repeats):
            rng = np.random.default_rng([seed, columns])
            worse = run_of(rng, columns, values, rate=0.5)
            hits += ("c0", "v0") in findings(worse, names, seed, aimed=aimed)
            biased = run_of(rng, columns, values, alarms=0.4)
            false += bool(findings(biased, names, seed, aimed=aimed))
        name = f"{columns} x {values}" + ", --aim segments" * aimed
        print(f"{name}: found {hits / repeats:.0%}; with only a biased judge {false / repeats:.1%}")
        yield hits / repeats >= FOUND and false / repeats <= FALSELY


def kinds(repeats):
    """Against the whole population, since an interval is for traffic like the run."""
    rng, covered = np.random.default_rng(0), defaultdict(int)
    whole = run_of(rng, 1, 5, items=200_000)
    failed, size = whole["truth"] == "fail", len(whole)
    whole["value"] = rng.lognormal(3, 1, size)
    whole["why"] = rng.choice(list(CATEGORIES), size, p=list(CATEGORIES.values()))
    whole["agent"] = answers(rng.random(size) < np.where(failed, 0.7, 0.1))
    cells = [
        {"name": "miss", "decision": "pass", "truth": "fail", "cost": 1, "per": "value"},
        {"name": "alarm", "decision": "fail", "truth": "pass", "cost": 5},
    ]
    flat = parse_costs({"cell": [{"truth": "fail", "cost": 1, "per": "value"}]})
    by_cell = TableSpec(
        **SPEC | {"failing": ()}, costs=parse_costs({"decision": "agent", "cell": cells})
    )
    real = {name: (failed & (whole["why"] == name), whole["value"]) for name in CATEGORIES}
    real["miss"] = failed & (whole["agent"] == "pass"), whole["value"]
    real["alarm"] = ~failed & (whole["agent"] == "fail"), 5
    listed = defaultdict(int)
    for seed in range(repeats):
        frame = whole.sample(ITEMS, random_state=seed).reset_index(drop=True)
        found = Kinds.by_cell(analyse_table(labelled(frame, by_cell, seed), seed=seed)).ranked()[0]
        table = labelled(frame, TableSpec(**SPEC, costs=flat), seed)
        given = with_reasons(table, None, frame["why"].where(table.frame["human"] == "fail"))
        found += Kinds.by_reason(analyse_table(table, seed=seed), given, [*CATEGORIES]).ranked()[0]
        for kind in found:
            held, price = real[kind.name]
            listed[kind.name] += 1
            for figure, true in (("rate", held), ("cost_per_1000", 1000 * held * price)):
                estimate = getattr(kind, figure)
                covered[kind.name, figure] += estimate.low <= true.mean() <= estimate.high
    for (name, figure), count in sorted(covered.items()):
        print(f"{name}, {figure}: {count / listed[name]:.1%} of {listed[name]}")
        yield count / listed[name] >= COVERAGE


def public(repeats):
    """A finding agrees if all the labels put its segment above the other items."""
    sets = {
        "xstest": ("judge_gpt4", 1, ["segment", "prompt_is_safe"]),
        "devai": ("judge_agent", 0, ["segment"]),
    }
    for name, (judge, failing, columns) in sets.items() if public_data.available() else ():
        data = public_data.read(name).dropna(subset=["human", judge]).reset_index(drop=True)
        failed = data["human"] == failing
        frame = data[columns].astype(str).assign(judge=answers(data[judge] == failing))
        frame["truth"] = answers(failed)
        every = findings(frame, columns, 0, labels=len(frame))
        some = [findings(frame, columns, seed, labels=300) for seed in range(repeats)]
        found = [each for own in some for each in own]
        above = [failed[frame[c] == v].mean() > failed[frame[c] != v].mean() for c, v in found]
        print(
            f"{name}: all labels confirm {len(every)} segments; 300 labels confirm "
            f"{len(found) / repeats:.1f}. Of {len(found)} findings, {sum(above)} agree."
        )
        yield all(above)


def speed(_):
    rng = np.random.default_rng(0)
    for items in (10_000, 100_000):
        frame = run_of(rng, 25, 8, rate=0.5, items=items)
        amounts = {f"x{n}": rng.lognormal(3, 1, items).round(2) for n in range(22)}
        days = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(10**7, size=items), "s")
        frame = frame.assign(
            id=frame.index.astype(str), text="An output. " * 10, at=days, **amounts
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "trueup.toml").write_text(SETTINGS)
            frame.drop(columns="truth").to_csv(Path(folder, "run.csv"), index=False)
            study = trueup.Study(folder)
            study.add(Path(folder, "run.csv"), judge="judge")
            truths = {id: frame["truth"][int(id)] for id in study.sample(LABELS).ids}
            study.label(truths, annotator="simulated")
            began = time.process_time()
            found = trueup.Study(folder).failures().questions["q"]
            seconds = time.process_time() - began
        print(f"{items:,} items, 50 columns, {found.searched} segments: {seconds:.1f} CPU seconds")
        yield seconds < SECONDS


if __name__ == "__main__":
    repeats, part = public_data.repeats_and_part(__doc__, 300)
    parts = [each for each in (segments, kinds, public, speed) if part in each.__name__]
    met = [one for each in parts for one in each(repeats)]
    sys.exit(not all(met))
