import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from support.studies import cli

import trueup
from trueup import InputError
from trueup.validation.probes.api import probe
from trueup.validation.probes.measures import ProbeVerdicts

ANSWERS = ("no", "yes")


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("flips", [0, 3, 40])
def test_the_interval_of_a_share_is_just_inside_the_exact_one(flips):
    found = ProbeVerdicts(np.zeros(100, int), ANSWERS).repeat([(np.arange(100) < flips) * 1]).flips
    exact = binomtest(flips, 100).proportion_ci()
    assert found.value == pytest.approx(flips / 100)
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=0.012)


def test_an_item_without_a_verdict_counts_against_both_bounds():
    first, again = np.zeros(200), np.repeat([0, 1, np.nan], [120, 40, 40])
    first[-10:] = np.nan  # never judged, so there is nothing to flip
    found = ProbeVerdicts(first, ANSWERS).repeat([again])
    assert (found.items, found.unjudged, found.flips.value) == (190, 30, 0.25)
    assert found.flips.low < 40 / 190 and found.flips.high > 70 / 190
    nothing = ProbeVerdicts(first, ANSWERS).repeat([np.full(200, np.nan)]).flips
    assert np.isnan(nothing.value) and (nothing.low, nothing.high) == (0, 1)


@pytest.mark.slow
def test_intervals_cover_with_clusters_and_noise_is_not_taken_for_sway():
    rng, clusters, hits = np.random.default_rng(0), np.repeat(np.arange(30), 4), []
    for seed in range(200):
        chance = rng.choice([0, 0.5, 1], 30, p=[0.4, 0.2, 0.4])[clusters]
        first, one, two = (rng.random((3, 120)) < chance) * 1
        verdicts = ProbeVerdicts(first, ANSWERS, clusters, seed)
        hits.append(
            [
                holds(verdicts.repeat([one, two]).flips, 0.1),
                holds(verdicts.position(one, 0, 1, paired=True).first, 0.5),
                holds(verdicts.buried(one, two, np.array([False, True])).excess, 0),
            ]
        )
    assert np.mean(hits, axis=0).min() >= 0.93


def test_errors_by_length_are_weighted_by_how_the_labels_were_chosen():
    rng = np.random.default_rng(1)
    size, truth = rng.integers(1, 3001, 20_000), rng.random(20_000) < 0.1
    wrong = truth & (rng.random(20_000) < np.where(size > 2000, 0.8, 0.1))
    frame = pd.DataFrame({"size": size, "judge": truth ^ wrong})
    frame = trueup.sample(frame, 3000, judge="judge")
    frame["human"] = pd.Series(truth).where(frame.selected)
    found = probe(frame, judge="judge", human="human", length="size").length
    assert holds(found.bands[0].errors, 0.01) and holds(found.bands[2].errors, 0.08)
    assert holds(found.growth, 0.07) and found.growth.low > 0


def test_text_is_measured_as_the_judge_sees_it():
    chat = '[{"role": "user", "content": "Hello"}]'
    frame = pd.DataFrame({"text": [None, chat, "ten chars."], "j": [1, 0, 1], "h": [1, 0, 0]})
    bands = probe(frame, judge="j", human="h", text="text").length.bands
    assert [(band.longest, band.errors.value) for band in bands] == [(0, 0), (5, 0), (10, 1)]
    same = probe(frame.assign(text="alike"), judge="j", human="h", text="text")
    assert "same length" in str(same)


def test_recorded_alterations_are_compared_with_the_repeat():
    columns = {"j": "ffffpppp", "again": "fffppppp", "plant": "ppppfppp", "bury": "fpppffff"}
    frame = pd.DataFrame({name: [*said] for name, said in columns.items()})
    found = probe(frame, judge="j", repeat="again", planted="plant", buried="bury", positive="f")
    assert (found.planted.changed.value, found.planted.excess.value) == (5 / 8, 4 / 8)
    assert {a: e.value for a, e in found.planted.by_answer.items()} == {"f": 1, "p": 0.25}
    assert (found.buried.items, found.buried.changed.value) == (4, 0.75)
    assert found.buried.excess.value == 0.5


