import runpy

import numpy as np
import pandas as pd
import pytest
from decision_coverage import COSTS, coverage, traffic
from scipy.stats import binom
from support import ROOT
from support.frames import counted, holds, width

import trueup
from trueup import InputError

# 100 items: the policy notifies 40, of which 22 need it, and misses 6.
FRAME = counted(
    "p y", (54, 0.1, 0), (6, 0.1, 1), (14, 0.3, 0), (6, 0.3, 1), (4, 0.8, 0), (16, 0.8, 1)
)


def policy(frame=FRAME, **options):
    given = {"costs": COSTS, "score": "p", "human": "y", "escalate": "notify"}
    return trueup.score_policy(frame, **given | options)


def test_the_policy_and_its_rivals_by_hand():
    result = policy()
    ours, (uniform, answer, notify) = result.scores.policy, result.scores.rivals
    assert result.actions == {"answer": 60, "notify": 40}
    assert [s.cost.value for s in (ours, uniform, answer, notify)] == pytest.approx(
        [1.14, 1.32, 2.8, 2.16]
    )
    assert [s.load for s in (ours, uniform, answer, notify)] == pytest.approx([0.4, 0.2, 0, 1])
    assert (ours.precision.value, ours.recall.value) == pytest.approx((22 / 40, 22 / 28))
    assert [s.verdict for s in result.scores.rivals] == ["not yet known", "better", "better"]
    assert width(uniform.difference) < 0.75 * np.hypot(width(ours.cost), width(uniform.cost))
    assert result.expected_cost == pytest.approx(1.14) and holds(result.overrun, 0)
    assert result.missed == 6
    (belief,) = result.misses[0].beliefs
    assert (result.misses[0].regret, belief.held, belief.needed) == pytest.approx((10, 0.1, 3 / 13))


def test_beliefs_that_the_labels_refute_are_flagged():
    result = policy(FRAME.assign(p=0.01))
    assert result.overrun.low > 0 and "not calibrated" in " ".join(str(result).split())
    assert result.scores.policy.recall.high > 0


def test_agreeing_on_every_item_is_no_proof_of_a_tie():
    uniform = policy(FRAME[FRAME.p != 0.3]).scores.rivals[0]
    assert uniform.verdict == "near-tie" and uniform.difference.low < 0 < uniform.difference.high


def test_no_rule_takes_a_forbidden_action():
    frame = FRAME.assign(legal=FRAME.index < 10)
    result = policy(frame, forbid={"answer": "legal"})
    assert result.table.action[:10].eq("notify").all()
    answer = result.scores.rivals[1]
    assert (answer.name, answer.load) == ("always answer if allowed", pytest.approx(0.1))
    with pytest.raises(InputError, match="row 0: every action is forbidden"):
        policy(frame, forbid={"answer": "legal", "notify": "legal"})


@pytest.mark.slow
def test_another_mix_equals_a_table_with_that_mix():
    frame = FRAME.assign(kind=np.where(FRAME.p > 0.5, "hard", "easy"))
    # Four copies of the negatives make 28 of 316 positive; of the hard cases, half of all.
    for options, extra in (
        ({"prevalence": 28 / 316}, frame[frame.y == 0]),
        ({"by": "kind", "mix": {"HARD": 0.5}}, frame[frame.kind == "hard"]),
    ):
        (mixed,) = policy(frame, **options).what_if
        real = policy(pd.concat([frame, extra, extra, extra])).scores
        for a, b in zip((mixed.policy, *mixed.rivals), (real.policy, *real.rivals), strict=True):
            assert (a.cost.value, a.load) == pytest.approx((b.cost.value, b.load))
        assert mixed.policy.precision.value == pytest.approx(real.policy.precision.value)


def test_review_pays_where_the_expected_loss_is_over_its_price():
    frame = pd.DataFrame({"p": [0.5, 0.1, 0.01, 0.9, None], "value": [10, 400, 400, 100, 900]})
    costs = {"cell": [{"truth": 1, "cost": 0.5, "per": "value"}]}
    result = trueup.score_policy(frame, costs=costs, score="p", review_cost=5)
    assert result.table.action.fillna("").tolist() == ["accept", "review", "accept", "review", ""]
    assert [(r.item, r.saving) for r in result.reviews] == [("3", 40), ("1", 15)]
    assert result.undecided == 1 and result.scores is None
    assert "No label checks that" in " ".join(str(result).split())


def test_without_costs_a_review_goes_to_doubtful_verdicts():
    frame = pd.DataFrame({"p": [0.05, 0.2, 0.85, 0.95]})
    actions = trueup.score_policy(frame, score="p", review_cost=0.1).table.action
    assert actions.tolist() == ["call negative", "review", "review", "call positive"]


def test_a_bare_verdict_is_weighed_by_the_labels():
    frame = counted("judge y", (98, 0, 0), (2, 0, 1), (40, 1, 0), (60, 1, 1))
    result = trueup.score_policy(frame, judge="judge", human="y", review_cost=0.1)
    assert result.recalibrated == "platt"
    assert result.table.action.tolist() == ["call negative"] * 100 + ["review"] * 100


def test_each_end_of_a_range_has_its_own_policy():
    cells = [{"decision": 0, "truth": 1, "cost": [1, 10]}, {"decision": 1, "truth": 0, "cost": 3}]
    options = {"costs": {"decision": "says", "cell": cells}, "escalate": 1}
    low, high = (policy(end=end, **options) for end in ("low", "high"))
    assert (low.escalations, high.escalations, low.contested) == (20, 40, 20)
    with pytest.raises(InputError, match="--end low or --end high"):
        policy(**options)


