"""Labelling only what changed between two versions: coverage, width and labels saved.

    python benchmarks/versions.py 400 [--data DIR] [PART OF A CASE'S NAME]

The truth of a simulated case is that of its traffic, and each repeat draws fresh runs from it.
Every interval should hold at least 93% of the time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import public_data

import trueup
from trueup.validation.table import carried
from trueup.validation.table.costs import parse_costs
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.versions import carry, with_round
from trueup.validation.validate import notes

COLUMNS = {"judge": "judge", "human": "human"}
SHOW = ["output"]
COSTS = {
    "unit": "USD",
    "decision": "action",
    "free": ["hold"],
    "cell": [{"decision": "send", "truth": 1, "cost": 1, "per": "amount"}],
}
ITEM_COLUMNS = ["id", "output", "amount", "action", "truth", "judge"]
TRAFFIC = 400_000


@dataclass(frozen=True)
class Case:
    """The old version fails on 20% of its items, and the judge has TPR 0.8 and TNR 0.9."""

    items: int = 2000
    changed: float = 0.2
    fails: float = 0.15  # of the changed outputs
    tpr: float = 0.8  # on those
    before: int = 200  # labels of the old version
    labels: int = 100  # against it
    decided: float = 0.0  # the share of unchanged outputs with another decision
    dropped: float = 0.0  # the share of ids that only one version has
    cluster: int = 1  # items that change and fail together
    fix: bool = False  # the engineer fixes just the labelled failures
    seen: bool = False  # and says so


CASES = {
    "a fifth changed": Case(),
    "a fifth changed, no earlier labels": Case(before=0),
    "a fifth changed, no new labels": Case(labels=0),
    "the new version fools the judge": Case(fails=0.4, tpr=0.1),
    "about 6 items changed": Case(changed=0.003, fails=0.6),
    "all changed": Case(changed=1.0),
    "nine tenths changed": Case(changed=0.9, fails=0.3, tpr=0.4),
    "decisions changed too": Case(changed=0.1, decided=0.1),
    "ids added and dropped": Case(dropped=0.1),
    "clusters of 5": Case(cluster=5),
    "labelled failures fixed, declared": Case(changed=0.1, fix=True, seen=True),
    "labelled failures fixed, not declared": Case(changed=0.05, fix=True),
}


def generator(seed: int, use: int) -> np.random.Generator:
    """For the data. `sample` is given the same seed, and itself uses [seed, round]."""
    return np.random.default_rng([seed, 0xDA7A, use])


def verdicts(truth, tpr, rng):
    return (rng.random(len(truth)) < np.where(truth, tpr, 0.1)).astype(int)


def versions(case: Case, size: int, rng) -> tuple[pd.DataFrame, pd.DataFrame]:
    def chance(share):
        return np.repeat(rng.random(size // case.cluster) < share, case.cluster)

    ids, truth = np.arange(size), chance(0.2)
    sends, changed, redone = rng.random(size) < 0.8, chance(case.changed), chance(case.fails)
    old = pd.DataFrame({"id": ids, "group": ids // case.cluster, "output": 0, "human": None})
    old["amount"] = rng.lognormal(0, 0.7, size)
    old["action"], old["truth"] = np.where(sends, "send", "hold"), truth.astype(int)
    old["judge"] = verdicts(truth, 0.8, rng)
    new = old.assign(
        output=changed.astype(int),
        truth=np.where(changed, redone, truth).astype(int),
        judge=np.where(changed, verdicts(redone, case.tpr, rng), old.judge),
        action=np.where(sends ^ (rng.random(size) < case.decided), "send", "hold"),
    )
    only = rng.random(size)
    return old[only >= case.dropped / 2], new[only <= 1 - case.dropped]


def figures(frame: pd.DataFrame) -> np.ndarray:
    cost = frame.truth * frame.amount * (frame.action == "send")
    return np.array([frame.truth.mean(), 1000 * cost.mean()])


def labelled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(human=frame.truth.where(frame.selected)) if "selected" in frame else frame


def against(old, new, labels, seed, seen=False, **options):
    """The comparison from `labels` more labels, drawn where the versions differ."""
    options |= COLUMNS | {"show": SHOW, "seen": seen, "seed": seed}
    if labels and (not new.output.equals(old.output) or "costs" in options):
        try:
            old, new = map(labelled, trueup.sample(new, labels, against=old, **options))
        except trueup.InputError as error:
            if "the same outputs" not in str(error) and "sample already" not in str(error):
                raise
    return trueup.compare(old, new, **options)


def apart(old, new, labels, seed):
    """The same from a sample of each version."""
    pairs = enumerate((old, new))
    runs = [
        labelled(trueup.sample(f, labels // 2, judge="judge", seed=2 * seed + i)) for i, f in pairs
    ]
    return trueup.compare(*runs, **COLUMNS, seed=seed)


def width(figure) -> float:
    return figure.high - figure.low


def repeat(case: Case, truths, seed: int) -> Iterator[tuple[bool, float]]:
    old, new = versions(case, case.items, generator(seed, 1))
    options = {"costs": COSTS, "cluster": "group" if case.cluster > 1 else None}
    if case.before:
        old = labelled(trueup.sample(old, case.before, judge="judge", seed=seed, **options))
    before, after = truths
    if case.fix:  # the fixed outputs are really better, so the truth moves with them
        fixed, unfixed = (old.human == 1).to_numpy(), figures(new)
        new.loc[fixed, ["output", "truth", "judge"]] = 2, 0, 0
        after = after + figures(new) - unfixed
    found = against(old, new, case.labels, seed, case.seen, **options)
    estimates = [
        each
        for part in (found, found.sides[1], found.sides[0])
        for each in (part.rate, part.cost_per_1000)
    ]
    for figure, truth in zip(estimates, [*(after - before), *after, *before], strict=True):
        yield figure.low <= truth <= figure.high, width(figure)


def coverage(name: str, case: Case, repeats: int) -> None:
    truths = [figures(each) for each in versions(case, TRAFFIC, np.random.default_rng(0))]
    held, widths = np.array([list(repeat(case, truths, seed)) for seed in range(repeats)]).T
    cells = [f"{share:.3f}" for share in held.mean(axis=1)]
    cells += [f"{each:.3f}" for each in np.median(widths[[0, 2]], axis=1)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def headline(repeats: int) -> None:
    """Only the rate is at stake, and neither version has a label yet."""
    widths = []
    for seed in range(repeats):
        old, new = versions(Case(), 2000, generator(seed, 2))
        widths.append([width(way(old, new, 100, seed).rate) for way in (apart, against)])
    plain, paired = np.median(widths, axis=0)
    print(
        f"Width of a difference from 100 labels, a fifth of 2,000 outputs changed: {plain:.3f} "
        f"from a sample of each run, {paired:.3f} with `against` (target 0.06)."
    )


def conala(repeats: int) -> None:
    """Each repeat draws as many inputs as the data has, with replacement. Good is 3 or more."""
    data = public_data.read("conala")
    data = data.assign(
        truth=(data.human >= 3) * 1, judge=(data.judge_gpt35_ref >= 3) * 1, human=None
    )
    runs = [data[data.run == name].set_index("id") for name in ("best-tranx", "best-tranx-rerank")]
    runs[1] = runs[1].loc[runs[0].index]
    truth = runs[1].truth.mean() - runs[0].truth.mean()
    print(f"conala: {(runs[0].output != runs[1].output).mean():.0%} of the outputs changed.")
    for way, labels in ((apart, 200), (against, 50), (apart, 400), (against, 100)):
        found = []
        for seed in range(repeats):
            rows = generator(seed, 3).integers(len(runs[0]), size=len(runs[0]))
            old, new = (
                run.iloc[rows].reset_index(drop=True).reset_index(names="id") for run in runs
            )
            rate = way(old, new, labels, seed).rate
            found.append((rate.low <= truth <= rate.high, width(rate)))
        held, widths = np.array(found).T
        print(
            f"  {way.__name__}, {labels} labels: width {np.median(widths):.3f}, "
            f"coverage {held.mean():.3f}"
        )


def chain(seed: int, content: bool) -> list[float]:
    """30 versions that are no better than the first, each kept only if its cost looked lower.

    Each changes a tenth of the outputs, or of the decisions. The team labels 30 more items against
    a new output, and 150 of the current version whenever trueup says that its labels are worn out.
    Gives the coverage and the estimates over the truth, for the traffic's cost and for the run's
    own, and then the labels used. The two differ, as choosing versions also fits the run's items.
    """
    rng, options = generator(seed, 4), COLUMNS | {"costs": COSTS, "seed": seed}
    kept = versions(Case(), 1000, rng)[0].assign(amount=1.0)
    kept = labelled(trueup.sample(kept, 150, **options))
    truth, results, labels = 1000 * 0.2 * 0.8, [], 150
    found = trueup.validate(kept, **options)
    for number in range(1, 31):
        fresh, new = versions(Case(), 1000, rng)[0], kept[ITEM_COLUMNS].assign(human=None)
        rows, names = rng.random(1000) < 0.1, ["truth", "judge"] if content else ["action"]
        new.loc[rows, names] = fresh.loc[rows, names]
        new.loc[rows & content, "output"] = number
        # One label is the least that `sample` draws. It also returns the carried ones.
        try:
            new = trueup.sample(new, 30 if content else 1, against=kept, show=SHOW, **options).new
        except trueup.InputError as error:
            if "sample already" not in str(error):
                raise
            tables = (
                LabelledTable(each, TableSpec(**COLUMNS, costs=parse_costs(COSTS)))
                for each in (kept, new)
            )
            new = with_round(carry(*tables, SHOW, None, False).new)
        new = labelled(new)
        labels += 30 if content else 1
        tried = trueup.validate(new, **options)
        if tried.counts.worn_out and tried.counts.not_sampled:
            new, labels = labelled(trueup.sample(new, 150, **options)), labels + 150
            tried = trueup.validate(new, **options)
        if (
            tried.cost_per_1000.value < found.cost_per_1000.value
            or tried.counts.worn_out > found.counts.worn_out
        ):
            kept, found = new, tried
        if number >= 5:
            cost, own = found.cost_per_1000, figures(kept)[1]
            results.append([(cost.low <= t <= cost.high, cost.value / t) for t in (truth, own)])
    return [*np.mean(results, axis=0).flat, labels]


def chains(repeats: int) -> None:
    print(f"\nChains of 30 versions, {repeats} repeats. The costs of versions 5 to 30:")
    for content, limit in product((False, True), (np.inf, carried.WORN_OUT)):
        with patch.object(carried, "WORN_OUT", limit), patch.object(notes, "WORN_OUT", limit):
            found = [chain(seed, content) for seed in range(repeats)]
        held, ratio, own_held, own_ratio, labels = np.mean(found, axis=0)
        print(
            f"  {'outputs' if content else 'decisions'} change, labels "
            f"{'wear out' if limit < np.inf else 'never wear out'}: {labels:.0f} labels. "
            f"Coverage of the traffic's cost {held:.3f}, of the run's {own_held:.3f}; "
            f"the estimates are {ratio:.2f} and {own_ratio:.2f} of those",
            flush=True,
        )


def main() -> None:
    repeats, part = public_data.repeats_and_part(__doc__, 400)
    if part in "headline":
        headline(repeats)
    if part in "conala" and public_data.available():
        conala(repeats)
    if part in "chains":
        chains(max(repeats // 10, 1))
    if cases := {name: case for name, case in CASES.items() if part in f"cases: {name}"}:
        print(f"\nCoverage in {repeats} repeats, and the median widths of two rates.\n")
        print(
            "| Case | Difference | Its cost | New rate | New cost | Old rate | Old cost "
            "| Width of the difference | Of the new rate |"
        )
        print("|---" * 9 + "|")
    for name, case in cases.items():
        coverage(name, case, repeats)


if __name__ == "__main__":
    main()
