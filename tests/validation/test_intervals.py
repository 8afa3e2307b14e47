"""Every kind of interval against theory. Each fails if it is 20% narrower, or off its centre."""

from dataclasses import replace
from math import log2, sqrt
from operator import attrgetter

import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, studentized_range
from support.studies import make_study
from support.theory import ITEMS, Normal, Population, assert_matches, coin, given

import trueup

pytestmark = pytest.mark.slow

DRAWN = {"judge": "judge", "human": "truth"}
RANDOM = {"sampling": "random", **DRAWN}
SCORED = {"scale": (0, 4), **RANDOM}
COSTS = {
    "decision": "agent",
    "cell": [
        {"decision": 0, "truth": 1, "cost": 2, "per": "value"},
        {"decision": 1, "truth": 0, "cost": 3},
    ],
}
COST = "2 * value * truth * (1 - agent) + 3 * agent * (1 - truth)"
TRUTH = given("judge", 0.8, 0.1)


def rated(flagged=0.4, **more):
    return Population(judge=coin(flagged), **more, truth=TRUTH)


def priced(flagged=0.4, **more):
    return rated(flagged, agent=given("judge", 0.75, 0.25), value={1: 0.5, 4: 0.5}, **more)


def scored(low=0.3, **more):
    """The judge is half a point too high."""
    return Population(
        judge={1.5: low, 2.5: 0.7 - low, 3.5: 0.3},
        **more,
        truth=lambda row: {
            row["judge"] - 1.5: 0.25,
            row["judge"] - 0.5: 0.5,
            row["judge"] + 0.5: 0.25,
        },
    )


def mean(formula, among=None):
    return lambda E: E(f"({formula}) * ({among})") / E(among) if among else E(formula)


def minus(one, other):
    return lambda E: one(E) - other(E)


def kappa(a, b):
    """Quadratic, which for two answers is Cohen's."""

    def figure(E):
        by_chance = E(f"{a} ** 2 + {b} ** 2") - 2 * E(a) * E(b)
        return 1 - E(f"({a} - {b}) ** 2") / by_chance

    return figure


def correlation(a, b="truth"):
    def figure(E):
        def covariance(x, y):
            return E(f"{x} * {y}") - E(x) * E(y)

        return covariance(a, b) / sqrt(covariance(a, a) * covariance(b, b))

    return figure


def accuracy(said):
    return {
        "tpr": mean(said, "truth"),
        "tnr": mean(f"1 - {said}", "1 - truth"),
        "precision": mean("truth", said),
        "accuracy": mean(f"{said} == truth"),
        "f1": lambda E: 2 * E(f"{said} * truth") / E(f"{said} + truth"),
    }


RATE, TPR, TNR = mean("truth"), accuracy("judge")["tpr"], accuracy("judge")["tnr"]
RATES = {"rate": RATE, "raw_rate": mean("judge"), "tpr": TPR, "tnr": TNR}
PER_1000 = mean(f"1000 * ({COST})")


def check(result, people, frame, strata="stratum", **figures):
    for name, figure in figures.items():
        assert_matches(attrgetter(name)(result), people.theory(figure, frame, strata))


def labels(frame):
    return frame.dropna(subset="truth")


def test_rate_and_the_judges_accuracy():
    frame = (people := rated()).labelled()
    found = trueup.validate(frame, **RANDOM)
    check(found, people, frame, **RATES | accuracy("judge"), kappa=kappa("judge", "truth"))
    check(found, people, labels(frame), labels_rate=RATE)


def test_every_row_labelled():
    frame = (people := rated()).labelled(2000, every=1)
    check(trueup.validate(frame, **DRAWN), people, frame, **RATES)


@pytest.mark.parametrize(("hits", "size"), [(0, 50), (3, 40), (20, 100)])
def test_a_small_count_gives_the_mid_p_interval(hits, size):
    def beyond(share, tail):
        return binom.cdf(hits - 1, size, share) + binom.pmf(hits, size, share) / 2 - tail

    low, high = (brentq(beyond, 0, 1, tail) if hits or tail < 0.5 else 0 for tail in (0.975, 0.025))
    frame = pd.DataFrame({"judge": 0, "truth": [1] * hits + [0] * (size - hits)})
    found = trueup.validate(frame, **DRAWN).rate
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_labels_by_verdict():
    frame = (people := rated()).items()
    frame = people.label(frame, frame.groupby("judge").cumcount() < 1000)
    check(trueup.validate(frame, sampling="by-verdict", **DRAWN), people, frame, **RATES)


