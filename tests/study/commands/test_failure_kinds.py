"""Labels and notes with no judge, items found by browsing, and `disagreements --group`."""

import json
import re
import tomllib

import pandas as pd
import pytest
from support.provider import MODEL, PRICE, Provider, Reply
from support.rules import is_writer, labelled_study, obey, tickets
from support.studies import add, edit, invoke, judge_at, make_study, printed

from trueup import InputError, TrueupError
from trueup.data.store.events import Shown
from trueup.study.state.question_data import QuestionData

ODD = 'Says "sorry" \\ too\noften\x7f'
KINDS = [{"name": n, "description": "{{ x }}", "count": 99} for n in ("Parcel", ODD, "Unused")]
KINDS += [{"name": "parcel"}, {"name": "none"}, {"name": 3}, "loose"]


def sorter(call):
    if is_writer(call):
        return Reply(content=json.dumps({"kinds": KINDS}))
    if "kind of failure" not in call.whole:
        return obey(call)
    kinds = {"parcel": "Parcel", "refund": 'Says "sorry" \\ too often', "coupon": "invented"}
    return next((kind for word, kind in kinds.items() if word in call.text), "other")


def noted(folder, more=""):
    study, frame = make_study(folder, more), tickets(200).set_index("id")
    add(study, frame.drop(columns="truth").reset_index())
    ids = list(study.sample(50).ids)
    study.label(frame["truth"][ids], annotator="simulated", reasons=frame["text"][ids])
    return study, frame


def outside_test(study):
    record = QuestionData(study, study.question(), study.run())
    return {record.items.ids[i] for i in record.truths if record.items.parts[i] != "test"}


@pytest.mark.slow
def test_notes_show_with_no_judge_and_a_later_judge_is_measured_without_them(tmp_path, provider):
    study, _ = noted(tmp_path)
    found = study.disagreements()
    assert {each.id for each in found.questions["bad"].notes} == outside_test(study)
    assert "People wrote notes on" in str(found)
    assert found.questions["bad"].withheld == 50 - len(outside_test(study))
    page = " ".join(str(study.report(html=None)).split())
    assert "No judge has graded" in page and "not known" not in page.partition("Spend")[0]
    make_study(tmp_path, judge_at(provider)).judge(labelled=True)
    assert not study.disagreements().questions["bad"].notes
    assert study.disagreements(notes=True).questions["bad"].notes == found.questions["bad"].notes
    assert set(study.store.db.events(Shown)[0].batches) == {1}


@pytest.mark.slow
def test_items_found_by_browsing_give_notes_and_change_no_figure(tmp_path):
    study, frame = noted(tmp_path)
    before = study.report(html=None).questions["bad"].result.rate
    labelled = study.table().dropna(subset="bad.truth")["id"].tolist()
    picked = [id for id in frame.index if id not in labelled][:3]
    for _ in range(2):
        sent = printed(tmp_path, "push", *picked, picked[0], labelled[0], "--sheet", f"{_}.csv")
        assert sent["deliveries"][0]["added"] == 3
    standing = study.status()
    assert (standing.next, standing.questions[0].hand_picked) == ("trueup pull", 0)
    sheet = pd.read_csv(tmp_path / "0.csv", dtype=str)
    sheet = sheet.assign(bad=["yes", "skip", "yes"], annotator="simulated")
    sheet.assign(**{"bad (reason)": ["Rude.", "Odd.", "Late."]}).to_csv(
        tmp_path / "0.csv", index=False
    )
    study.pull(tmp_path / "0.csv")
    notes = {each.id: each.texts for each in study.disagreements().questions["bad"].notes}
    assert [notes[id] for id in picked] == [("Rude.",), ("Odd.",), ("Late.",)]
    assert study.status().questions[0].hand_picked == 2
    assert study.report(html=None).questions["bad"].result.rate == before
    ended = invoke(tmp_path, "push", "t9999", "--sheet", "2.csv")
    assert ended.returncode == 2 and "no item with the id 't9999'" in ended.stderr


def test_a_study_can_start_from_hand_picked_labels(tmp_path):
    study = make_study(tmp_path)
    add(study, tickets(200).drop(columns="truth"))
    with pytest.raises(InputError, match="hand_picked=True"):
        study.label({"t1": "yes"}, annotator="simulated")
    study.label({"t1": "yes"}, annotator="simulated", reasons={"t1": "Rude."}, hand_picked=True)
    assert study.disagreements().questions["bad"].notes[0].texts == ("Rude.",)
    assert study.status().next == "trueup sample 100"
    assert study.report(html=None).questions["bad"].result.counts.labels == 0


@pytest.mark.slow
def test_notes_are_sorted_into_kinds_that_trueup_counts(tmp_path):
    with Provider(sorter) as provider:
        study, frame = noted(tmp_path, "[writer]\n" + judge_at(provider))
        with pytest.raises(TrueupError, match="spend cap"):
            study.disagreements(group=True, max_spend=0)
        assert provider.count == 0
        found = study.disagreements(group=True, max_spend=1)
        grouped, paid = found.questions["bad"].grouped, provider.count
        again = printed(tmp_path, "disagreements", "--group")["questions"]["bad"]["grouped"]
    texts = frame["text"][sorted(outside_test(study))]
    refunds, parcels, coupons = (
        texts.str.contains(w).sum() for w in ("refund", "parcel", "coupon")
    )
    counts = {"Parcel": parcels, 'Says "sorry" \\ too often': refunds}
    assert {kind.name: kind.count for kind in grouped.kinds} == counts
    assert (len(grouped.unsorted), provider.count - paid) == (coupons, coupons)
    assert len(grouped.other) == len(texts) - refunds - parcels - coupons
    assert grouped.spend == pytest.approx(paid * PRICE)
    sent = {id for call in provider.calls for id in re.findall(r"Ticket (t\d+):", call.whole)}
    assert sent == set(texts.index)
    assert "model-made" in str(found) and again["toml"] == grouped.toml
    edit(study, "[writer]", f"{grouped.toml}\n[writer]")
    assert (
        set(study.question().reasons) == set(counts) == set(tomllib.loads(grouped.toml)["reasons"])
    )


@pytest.mark.slow
def test_a_judges_mistakes_are_sorted_by_its_own_model(tmp_path):
    with Provider(sorter) as provider:
        study = labelled_study(tmp_path, provider, tickets(), 40)
        study.judge(labelled=True)
        own = study.disagreements(group=True).questions["bad"]
    assert (own.grouped.of, own.grouped.model) == ("mistakes", MODEL)
    assert [(k.name, k.count) for k in own.grouped.kinds] == [("Parcel", len(own.mistakes))]


def test_grouping_refuses_test_items_and_needs_a_model(tmp_path):
    study, _ = noted(tmp_path)
    for options, words in [
        ({"group": True, "with_test": True}, "uses no test item"),
        ({"group": True}, "No model is set up"),
        ({"model": MODEL}, "are for --group"),
    ]:
        with pytest.raises(InputError, match=words):
            study.disagreements(**options)
    assert not study.store.db.events(Shown)
