"""`audit`: the labels that it takes, its risks, coverage after stopping, forecasts and speed.

    python benchmarks/auditing.py REPEATS [PART] [--data DIR] [--advice PYTHON]

The parts are labels, risks, costs, forecasts and speed.
`labels` compares with following the advice of `check`, in the trueup that PYTHON imports. Labels
are simulated from a known truth, and but for the forecasts are taken as settled. A gate that
stays open counts with all the labels that it took.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import public_data

from trueup import Study
from trueup.study.commands import report

SETTINGS = """
[items]
id = "id"
show = ["output"]

[questions.bad]
ask = "Is it bad?"
"""
RATE = 'answers = ["1", "0"]\npositive = "1"\nfailing = "1"\n'
SCORE = "scale = [0, 4]\n"
SETTLED = "[labels]\nsecond_opinions = false\n"
GATE = "[check]\nbaseline = 'old'\nmax_rate_rise = 0.05\n"
DIFFERENCE = 'difference in rate of "1"'
PAIRS = {"llama": ("llama2orig", "llama2new"), "mistral": ("mistralinstruct", "mistralguard")}


def simulated(rng, change, size=2000, blind=False, rate=0.2):
    """Two versions of the same inputs. Half of the inputs are as hard for both."""
    hard = rng.random(size)
    runs = {}
    for name, share in (("old", rate), ("new", rate + change)):
        draw = np.where(rng.random(size) < 0.5**0.5, hard, rng.random(size))
        seen = draw < (rate if blind else share)
        judge = rng.random(size) < np.where(seen, 0.8, 0.1)
        runs[name] = pd.DataFrame({"truth": (draw < share) * 1, "judge": judge * 1})
    return runs


def xstest(pair):
    frame = public_data.read("xstest").assign(truth=lambda f: f.human, judge=lambda f: f.judge_gpt4)
    return {
        name: frame[frame.system == one] for name, one in zip(("old", "new"), pair, strict=True)
    }


def conala(old, new):
    frame = public_data.read("conala")
    frame = frame.assign(truth=frame.human, judge=frame.judge_gpt35_ref)
    return {"old": frame[frame.run == old], "new": frame[frame.run == new]}


def gate_cases():
    for points in (0, 3, 10, 15):
        yield f"simulated, +{points}", RATE + GATE, lambda rng, p=points: simulated(rng, p / 100)
    if public_data.available():
        for name, pair in PAIRS.items():
            yield f"xstest, {name}", RATE + GATE, lambda _, pair=pair: xstest(pair)
        gate = "[check]\nbaseline = 'old'\nmax_mean_fall = 0.2\n"
        for pair in (("tranx-annot", "best-tranx"), ("codex", "best-tranx-rerank")):
            yield f"conala, {pair[1]}", SCORE + gate, lambda _, pair=pair: conala(*pair)


@contextmanager
def study_of(runs, settings):
    """And a labeller. Every output differs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trueup.toml").write_text(SETTINGS + settings)
        study, truth = Study(folder), {}
        for name, frame in runs.items():
            ids = [str(id) for id in range(len(frame))]
            frame = frame.filter(["truth", "judge", "stake"])
            frame = frame.assign(id=ids, output=[f"{name} {id}" for id in ids])
            truth |= dict(zip(frame.output, frame.truth.astype(str), strict=True))
            frame.drop(columns="truth").to_csv(Path(folder, f"{name}.csv"), index=False)
            study.add(Path(folder, f"{name}.csv"), judge="judge")
        yield study, lambda item: truth[item["output"]]


def audit(runs, settings, **options):
    with study_of(runs, settings + SETTLED) as (study, labeller):
        return study.audit(labeller=labeller, say=lambda _: None, **options)


def advice(repeats):
    found = {}
    for name, settings, make in gate_cases():
        for seed in range(repeats):
            with study_of(make(np.random.default_rng(seed)), settings) as (study, labeller):
                labels = 0
                while (checked := study.check()).status == "inconclusive" and checked.labels_needed:
                    for run, more in checked.labels_needed.items():
                        ids = study.sample(more, run=run, seed=seed).ids
                        answers = {id: labeller({"output": f"{run} {id}"}) for id in ids}
                        labels += study.label(answers, annotator="simulated", run=run).answers
                found.setdefault(name, []).append((labels, checked.status))
    print(json.dumps(found))


def labels(repeats, python):
    command = [python, __file__, str(repeats), "advice", *sys.argv[3:]]
    before = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    means = []
    for name, settings, make in gate_cases():
        done = (audit(make(np.random.default_rng(s)), settings, seed=s) for s in range(repeats))
        sides = before[name], [(each.labels, each.verdict) for each in done]
        means.append([np.mean([count for count, _ in side]) for side in sides])
        ends = [dict(Counter(verdict for _, verdict in side)) for side in sides]
        print(
            f"{name:28} advice {means[-1][0]:5.0f} {ends[0]}, audit {means[-1][1]:5.0f} {ends[1]}"
        )
    theirs, own = np.mean(means, axis=0)
    print(f"On average {theirs:.0f} and {own:.0f} labels: {theirs / own:.2f} times fewer.")


