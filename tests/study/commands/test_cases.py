import json

import pandas as pd
import pytest
from support.provider import Provider, Reply
from support.studies import add, edit, flags, items, judge_at, label, make_study, printed

from trueup import InputError, TrueupError
from trueup.data.store.events import Shown

FRAME = items(200)
TRUTH = FRAME.set_index("id").truth
WRONG = set(FRAME.id[FRAME.gpt != FRAME.truth])
DECIDING = """
[questions.bad.costs]
decision = "says"
cell = [{ decision = "no", truth = "yes", cost = 1 }]
"""


def script(call):
    return "yes" if "ALWAYS" in call.whole else flags(call)


@pytest.fixture
def provider():
    with Provider(script) as running:
        yield running


@pytest.fixture
def study(tmp_path, provider):
    (tmp_path / "prompt.md").write_text("Judge it. FIRST")
    made = make_study(tmp_path, judge_at(provider) + 'prompt = "prompt.md"\n')
    add(made, FRAME.drop(columns=["truth", "gpt"]))
    made.judge()
    label(made, FRAME, made.sample(120).ids)
    return made


def part(study, *names):
    ids = study.store.items.ids(study.run("week1"))
    return {ids[key] for key, name in study.store.batches.parts().items() if name in names}


def found(study, **options):
    return study.cases(**options).questions["bad"]


def ids(study, **options):
    return {case.id for case in found(study, **options).cases}


def shown(study):
    return [event.test for event in study.store.db.events(Shown)]


def gate(study, check):
    with (study.path / "trueup.toml").open("a") as file:
        file.write(f"\n[check]\nmax_broken = 0\n{check}")


@pytest.mark.slow
def test_easy_agreements_and_the_test_part_stay_out(study):
    assert ids(study) == WRONG & part(study, "train", "dev") != set()
    assert shown(study) == [False]
    assert ids(study, with_test=True) == WRONG & part(study, "train", "dev", "test")
    assert shown(study) == [False, True]
    assert "%" not in str(study.cases()) + study.cases().to_markdown()


@pytest.mark.slow
def test_hard_items_are_cases_though_the_judge_was_right(tmp_path):
    frame = FRAME[FRAME.gpt == FRAME.truth].head(40)
    unsure, split = frame.id.iloc[:2]

    def hesitant(call):
        said, chance = flags(call), 0.55 if f"{unsure} " in call.text else 0.95
        return Reply(said, chances={said: chance, {"yes": "no", "no": "yes"}[said]: 1 - chance})

    other = frame.truth.where(frame.id != split, frame.truth.map({"yes": "no", "no": "yes"}))
    with Provider(hesitant) as provider:
        study = make_study(tmp_path, judge_at(provider))
        humans = ["truth", "b", "c"]
        add(study, frame.assign(b=frame.truth, c=other), human=humans, sampling="hand-picked")
        study.judge()
    whys = {case.id: case.why for case in found(study).cases}
    assert whys == {unsure: ("low confidence",), split: ("annotators split",)}


@pytest.mark.slow
def test_an_edit_lists_what_it_fixed_and_broke_and_loses_no_case(study):
    before, open_ = ids(study), part(study, "train", "dev")
    edit(study, "FIRST", "ALWAYS", "prompt.md")
    assert found(study).judge.unknown == len(before)
    study.judge(labelled=True)
    now = found(study)
    assert set(now.judge.fixed) == {id for id in before if TRUTH[id] == "yes"} != set()
    assert set(now.judge.broken) == {id for id in open_ - WRONG if TRUTH[id] == "no"}
    assert before < {case.id for case in now.cases}
    # The edit came after the cases were shown, so only test labels may measure it.
    assert study.report(html=None).questions["bad"].result.counts.shown == len(open_)


@pytest.mark.slow
def test_a_replay_grades_only_the_cases_once_and_leaves_the_run_alone(study, provider):
    (study.path / "eager.md").write_text("ALWAYS")
    with (study.path / "trueup.toml").open("a") as file:
        file.write('[questions.bad.judges.eager]\nprompt = "eager.md"\n')
    calls, cases = provider.count, ids(study)
    made = study.cases(judge="eager", replay=True)
    assert provider.count - calls == len(cases) and made.spend > 0
    assert set(made.questions["bad"].judge.fixed) == {id for id in cases if TRUTH[id] == "yes"}
    assert found(study, judge="eager") == found(study, judge="eager", replay=True)
    assert provider.count - calls == len(cases) and len(study.store.verdicts.versions()) == 1