def test_a_judge_that_always_takes_the_first_is_read_from_its_one_answer():
    frame = pd.DataFrame({"ab": ["A"] * 20, "ba": [" b"] * 20})
    found = probe(frame, judge="ab", swapped="ba", first="A").position
    assert (found.first.value, found.flips.value) == (1, 1)


FRAME = pd.DataFrame({"a": [*"xyt"], "b": [*"xyy"], "c": [*"xyz"], "n": [1, 2, None]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to probe"),
        ({"repeat": "a"}, "named twice"),
        ({"repeat": "bb"}, "Did you mean 'b'"),
        ({"repeat": "c"}, "column 'c', row 2: 'z' is not an answer"),
        ({"swapped": "b"}, "--first"),
        ({"swapped": "b", "first": "x"}, "--second"),
        ({"buried": "b"}, "`positive`"),
        ({"length": "n", "positive": "x"}, "--human"),
        ({"length": "n", "positive": "x", "human": "b", "answers": [*"xyt"]}, "column 'n', row 2"),
    ],
)
def test_bad_input_is_refused_with_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        probe(FRAME, judge="a", **options)


@pytest.mark.parametrize("model", ["gpt4", "chatgpt", "llama2", "palm2", "falcon"])
def test_on_llmbar_it_agrees_with_plain_counting(shared, model):
    frame = pd.read_csv(shared / "data/llmbar.csv")
    ab, ba, sizes = f"judge_{model}_ab", f"judge_{model}_ba", ["chars_1", "chars_2"]
    found = probe(frame, judge=ab, swapped=ba, first=1, human="human", length=sizes)
    both = frame.dropna(subset=[ab, ba])
    assert found.position.flips.value == pytest.approx((both[ab] != both[ba]).mean())
    assert found.position.first.value == pytest.approx((both[ab] + 1 - both[ba]).mean() / 2)
    judged = frame.dropna(subset=ab)
    for band in found.length.bands:
        rows = judged[judged[sizes].sum(axis=1).between(band.shortest, band.longest)]
        assert band.errors.value == pytest.approx((rows[ab] != rows.human).mean())
    rows = judged[judged.chars_1 != judged.chars_2]
    longer = rows.chars_1 > rows.chars_2
    beyond = (rows[ab] == longer).mean() - (rows.human == longer).mean()
    assert found.length.longer.value == pytest.approx(beyond)
    assert ("favours the output shown first" in found.to_markdown()) == (model != "gpt4")


@pytest.mark.slow
def test_the_command_needs_no_study(shared, tmp_path):
    columns = ["--judge", "judge_falcon_ab", "--swapped", "judge_falcon_ba", "--first", "1"]
    done = cli(tmp_path, "probe", shared / "data/llmbar.csv", *columns, "--json")
    assert json.loads(done.stdout)["position"]["first"]["low"] > 0.7
    mixed = cli(tmp_path, "probe", shared / "data/llmbar.csv", *columns, "--max-spend", 0)
    assert mixed.returncode == 2
    assert "--max-spend is for a study" in mixed.stderr


def test_scores_differ_from_a_quarter_of_their_scale():
    moves = {"again": [0.9, 0, 0, 1], "planted": [1, 1, 2, 0], "buried": [0, -1, -1.1, 0.2]}
    frame = pd.DataFrame({"judge": [2.1] * 4} | {k: np.add(2.1, v) for k, v in moves.items()})
    named = {"repeat": ["again"], "planted": "planted", "buried": "buried"}
    found = probe(pd.concat([frame] * 10), judge="judge", scale=(1, 5), **named)
    changed = found.repeat.flips, found.planted.changed, found.buried.changed
    assert [each.value for each in changed] == [0.25, 0.75, 0.5]
    with pytest.raises(InputError, match="no meaning for a score"):
        probe(frame, judge="judge", swapped="again", first=1, scale=(1, 5))


def test_a_scores_error_by_length_is_its_mean_error():
    size = np.repeat([10, 50, 90], 100)
    frame = pd.DataFrame({"size": size, "human": 2, "judge": 2 + size / 100})
    found = probe(frame, judge="judge", human="human", length=["size"], scale=(0, 4))
    assert [band.errors.value for band in found.length.bands] == pytest.approx([0.1, 0.5, 0.9])
    assert "errs more on long items" in str(found) and "+0.80" in str(found)