@pytest.mark.parametrize("rounds", [[2000], [800, 1200]])
def test_drawn_labels(rounds):
    frame = (people := priced()).items().assign(truth=None)
    for size in rounds:
        frame = trueup.sample(frame, size, costs=COSTS, **DRAWN)
        frame = people.label(frame, frame.selected)
    found = trueup.validate(frame, costs=COSTS, **DRAWN)
    check(found, people, frame, **RATES, cost_per_1000=PER_1000)


def test_clusters_of_copies_count_once():
    frame = (people := priced()).labelled()
    found = trueup.validate(
        pd.concat([frame] * 3, ignore_index=True), cluster="id", costs=COSTS, **RANDOM
    )
    check(found, people, frame, **RATES, cost_per_1000=PER_1000)


def test_costs_cells_and_the_agents_accuracy():
    frame = (people := priced()).labelled()
    found = trueup.validate(frame, costs=COSTS, **RANDOM)
    check(found, people, frame, cost=mean(f"{ITEMS} * ({COST})"), cost_per_1000=PER_1000)
    check(found, people, frame, raw_cost=mean(f"{ITEMS} * ({COST.replace('truth', 'judge')})"))
    check(found.agent, people, frame, **accuracy("agent"))
    alarms = f"{ITEMS} * agent * (1 - truth)"
    check(found.cells[1], people, frame, items=mean(alarms), cost=mean(f"3 * {alarms}"))


def test_each_end_of_a_price_range():
    frame = (people := rated()).labelled()
    found = trueup.validate(frame, costs={"cell": [{"truth": 1, "cost": [2, 5]}]}, **RANDOM)
    low, high = found.cost_per_1000_ends
    assert_matches(low, people.theory(mean("2000 * truth"), frame))
    assert_matches(high, people.theory(mean("5000 * truth"), frame))
    assert (found.cost_per_1000.low, found.cost_per_1000.high) == (low.low, high.high)


def test_another_prevalence():
    frame = (people := priced()).labelled()
    (found,) = trueup.validate(frame, costs=COSTS, prevalence=0.2, **RANDOM).what_if

    def mixed(formula):
        return lambda E: 0.2 * mean(formula, "truth")(E) + 0.8 * mean(formula, "1 - truth")(E)

    check(found, people, frame, raw_rate=mixed("judge"), cost_per_1000=mixed(f"1000 * ({COST})"))
    check(found, people, frame, precision=lambda E: 0.2 * TPR(E) / mixed("judge")(E))


def test_segments():
    frame = (people := priced(large=coin(0.6))).labelled(2 * ITEMS)
    for found in trueup.validate(frame, costs=COSTS, by="large", **RANDOM).segments:
        inside = f"large == {found.name}"
        rates = {"rate": mean("truth", inside), "tpr": mean("judge", f"truth * ({inside})")}
        check(found, people, frame, **rates, cost_per_1000=mean(f"1000 * ({COST})", inside))


def test_a_limit_has_one_sided_bounds_from_the_labels_alone():
    frame = (people := rated()).labelled()
    found = trueup.validate(frame, costs={"cell": [{"truth": 1, "limit": 0.5}]}, **RANDOM)
    assert_matches(found.limits[0].rate, people.theory(RATE, labels(frame)), tail=0.05)


def test_many_answers():
    people = Population(
        judge={1: 0.3, 2: 0.4, 3: 0.3},
        truth=lambda row: {answer: 0.7 if answer == row["judge"] else 0.15 for answer in (1, 2, 3)},
    )
    frame = people.labelled()
    found = trueup.validate(frame, answers=[1, 2, 3], positive=3, **RANDOM)
    check(found, people, frame, rate=mean("truth == 3"), mean=RATE)
    assert_matches(found.figures["share:2"], people.theory(mean("truth == 2"), frame))
    check(found, people, frame, weighted_kappa=kappa("judge", "truth"))


def test_a_score():
    frame = (people := scored(large=coin(0.5))).labelled()
    found = trueup.validate(frame, by="large", **SCORED)
    check(found, people, frame, mean=RATE, raw_mean=mean("judge"), bias=mean("judge - truth"))
    check(found, people, labels(frame), labels_mean=RATE, correlation=correlation("judge"))
    check(found, people, labels(frame), mean_error=mean("abs(judge - truth)"))
    for each in found.segments:
        check(each, people, frame, mean=mean("truth", f"large == {each.name}"))