@pytest.mark.slow
def test_a_case_that_the_judge_is_given_is_marked(study):
    edit(study, "api_base", "examples = 3\napi_base")
    assert sum(case.in_prompt for case in found(study, replay=True).cases) == 3


@pytest.mark.slow
def test_an_export_is_stable_and_replays_without_the_store(study, provider, tmp_path):
    file = study.path / "cases.jsonl"
    study.cases(export=file)
    first = file.read_bytes()
    printed(study.path, "cases", "--export", "cases.jsonl")
    assert file.read_bytes() == first
    assert {json.loads(line)["id"] for line in first.splitlines()} == ids(study)
    fresh = make_study(tmp_path / "fresh", judge_at(provider) + 'prompt = "prompt.md"\n')
    (fresh.path / "prompt.md").write_text("ALWAYS")
    replayed = found(fresh, file=file, replay=True).judge
    assert set(replayed.fixed) == {id for id in ids(study) if TRUTH[id] == "yes"}
    assert replayed.against == "cases.jsonl"


@pytest.mark.slow
def test_a_file_with_test_cases_keeps_them_closed(study):
    file = study.path / "all.jsonl"
    study.cases(export=file, with_test=True)
    assert ids(study, file=file) == ids(study) < ids(study, file=file, with_test=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": "maybe"}, "line 1: 'maybe' is not an answer"),
        ({"question": "bda"}, "no question 'bda'"),
        ({"wording": "other"}, "reworded"),
        ({"item": {}}, "no 'text'"),
        ({"why": ["boring"]}, "line 1: why"),
    ],
)
def test_a_bad_file_is_refused_by_line(tmp_path, change, message):
    study = make_study(tmp_path)
    add(study, FRAME, judge="gpt", human="truth")
    with pytest.raises(InputError, match="jsonl"):
        study.cases(export=tmp_path / "cases.csv")
    assert not shown(study)
    study.cases(export=(file := tmp_path / "cases.jsonl"))
    file.write_text(json.dumps(json.loads(file.read_text().splitlines()[0]) | change))
    with pytest.raises(InputError, match=message):
        study.cases(file=file)


@pytest.mark.slow
def test_the_gate_counts_from_the_file_and_shows_nothing(study):
    gate(study, "")
    assert study.check().status == "inconclusive" and not shown(study)
    edit(study, "FIRST", "ALWAYS", "prompt.md")
    study.judge(labelled=True)
    assert study.check().status == "fail" and not shown(study)
    edit(study, "ALWAYS", "FIRST", "prompt.md")
    study.cases(export=study.path / "cases.jsonl")
    edit(study, "max_broken", 'cases = "cases.jsonl"\nmax_broken')
    assert study.check().status == "pass"
    edit(study, "FIRST", "ALWAYS!", "prompt.md")
    assert "--replay" in study.check().gates[0].reason
    with pytest.raises(InputError, match="--replay"):
        study.cases(export=study.path / "cases.jsonl")
    study.cases(replay=True)
    assert study.check().status == "fail"
    study.cases(export=study.path / "cases.jsonl")  # accepts the change
    assert study.check().status == "pass"


@pytest.mark.slow
def test_an_ungraded_judge_does_not_pass_because_no_case_could_break(study):
    study.cases(export=study.path / "cases.jsonl")  # every case is one that the judge got wrong
    gate(study, 'cases = "cases.jsonl"')
    edit(study, "FIRST", "SECOND", "prompt.md")
    assert study.check().status == "inconclusive"


