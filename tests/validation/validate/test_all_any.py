import numpy as np
import pandas as pd
import pytest
import whole_tasks

import trueup
from trueup import InputError
from trueup.validation.sampling.clusters import draw_clusters

COLUMNS = whole_tasks.COLUMNS


def tasks(count=200, size=4, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((2, count * size)) < 0.8
    judge = truth ^ (rng.random(truth.shape) < 0.1)
    frame = pd.DataFrame({"task": np.arange(count * size) // size, "human": None})
    return frame.assign(truth=truth[0] * 1, judge=judge[0] * 1, truth2=truth[1], judge2=judge[1])


def sampled(frame, *rounds, **options):
    return whole_tasks.labelled(frame, np.random.default_rng(0), rounds, **options)


def test_a_full_set_of_labels_gives_the_plain_shares_and_leaves_out_what_does_not_apply():
    na = "not applicable"
    parts = [(1, 1), (1, 0), (0, 0), (1, na), (na, na)] * 4
    frame = pd.DataFrame({"human": [a for pair in parts for a in pair], "judge": 1})
    frame["task"] = frame.index // 2
    found = trueup.validate(frame, **COLUMNS).per_cluster
    assert (found.all.value, found.any.value, found.raw_all) == (0.5, 0.75, 1)
    wide = pd.DataFrame(parts, columns=["a", "b"]).assign(j=1)
    same = trueup.validate(wide, judge=["j", "j"], human=["a", "b"]).per_item
    assert (same.all, same.any) == (found.all, found.any)


def test_a_skip_matters_only_where_no_other_part_decides():
    frame = pd.DataFrame({"human": [0, "skipped"] * 50, "judge": [0, None] * 50})
    found = trueup.validate(frame.assign(task=frame.index // 2), **COLUMNS).per_cluster
    assert (found.unresolved_all, found.unresolved_any) == (0, 50)
    assert found.all.value == 0 and found.all.high < 0.1
    assert (found.any.low, found.any.high) == (0, 1) and np.isnan(found.raw_all)


@pytest.mark.slow
def test_each_item_is_drawn_with_its_stated_chance_and_with_its_whole_cluster():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(12), np.arange(12) % 4 + 1)
    wanted, hits = rng.uniform(0.1, 0.5, len(clusters)), np.zeros(len(clusters))
    for _ in range(1500):
        chances, rows = draw_clusters(clusters, wanted, clusters % 3, rng)
        assert len(rows) == np.isin(clusters, clusters[rows]).sum()
        assert np.count_nonzero(np.diff(clusters[rows])) == len(set(clusters[rows])) - 1
        hits[rows] += 1
    assert hits / 1500 == pytest.approx(chances, abs=0.04)


def test_a_half_labelled_cluster_waits_even_if_its_truth_is_known():
    frame = sampled(tasks().assign(truth=0), (80, True))
    frame.loc[frame.sample_order > 42, "human"] = None
    assert trueup.validate(frame, **COLUMNS).per_cluster.labelled == 10


def test_single_items_give_no_cluster_figure_until_whole_clusters_follow():
    result = trueup.validate(sampled(tasks(), (100, False)), **COLUMNS)
    assert result.per_cluster is None and "--whole-clusters" not in result.to_html()
    frame = sampled(tasks(), (100, False), (100, True))
    found = trueup.validate(frame, **COLUMNS).per_cluster
    assert found.labelled == frame.groupby("task").selected.all().sum()
    assert found.unresolved_all == 0


def test_clusters_that_were_chosen_at_random_elsewhere_count():
    frame = tasks()
    frame["human"] = frame.truth.where(frame.task % 5 == 0)
    assert trueup.validate(frame, **COLUMNS, sampling="random").per_cluster.labelled == 40
    assert trueup.validate(frame, **COLUMNS, sampling="hand-picked").per_cluster is None


def test_a_whole_cluster_sample_remembers_its_clusters():
    frame = sampled(tasks(), (100, True))
    forgot = trueup.validate(frame, judge="judge", human="human")
    assert forgot.rate == trueup.validate(frame, **COLUMNS).rate


def test_each_pooled_run_has_its_own_tasks():
    runs = [sampled(tasks(seed=seed), (100, True)) for seed in (1, 2)]
    pooled = trueup.pool([run.assign(id=run.index) for run in runs])
    found = trueup.validate(pooled, judge="judge", human="human").per_cluster
    assert (found.units, found.labelled) == (400, 50)
    assert found.all.low < 0.8**4 < found.all.high


def test_verdicts_that_were_tuned_on_the_labels_do_not_narrow_the_interval():
    frame = sampled(tasks(), (160, True))
    frame["sample_tuned"] = frame.selected
    frame["sample_part"] = np.where(frame.task % 2, "dev", "test")
    tuned = frame.assign(judge=frame.truth.where(frame.selected, 1))
    one, other = (trueup.validate(each, **COLUMNS).per_cluster for each in (frame, tuned))
    assert one.all == other.all


def test_questions_use_the_items_that_all_have_reached():
    frame = sampled(tasks(), (200, False))
    both = {"judge": ["judge", "judge2"], "human": ["human", "human2"]}
    frame["human2"] = frame.truth2.where((frame.sample_order <= 120).fillna(False))
    found = trueup.validate(frame, **both).per_item
    assert (found.labelled, found.unresolved_all) == (120, 0)
    assert found.all.low < 0.64 < found.all.high and found.any.low < 0.96 < found.any.high
    frame = tasks()
    frame["human"], frame["human2"] = frame.truth[::5], frame.truth2[1::5]
    found = trueup.validate(frame, **both, sampling="random").per_item
    assert found.all is None and "different items" in found.note


def test_bad_requests_are_refused():
    frame = tasks()
    with pytest.raises(InputError, match="name their column"):
        trueup.sample(frame, 20, judge="judge", whole_clusters=True)
    with pytest.raises(InputError, match="too uneven"):
        trueup.sample(frame.assign(task=frame.task.clip(50)), 20, **COLUMNS, whole_clusters=True)
    with pytest.raises(InputError, match="for each question"):
        trueup.validate(frame, judge=["judge", "judge2"], human=["truth"])


@pytest.mark.slow
def test_the_intervals_cover_and_the_values_have_no_bias():
    case = whole_tasks.CASES["a half-done top-up"]
    found = whole_tasks.measure(whole_tasks.simulated(), case, 60)
    assert found.coverage.min() >= 0.88  # 2.5 standard errors under 95%
    assert found.bias.abs().max() < 0.025
