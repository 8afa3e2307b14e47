"""Studies as they really go, each simulated on items whose truth is known.

A case takes a random generator and returns its figures, each as (estimate, true value).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import public_data
from labelled_tables import table_of
from messy_steps import PRICED, SIZE, Figures, check, items, label, reveal, score, seed
from numpy.random import Generator
from scipy.special import expit

from trueup import Estimate
from trueup.core.records import PART_SHARES, SEEN
from trueup.validation.validate.agreement import agreement
from trueup.validation.validate.api import validate_tables

CASES: dict[str, Callable[[Generator], Figures]] = {}
REAL: set[str] = set()  # the cases that read public data


def case(name: str, real: bool = False) -> Callable:
    def register(function: Callable) -> Callable:
        CASES[name] = function
        if real:
            REAL.add(name)
        return function

    return register


@case("Three rounds, each aimed by the last")
def top_up(rng):
    frame = items(rng)
    for _ in range(3):
        frame = label(frame, rng, 40, evidence=["hard"])
    return score(check(frame, rng, evidence=["hard"]), frame)


@case("A batch left half done")
def half_done(rng):
    frame = label(items(rng), rng, 200, done=80)
    return score(check(frame, rng), frame)


@case("Half done, then topped up")
def half_done_then_top_up(rng):
    frame = label(label(items(rng, 600), rng, 200, done=50), rng, 60)
    return score(check(frame, rng), frame)


@case("A round never started, then another")
def untouched_round(rng):
    frame = label(label(items(rng, 1000), rng, 150, done=0), rng, 100)
    return score(check(frame, rng), frame)


@case("Worse items added after the sample")
def added(rng):
    frame = pd.concat([label(items(rng), rng, 100), items(rng, 400, odds=1)], ignore_index=True)
    return score(check(frame, rng), frame)


@case("Worse items added, then topped up")
def added_then_top_up(rng):
    frame = pd.concat([label(items(rng), rng, 80), items(rng, 2000, odds=0)], ignore_index=True)
    frame = label(frame, rng, 60)
    return score(check(frame, rng), frame)


@case("Judge edited after the sample")
def edited(rng):
    frame = label(items(rng), rng, 120)
    frame["judge"] = (frame.truth ^ (rng.random(SIZE) < 0.08)) * 1.0
    return score(check(frame, rng), frame)


@case("Hard items left unjudged")
def unjudged(rng):
    frame = items(rng)
    frame.loc[rng.random(SIZE) < np.where(frame.hard, 0.6, 0.01), "judge"] = np.nan
    frame = label(frame, rng, 100)
    return score(check(frame, rng), frame)


@case("The judge's misses are skipped")
def skips(rng):
    frame = label(items(rng), rng, 200)
    chance = np.where(frame.truth > frame.judge, 0.7, 0.01)
    skipped = frame.selected & (rng.random(SIZE) < chance)
    frame["human"] = frame.human.astype(object).mask(skipped, "skipped")
    return score(check(frame, rng), frame)


@case("Hard items are skipped, whatever their truth")
def hard_skips(rng):
    frame = label(items(rng), rng, 200)
    skipped = frame.selected & (rng.random(SIZE) < np.where(frame.hard, 0.5, 0.01))
    frame["human"] = frame.human.astype(object).mask(skipped, "skipped")
    return score(check(frame, rng), frame)


@case("Some items not applicable")
def inapplicable(rng):
    frame = label(items(rng), rng, 120)
    void = rng.random(SIZE) < np.where(frame.judge == 1, 0.3, 0.1)
    frame["human"] = frame.human.astype(object).mask(void & frame.selected, "not applicable")
    return score(check(frame, rng), frame[~void])


@cache
def _read(name: str, judge: str) -> pd.DataFrame:
    frame = public_data.read(name).rename(columns={"human": "truth", judge: "judge"})
    return frame.assign(human=np.nan)


def _clustered(source: pd.DataFrame, column: str, rng: Generator, n: int) -> Figures:
    """Fresh clusters each time, so that the interval must cover the traffic's figure."""
    members = list(source.groupby(column).indices.values())
    drawn = [members[i] for i in rng.integers(len(members), size=len(members))]
    frame = source.iloc[np.concatenate(drawn)].reset_index(drop=True)
    frame["cluster"] = np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
    options = {"costs": None, "cluster": "cluster"}
    return score(check(label(frame, rng, n, **options), rng, **options), source)


