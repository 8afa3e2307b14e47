from dataclasses import replace

import pytest
from support.judging import BETTER, judge_on, verdicts
from support.provider import PRICE, Reply

from trueup.core.questions import Question
from trueup.core.records import Verdict
from trueup.judges import pairs, wording

PAIRS = [{"a": "good", "b": "poor"}, {"a": "weak", "b": "good"}]


def fair(call):
    return "A" if '"a">\ngood' in call.text else "B"


def test_both_orders_are_asked_and_read_in_terms_of_the_columns(provider, cache):
    provider.script = fair
    found = verdicts(judge_on(provider, BETTER), PAIRS, cache)
    assert [verdict.answer for verdict in found] == ["A", "B"]
    assert found[0].price == pytest.approx(2 * PRICE)
    swapped = '<data name="a">\npoor\n</data>\n<data name="b">\ngood\n</data>'
    assert provider.count == 4
    assert swapped in [call.text for call in provider.calls]


def test_a_judge_that_always_takes_the_first_gives_ties(provider, cache):
    provider.script = lambda call: Reply("A", chances={"A": 0.8, "B": 0.1, "tie": 0.1})
    judge = judge_on(provider, BETTER)
    verdict, _ = verdicts(judge, PAIRS, cache)
    assert verdict.answer == "tie"
    assert verdict.probabilities == pytest.approx({"A": 0.45, "B": 0.45, "tie": 0.1})
    assert [verdicts(judge, PAIRS, cache, order=n)[0].answer for n in (0, 1)] == ["A", "B"]
    assert provider.count == 4


def test_without_a_tie_orders_that_disagree_give_no_verdict(provider, cache):
    provider.script = lambda call: "A"
    verdict, _ = verdicts(judge_on(provider, replace(BETTER, answers=("A", "B"))), PAIRS, cache)
    assert (verdict.answer, verdict.cause) == (None, "the two orders disagree")


def test_one_order_is_no_verdict_and_only_the_other_is_paid_again(provider, cache):
    provider.script = lambda call: Reply(content="Hmm") if call.number == 2 else fair(call)
    judge = judge_on(provider, BETTER)
    assert verdicts(judge, PAIRS[:1], cache)[0].cause == "malformed reply"
    assert verdicts(judge, PAIRS[:1], cache)[0].answer == "A"
    assert provider.count == 3


def test_two_equal_outputs_cost_one_call(provider, cache):
    provider.script = lambda call: "A"
    assert verdicts(judge_on(provider, BETTER), [{"a": "x", "b": "x"}], cache)[0].answer == "tie"
    assert provider.count == 1


def test_swapped_transcripts_do_not_give_their_columns_away(provider):
    judge = judge_on(provider, BETTER)
    one, two = ([{"role": "assistant", "content": said}] for said in ("One", "Two"))
    assert judge.text({"a": one, "b": two}, swapped=True) == judge.text({"a": two, "b": one})


@pytest.mark.parametrize(
    ("answers", "ordered"),
    [
        ("A B tie", "A tie B"),
        ("A tie B", "A tie B"),
        ("both_bad first second", "first both_bad second"),
        ("A gleich B", "A gleich B"),
        ("-1 0 1", "-1 0 1"),
        ("new gleich old", "old gleich new"),
        ("links rechts gleich", "links gleich rechts"),
    ],
)
def test_the_answers_of_a_pair_come_in_any_order(answers, ordered):
    question = Question("q", "Which?", tuple(answers.split()), (), pair=("old", "new"))
    first, tie, second = ordered.split()
    assert question.ordered_answers == (first, tie, second)
    said = Verdict(first)
    assert pairs.merge(question, said, pairs.unswap(question, said)).answer == tie
    assert pairs.unswap(question, Verdict(tie)).answer == tie
    assert f'"{second}" stands for new.' in wording.brief(question, "none")


@pytest.mark.parametrize(
    "answers",
    [("A>B", "A=B", "B>A"), ("good", "unsure", "bad"), ("1", "0", "2"), ("left", "?", "right")],
)
def test_a_tie_is_found_between_the_sides(answers):
    question = Question("q", "Which?", answers, (), pair=("old", "new"))
    assert (question.sides, question.tie) == (answers[::2], answers[1])
