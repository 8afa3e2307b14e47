"""Second opinions, from the draw to the figures."""

import numpy as np
import pandas as pd
import pytest
from support.clones import clone, commit, exchange, figures
from support.studies import SETTINGS, add, edit, items, make_study

import trueup
from trueup.study.state import opinions
from trueup.study.state.question_data import QuestionData

OTHER = {"yes": "no", "no": "yes"}


def started(folder, n=2000, labels=200, settings=SETTINGS, frame=None):
    study = make_study(folder, settings=settings, second_opinions=True)
    frame = items(n, rate=0.1, tpr=0.9, tnr=0.97) if frame is None else frame
    add(study, frame, judge="gpt")
    return study, frame.set_index("id")["truth"], list(study.sample(labels).ids)


def with_slips(truth, ids, every=10):
    return {id: truth[id] if n % every else OTHER[truth[id]] for n, id in enumerate(ids)}


def record(study, run=None):
    return QuestionData(study, study.question(), study.run(run))


def by_id(study, found, run=None):
    return {record(study, run).items.ids[item]: value for item, value in found.items()}


def settle(study, truth, done, people=("bob", "cy"), **options):
    """Answer rightly until nothing waits."""
    for turn in range(10):
        if not done.ids:
            return
        name = people[turn % len(people)]
        done = study.label(truth[list(done.ids)], annotator=name, again=True, **options)
    raise AssertionError("the checks do not end")


def fill(study, answer, name, file, **options):
    """Push a sheet, answer its rows by their ids, and pull it. Gives the blank sheet."""
    study.push(sheet=study.path / file, **options)
    blank = pd.read_csv(study.path / file, dtype=str, keep_default_na=False)
    ids = blank["text"].str.extract(r"(i\d+)")[0]
    blank.assign(bad=ids.map(answer), annotator=name).to_csv(study.path / file, index=False)
    study.pull(study.path / file)
    return blank.set_axis(ids)


def test_every_label_gets_a_chance_and_those_against_the_judge_the_highest(tmp_path):
    study, truth, ids = started(tmp_path)
    first = with_slips(truth, ids)
    done = study.label(first, annotator="ann")
    checks = by_id(study, opinions.checks(record(study)))
    assert checks.keys() == set(ids) and min(c.chance for c in checks.values()) > 0.02
    assert set(done.ids) == {id for id in ids if checks[id].drawn}
    assert 0 < done.checks == done.waiting < len(ids) / 3
    said = study.table(with_test=True).set_index("id")["bad.verdict"]
    chance = pd.Series({id: checks[id].chance for id in ids})
    against = pd.Series(first) != said[ids]
    assert chance[against].mean() > 2 * chance[~against].mean()


def test_labels_are_drawn_at_their_chances(tmp_path):
    study, truth, ids = started(tmp_path, 4000, 2000)
    study.label(with_slips(truth, ids), annotator="ann")
    chance, drawn = np.array(list(opinions.checks(record(study)).values())).T
    for part in (chance < np.median(chance), chance >= np.median(chance)):
        spread = np.sqrt((chance * (1 - chance))[part].sum())
        assert abs((drawn - chance)[part].sum()) < 3.5 * spread


def test_the_setting_takes_labels_as_settled(tmp_path):
    study, truth, ids = started(tmp_path)
    assert study.label(truth[ids], annotator="ann").waiting
    allowing = study.report(html=None).questions["bad"].result.rate
    edit(study, "[items]", "labels.second_opinions = false\n[items]")
    assert study.status().step.command == "report"
    settled = study.report(html=None).questions["bad"].result.rate
    assert allowing.high - allowing.low > settled.high - settled.low