@case("Clusters: devai by task", real=True)
def devai(rng):
    return _clustered(_read("devai", "judge_agent"), "task", rng, 200)


@case("Clusters: nq301 by question", real=True)
def nq301(rng):
    return _clustered(_read("nq301", "judge_gpt4"), "question_id", rng, 200)


@case("Clusters: 40, each all right or all wrong")
def alike(rng):
    source = items(np.random.default_rng(0), 1000)
    frame = source.iloc[rng.integers(1000, size=40).repeat(25)].reset_index(drop=True)
    frame["cluster"] = frame.index // 25
    options = {"costs": None, "cluster": "cluster"}
    return score(check(label(frame, rng, 150, **options), rng, **options), source)


@case("Clusters: 5 of 100, labelled whole")
def whole_clusters(rng):
    cluster = np.arange(2000) // 20
    truth = rng.random(2000) < rng.beta(0.6, 1.4, 100)[cluster]
    judge = truth ^ (rng.random(2000) < rng.beta(0.15, 0.85, 100)[cluster])
    frame = pd.DataFrame({"human": np.where(cluster < 5, truth, np.nan), "judge": judge * 1})
    found = check(frame.assign(c=cluster), rng, costs=None, cluster="c", sampling="random")
    true = {"rate": 0.3, "raw_rate": 0.36, "tpr": 0.85, "tnr": 0.85}
    return {name: (getattr(found, name), value) for name, value in true.items()}


@case("Segments of 70%, 25%, 4% and 1%")
def segments(rng):
    sizes = {"a": (2800, -2.5), "b": (1000, -1), "c": (160, 0), "d": (40, 1)}
    parts = {name: items(rng, *rest).assign(segment=name) for name, rest in sizes.items()}
    result = check(label(pd.concat(parts.values(), ignore_index=True), rng, 120), rng, by="segment")
    return {
        f"{name} of {found.name}": pair
        for found in result.segments
        for name, pair in score(found, parts[found.name]).items()
    }


@case("Two questions on one sample")
def questions(rng):
    frame = label(items(rng), rng, 150)
    truth = (rng.random(SIZE) < 0.05 + 0.4 * frame.truth) * 1
    judge = truth ^ (rng.random(SIZE) < 0.05 + 0.3 * (frame.truth != frame.judge))
    other = frame.assign(truth=truth, judge=judge, human=truth.where(frame.selected))
    options = {**PRICED, "human": "human"}
    tables = {"a": table_of(frame, **options), "b": table_of(other, **options)}
    both = validate_tables(tables, seed=seed(rng))
    return {
        "summed cost": (both.cost, ((frame.truth + truth) * frame.stakes).sum()),
        "overlap": (both.overlaps[0].rate, (frame.truth * truth).mean()),
        **score(both.questions["b"], other),
    }


@case("Random labels, heavy-tailed costs")
def random(rng):
    frame = reveal(items(rng), rng, 80)
    result = check(frame, rng, sampling="random")
    return {**score(result, frame), "labels alone": (result.labels_rate, frame.truth.mean())}


@case("About 10 items carry all the stakes")
def few_stakes(rng):
    """The truth is the traffic's: these few are all sampled, so their own total is known."""
    frame, share = items(rng, 2000), 10 / 2000
    frame["stakes"] = (rng.random(len(frame)) < share) * 1.0
    rate = 0.85 * expit(-1.8) + 0.15 * expit(0)
    return {"cost": (check(label(frame, rng, 100), rng).cost, len(frame) * share * rate)}


