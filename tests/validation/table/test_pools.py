import numpy as np
import pandas as pd
import pytest

import trueup
from trueup import InputError
from trueup.validation.engine.question import read
from trueup.validation.table.spec import LabelledTable, TableSpec

COLUMNS = {"judge": "judge", "human": "human"}


def labelled(seed, *rounds, size=300, first=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.3
    frame = pd.DataFrame({"id": first + np.arange(size), "judge": truth ^ (rng.random(size) < 0.1)})
    for n in rounds:
        frame = trueup.sample(frame, n, judge="judge", seed=seed)
    return frame.assign(human=pd.Series(truth, dtype="boolean").where(frame.selected))


def design(frame, **spec):
    return read(LabelledTable(frame, TableSpec("judge", "human", **spec))).design


def test_each_run_keeps_the_weights_of_its_own_rounds():
    half_done = labelled(3, 40)
    half_done.loc[half_done.sample_order.fillna(0) > 15, "human"] = None
    runs = [labelled(1, 20), labelled(2, 10, 50, size=500), half_done]
    own = [design(frame) for frame in runs]
    pooled = design(trueup.pool(runs))
    assert pooled.weights == pytest.approx(np.concatenate([each.weights for each in own]))
    assert pooled.typical == pytest.approx(np.concatenate([each.typical for each in own]))
    assert pooled.not_reached == 25


def test_random_labels_are_weighted_within_their_run_in_any_row_order():
    runs = [labelled(seed, 300)[["judge", "human"]] for seed in (1, 2)]
    runs[0].loc[10:, "human"], runs[1].loc[100:, "human"] = None, None
    frame = trueup.pool(runs).sample(frac=1, random_state=0)
    found = design(frame, sampling="random")
    weights = pd.Series(found.weights).groupby(frame.sample_run.to_numpy()[found.rows])
    assert weights.unique().map(list).to_dict() == {"1": [30], "2": [3]}


def test_copies_of_a_run_are_no_more_evidence_than_the_run():
    frame = labelled(1, 300)
    one, four = (trueup.validate(f, **COLUMNS).rate for f in (frame, trueup.pool([frame] * 4)))
    assert four.high - four.low == pytest.approx(one.high - one.low, rel=0.1)


def test_a_pool_whose_ids_recur_is_paired_with_a_plain_run():
    pooled = trueup.pool([labelled(1, 30), labelled(2, 30)])
    for first, paired in ((0, 300), (1000, 0)):
        found = trueup.compare(pooled, labelled(3, 30, first=first), **COLUMNS)
        assert found.difference.paired == paired


def test_a_comparison_asks_first_for_labels_on_a_pools_unlabelled_run():
    unlabelled = labelled(2, 1, first=1000)[["id", "judge"]]
    pooled = trueup.pool([labelled(1, 60), unlabelled])
    found = trueup.compare({"old": labelled(3, 60, first=2000), "new": pooled}, **COLUMNS)
    assert [side.not_sampled for side in found.sides] == [0, 300]
    assert "No sample covers 300 items of new." in found.to_markdown()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: trueup.pool(f), "with `runs_by`"),
        (lambda f: trueup.pool([]), "there is no run"),
        (lambda f: trueup.pool({"a": f}, "a..b"), "no run 'b'"),
        (lambda f: trueup.pool([trueup.pool([f, f]), f]), "already several runs"),
        (lambda f: trueup.sample(trueup.pool([f, f]), 5, judge="judge"), "Sample each run"),
    ],
)
def test_bad_pools_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(labelled(1, 20))


def test_carried_labels_need_an_id_and_then_count_once():
    old = labelled(1, 100).rename(columns={"id": "input"})
    new = old[["input", "judge"]].assign(input=old.input.replace(0, -1))
    old, new = trueup.sample(new, 1, against=old, show=["input"], **COLUMNS)
    for call in (trueup.pool, lambda frames: trueup.history(frames, **COLUMNS)):
        with pytest.raises(InputError, match="must not count twice"):
            call([old, new])
    one = trueup.validate(old, **COLUMNS).rate
    both = trueup.validate(trueup.pool([old, new], id="input"), **COLUMNS).rate
    assert both.high - both.low == pytest.approx(one.high - one.low, rel=0.1)