def test_a_judge_on_trial():
    frame = (people := rated()).labelled()
    found = trueup.validate(frame.assign(judge=labels(frame).judge), trial=True, **RANDOM)
    check(found, people, labels(frame), **RATES)


def test_a_judges_sample():
    graded = (people := rated()).items().assign(sample_judged=True)
    rest = pd.DataFrame({"sample_judged": [False] * 3 * ITEMS})
    frame = pd.concat([graded, rest], ignore_index=True).assign(sample_judged_inclusion=0.25)
    frame = trueup.sample(frame, 4000, judge="judge")
    frame = people.label(frame, frame.selected)
    check(trueup.validate(frame, **DRAWN), people, frame[frame.sample_judged], **RATES)


def rogan_gladen(raw, tpr, tnr):
    skill = tpr.true + tnr.true - 1
    rate = (raw.true + tnr.true - 1) / skill
    variance = raw.error**2 + (rate * tpr.error) ** 2 + ((1 - rate) * tnr.error) ** 2
    return Normal(rate, sqrt(variance) / skill)


def binomial(share, size):
    return Normal(share, sqrt(share * (1 - share) / size))


def test_labels_by_truth():
    known = [(1, 1)] * 800 + [(0, 1)] * 200 + [(0, 0)] * 900 + [(1, 0)] * 100
    frame = pd.concat([pd.DataFrame(known, columns=["judge", "truth"]), rated().items()])
    found = trueup.validate(frame.reset_index(drop=True), sampling="by-truth", **DRAWN)
    tpr, tnr = binomial(0.8, 1000), binomial(0.9, 1000)
    assert_matches(found.tpr, tpr)
    assert_matches(found.tnr, tnr)
    assert_matches(found.rate, rogan_gladen(binomial(0.4, ITEMS), tpr, tnr))


def test_borrowed_accuracy():
    frame = (people := rated()).labelled()
    lent = trueup.validate(frame, **RANDOM)
    found = trueup.validate(rated(0.5).items(), judge="judge", human=None, borrow=lent)
    tpr, tnr = people.theory(TPR, frame), people.theory(TNR, frame)
    assert_matches(found.rate, rogan_gladen(binomial(0.5, ITEMS), tpr, tnr))


def two_parts(flagged=0.4, alike=0.7, **more):
    """Two verdicts and their truths. Like the verdicts, the judge's errors go together."""

    def second(row):
        usual = TRUTH({"judge": row["judge2"]})[1]
        return coin(usual + 0.1 * (row["truth"] - TRUTH(row)[1]))

    return Population(
        judge=coin(flagged), judge2=given("judge", alike, 0.1), **more, truth=TRUTH, truth2=second
    )


def second_of(frame):
    return frame.assign(judge=frame.judge2, truth=frame.truth2)


def check_all_and_any(found, people, frame):
    check(found, people, frame, "judge + judge2", all=mean("truth * truth2"))
    check(found, people, frame, "judge + judge2", any=mean("truth + truth2 > 0"))


def test_all_or_any_question():
    frame = (people := two_parts()).labelled()
    both = {"judge": ["judge", "judge2"], "human": ["truth", "truth2"], "sampling": "random"}
    found = trueup.validate(frame, **both)
    check_all_and_any(found.per_item, people, frame)
    check(found.overlaps[0], people, labels(frame), rate=mean("truth * truth2"))


def in_clusters(people):
    """A frame with a row for each cluster, and one with its two items."""
    units = people.items()
    parts = pd.concat([units, units.assign(judge=units.judge2)], ignore_index=True)
    parts = parts.rename(columns={"id": "task"})
    parts = trueup.sample(parts, 5000, judge="judge", cluster="task", whole_clusters=True)
    frame = people.label(units, parts.selected[:ITEMS])
    return frame, parts.assign(truth=[*frame.truth, *frame.truth2])


def test_all_or_any_item_of_a_cluster():
    frame, parts = in_clusters(people := two_parts())
    check_all_and_any(trueup.validate(parts, cluster="task", **DRAWN).per_cluster, people, frame)