@pytest.mark.parametrize("people", [("bob", "cy"), ("ann",)])
def test_checks_correct_slips_and_keep_every_answer(tmp_path, people):
    study, truth, ids = started(tmp_path)
    first = with_slips(truth, ids)
    settle(study, truth, study.label(first, annotator="ann"), people)
    truths, checks = (
        by_id(study, record(study).truths),
        by_id(study, opinions.checks(record(study))),
    )
    caught = [id for id in ids if checks[id].drawn and first[id] != truth[id]]
    assert len(caught) >= 10
    for id in ids:
        assert truths[id].first == first[id]
        assert truths[id].answer == (truth[id] if checks[id].drawn else first[id])
        assert truths[id].opinions == 1 + checks[id].drawn + (id in caught)
    assert study.status().step.command == "report"


@pytest.mark.slow
def test_a_check_of_ones_own_label_counts_only_without_a_colleague_in_every_clone(tmp_path):
    def checked(study):
        return {id for id, each in by_id(study, record(study).truths).items() if each.opinions > 1}

    study, truth, ids = started(tmp_path / "a")
    alone = list(study.label(truth[ids[:100]], annotator="ann").ids)
    alone = [id for id in alone if id in ids[:100]]
    study.label(truth[alone], annotator="ann", again=True)
    study.label(truth[ids[100:110]], annotator="bob")
    own = [id for id in study.label(truth[ids[110:]], annotator="ann").ids if id in ids[110:]]
    done = study.label(truth[own], annotator="ann", again=True)
    assert own and set(own) <= set(done.ids) and f"do not count ({len(own)})" in str(done)
    commit(study)
    other = clone(study, "b")
    assert checked(study) == checked(other) == set(alone) and alone
    other.label(truth[own], annotator="bob")
    exchange(study, other)
    assert checked(study) == checked(other) == {*alone, *own} and figures(study) == figures(other)


def test_a_label_that_is_overruled_is_counted_and_kept(tmp_path):
    study, truth, ids = started(tmp_path)
    id = study.label(truth[ids], annotator="ann").ids[0]
    second, third = (study.label({id: OTHER[truth[id]]}, annotator=n) for n in ("bob", "cy"))
    assert (second.outvoted, third.outvoted) == (0, 1) and "overruled 1 label" in str(third)
    row = study.table().set_index("id").loc[id]
    assert (row["bad.truth.first"], row["bad.truth"]) == (truth[id], OTHER[truth[id]])
    assert row["bad.labels"].startswith(f"ann: {truth[id]}; bob: ")


@pytest.mark.parametrize("only_doubted", [False, True])
def test_a_slip_that_a_review_finds_does_not_count_twice(tmp_path, only_doubted):
    frame = items(2000, rate=0.1, tpr=0.9, tnr=0.97, seed=4)
    study, truth, ids = started(tmp_path, labels=80, frame=frame)
    settle(study, truth, study.label(with_slips(truth, ids, 8), annotator="ann"))
    now, said = by_id(study, record(study).truths), frame.set_index("id").gpt
    study.review([id for id in ids if not only_doubted or now[id].answer != said[id]])
    settle(study, truth, study.label({}, annotator="dee"), ("dee", "eve"))
    found = study.report(html=None).questions["bad"].result.rate
    table = study.table(with_test=True)
    exported = trueup.validate(table, judge="bad.verdict", human="bad.truth", positive="yes")
    assert exported.rate.value == pytest.approx(found.value)
    edit(study, "[items]", "labels.second_opinions = false\n[items]")
    settled = study.report(html=None).questions["bad"].result.rate
    assert found.value == pytest.approx(settled.value)


def test_a_script_that_runs_twice_does_not_confirm_its_own_labels(tmp_path):
    study, truth, ids = started(tmp_path)
    once, twice = (study.label(truth[ids], annotator="ann") for _ in range(2))
    assert twice.ids == once.ids and not twice.new
    checked = [study.label(truth[list(once.ids)], annotator="bob") for _ in range(2)]
    assert [each.new for each in checked] == [len(once.ids), 0]
    corrected = study.label({once.ids[0]: OTHER[truth[once.ids[0]]]}, annotator="bob")
    assert corrected.edited == 1 and once.ids[0] in corrected.ids


