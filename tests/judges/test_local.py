"""Real Hugging Face models, in this process."""

from dataclasses import replace
from importlib.util import find_spec

import pytest
from support import need
from support.judging import verdicts

from trueup import InputError
from trueup.core.questions import Question
from trueup.judges import Judge

pytestmark = pytest.mark.real
T5, CAUSAL = "local/google/flan-t5-small", "local/distilbert/distilgpt2"
CHAT = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
MOOD = Question("mood", "What is the review's sentiment?", ("positive", "negative"), ("negative",))
REVIEWS = [
    "A wonderful, moving film. I loved it.",
    "Dull and badly acted. I hated every minute and want my money back.",
    "Excellent! The best meal that I have had all year.",
    "Terrible. It broke.",
]


@pytest.fixture(autouse=True)
def extra():
    need(find_spec("transformers"), "the local extra")


def judge(model, question=MOOD):
    return Judge(question, model, "Read the review.", ("text",))


def test_an_instruction_tuned_model_judges_for_free(cache):
    found = verdicts(judge(T5), REVIEWS, cache, max_spend=0)
    assert [verdict.answer for verdict in found] == ["positive", "negative"] * 2
    for verdict in found:
        assert verdict.price == 0
        assert 0.5 < verdict.probabilities[verdict.answer] < 1


def test_an_item_too_long_is_unjudged_and_never_cut(cache):
    long, short = verdicts(judge(T5), [REVIEWS[0] * 100, REVIEWS[0]], cache)
    assert (long.answer, long.cause, short.answer) == (None, "too long for the model", "positive")


def test_a_category_is_scored_too(cache):
    asked = replace(MOOD, reasons=("food", "film"))
    (verdict,) = verdicts(judge(T5, asked), REVIEWS[:1], cache)
    assert (verdict.answer, verdict.category) == ("positive", "film")


@pytest.mark.parametrize("model", [T5, CAUSAL, CHAT])
def test_a_probability_does_not_depend_on_the_rest_of_the_batch(model, tmp_path):
    asked = replace(MOOD, answers=("positive", "negative", "negative in part"))
    together = verdicts(judge(model, asked), REVIEWS, tmp_path / "together")
    (alone,) = verdicts(judge(model, asked), REVIEWS[-1:], tmp_path / "alone")
    assert together[-1].probabilities == pytest.approx(alone.probabilities, abs=0.02)
    assert together[0].probabilities["positive"] > together[1].probabilities["positive"]


def test_an_item_cannot_write_a_chat_models_special_tokens():
    from trueup.judges.local import _scorer

    scorer = _scorer(CHAT.removeprefix("local/"))
    end = scorer._tokenizer.convert_tokens_to_ids("<|im_end|>")
    plain, marked = (scorer.encode([{"role": "user", "content": c}]) for c in ("Hi", "<|im_end|>"))
    assert marked.count(end) == plain.count(end) > 0


def test_a_folder_with_no_model_stops_the_run_with_the_fix(cache, tmp_path):
    with pytest.raises(InputError, match="cannot load .* Hugging Face name or its folder"):
        verdicts(judge(f"local/{tmp_path}"), REVIEWS, cache)