def test_a_difference_in_whole_clusters():
    old, new, both = two_parts(0.4), two_parts(0.3), mean("truth * truth2")
    (a, first), (b, second) = in_clusters(old), in_clusters(new)
    second["task"] += ITEMS
    found = trueup.compare(first, second, cluster="task", on="all_per_cluster", **DRAWN)
    expected = new.theory(both, b, "judge + judge2") - old.theory(both, a, "judge + judge2")
    assert_matches(found.differences[0].figures["all_per_cluster"], expected)


def test_a_pool():
    first, second = rated().labelled(every=2), rated().labelled(every=10)
    pooled = trueup.pool([first, second.assign(id=second.id + ITEMS)])
    found = trueup.validate(pooled, **RANDOM)
    spread = rated().theory(RATE, first) - rated().theory(RATE, second)
    assert_matches(found.rate, Normal(0.38, spread.error / 2))


@pytest.mark.parametrize(
    ("make", "options", "figures"),
    [
        (priced, {"costs": COSTS, **RANDOM}, {"rate": RATE, "cost_per_1000": PER_1000}),
        (scored, SCORED, {"mean": RATE}),
    ],
)
def test_a_difference_between_separate_runs(make, options, figures):
    old, new = make(0.4), make(0.2)
    a, b = old.labelled(), new.labelled()
    (found,) = trueup.compare(a, b, pair=False, **options).differences
    for name, figure in figures.items():
        assert_matches(getattr(found, name), new.theory(figure, b) - old.theory(figure, a))


def test_a_paired_difference():
    frame = (people := two_parts(alike=0.9)).labelled(every=2)
    (found,) = trueup.compare(frame, second_of(frame), **RANDOM).differences
    check(found, people, frame, rate=mean("truth2 - truth"))


def test_a_difference_between_decisions():
    frame = (people := priced(rival=given("agent", 0.75, 0.25))).labelled()
    found = trueup.compare(frame, decisions=["agent", "rival"], costs=COSTS, **RANDOM)
    saved = mean(f"1000 * ({COST.replace('agent', 'rival')} - ({COST}))")
    check(found.differences[0], people, frame, cost_per_1000=saved)


def test_a_break_even_price():
    frame = (people := rated(never={0: 1}, always={1: 1})).labelled()
    cells = [{"decision": 0, "truth": 1, "cost": [1.2, 2]}, {"decision": 1, "truth": 0, "cost": 1}]
    costs = {"decision": "never", "cell": cells}
    found = trueup.compare(frame, decisions=["never", "always"], costs=costs, **RANDOM)
    (crossing,) = found.differences[0].break_even
    check(crossing, people, frame, price=lambda E: E("1 - truth") / E("truth"))


@pytest.mark.parametrize("figure", ["rate", "cost_per_1000", "mean"])
def test_a_difference_between_versions(figure):
    """A quarter of the outputs change. The rest cancel, so they add no error from labels."""
    people = Population(
        changed=coin(0.25),
        judge=coin(0.4),
        judge2=lambda row: coin(0.2) if row["changed"] else {row["judge"]: 1},
        truth=TRUTH,
        truth2=lambda row: TRUTH({"judge": row["judge2"]}) if row["changed"] else {row["truth"]: 1},
    )
    options = {"show": ["text"], **DRAWN} | {
        "rate": {},
        "cost_per_1000": {"costs": {"cell": [{"truth": 1, "cost": 0.001}]}},
        "mean": {"scale": (0, 1)},
    }[figure]
    items = people.items(2 * ITEMS).assign(truth=None)
    old = items.assign(text=items.id)
    new = items.assign(text=items.id + items.changed / 2, judge=items.judge2)
    old, new = trueup.sample(new, 3000, against=old, **options)
    old, new = people.label(old, old.selected), people.label(new, new.selected)
    (found,) = trueup.compare(old, new.assign(truth=new.truth2), **options).differences

    def from_labels(frame, truth):
        part, full = mean(f"changed * {truth}"), items.assign(truth=0, truth2=0)
        frame = frame.assign(**{t: frame[t].where(frame.changed == 1, 0) for t in people.hidden})
        return people.theory(part, frame).error ** 2 - people.theory(part, full).error ** 2

    traffic = people.theory(mean("truth2 - truth"), items.assign(truth=0, truth2=0))
    variance = traffic.error**2 + from_labels(old, "truth") + from_labels(new, "truth2")
    assert_matches(getattr(found, figure), Normal(traffic.true, sqrt(variance)))