def test_a_sheet_of_checks_is_like_the_first_until_there_is_a_colleague(tmp_path):
    study, truth, ids = started(tmp_path)
    first = fill(study, with_slips(truth, ids), "ann", "1.csv")
    (status,) = study.status().questions
    assert study.status().step.command == "push" and status.to_push == status.checks > 0
    second = fill(study, truth, "bob", "2.csv")
    assert list(second.columns) == list(first.columns)
    assert second[["text", "rubric"]].equals(first.loc[second.index, ["text", "rubric"]])
    assert not set(second["task"]) & set(first["task"])
    assert {q.title.split()[0] for q in study.store.batches.queues(study.run())} == {"Round"}
    ties = {id for id, each in by_id(study, record(study).truths).items() if each.state == "tie"}
    assert ties and ties <= set(fill(study, truth, "cy", "3.csv").index)
    study.sample(100)
    fill(study, truth, "ann", "4.csv")
    assert "ann" in set(fill(study, truth, "bob", "5.csv")["not for"])


def test_a_skipped_check_is_not_asked_again_and_a_tie_then_goes_to_review(tmp_path):
    study, truth, ids = started(tmp_path)
    asked = study.label(truth[ids], annotator="ann").ids
    done = study.label(dict.fromkeys(asked) | {asked[0]: OTHER[truth[asked[0]]]}, annotator="bob")
    assert set(done.ids) & set(asked) == {asked[0]} and study.review().ties == 0
    while done.ids:
        done = study.label(dict.fromkeys(done.ids), annotator="cy")
    assert study.status().step.command == "review" and study.review().ties == 1
    done = study.label({asked[0]: truth[asked[0]]}, annotator="dee")
    settle(study, truth, done)
    assert by_id(study, record(study).truths)[asked[0]].answer == truth[asked[0]]
    assert study.status().step.command == "report"


def test_a_check_by_someone_set_aside_is_asked_again(tmp_path):
    study, truth, ids = started(tmp_path)
    asked = study.label(truth[ids], annotator="ann").ids
    study.label(truth[list(asked)], annotator="bob")
    assert study.annotators(set_aside="bob").queued >= len(asked)
    assert set(asked) <= set(study.label({}, annotator="cy").ids)


def test_imported_labels_are_checked_unless_they_have_several_answers(tmp_path):
    study, frame = make_study(tmp_path, second_opinions=True), items(600)
    frame["ann"] = frame["truth"].where(frame.index % 2 == 0)
    frame["bob"] = frame["truth"].where(frame.index % 6 == 0)
    add(study, frame, judge="gpt", human=["ann", "bob"], sampling="random")
    assert study.status().step.command == "push"
    asked = fill(study, frame.set_index("id")["truth"], "cy", "1.csv").index
    checks, double = by_id(study, opinions.checks(record(study))), frame["id"][::6]
    assert len(asked) and not set(asked) & set(double)
    assert {checks[id] for id in double} == {(1, True)}
    assert study.status().step.command == "report"


def test_double_labels_stand_for_themselves_wherever_the_checks_fell(tmp_path):
    study, truth, ids = started(tmp_path)
    asked = study.label(with_slips(truth, ids), annotator="ann").ids
    study.label(truth[ids[:100]], annotator="bob")
    checks = by_id(study, opinions.checks(record(study)))
    assert set(asked) & set(ids[:100]) and {checks[id] for id in ids[:100]} == {(1, True)}
    assert [each.shared for each in study.annotators().annotators] == [100, 100]


