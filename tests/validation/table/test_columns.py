"""Reading answers from columns as people fill them in."""

import pytest
from support.frames import counted, simulated

from trueup import InputError, validate

COLUMNS = {"judge": "judge", "human": "human"}
WORDS = (20, "pass", "pass"), (10, "fail", "fail"), (2, "pass", "fail")


def test_spellings_of_one_answer_agree():
    clean = simulated()
    judge = clean.judge.map({0: " false", 1: "TRUE"}).astype("category")
    messy = clean.assign(judge=judge, human=clean.human.map({0: "0.0", 1: "1"}).fillna(" "))
    results = [validate(frame, **COLUMNS, sampling="random") for frame in (clean, messy)]
    assert results[0].rate == results[1].rate and results[0].tpr == results[1].tpr


def test_the_result_names_the_positive_answer():
    result = validate(counted("judge human", *WORDS), **COLUMNS, positive=" FAIL")
    assert (result.positive, result.rate.value) == (("fail",), 12 / 32)


def test_a_positive_answer_may_never_occur():
    result = validate(counted("judge human", (50, "pass", "pass")), **COLUMNS, positive="fail")
    assert result.rate.value == 0


def test_tie_is_an_answer():
    frame = counted("judge human", (5, "a", "a"), (5, "b", "b"), (10, "tie", "tie"))
    assert validate(frame, **COLUMNS, positive="a").rate.value == 0.25


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ((), {"positive": None}, "say which answers count"),
        ((), {"positive": "fial"}, "Did you mean 'fail'"),
        ((), {"positive": ["pass", "fail"]}, "every answer is `positive`"),
        ((), {"judge": "jugde"}, "Did you mean 'judge'"),
        ((), {"judge": "human"}, "both the verdicts and the labels"),
        ((), {"evidence": ["human"]}, "cannot be evidence"),
        ((), {"prevalence": 10}, "between 0 and 1"),
        ((), {"seed": -1}, "seed must be"),
        (("error", "pass"), {}, "'judge', row 32: 'error' is not an answer"),
        (("pass", "pas"), {}, "'human', row 32: 'pas' is not an answer. Did you mean 'pass'"),
        (("odd", "odd"), {"answers": ["pass", "fail"]}, "row 32: 'odd' is not an answer"),
        (("withheld", "pass"), {}, "row 32: the verdict is withheld"),
        ((["pass"], "pass"), {}, "holds lists"),
        ((None, "pass"), {"cluster": "judge"}, "row 32: empty"),
    ],
)
def test_bad_input_names_its_cause(extra, options, message):
    frame = counted("judge human", *WORDS, (len(extra) > 0, *extra))
    with pytest.raises(InputError, match=message):
        validate(frame, **{**COLUMNS, "positive": "fail", **options})


def test_free_text_and_empty_tables_are_refused():
    with pytest.raises(InputError, match="over 100 distinct values"):
        validate(simulated(), judge="stakes", human="human")
    with pytest.raises(InputError, match="no rows"):
        validate(simulated()[:0], **COLUMNS)