def test_carried_labels():
    """Only a tenth changes, and labels cover that too."""
    items = (people := rated(changed=coin(0.1))).items().assign(truth=None)
    old = trueup.sample(items.assign(text=items.id), 2000, **DRAWN)
    old, new = people.label(old, old.selected), items.assign(text=items.id + items.changed / 2)
    old, new = trueup.sample(new, 200, against=old, show=["text"], **DRAWN)
    new = people.label(new, new.selected)
    check(trueup.validate(new, **DRAWN), people, new, rate=RATE)


def test_a_difference_between_judges():
    people = Population(
        judge=coin(0.4),
        rival=given("judge", 0.75, 0.25),
        truth=lambda row: coin([[0.1, 0.3], [0.7, 0.9]][row["judge"]][row["rival"]]),
    )
    frame, rival = people.labelled(), accuracy("rival")
    found = trueup.compare(frame, judges=["judge", "rival"], human="truth", sampling="random")
    first, second = found.judges
    check(first, people, frame, "judge", tpr=TPR, tnr=TNR, own_tpr=TPR)
    tpr, tnr = minus(rival["tpr"], TPR), minus(rival["tnr"], TNR)
    check(second.versus, people, frame, tpr=tpr, tnr=tnr)
    check(second.versus, people, frame, difference=lambda E: (tpr(E) + tnr(E)) / 2)
    check(first, people, frame, "judge", labels_saved=lambda E: correlation("judge")(E) ** 2)


def test_a_difference_between_judges_of_a_score():
    frame = (people := scored(rival={1: 0.5, 3: 0.5})).labelled()
    options = {"human": "truth", "sampling": "random", "scale": (0, 4)}
    _, second = trueup.compare(frame, judges=["judge", "rival"], **options).judges
    worse = mean("abs(rival - truth) - abs(judge - truth)")
    check(second.versus, people, labels(frame), difference=worse)


@pytest.mark.parametrize(
    ("stretch", "places"), [(0.88, [(1, 4)] * 4), (1.12, [(1, 3)] * 3 + [(4, 4)])]
)
def test_ranks_are_settled_at_tukeys_distance(stretch, places):
    """Of four runs one is worse, by a little less or more than holds for all pairs together."""
    usual = rated().theory(RATE, rated().labelled())
    gap = stretch * studentized_range.ppf(0.95, 4, 1e6) * usual.error
    worse = rated(0.4 + gap / 0.7)  # a verdict moves the chance of the truth by 0.7
    runs = {name: rated().labelled() for name in "abc"} | {"d": worse.labelled()}
    found = trueup.compare(runs, rank=True, better="lower", pair=False, **RANDOM)
    assert [(each.low, each.high) for each in found.ranks] == places
    assert [(each.place.low, each.place.high) for each in found.ranks] == places
    assert_matches(found.ranks[0].rate, usual)
    pair = next(each for each in found.pairs if "d" in (each.name, each.baseline))
    expected = worse.theory(RATE, runs["d"]) - usual
    assert_matches(pair.rate.times(1 if pair.name == "d" else -1), expected)


def test_history():
    old, new = priced(0.4), priced(0.5)
    a, b = old.labelled(), new.labelled()
    found = trueup.history([a, b.assign(id=b.id + ITEMS)], window=2, costs=COSTS, **RANDOM)
    found = found.questions["truth"]
    last = found.entries[-1]
    check(last, new, b, **RATES, cost_per_1000=PER_1000)
    both = priced(0.45)
    check(found.windows[-1], both, both.labelled(2 * ITEMS), rate=RATE, cost_per_1000=PER_1000)
    assert [shift.figure for shift in last.drift] == ["tpr", "tnr"]
    for shift in last.drift:  # 5% over both ends of both figures
        figure = RATES[shift.figure]
        assert_matches(shift.change, new.theory(figure, b) - old.theory(figure, a), 0.05 / 4)
    assert_matches(last.mix.change, binomial(0.5, ITEMS) - binomial(0.4, ITEMS), 0.01 / 6)


ACTIONS = {"answer": [0, 4], "notify": [1, 0]}
PAID = "4 * truth * (1 - judge) + judge * (1 - truth)"


def with_chances():
    """The scores are too sure: the true chances are 0.8 and 0.1."""
    people = rated(p=lambda row: {0.95 if row["judge"] else 0.02: 1})
    return people, people.labelled(), {"score": "p", "human": "truth", "sampling": "random"}


