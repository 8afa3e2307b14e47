"""Labels do not carry between items that only look the same."""

import numpy as np
import pandas as pd
import pytest

import trueup
from trueup.validation.table.carried import unrelated

OPTIONS = {"judge": "judge", "human": "human"}


@pytest.mark.parametrize("scale", [None, (0, 1)])
def test_frames_carry_no_label_if_the_judge_disagrees(scale):
    rows = np.arange(400)
    old = pd.DataFrame({"id": rows, "path": rows, "judge": (rows % 10 == 0) * 1})
    new = old.assign(judge=(rows % 2 == 0) * 1)
    old = trueup.sample(old, 100, judge="judge", scale=scale)
    old["human"] = old.judge.where(old.selected)
    same, other = (
        trueup.validate(each, carry=old, show="path", scale=scale, **OPTIONS)
        for each in (new.assign(judge=old.judge), new)
    )
    assert (same.counts.carried, other.counts.carried) == (100, 0)
    assert any("No label is carried" in note for note in other.notes)


def test_a_shift_needs_no_least_number_of_items():
    assert unrelated(np.array(["no"] * 12, object), np.array(["yes"] * 12, object))
    assert not unrelated(np.array(["no"] * 4, object), np.array(["yes"] * 4, object))


def test_scores_may_wobble_but_not_shift_or_be_of_other_items():
    rng = np.random.default_rng(0)
    scores = rng.random(300)
    again = scores + rng.normal(0, 0.05, 300)
    assert not unrelated(scores.astype(str).astype(object), again.astype(str).astype(object))
    assert unrelated(scores, again - 0.05) and unrelated(scores, rng.permutation(scores))
