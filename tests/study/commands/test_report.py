import json
import math

import numpy as np
import pytest
from support.provider import MODEL
from support.studies import (
    COSTS,
    add,
    edit,
    invoke,
    items,
    label,
    make_study,
    store_verdicts,
)

import trueup
from trueup.core.records import Verdict

FRAME = items(1500)
TRUE_RATE = FRAME.truth.eq("yes").mean()


def result(study, **options):
    return study.report(html=None, **options).questions["bad"].result


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path, COSTS)
    add(made, FRAME.drop(columns="truth"), judge="gpt")
    return made


def bring(study, chosen, sampling, **options):
    labels = FRAME.loc[chosen, ["id", "truth"]]
    return add(study, labels, "labels", run="week1", human="truth", sampling=sampling, **options)


def test_without_labels_nothing_is_corrected(study):
    found = result(study)
    assert found.raw_rate.value == pytest.approx(FRAME.gpt.eq("yes").mean())
    assert math.isnan(found.rate.value) and (found.rate.low, found.rate.high) == (0, 1)


@pytest.mark.slow
def test_half_done_and_topped_up_samples_hold_the_truth(tmp_path):
    cost = (FRAME.value * 0.5)[FRAME.truth == "yes"].sum()
    held, rates = [], []
    for seed in range(15):
        study = make_study(tmp_path / str(seed), COSTS)
        add(study, FRAME.drop(columns="truth"), judge="gpt")
        for size, done in ((200, 100), (150, 150)):
            label(study, FRAME, study.sample(size, seed=seed).ids[:done])
            found = result(study)
            held += [holds(found.rate, TRUE_RATE), holds(found.cost, cost)]
            rates.append(found.rate.value)
    assert np.mean(held) >= 0.9
    assert np.mean(rates) == pytest.approx(TRUE_RATE, abs=0.025)  # three standard errors


def test_labels_picked_out_of_order_are_not_reweighted_away(study):
    ids = study.sample(100).ids
    label(study, FRAME, [id for id in ids if FRAME.set_index("id").truth[id] == "no"])
    found = result(study)
    assert found.counts.unresolved > 20
    assert holds(found.rate, TRUE_RATE)


@pytest.mark.slow
def test_an_export_gives_validate_the_reports_figures(study):
    label(study, FRAME, study.sample(80).ids)
    label(study, FRAME, study.sample(80).ids[:50])
    study.export(study.path / "all.csv", with_test=True)
    (study.path / "costs.toml").write_text(COSTS.replace("questions.bad.costs.", ""))
    arguments = "all.csv --judge bad.verdict --human bad.truth --positive yes --costs costs.toml"
    done = invoke(study.path, "validate", *arguments.split(), "--json")
    assert done.returncode == 0, done.stderr
    theirs, ours = json.loads(done.stdout), json.loads(result(study).to_json())
    for figure in ("rate", "tpr", "tnr", "cost"):
        assert theirs[figure] == pytest.approx(ours[figure])


def test_no_test_items_verdict_is_shown_beside_its_label(study):
    label(study, FRAME, study.sample(300).ids)
    table = study.table().set_index("id")
    test = table[table.sample_part == "test"]
    assert 120 < len(test) < 180 and set(test["bad.verdict"]) == {"withheld"}
    shown = study.report(html=None).questions["bad"].mistakes
    assert shown and not {mistake.id for mistake in shown} & set(test.index)
    assert [m.at_stake for m in shown] == sorted((m.at_stake for m in shown), reverse=True)
    with pytest.raises(trueup.InputError, match="with-test"):
        trueup.validate(table, judge="bad.verdict", human="bad.truth", positive="yes")


def test_hand_picked_labels_correct_nothing(study):
    bring(study, FRAME.index[FRAME.gpt != FRAME.truth][:40], "hand-picked")
    assert math.isnan(result(study).rate.value)
    assert study.report(html=None).questions["bad"].mistakes


def test_labels_chosen_by_one_judges_verdict_still_serve_another(study):
    bring(study, FRAME.groupby("gpt").head(100).index, "by-verdict")
    coin = FRAME[["id"]].assign(coin=np.random.default_rng(0).choice(["yes", "no"], len(FRAME)))
    add(study, coin, "coin", run="week1", judge="coin")
    own, other = result(study, judge="gpt"), result(study, judge="coin")
    assert own.sampling == "by-verdict"
    assert other.labels_rate.value == pytest.approx(own.labels_rate.value)
    assert holds(other.rate, TRUE_RATE) and not holds(other.rate, 0.43)


def test_random_labels_do_not_speak_for_items_added_later(study):
    bring(study, FRAME.index[:200], "random")
    later = items(1500, rate=0.9, tpr=0.1, first=1500)
    add(study, later.drop(columns="truth"), "later", run="week1", judge="gpt")
    assert holds(result(study).rate, (TRUE_RATE + later.truth.eq("yes").mean()) / 2)


def test_a_balanced_set_is_no_part_of_the_population(tmp_path):
    study = make_study(tmp_path)
    add(study, FRAME.drop(columns="truth"), judge="gpt")
    balanced = items(2000, seed=5, first=9000).groupby("truth").head(150)
    add(study, balanced, "set", run="week1", judge="gpt", human="truth", sampling="by-truth")
    flagged = balanced.gpt.eq("yes").groupby(balanced.truth).mean()
    rogan_gladen = (FRAME.gpt.eq("yes").mean() - flagged["no"]) / (flagged["yes"] - flagged["no"])
    assert result(study).rate.value == pytest.approx(rogan_gladen)
    ids = study.sample(100).ids
    label(study, FRAME, ids)
    assert result(study).counts.items == len(FRAME)


def test_a_new_run_is_corrected_only_on_request(study):
    label(study, FRAME, study.sample(300).ids)
    add(study, items(1000, seed=3, first=5000).drop(columns="truth"), "week2", judge="gpt")
    assert math.isnan(result(study).rate.value)
    edit(study, COSTS, "")
    borrowed = result(study, borrow="week1")
    assert borrowed.sampling == "borrowed" and holds(borrowed.rate, 0.3)


def test_a_cost_cell_may_name_a_value_that_only_another_run_holds(tmp_path):
    study = make_study(tmp_path, COSTS + 'where = { stage = "legal" }')
    add(study, items(30).assign(stage="early"), judge="gpt", human="truth")
    with pytest.raises(trueup.InputError, match="'legal' is not in column 'stage'"):
        result(study)
    add(study, items(30).assign(stage="legal"), "week2", judge="gpt", human="truth")
    assert result(study, run="week1").cost.value == 0


@pytest.mark.slow
@pytest.mark.parametrize("with_test", [False, True])
def test_a_judge_that_memorised_shown_labels_gains_nothing(tmp_path, with_test):
    frame, study = FRAME[:600], make_study(tmp_path, f'model = "{MODEL}"\n')
    add(study, frame.drop(columns="truth"))
    said = frame.set_index("id").gpt.to_dict()
    store_verdicts(study, {id: Verdict(answer) for id, answer in said.items()})
    label(study, frame, study.sample(200).ids)
    honest = result(study)
    seen = study.table(with_test=with_test).dropna(subset="bad.truth")
    said |= seen[seen["bad.verdict"] != "withheld"].set_index("id")["bad.truth"].to_dict()
    edit(study, "model", 'prompt = "policy"\nmodel')
    store_verdicts(study, {id: Verdict(answer) for id, answer in said.items()})
    tuned = result(study)
    assert tuned.rate.value == pytest.approx(honest.rate.value)
    assert math.isnan(tuned.tpr.value) if with_test else holds(tuned.tpr, 0.7)
