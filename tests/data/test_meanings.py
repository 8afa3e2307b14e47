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