def test_one_check_asks_all_questions_at_the_highest_chance(tmp_path):
    second = '[questions.rude]\nask = "Is it rude?"\nanswers = ["yes", "no"]\npositive = "yes"\n'
    study = make_study(tmp_path, second, second_opinions=True)
    add(study, frame := items(1000, tpr=0.9), judge="gpt", question="bad")
    given = frame.set_index("id")["truth"][list(study.sample(150).ids)]
    for name in ("bad", "rude"):
        study.label(given, annotator="ann", question=name)
    bad, rude = (opinions.checks(QuestionData(study, q, study.run())) for q in study.questions())
    assert bad == rude
    (sent,) = study.push(sheet=tmp_path / "1.csv").deliveries
    rubrics = pd.read_csv(tmp_path / "1.csv")["rubric"]
    assert sent.added == sum(check.drawn for check in bad.values()) and rubrics.nunique() == 1


def test_a_pairs_check_is_blind_and_counts_for_the_same_side(tmp_path):
    pair = 'answers = ["old", "new"]\npositive = "new"\npair = ["old", "new"]\n'
    settings = SETTINGS.partition("answers")[0].replace('"text"', '"old", "new"') + pair
    study = make_study(tmp_path, settings=settings, second_opinions=True)
    add(study, items(300).assign(old="poor", new="GOOD", gpt="new"), judge="gpt")
    study.sample(200)
    for name in ("ann", "bob"):
        study.push(sheet=(file := tmp_path / f"{name}.csv"))
        sheet = pd.read_csv(file)
        first = sheet["text"].str.find("GOOD") < sheet["text"].str.find("poor")
        assert 0 < first.mean() < 1 and not sheet["text"].str.contains("old|new").any()
        sheet.assign(bad=np.where(first, "A", "B"), annotator=name).to_csv(file, index=False)
        done = study.pull(file)
    found = {(truth.answer, truth.opinions) for truth in record(study).truths.values()}
    assert found == {("new", 1), ("new", 2)} and not done.waiting


def test_a_pool_has_its_runs_checks_and_a_gate_waits_for_them(tmp_path):
    study = make_study(tmp_path, "[check]\nmin_rate = 0.02\n", second_opinions=True)
    frames = [items(2000, rate=0.002, tpr=1, tnr=1, first=n * 2000, seed=n) for n in range(2)]
    for n, frame in enumerate(frames):
        add(study, frame, f"week{n}", judge="gpt")
    truth = pd.concat(frames).set_index("id")["truth"]
    fill(study, with_slips(truth, study.sample(600, run="*").ids, 25), "ann", "0.csv")
    assert study.check(run="*").exit_code != 0
    edit(study, "[items]", "labels.second_opinions = false\n[items]")
    assert study.check(run="*").exit_code == 0  # on slips alone
    edit(study, "labels.second_opinions = false", "")
    for name in "bcdef":
        if study.status(run="*").step.command == "push":
            fill(study, truth, name, f"{name}.csv", run="*")
    assert study.report(run="*", html=None).questions["bad"].result.rate.value < 0.01


def test_of_three_scores_the_middle_one_stands(tmp_path):
    settings = SETTINGS.partition("answers")[0] + "scale = [0, 10]\n"
    frame = items(1000).assign(gpt=np.arange(1000) % 3, truth=np.arange(1000) % 3)
    study, truth, ids = started(tmp_path, settings=settings, frame=frame)
    far, near = ids[::20], ids[1::2]
    first = pd.concat([truth[ids[::2]], truth[near] + 1])
    first[far] = 10
    settle(study, truth, study.label(first, annotator="ann"))
    truths = by_id(study, record(study).truths)
    checked = [id for id in ids if truths[id].opinions > 1]
    assert set(checked) & set(far) and set(checked) & set(near)
    for id in checked:
        assert float(truths[id].answer) == truth[id] + 0.5 * (id in near)
        assert truths[id].opinions == 2 + (id in far)