def test_recalibrating_says_when_an_action_is_lost():
    result = policy(
        counted("p y", (30, 0.1, 0), (20, 0.1, 1), (40, 0.9, 1)), recalibrate="isotonic"
    )
    assert result.actions["answer"] == 0 and result.unreachable[0].action == "answer"


def test_a_factor_known_for_every_item_is_not_a_label():
    cells = pd.DataFrame(
        [(a, tier, y, COSTS[a][y] * tier) for a in COSTS for tier in (1, 2) for y in (0, 1)],
        columns=["action", "tier", "need", "cost"],
    )
    frame = FRAME.assign(tier=2, t1=0, t2=1, y=FRAME.y.where(FRAME.index % 2 == 0))
    options = {"belief": {"tier": "t{}"}, "human": {"tier": "tier", "need": "y"}}
    result = policy(frame, costs=cells, sampling="random", **options)
    assert (result.basis.labels, result.basis.unresolved) == (50, 0)
    assert result.scores.policy.cost.value == pytest.approx(2.28, abs=0.15)


def test_not_applicable_costs_nothing():
    frame = pd.concat([FRAME, counted("p y", (100, 0.1, "n/a"))])
    assert policy(frame).scores.policy.cost.value == pytest.approx(0.57)


def test_evidence_narrows_the_interval():
    frame = traffic("calibrated", 3000, np.random.default_rng(0))
    frame = frame.assign(
        judge=frame.y ^ (frame.index % 30 == 0), y=frame.y.where(frame.index < 200)
    )
    plain, helped = (
        policy(frame, sampling="random", evidence=names).scores.policy.cost
        for names in ([], ["judge"])
    )
    assert width(helped) < 0.75 * width(plain)


def test_test_items_are_never_traced():
    frame = FRAME.assign(sample_part=np.where(FRAME.index < 58, "test", "dev"))
    result = policy(frame)
    assert [miss.item for miss in result.misses] == ["58", "59"] and result.withheld == 58
    with pytest.raises(InputError, match="--with-test"):
        policy(frame.assign(p=frame.p.where(frame.sample_part != "test")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": None}, "needs costs"),
        ({"costs": None, "review_cost": 5, "escalate": ()}, "would never pay"),
        ({"review_cost": -1}, "0 or more"),
        ({"costs": {"cell": [{"truth": 1, "limit": 0.01}]}, "review_cost": 1}, "as free"),
        ({"costs": {"cell": [{"truth": 1, "cost": 1}]}}, "no decision to choose"),
        ({"score": None}, "give one belief"),
        ({"score": "y"}, "holds the labels"),
        ({"score": None, "belief": "p"}, "write {}"),
        ({"escalate": "notfy"}, "Did you mean 'notify'"),
        ({"recalibrate": "plat"}, "Did you mean 'platt'"),
        ({"prevalence": 10}, "from 0 to 1"),
        ({"by": "p"}, "together"),
        ({"by": "p", "mix": {0.1: 0.7, 0.3: 0.7}}, "at most 1"),
        ({"by": "p", "mix": {0.5: 0.7}}, "is not in column"),
        ({"human": None, "prevalence": 0.1}, "need labels"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        policy(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "design"),
    [
        ("calibrated", "unequal, rows alone"),
        ("overconfident", "unequal 200"),
        ("overconfident", "clusters"),
    ],
)
def test_intervals_hold(kind, design):
    """The quick form of benchmarks/decision_coverage.py, which can only catch a clear shortfall."""
    found = coverage(kind, design, 50)
    assert found.min() >= binom.ppf(0.002, 50, 0.95) / 50, found


@pytest.mark.slow
def test_the_sales_example_reproduces_the_paper(shared, capsys):
    example = runpy.run_path(str(ROOT / "examples/sales_escalation.py"))
    result, written, digits = example["analyse"](shared / "data")
    published = pd.read_csv(shared / "data/sales_escalation.csv").action_cost_aware
    assert result.table.action.tolist() == published.tolist()
    ours, rivals = result.scores.policy, {rival.name: rival for rival in result.scores.rivals}
    uniform, notify = rivals["uniform costs"], rivals["always escalate_notify"]
    assert [s.cost.value for s in (ours, uniform, notify)] == pytest.approx([1.72, 2.58, 1.74])
    assert (uniform.verdict, notify.verdict, len(rivals)) == ("better", "near-tie", 6)
    assert result.escalations == 43
    assert (round(ours.precision.value, 3), round(notify.precision.value, 3)) == (0.605, 0.42)
    assert written.ece.value == pytest.approx(0.142)
    assert result.thresholds[0].value == pytest.approx(3 / 13)

    raw, isotonic = digits.held_out["raw"], digits.held_out["isotonic"]
    figures = [
        [round(e.value, 4) for e in (m.ece, m.cross_entropy, m.brier)] for m in (raw, isotonic)
    ]
    assert figures == [[0.1526, 0.8546, 0.2063], [0.0919, 0.7909, 0.1898]]
    assert digits.held_out_labels == 50 and isotonic.floor == pytest.approx(6 / 23)
    before, after = (digits.decisions[0].held_out[method] for method in ("raw", "isotonic"))
    assert "answer" in [lost.action for lost in after.unreachable]
    assert (before.cost.value, after.cost.value) == pytest.approx((1.40, 1.34))
    assert -1.2 < after.change.low < 0 < after.change.high < 1

    example["main"](shared / "data")
    printed = " ".join(capsys.readouterr().out.split())
    for text in (
        'near-tie with the rule "always escalate_notify"',
        'never choose "answer"',
        "0.0696 0.0919",
    ):
        assert text in printed
