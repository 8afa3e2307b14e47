import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.core.questions import NOT_APPLICABLE, Scores
from trueup.core.records import Label
from trueup.core.scales import Scale
from trueup.labeling import settle, votes


def labels(story):
    """Each word is annotator:answer. `-` is a skip, `!` marks a review, `@x` names the source."""
    made = []
    for number, word in enumerate(story.split()):
        said, _, source = word.partition("@")
        who, answer = said.rstrip("!").split(":")
        answer = None if answer == "-" else answer
        made.append(Label("t", "q", who, answer, source or str(number), review="!" in said))
    return made


@pytest.mark.parametrize(
    ("story", "answer", "state", "split"),
    [
        ("", None, "skipped", False),
        ("a:- b:-", None, "skipped", False),
        ("a:yes", "yes", "settled", False),
        ("a:yes b:-", "yes", "settled", False),
        ("a:yes b:no", None, "tie", True),
        ("a:yes b:no c:no", "no", "settled", True),
        ("a:1 b:2 c:3 d:3", None, "tie", True),  # the most votes, but no majority
        ("a:yes a:yes a:yes b:no", None, "tie", True),  # one person has one vote
        ("a:yes a:no", "no", "settled", False),
        ("a:Yes b:yes", "yes", "settled", False),  # the settings respelled the answer
        ("a:yes@x a:no@x", "no", "settled", False),
        ("a:yes@x b:no@x", "no", "settled", False),  # a colleague's edit
        ("a:yes@x a:-@x", None, "skipped", False),  # deleted, or turned into a skip
        ("a:yes@x b:no a:-@x", "no", "settled", False),
        ("a:yes b:no a:-!", None, "tie", True),  # skipping a review concedes nothing
        ("a:yes b:no a:yes!", "yes", "settled", True),
        ("a:yes b:no a:no!", "no", "settled", True),
        ("a:yes b:no c:yes! d:no!", None, "tie", True),
        ("a:yes b:no!", "no", "settled", True),
        ("a:yes b:yes c:no!", "yes", "settled", True),  # a review breaks ties, not majorities
        ("a:no! a:yes", "no", "settled", False),  # the review was pulled first
    ],
)
def test_settling(story, answer, state, split):
    truth = settle(labels(story))
    assert (truth.answer, truth.state, truth.split) == (answer, state, split)


def test_not_applicable_is_an_answer():
    assert settle([Label("t", "q", "a", NOT_APPLICABLE, "1")]).answer == NOT_APPLICABLE


def test_the_reason_comes_from_the_winning_side():
    a, b, c = labels("a:yes b:yes c:no")
    a = replace(a, reason="signs deals", category="title")
    c = replace(c, reason="an intern", category="age", ambiguous=True)
    truth = settle([a, b, c])
    assert (truth.reason, truth.category, truth.ambiguous) == ("signs deals", "title", True)


def test_an_answer_repeated_in_a_review_keeps_its_reason():
    a, b, again = labels("a:yes b:no a:yes!")
    truth = settle([replace(a, reason="signs deals", category="title"), b, again])
    assert (truth.answer, truth.reason, truth.category) == ("yes", "signs deals", "title")


def test_only_a_review_overrules_ground_truth():
    a, b, c, review = labels("a:yes b:no c:no d:no!")
    marked = [replace(a, ground_truth=True), b, c]
    assert (settle(marked).answer, settle([*marked, review]).answer) == ("yes", "no")


def test_votes_are_each_annotators_latest_answer():
    cast = votes(labels("a:yes b:no a:no c:- b:-"))
    assert [(label.annotator, label.answer) for label in cast] == [("b", "no"), ("a", "no")]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("xyz-"), st.sampled_from(["", "!"]))), st.randoms())
def test_the_order_of_different_people_never_picks_the_answer(said, random):
    given = labels(" ".join(f"{n}:{answer}{review}" for n, (answer, review) in enumerate(said)))
    assert settle(random.sample(given, len(given))) == settle(given)


@pytest.mark.slow
def test_settling_loads_nothing_heavy():
    code = "import sys; from trueup.labeling import Queue, settle; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"label_studio_sdk", "pandas", "httpx", "numpy"} & set(loaded)


def test_scores_are_averaged_unless_most_say_not_applicable():
    def truth(*answers):
        labels = [Label("t", "q", str(i), answer, str(i)) for i, answer in enumerate(answers)]
        found = settle(labels, Scores(Scale(0, 4)))
        return found.answer, found.state, found.split

    assert truth("3", "3.5", None) == ("3.25", "settled", False)
    assert truth("0", "4", "4") == ("2.666666667", "settled", True)
    assert truth("1", "2", "not applicable") == ("1.5", "settled", True)
    assert truth("1", "not applicable") == (None, "tie", True)
    assert truth(None) == (None, "skipped", False)
