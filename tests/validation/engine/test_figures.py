"""A figure in the table reaches every result. Each answer's share stands for any further one."""

import numpy as np
import pandas as pd
import pytest

import trueup

OPTIONS = {"judge": "judge", "human": "human", "positive": "bad", "sampling": "random"}


def graded(size, chances, labels, seed=0):
    rng = np.random.default_rng(seed)
    names = np.array(["good", "fair", "bad", "not applicable"][: len(chances)])
    truth = rng.choice(names, size, p=chances)
    judge = np.where(rng.random(size) < 0.7, truth, rng.choice(names[:3], size))
    frame = pd.DataFrame({"truth": truth, "judge": judge, "team": rng.choice(["a", "b"], size)})
    return frame.assign(human=frame["truth"].where(rng.permutation(size) < labels))


def test_full_labels_give_each_answers_share_of_the_items_that_it_applies_to():
    frame = graded(400, [0.4, 0.3, 0.2, 0.1], 400)
    result = trueup.validate(frame, **OPTIONS, by="team")
    applies = frame[frame["truth"] != "not applicable"]
    first = result.segments[0]
    for found, own in [(result, applies), (first, applies[applies["team"] == first.name])]:
        true = own["truth"].value_counts(normalize=True)
        assert {name: e.value for name, e in found.figures.items()} == pytest.approx(
            {f"share:{answer}": share for answer, share in true.items()}
        )


def test_an_answers_share_is_the_rate_with_that_answer_as_the_positive_one():
    result = trueup.validate(graded(2000, [0.5, 0.3, 0.2], 200), **OPTIONS, by="team")
    share = result.figures["share:bad"]
    assert trueup.Estimate(share.value, share.low, share.high) == result.rate
    assert 'Share of "fair"' in str(result)
    assert set(result.to_frame()["figure"]) >= {"figures", "segments.figures"}


def test_two_answers_have_only_the_rate():
    frame = graded(300, [0.5, 0.3, 0.2], 100).replace("fair", "good")
    assert trueup.validate(frame, **OPTIONS).figures == {}