def test_a_new_agent_on_the_same_items_needs_no_new_label(tmp_path):
    study = make_study(tmp_path, DECIDING)
    first = FRAME.assign(says=FRAME.truth.where(FRAME.index % 5 > 0, "no"))
    add(study, first, judge="gpt", human="truth", sampling="hand-picked")
    missed = set(first.id[first.says != first.truth])
    assert ids(study) == WRONG | missed
    add(study, FRAME.drop(columns="truth").assign(says="yes"), "week2", judge="gpt")
    agent = found(study).agent
    assert set(agent.fixed) == missed and agent.against == "week1"
    assert set(agent.broken) == set(FRAME.id[FRAME.truth == "no"])
    gate(study, "")
    assert study.check().gates[0].estimate.value == len(agent.broken)


@pytest.mark.parametrize("labelled", ["week1", "week2"])
@pytest.mark.parametrize("with_ids", [True, False])
def test_the_counts_do_not_depend_on_which_run_was_labelled(tmp_path, labelled, with_ids):
    study = make_study(tmp_path, DECIDING)
    if not with_ids:
        edit(study, 'id = "id"', "")
    wrong = FRAME.truth.map({"yes": "no", "no": "yes"})
    runs = {
        "week1": FRAME.assign(says=wrong.where(FRAME.index < 30, FRAME.truth)),
        "week2": FRAME.assign(says=wrong.where(FRAME.index >= 190, FRAME.truth))[::-1],
    }
    for run, frame in runs.items():
        imported = {"human": "truth", "sampling": "hand-picked"} if run == labelled else {}
        add(study, frame, run, judge="gpt", **imported)
    now = found(study)
    assert (len(now.agent.fixed), len(now.agent.broken), now.agent.wrong) == (30, 10, 10)
    assert {case.run for case in now.cases} == {labelled}
    assert len(now.cases) == len(WRONG | {*FRAME.id[:30], *FRAME.id[190:]})


def test_a_carried_test_label_stays_closed(tmp_path):
    study = make_study(tmp_path, DECIDING)
    add(study, FRAME.assign(says=FRAME.truth), judge="gpt")
    label(study, FRAME, study.sample(120).ids)
    add(study, FRAME.assign(says="yes"), "week2", judge="gpt")
    assert set(found(study).agent.broken) == {
        id for id in part(study, "train", "dev") if TRUTH[id] == "no"
    }


def test_a_label_that_does_not_carry_says_nothing_of_another_run(tmp_path):
    study = make_study(tmp_path, 'failing = "yes"')
    edit(study, "[items]", "[items]\ncarry_labels = false")
    old = pd.DataFrame({"id": ["a"], "text": "out/a.txt", "gpt": "yes", "truth": "yes"})
    add(study, old, judge="gpt", human="truth", sampling="hand-picked")
    new = old.assign(gpt="no", truth="no")
    add(study, new, "week2", judge="gpt")
    assert not found(study).cases[0].agent.labelled
    add(study, new, "week2", human="truth", sampling="hand-picked")
    assert found(study).agent.fixed == ("a",) and found(study).judge.right == 1


def test_a_changed_output_does_not_inherit_its_label(tmp_path):
    study = make_study(tmp_path, 'failing = "yes"\n[check]\nmax_broken = 0')
    old = pd.DataFrame({"id": ["a", "b"], "text": "old", "gpt": "yes", "truth": ["yes", "no"]})
    add(study, old, judge="gpt", human="truth", sampling="hand-picked")
    new = old.assign(text="new", gpt="no")
    add(study, new.drop(columns="truth"), "week2", judge="gpt")
    now = found(study)
    assert now.agent.fixed == ("a",) and not any(case.agent.labelled for case in now.cases)
    assert study.check().status == "inconclusive"
    add(study, new.assign(truth="no"), "week2", human="truth", sampling="hand-picked")
    assert study.check().status == "pass"


@pytest.mark.slow
def test_a_replay_stops_at_its_spend_cap_and_pays_for_nothing_twice(study, provider):
    edit(study, "FIRST", "ALWAYS", "prompt.md")
    calls = provider.count
    with pytest.raises(TrueupError, match="spend cap"):
        study.cases(replay=True, max_spend=1e-9)
    assert provider.count == calls
    assert study.cases(replay=True, max_spend=10).spend > 0
    assert study.cases(replay=True, max_spend=0).spend == 0
    with pytest.raises(InputError, match="0 or more"):
        study.cases(replay=True, max_spend=-1)