def test_a_policy():
    people, frame, options = with_chances()
    found = trueup.score_policy(frame, costs=ACTIONS, escalate="notify", **options).scores
    check(
        found.policy, people, frame, cost=mean(PAID), precision=mean("truth", "judge"), recall=TPR
    )
    always = next(each for each in found.rivals if "answer" in each.name)
    check(always, people, frame, cost=mean("4 * truth"), difference=mean(f"{PAID} - 4 * truth"))


def test_calibration():
    people, frame, options = with_chances()
    found, alone = trueup.calibrate(frame, costs=ACTIONS, **options), labels(frame)
    bits = {p: (-log2(p), -log2(1 - p)) for p in (0.95, 0.02)}
    surprise = " + ".join(
        f"(p == {p}) * ({a} * truth + {b} * (1 - truth))" for p, (a, b) in bits.items()
    )
    check(found, people, alone, brier=mean("(p - truth) ** 2"), cross_entropy=mean(surprise))
    check(found, people, alone, ece=mean("(p - truth) * (2 * judge - 1)"))
    check(found.bins[-1], people, alone, rate=mean("truth", "judge"))
    check(found.decisions[0], people, frame, cost=mean(PAID))
    fitted = people.theory(mean("(0.1 + 0.7 * judge - truth) ** 2"), alone)
    assert_matches(found.held_out["isotonic"].brier, replace(fitted, error=1.45 * fitted.error))


def test_probes():
    flips = {name: given("judge", 1 - p, p) for name, p in (("again", 0.2), ("planted", 0.4))}
    frame = (people := rated(**flips, size={10: 0.5, 99: 0.5})).labelled()
    found = trueup.probe(frame, repeat=["again"], planted="planted", length=["size"], **RANDOM)
    check(found.repeat, people, frame, flips=mean("again != judge"))
    excess = minus(mean("planted != judge"), mean("again != judge"))
    check(found.planted, people, frame, changed=mean("planted != judge"), excess=excess)
    short, long = (mean("judge != truth", f"size == {size}") for size in (10, 99))
    check(found.length.bands[0], people, frame, errors=short)
    check(found.length, people, frame, growth=minus(long, short))


def in_study(folder, settings, **runs):
    study = make_study(folder, settings)
    for run, frame in runs.items():
        frame = frame.assign(text=run + frame.id.astype(str), id=run + frame.id.astype(str))
        frame = frame.replace({name: {1: "yes", 0: "no"} for name in ("judge", "truth")})
        imported = {"human": "truth", "sampling": "random"} if "truth" in frame else {}
        study.add(frame, run=run, judge="judge", **imported)
    return study


def test_gates(tmp_path):
    old, new = rated(0.4), rated(0.3)
    a, b = old.labelled(4000), new.labelled(4000)
    settings = '[check]\nbaseline = "a"\nmax_rate = 0.5\nmax_rate_rise = 0.1\nmin_tnr = 0.5'
    found = in_study(tmp_path, settings, a=a, b=b).check()
    expected = {"max_rate": new.theory(RATE, b), "min_tnr": new.theory(TNR, b)}
    expected["max_rate_rise"] = new.theory(RATE, b) - old.theory(RATE, a)
    assert {gate.key for gate in found.gates} == set(expected)
    for gate in found.gates:
        assert_matches(gate.estimate, expected[gate.key])


def test_annotators(tmp_path):
    frame = (people := rated(truth2=given("judge", 0.9, 0.2))).labelled(1500, every=1)
    study = in_study(tmp_path, "", a=frame[["id", "judge"]])
    study.sample(len(frame))
    for name in ("truth", "truth2"):
        answers = frame[name].map({1: "yes", 0: "no"}).set_axis("a" + frame.id.astype(str))
        study.label(answers, annotator=name)
    found = study.annotators()
    first = next(each for each in found.annotators if each.name == "truth")
    check(first, people, frame, agreement=mean("truth == truth2"), kappa=kappa("truth", "truth2"))
    check(first, people, frame, judge_kappa=kappa("truth", "judge"))
    both = study.report(html=None).questions["bad"].agreement
    check(both, people, frame, kappa=kappa("truth", "truth2"), alpha=kappa("truth", "truth2"))
    contest = next(each for each in found.replacement.contests if each.name == "truth")
    check(contest, people, frame, lead=mean("abs(judge - truth2) - abs(truth - truth2)"))