@case("Labels by verdict")
def by_verdict(rng):
    frame = reveal(items(rng), rng, 40, "judge")
    result = check(frame, rng, sampling="by-verdict")
    agree = (frame.truth == frame.judge).mean()
    said, true, both = frame.judge.mean(), frame.truth.mean(), (frame.truth * frame.judge).mean()
    chance = said * true + (1 - said) * (1 - true)
    return {
        **score(result, frame),
        "precision": (result.precision, both / said),
        "F1": (result.f1, 2 * both / (said + true)),
        "accuracy": (result.accuracy, agree),
        "kappa": (result.kappa, (agree - chance) / (1 - chance)),
    }


@case("Labels by truth")
def by_truth(rng):
    frame = reveal(items(rng), rng, 50, "truth")
    return score(check(frame, rng, sampling="by-truth", costs=None), frame[frame.human.isna()])


@case("Labels by truth, judge near chance")
def near_chance(rng):
    frame = items(rng)
    frame["judge"] = (frame.truth ^ (rng.random(SIZE) < 0.42)) * 1.0
    frame = reveal(frame, rng, 50, "truth")
    return score(check(frame, rng, sampling="by-truth", costs=None), frame[frame.human.isna()])


@case("Every row labelled, 60 rows")
def census(rng):
    source = items(np.random.default_rng(0))
    frame = source.sample(60, replace=True, random_state=rng, ignore_index=True)
    result = check(frame.assign(human=frame.truth), rng)
    cost = 1000 * (source.truth * source.stakes).mean()
    return {**score(result, source), "cost": (result.cost_per_1000, cost)}


@case("Accuracy borrowed from a like run")
def borrowed(rng):
    lender, frame = check(label(items(rng), rng, 200, costs=None), rng, costs=None), items(rng)
    return score(check(frame, rng, costs=None, borrow=lender), frame)


@case("Other judges and scores as evidence")
def evidence(rng):
    frame = items(rng)
    frame["second"] = frame.truth ^ (rng.random(SIZE) < 0.1)
    frame["score"] = expit(rng.normal(2 * frame.truth - 1))
    frame["noise"] = rng.integers(30, size=SIZE).astype(str)
    options = {"evidence": ["second", "score", "noise", "hard"]}
    return score(check(label(frame, rng, 80, **options), rng, **options), frame)


@case("A score given only to the sampled items")
def partial_evidence(rng):
    frame = label(items(rng), rng, 200)
    frame["score"] = (3 * frame.truth + rng.normal(size=SIZE)).where(frame.selected)
    return score(check(frame, rng, evidence=["score"]), frame)


def _likert(frame: pd.DataFrame, rng: Generator, positive: list[int]) -> Figures:
    options = {"costs": None, "positive": positive}
    result = check(label(frame, rng, 120, **options), rng, **options)
    truth, judge = frame.truth, frame.judge
    chance = truth.var(ddof=0) + judge.var(ddof=0) + (truth.mean() - judge.mean()) ** 2
    binary = frame.assign(truth=truth.isin(positive) * 1, judge=judge.isin(positive) * 1)
    kappa = 1 - ((truth - judge) ** 2).mean() / chance
    return {**score(result, binary), "weighted kappa": (result.weighted_kappa, kappa)}


@case("A five-point scale")
def likert(rng):
    quality = rng.normal(3.5, 1, SIZE)
    truth, judge = (np.clip(rng.normal(quality + lean, 0.5).round(), 1, 5) for lean in (0, 0.4))
    return _likert(pd.DataFrame({"truth": truth, "judge": judge, "human": np.nan}), rng, [1, 2])


@case("A four-point scale: llm_rubric", real=True)
def llm_rubric(rng):
    return _likert(_read("llm_rubric", "judge_gpt35_sample"), rng, [3, 4])


def _memorising(rng: Generator, earlier: str | None, honest: pd.DataFrame) -> Figures:
    parts = rng.choice(list(PART_SHARES), len(honest), p=list(PART_SHARES.values()))
    shown = honest.selected & (parts != "test")
    frame = honest.assign(sample_part=parts, sample_tuned=honest.selected, before=honest.judge)
    frame["judge"] = frame.judge.mask(shown, frame.truth)
    return score(check(frame, rng, earlier=earlier), frame, honest)