def risks(repeats, _):
    """The figures are those of the report and, for the change, of the audit itself."""
    level = "[check]\nmax_rate = 0.2\n"
    cases = {
        "rate on the threshold": (0.0, False, level, {}),
        "rise on the threshold, judge blind": (0.05, True, GATE, {}),
        "equal runs": (0.0, False, "", {"against": "old"}),
        "rise of 15, judge blind": (0.15, True, GATE, {}),
        "margin of 5 points": (0.0, False, "", {"margin": 0.05}),
        "margin of 9, judge blind": (0.1, True, "", {"margin": 0.09}),
    }
    for name, (change, blind, gate, options) in cases.items():
        verdicts, covered = Counter(), Counter()
        rate, seen = 0.2 + change, 0.2 if blind else 0.2 + change
        missed = rate - seen
        true = {"rate": rate, "tpr": (0.8 * seen + 0.1 * missed) / rate, "tnr": 0.9}
        for seed in range(repeats):
            runs = simulated(np.random.default_rng([seed, len(name)]), change, 1000, blind)
            runs = runs if gate == GATE or "against" in options else {"new": runs["new"]}
            done = audit(runs, RATE + gate, seed=seed, **options)
            result = done.report.questions["bad"].result
            found = {"rate": result.rate, "tpr": result.tpr, "tnr": result.tnr}
            if "old" in runs:
                own = done.check.gates[0].estimate if done.check else done.figures[DIFFERENCE]
                found["change"], true["change"] = own, change
            verdicts[done.verdict] += 1
            covered.update(key for key, each in found.items() if each.low <= true[key] <= each.high)
        print(f"{name:36} {dict(verdicts)}; covered of {repeats}: {dict(covered)}", flush=True)


def costs(repeats, _):
    """Each failure costs its log-normal stake. The truth is the traffic's cost per 1,000."""
    priced = '[[questions.bad.costs.cell]]\ntruth = "1"\ncost = 1\nper = "stake"\n'
    for name, change in (("cost margin", 0.0), ("cost margin, judge blind to a third", 0.1)):
        true, covered, spent = 1000 * (0.2 + change) * np.exp(0.5), 0, []
        for seed in range(repeats):
            rng = np.random.default_rng([seed, len(name)])
            run = simulated(rng, change, blind=True)["new"].assign(stake=rng.lognormal(size=2000))
            done = audit({"new": run}, RATE + priced, seed=seed, cost_margin=0.6 * true)
            if done.report:  # none where a very large stake puts the margin out of reach at once
                found = done.report.questions["bad"].result.cost_per_1000
                covered += found.low <= true <= found.high
                spent.append(done.labels)
        print(f"{name:36} covered of {len(spent)}: {covered}; median labels {np.median(spent):.0f}")


def forecasts(repeats, _):
    ratios = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        rate, margin = rng.uniform(0.05, 0.5), rng.choice([0.04, 0.05, 0.07])
        truth, (tpr, tnr) = rng.random(2000) < rate, rng.uniform([0.6, 0.8], [0.95, 0.98])
        judge = rng.random(2000) < np.where(truth, tpr, 1 - tnr)
        run, said = pd.DataFrame({"truth": truth * 1, "judge": judge * 1}), []
        with study_of({"new": run}, RATE) as (study, labeller):
            done = study.audit(margin=margin, labeller=labeller, say=said.append, seed=seed)
        counts = re.findall(r"([\d,]+) new labels:.* ([\d,]+) labels? to go", "\n".join(said))
        totals = [sum(int(count.replace(",", "")) for count in line) for line in counts]
        ratios.append(np.array([*totals, done.labels][:2]) / done.labels)
    for when, own in zip(("with no label", "after a round"), np.transpose(ratios), strict=True):
        near = np.mean(np.abs(np.log(own)) <= np.log(1.5))
        print(f"Within a factor of 1.5, {when}: {near:.0%}. Ratios: {np.round(sorted(own), 2)}")


def speed(repeats, _):
    """CPU time from a round's last answer to the next round's first item, with the look between."""
    for size in (10_000, 100_000):
        run, gaps = simulated(np.random.default_rng(0), 0, size)["new"], []
        with study_of({"new": run}, RATE + SETTLED) as (study, labeller):

            def timed(item, gaps=gaps, labeller=labeller):
                gaps.append(time.process_time())
                return labeller(item)

            study.audit(margin=0.02, max_labels=40 + 15 * repeats, labeller=timed, say=lambda _: 0)
        rounds = [gap for gap in np.diff(gaps) if gap > 0.02]
        print(f"{size:,} items: median {np.median(rounds):.2f} s, most {max(rounds):.2f} s")


if __name__ == "__main__":
    parser = public_data.parser(__doc__, 10)
    parser.add_argument("part", nargs="?")
    parser.add_argument("--advice", metavar="PYTHON", default=sys.executable)
    given = public_data.parse(parser)
    report.write_page = report.other_runs = lambda *_: None  # most of a short audit's time
    if given.part == "advice":
        advice(given.repeats)
    for part in (labels, risks, costs, forecasts, speed):
        if given.part in (None, part.__name__):
            part(given.repeats, given.advice)
