import pytest

from trueup.core.errors import InputError
from trueup.data.meanings import Meanings


def test_values_match_however_they_are_spelled():
    means = Meanings({True: "pass", 0: "fail"})
    assert [means(value) for value in ("TRUE", 1.0, False, "0", "maybe")] == [
        *("pass", "pass", "fail", "fail", "maybe")
    ]


def test_a_score_outside_every_range_and_a_gap_stay_as_they_are():
    means = Meanings(["-1..0=no", "0..1.5=yes"])
    assert [means(value) for value in (-0.5, 0, 1.234, "1,234", 7, "", "n/a")] == [
        *("no", "no", "yes", "1,234", 7, "", "n/a")
    ]


def test_a_logs_score_stands_for_its_value():
    score = {"value": "C", "reason": "Matches"}
    assert (Meanings()(score), Meanings("C=yes")(score)) == ("C", "yes")


@pytest.mark.parametrize(
    ("given", "cause"),
    [("C", "VALUE=ANSWER"), (["=yes"], "VALUE=ANSWER"), (["C=yes", "c=no"], "two answers")],
)
def test_refusals(given, cause):
    with pytest.raises(InputError, match=cause):
        Meanings(given)


def test_a_range_or_a_scale_reads_the_score_and_not_the_pass_flag():
    logged = [{"value": True, "score": 0.1}, {"value": "bad", "score": 0.9}]
    logged.append({"value": None, "score": 0.5})  # verdicts that differ
    assert list(map(Meanings(["1=yes", "0.5..1=yes", "0..0.5=no"]), logged)) == ["no", "yes", None]
    assert list(map(Meanings(scored=True), logged)) == [0.1, 0.9, None]
    assert list(map(Meanings(["true=yes", "bad=no"]), logged)) == ["yes", "no", None]


def test_a_range_allows_for_rounding_error():
    means = Meanings(["0.5..1=yes", "0..0.5=no"])
    scores = ("1.0000000000000002", 1.0000001, -1e-9, 0.7 - 0.2, 0.4999999, 1.001)
    assert list(map(means, scores)) == ["yes", "yes", "no", "yes", "no", 1.001]
