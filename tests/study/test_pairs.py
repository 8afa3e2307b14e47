"""A question that compares two columns, through a whole study."""

import pandas as pd
import pytest
from support.studies import make_study

SETTINGS = """
[items]
id = "id"
show = ["old", "new"]

[questions.better]
ask = "Which is better?"
pair = ["old", "new"]
positive = "B"
"""
PAIRS = [("A", "A"), ("B", "B"), ("tie", "tie"), ("A", "tie"), ("tie", "A"), ("B", "B")]


@pytest.mark.parametrize("answers", [["A", "B", "tie"], ["A", "tie", "B"], ["tie", "A", "B"]])
def test_weighted_kappa_has_the_tie_between_the_sides(tmp_path, answers):
    study = make_study(tmp_path, f"answers = {answers}", SETTINGS)
    frame = pd.DataFrame(PAIRS * 10, columns=["gpt", "truth"])
    frame = frame.assign(id=range(60), old=[f"old {n}" for n in range(60)], new="new")
    study.add(frame, run="week1", judge="gpt", human="truth")
    # With A, tie and B at 0, 1 and 2, the mean squared gap is 1/3, and 4/3 by chance.
    assert study.report().questions["better"].result.weighted_kappa.value == pytest.approx(0.75)
