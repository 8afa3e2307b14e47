import json
from dataclasses import asdict
from math import log
from types import SimpleNamespace

import pytest

from trueup.core.questions import Question
from trueup.core.scales import Scale
from trueup.judges import Example, Grader, Judge
from trueup.judges.replies import parse, read
from trueup.judges.request import Request
from trueup.judges.scores import expected

QUESTION = Question("useful", "How useful?", (), (), scale=Scale(0, 4))


def judge(**options):
    return Judge(QUESTION, "openai/gpt-4o-mini", "Grade it.", ["text"], **options)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{"reason": "Scores 3 of 4 parts.", "answer": 2.75}', "2.75"),
        ('{"answer": 0, "reason": "x"}', "0"),
        ('```json\n{"reason": "x", "answer": "2.5"}\n```', "2.5"),
        ("{'reason': 'x', 'answer': 3,}", "3"),
        ("**4**", "4"),
        ('{"reason": "x", "answer": 4.5}', None),
        ('{"reason": "x", "answer": -1}', None),
        ('{"reason": "x", "answer": true}', None),
        ('{"reason": "x", "answer": NaN}', None),
        ('{"reason": "x", "answer": [2, 3]}', None),
        ('{"reason": "x", "answer": "2-3"}', None),
        ('{"reason": "x", "answer": "3/4"}', None),
        ('{"reason": "x", "answer": 2,5}', None),
        ('{"reason": "x", "answer": 2 or 3}', None),
        ('{"reason": "x", "answer": 2}\nOn reflection, the score is 3.', None),
        ('{"answer": 2}\n{"answer": 3}', None),
        ("2 3", None),
        ("It covers most of it.\nAnswer: 3", "3"),
        ("Mostly. <answer>2.5</answer>", "2.5"),
        ("**Final answer:** 3.\nReason: it is close", "3"),
        ("Answer: 3 or 4", None),
        ("Answer: 7", None),
        ("The score is 2.\nAnswer: 3", None),
        ('{"reason": "x", "answer": .75}', "0.75"),
        ('{"reason": "x", "answer": 2.50,}', "2.5"),
        ('{"reason": "x", "answer": 0.5 // about half\n}', "0.5"),
        ('{"reason": "x", "answer": 1.2.3}', None),
        ('{"reason": "x", "answer": 1-2}', None),
    ],
)
def test_a_reply_counts_only_with_one_number_in_the_range(reply, answer):
    verdict = parse(reply, judge().request, "an item")
    assert verdict.answer == answer and bool(verdict.cause) == (answer is None)


@pytest.mark.parametrize(
    ("high", "written", "mean"),
    [
        (4, [{"3": 0.5, "2": 0.25, "4": 0.25, "9": 0.01}], 3),  # 9 is out of range
        (4, [{"3": 0.5, "maybe": 0.4, "0": 0.1}], 3),  # too little is on numbers
        (4, [{"2": 0.5, "3": 0.5}, {".": 1}, {"5": 1}], 2.75),
        (100, [{"85": 0.5, "5": 0.25, "100": 0.25}], 68.75),
        (100, [{"8": 0.5, "7": 0.5}, {"5": 0.5, "0": 0.5}], 80.75),  # a digit at a time
        (10, [{"1": 0.5, "9": 0.5}, {"0": 1}], 9.5),
        (10, [{"9": 0.8, "8": 0.1, "1": 0.1}], 9),  # this 1 may begin 10
        (10, [{"9": 0.7, "10": 0.2, "1": 0.1}], 8.4),  # but not where 10 is a token
        (1, [{"1": 0.6, "0": 0.4}, {".": 1}, {"0": 1}], 0.96),
        (1, [{"0": 0.6, "1": 0.4}, {".": 1}, {"9": 1}], 0.94),
        (1, [{"1": 0.6, "0": 0.4}], 0.96),
        (1, [{"0": 1}, {".": 1}, {"85": 0.5, "8": 0.5}], 0.825),
        (100, [{"9": 0.7, "1": 0.3}, {"5": 1}], 96.5),
        (100, [{"95": 0.75, "1": 0.25}], 96.25),
        (100, [{"95": 0.5, "5": 0.25, "10": 0.25}], 51.25),
        (1000, [{"950": 0.6, "100": 0.4}], 970),
        (100, [{"1": 0.5, "9": 0.5}, {"0": 1}, {"0": 1}], 99.5),
    ],
)
def test_the_expected_score_follows_the_tokens(high, written, mean):
    number = [(next(iter(each)), {t: log(p) for t, p in each.items()}) for each in written]
    score = float("".join(token for token, _ in number))
    tokens = [('{"answer": ', {}), *number, ("}", {})]
    assert expected(score, Scale(0, high), tokens) == pytest.approx(mean, abs=1e-4)


def test_tokens_with_one_spelling_add_up():
    def token(text, chance, *listed):
        return SimpleNamespace(token=text, logprob=log(chance), top_logprobs=listed)

    listed = token("3", 0.5), token("1", 0.49), token("1", 0.01)
    content = [token('{"answer":', 1), token("3", 0.5, *listed), token("}", 1)]
    choice = SimpleNamespace(
        message=SimpleNamespace(content='{"answer":3}'),
        finish_reason="stop",
        logprobs=SimpleNamespace(content=content),
    )
    assert read(SimpleNamespace(choices=[choice]), judge().request, "an item").answer == "2"


def test_a_worker_process_reads_scores():
    sent = Request(**json.loads(json.dumps(asdict(judge().request))))
    assert parse('{"answer": 3}', sent, "an item").answer == "3"


def test_a_function_that_returns_two_scores_gives_no_verdict():
    grader = Grader.from_callable(QUESTION, ["text"], "two", len)
    assert grader.verdict([0.1, 0.9]).cause == "answer not allowed"
    assert grader.verdict((0.1, "Poor.")).answer == "0.1"


def test_an_example_is_shown_as_a_number():
    head = judge(examples=[Example({"text": "x"}, "2,5")]).request.head
    assert head[-1]["content"] == '{"reason": "", "answer": 2.5}'


def test_a_local_model_chooses_among_the_steps_of_the_scale():
    request = Judge(QUESTION, "local/small", "Grade it.", ["text"]).request
    assert request.fields["answer"]["enum"] == ["0", "1", "2", "3", "4"]
    tokens = [('{"answer": "', {}), ('3"', {'3"': log(0.5), '1"': log(0.5)})]
    assert parse('{"answer": "3"}', request, "an item", tokens).answer == "2"