def test_a_carried_label_keeps_its_check_and_is_not_asked_twice(tmp_path):
    study, truth, ids = started(tmp_path)
    done = study.label(with_slips(truth, ids), annotator="ann")
    add(study, items(2000, rate=0.1, tpr=0.9, tnr=0.97), "week2", judge="gpt")
    assert study.status(run="week2").next == "trueup push --run week1"
    assert sorted(fill(study, truth, "bob", "1.csv").index) == sorted(done.ids)
    assert not record(study, "week2").own_labels
    for name in "cdef":
        if study.status().step.command == "push":
            assert fill(study, truth, name, f"{name}.csv").index.is_unique
    assert study.status().step.command == "report"
    old, new = (by_id(study, opinions.checks(record(study, r)), r) for r in ("week1", "week2"))
    assert old == new
    assert figures(study, "week2")[0]["rate"]["value"] == pytest.approx(
        figures(study, "week1")[0]["rate"]["value"], abs=0.002
    )


def test_an_export_gives_the_same_figures(tmp_path):
    study, truth, ids = started(tmp_path)
    settle(study, truth, study.label(with_slips(truth, ids), annotator="ann"))
    study.export(tmp_path / "out.csv", with_test=True)
    frame = pd.read_csv(tmp_path / "out.csv")
    found = trueup.validate(frame, judge="bad.verdict", human="bad.truth", positive="yes").rate
    rate = study.report(html=None).questions["bad"].result.rate
    assert (found.value, found.low, found.high) == pytest.approx((rate.value, rate.low, rate.high))


def test_each_persons_slip_rate_allows_for_where_the_checks_went(tmp_path):
    study, truth, ids = started(tmp_path, 4000, 1500)
    settle(study, truth, study.label(with_slips(truth, ids, 20), annotator="ann"))
    ann, bob, _ = study.annotators().annotators
    assert ann.slip_rate.low < 0.05 < ann.slip_rate.high < 0.1
    assert bob.slip_rate.value == 0 < bob.slip_rate.high < 0.05


@pytest.mark.slow
def test_two_clones_draw_the_same_checks_and_ask_each_once(tmp_path):
    study, truth, ids = started(tmp_path / "a")
    study.push(sheet=tmp_path / "1.csv")
    commit(study)
    other = clone(study, "b")
    other.add(study.path / "week1.csv")
    sheet = pd.read_csv(tmp_path / "1.csv")
    answers = sheet["text"].str.extract(r"(i\d+)")[0].map(with_slips(truth, ids))
    sheet.assign(bad=answers, annotator="ann").to_csv(tmp_path / "1.csv", index=False)
    due = [each.pull(tmp_path / "1.csv").checks for each in (study, other)]
    for each in (study, other):
        each.push(sheet=each.path / "2.csv")
    exchange(study, other)
    assert len(fill(study, truth, "bob", "3.csv")) == due[0] == due[1]
    exchange(study, other)
    settle(other, truth, other.label({}, annotator="cy"), ("cy", "dee"))
    exchange(study, other)
    assert figures(study) == figures(other) and study.status().step.command == "report"


@pytest.mark.slow
def test_a_removed_item_leaves_the_other_chances_as_they_were(tmp_path):
    study, truth, ids = started(tmp_path)
    gone = study.label(truth[ids], annotator="ann").ids[0]
    before = by_id(study, opinions.checks(record(study)))
    study.remove(item=[gone, "i0"], yes=True)
    after = by_id(study, opinions.checks(record(study)))
    assert after == {id: check for id, check in before.items() if id not in (gone, "i0")}


def test_status_has_changed_items_sampled_before_carried_labels_are_checked(tmp_path):
    study = make_study(tmp_path, second_opinions=True)
    add(study, old := items(600), "v1", judge="gpt")
    ids = list(study.sample(100).ids)
    assert study.label(old.set_index("id").truth[ids], annotator="ann").ids
    new = old.assign(text=old.text.where(old.index % 3 > 0, old.text + " reworded"))
    add(study, new, "v2", judge="gpt")
    assert study.status().next == "trueup sample 100 --against v1"