@case("A judge that memorises its examples")
def memorises(rng):
    return _memorising(rng, None, label(items(rng), rng, 200))


@case("The same, with the earlier judge")
def earlier_judge(rng):
    return _memorising(rng, "before", label(items(rng), rng, 200))


@case("The same, with two fifths of the run labelled")
def much_shown(rng):
    return _memorising(rng, "before", label(items(rng, 1000, -4), rng, 400, costs=None))


@case("A judge that memorised mistakes before the sample")
def seen(rng):
    frame = items(rng)
    known = (frame.judge != frame.truth) & (rng.random(SIZE) < 0.5)
    frame = label(frame.assign(judge=frame.judge.mask(known, frame.truth)), rng, 150)
    frame["sample_part"] = np.where(known & frame.selected, SEEN, "test")
    return score(check(frame, rng), frame, frame[~known])


@case("A judge tried on the sample only")
def trial(rng):
    frame = label(items(rng), rng, 150)
    result = check(frame.assign(judge=frame.judge.where(frame.selected)), rng)
    return {**score(result, frame), "raw rate": (result.raw_rate, frame.judge.mean())}


@case("The agent's figures, cells and what-if")
def agent(rng):
    frame = items(rng)
    frame["says"] = frame.truth ^ (rng.random(SIZE) < 0.08 + 0.2 * frame.hard)
    cells = [
        {"decision": 1, "truth": 0, "cost": 0.5},
        {"decision": 0, "truth": 1, "cost": 2, "per": "stakes"},
    ]
    costs = {"decision": "says", "cell": cells}
    result = check(label(frame, rng, 150, costs=costs), rng, costs=costs, prevalence=0.05)
    yes = frame.truth == 1
    alarms, misses = 0.5 * (frame.says > frame.truth), 2 * frame.stakes * (frame.says < frame.truth)
    return {
        "cost": (result.cost, alarms.sum() + misses.sum()),
        "false alarms' cost": (result.cells[0].cost, alarms.sum()),
        "misses' cost": (result.cells[1].cost, misses.sum()),
        "agent's TPR": (result.agent.tpr, frame.says[yes].mean()),
        "agent's TNR": (result.agent.tnr, 1 - frame.says[~yes].mean()),
        "agent's precision": (result.agent.precision, frame.truth[frame.says == 1].mean()),
        "what-if cost": (
            result.what_if[0].cost_per_1000,
            50 * misses[yes].mean() + 950 * alarms[~yes].mean(),
        ),
    }


@case("A limit's upper bound")
def limit(rng):
    frame = items(rng, odds=-5)
    costs = {"cell": [{"truth": 1, "limit": 0.02}]}
    bound = check(label(frame, rng, 150, costs=costs), rng, costs=costs).limits[0].rate
    return {"rate": (Estimate(bound.value, 0, bound.high), frame.truth.mean())}


def _annotators(name: str, judge: str, cluster: str, rng: Generator) -> Figures:
    """Two annotators on the 60 items of an uneven sample, against their agreement on all."""
    source = _read(name, judge).dropna(subset=["human_1", "human_2"])
    drawn = label(source, rng, 60, costs=None).query("selected")
    each = pd.DataFrame(
        {"item": drawn.index, "inclusion": drawn.inclusion, "cluster": drawn[cluster]}
    )
    labels = pd.concat(each.assign(annotator=a, answer=drawn[a]) for a in ("human_1", "human_2"))
    found = agreement(labels, seed=seed(rng))
    raw, a, b = (source.human_1 == source.human_2).mean(), *source[["human_1", "human_2"]].mean()
    return {
        "kappa": (found.kappa, 1 - (1 - raw) / (a + b - 2 * a * b)),
        "alpha": (found.alpha, 1 - (1 - raw) / ((a + b) * (1 - (a + b) / 2))),
        "raw agreement": (found.raw, raw),
    }


case("Two annotators: nq301", True)(
    lambda rng: _annotators("nq301", "judge_gpt4", "question_id", rng)
)
case("Two annotators: xstest", True)(
    lambda rng: _annotators("xstest", "judge_gpt4", "prompt_id", rng)
)
