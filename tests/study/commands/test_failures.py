"""`failures`: kinds, segments, changes and examples, and the top of the report."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support.browser import chromium, new_page
from support.provider import Provider, Reply
from support.rules import is_writer
from support.studies import SETTINGS, add, invoke, judge_at, label, make_study, printed

from trueup import InputError
from trueup.data.store.events import Shown

FAILING = 'failing = "yes"\n'
CELLS = """
[questions.bad.costs]
decision = "agent"
cell = [
  { name = "Missed", decision = "no", truth = "yes", cost = 1, per = "value" },
  { name = "Alarm", decision = "yes", truth = "no", cost = 1 },
]
"""


def run(n=1200, *, where=None, rate=0.7, alarms=0.05, seed=0):
    """`where` picks the rows with this `rate` and these false `alarms`. Others fail at 15%."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"i{i}" for i in range(n)],
            "text": [f"output {seed} of i{i}" for i in range(n)],
            "region": np.resize(["north", "south", "east", "west"], n),
            "value": rng.lognormal(4, 1, n).round(2),
            "day": rng.choice(pd.date_range("2026-01-01", periods=100).astype(str), n),
        }
    )
    inside = np.zeros(n, bool) if where is None else where(frame)
    truth = rng.random(n) < np.where(inside, rate, 0.15)
    flagged = rng.random(n) < np.where(truth, 0.9, np.where(inside, alarms, 0.05))
    said = {"truth": truth, "gpt": flagged, "agent": truth ^ (rng.random(n) < 0.2)}
    return frame.assign(**{name: np.where(each, "yes", "no") for name, each in said.items()})


def west(frame):
    return frame["region"] == "west"


def labelled(folder, frame, more=FAILING, labels=200, **options):
    study = make_study(folder, more, **options)
    add(study, frame.drop(columns=["truth"] if more == CELLS else ["truth", "agent"]), judge="gpt")
    if labels:
        label(study, frame, study.sample(labels).ids)
    return study


def names(segments):
    return [(each.column, each.value) for each in segments]


def in_part(study, *wanted):
    parts, ids = study.store.batches.parts(), study.store.items.ids(study.run())
    return {id for key, id in ids.items() if parts.get(key) in wanted}


@pytest.mark.parametrize(
    ("where", "column"),
    [
        (west, "region"),
        (lambda frame: frame["value"] > frame["value"].quantile(0.8), "value"),
        (lambda frame: frame["day"] >= "2026-03-22", "day"),
    ],
)
def test_labels_confirm_a_value_or_a_bin(tmp_path, where, column):
    frame = run(where=where)
    (found,) = labelled(tmp_path, frame).failures().questions["bad"].segments
    assert found.column == column and found.items == pytest.approx(where(frame).sum(), rel=0.1)
    assert found.here.low < 0.7 < found.here.high and found.elsewhere.high < 0.25


def test_a_biased_judge_makes_no_finding_and_is_named_as_worse(tmp_path):
    frame = run(where=west, rate=0.15, alarms=0.6)
    study = labelled(tmp_path, frame, labels=0)
    before = study.failures().questions["bad"]
    assert not before.segments and names(before.suspects) == [("region", "west")]
    assert 20 < before.suspects[0].labels_needed < 200
    label(study, frame, study.sample(200).ids)
    after = study.failures().questions["bad"]
    assert not after.segments and not after.suspects
    assert names(after.judge_worse) == [("region", "west")]


def test_labels_find_what_no_judge_sees(tmp_path):
    frame, study = run(where=west), make_study(tmp_path, FAILING)
    add(study, frame.drop(columns=["gpt", "agent"]))
    label(study, frame, study.sample(200).ids)
    assert names(study.failures().questions["bad"].segments) == [("region", "west")]


def test_it_searches_tools_turns_nested_fields_and_lists(tmp_path):
    frame = run(where=west)
    call = {
        "role": "assistant",
        "tool_calls": [{"function": {"name": "refund", "arguments": "{}"}}],
    }
    ways = {
        ("tool called", "refund"): lambda bad: {
            "text": [call if bad else {"role": "user", "content": "x" * 8}]
        },
        ("meta.tier", "free"): lambda bad: {"meta": {"tier": "free" if bad else "paid"}},
        ("tags", "b"): lambda bad: {"tags": ["a", "b"] if bad else ["a"]},
    }
    for place, (name, fields) in enumerate(ways.items()):
        study = make_study(tmp_path / str(place), FAILING)
        rows = (
            {"id": r.id, "text": "same", "gpt": r.gpt, **fields(r.region == "west")}
            for r in frame.itertuples()
        )
        (study.path / "w.jsonl").write_text("\n".join(map(json.dumps, rows)))
        study.add(study.path / "w.jsonl", judge="gpt")
        label(study, frame, study.sample(150).ids)
        assert names(study.failures().questions["bad"].segments) == [name]


def test_a_sample_can_aim_at_the_suspects(tmp_path):
    frame = run(2000, where=lambda frame: frame.index < 60).assign(small=lambda f: f.index < 60)
    study = labelled(tmp_path, frame, labels=0)
    ids = study.sample(120, aim="segments").ids
    assert 20 < sum(int(id[1:]) < 60 for id in ids) < 40
    label(study, frame, ids)
    assert ("small", "True") in names(study.failures().questions["bad"].segments)


def test_kinds_are_the_cost_cells_and_examples_keep_to_train_and_dev(tmp_path):
    frame = run()
    study = labelled(tmp_path, frame, CELLS)
    assert not study.store.db.events(Shown)
    found = study.failures().questions["bad"]
    assert study.store.db.events(Shown)
    report = study.report(html=None)
    cells = {cell.name: cell.cost_per_1000 for cell in report.questions["bad"].result.cells}
    assert [kind.name for kind in found.kinds] == ["Missed", "Alarm"]
    for kind in found.kinds:
        assert vars(kind.cost_per_1000) == pytest.approx(vars(cells[kind.name]), rel=1e-3)
    wrong = frame[frame["agent"] != frame["truth"]].set_index("id")
    assert sum(kind.labels for kind in found.kinds) == len(
        in_part(study, "train", "dev", "test") & {*wrong.index}
    )
    every = (*found.examples, *found.page_examples)
    assert {each.id for each in every} == in_part(study, "train", "dev") & {*wrong.index}
    first = every[0]
    assert first.at_stake == max(each.at_stake for each in every) == wrong["value"][first.id]
    assert (first.kind, first.error, first.decision) == ("Missed", "miss", "no")
    assert first.columns["region"] == wrong["region"][first.id]
    assert 'Next step: Fix "Missed" first' in str(report) and "Kind of failure" in str(report)


def test_annotators_categories_give_the_figures_of_the_reasons(tmp_path):
    frame = run().set_index("id", drop=False)
    study = labelled(tmp_path, frame, FAILING + 'reasons = ["rude", "wrong"]\n', labels=0)
    ids = study.sample(200).ids
    why = {
        id: "rude" if int(id[1:]) % 5 == 0 else "wrong" for id in ids if frame["truth"][id] == "yes"
    }
    label(study, frame, ids, categories=why)
    question = study.report(html=None).questions["bad"]
    reasons = {each.name: each.rate for each in question.sections["Reasons"].reasons}
    assert [kind.name for kind in question.failures.kinds] == ["wrong", "rude"]
    assert all(kind.rate == reasons[kind.name] for kind in question.failures.kinds)


def test_a_costly_kind_that_no_label_shows_keeps_the_first_place_open(tmp_path):
    frame = run().assign(
        agent=lambda f: f["agent"].mask((f["truth"] == "yes") & (f["agent"] == "no"), "yes")
    )
    study = make_study(tmp_path, CELLS)
    add(study, frame.drop(columns="truth"), judge="gpt")
    label(study, frame, study.sample(60).ids)
    found = study.failures().questions["bad"]
    alarm, missed = found.kinds
    assert (missed.name, missed.labels) == ("Missed", 0) and not found.clear_first
    assert missed.cost_per_1000.high > alarm.cost_per_1000.value


def sorter(call):
    if is_writer(call):
        kinds = [{"name": name, "description": f"It is {name}."} for name in ("odd", "even")]
        return Reply(content=json.dumps({"kinds": kinds}))
    names = re.findall(r"^- (\w+): It is", call.whole, re.M)
    return names[int(re.search(r"of i(\d+)", call.whole)[1]) % 2 == 0]


@pytest.mark.slow
def test_a_models_kinds_use_every_label_can_be_edited_and_change_nothing_else(tmp_path):
    frame = run(600)
    with Provider(sorter) as provider:
        study = labelled(tmp_path, frame, f"{FAILING}[writer]\n{judge_at(provider)}", labels=120)
        before = study.report(html=None).questions["bad"].result
        found = study.failures(group=True).questions["bad"]
        (naming,) = filter(is_writer, provider.calls)
        assert not in_part(study, "test") & set(re.findall(r"\bi\d+", naming.whole))
        failed = in_part(study, "train", "dev", "test") & {*frame["id"][frame["truth"] == "yes"]}
        odd = sum(int(id[1:]) % 2 for id in failed)
        assert {k.name: k.labels for k in found.kinds} == {"odd": odd, "even": len(failed) - odd}

        calls, report = provider.count, study.report(html=None)
        assert report.questions["bad"].failures.kinds == found.kinds and provider.count == calls
        assert report.questions["bad"].result == before and "model-made" in str(report)

        kept = study.path / "kinds" / "bad.toml"
        kept.write_text(kept.read_text().replace('"odd"', '"strange"'))
        assert "Not yet sorted" in study.failures().questions["bad"].notes[0]
        again = study.failures(group=True).questions["bad"]
        assert {kind.name for kind in again.kinds} == {"strange", "even"}
        assert sum(map(is_writer, provider.calls)) == 1
    kept.write_text('other = "Anything"')
    with pytest.raises(InputError, match=r"kinds/bad\.toml: the name 'other' is taken"):
        study.failures()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["annotators", "model"])
def test_checks_take_slips_out_of_the_kinds_that_they_were_given(tmp_path, source):
    frame = run(3000)
    truth = frame.set_index("id")["truth"]
    kinds = pd.Series(np.where(frame.index % 2, "odd", "even"), truth.index)
    with Provider(sorter) as provider:
        more = f'{FAILING}reasons = ["odd", "even"]\n[writer]\n{judge_at(provider)}'
        study = make_study(tmp_path, more, second_opinions=True)
        add(study, frame.drop(columns="truth"), judge="gpt")
        answers = truth[list(study.sample(400).ids)]
        answers.iloc[::4] = "yes"
        for turn in range(10):
            given = kinds[answers.index[answers == "yes"]]
            done = study.label(answers, annotator=f"p{turn % 3}", categories=given, again=True)
            answers = truth[list(done.ids)]
        found = study.failures(group=source == "model").questions["bad"]
    rate = study.report(html=None).questions["bad"].result.rate
    assert found.kinds_from == source
    assert sum(kind.rate.value for kind in found.kinds) == pytest.approx(rate.value, abs=0.02)


def test_what_got_worse_since_the_baseline(tmp_path):
    study, new = labelled(tmp_path, run()), run(where=west, seed=1)
    add(study, new.drop(columns="agent"), "week2", judge="gpt")
    label(study, new, study.sample(200).ids)
    changes = study.failures().questions["bad"].changes
    assert changes.baseline == "week1" and changes.broke > changes.fixed > 0
    assert [each.name for each in changes.segments] == ["region = west"]
    assert changes.kinds[0].difference.low < 0.55 / 4 < changes.kinds[0].difference.high
    flip = changes.flips[0]
    assert flip.broke and [flip.before.turns[0].content, flip.now.turns[0].content] == [
        f"output {seed} of {flip.id}" for seed in (0, 1)
    ]
    assert not in_part(study, "test") & {each.id for each in changes.flips}
    back = study.failures(run="week1", baseline="week2").questions["bad"].changes
    assert not back.kinds and not back.segments
    with pytest.raises(InputError, match="shares a run"):
        study.failures(baseline="week2")


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_score_shows_its_worst_items(tmp_path, better):
    frame, rng = run(), np.random.default_rng(1)
    truth = (rng.normal(3.8, 0.8, len(frame)) - 1.5 * west(frame)).clip(1, 5).round()
    truth = truth if better == "higher" else 6 - truth
    frame = frame.assign(truth=truth, gpt=(truth + rng.normal(0, 0.5, len(frame))).clip(1, 5))
    settings = SETTINGS.split("answers")[0] + f'scale = [1, 5]\nbetter = "{better}"\n'
    study = labelled(tmp_path, frame, "", settings=settings)
    found = study.failures().questions["bad"]
    assert names(found.segments) == [("region", "west")]
    assert float(found.examples[0].truth) == (1 if better == "higher" else 5)
    (kind,) = found.kinds
    assert kind.name == f"Scores of 3 or {'less' if better == 'higher' else 'more'}"
    assert (
        kind.rate.low < (truth <= 3 if better == "higher" else truth >= 3).mean() < kind.rate.high
    )
    assert "Look first at region = west" in str(study.report())


def test_it_needs_to_know_what_a_failure_is(tmp_path):
    labelled(tmp_path, run(100), "", labels=20)
    ended = invoke(tmp_path, "failures")
    assert ended.returncode == 2 and 'failing = "no"' in " ".join(ended.stderr.split())


def test_report_by_bins_numbers_and_gives_the_error_rate(tmp_path):
    frame = run(400)
    labelled(tmp_path, frame, CELLS, labels=400)
    found = printed(tmp_path, "report", "--by", "value")["questions"]["bad"]["result"]["segments"]
    wrong = (frame["agent"] != frame["truth"]).groupby(pd.qcut(frame["value"], 5)).mean()
    assert [each["error_rate"]["value"] for each in found] == pytest.approx(wrong.tolist())


@pytest.mark.real
def test_the_pages_filters_work_without_a_script(tmp_path):
    found = labelled(tmp_path, run(), CELLS).failures()
    own = found.questions["bad"]
    every = (*own.examples, *own.page_examples)
    with chromium() as browser:
        page = new_page(browser, width=375, java_script_enabled=False)
        page.set_content(found.to_html())
        shown = page.locator(".list > .card:visible")
        assert shown.count() == 3
        page.get_by_label("Error").select_option("false alarm")
        page.get_by_label("Segment").select_option("region = west")
        wanted = [e.id for e in every if (e.error, e.columns["region"]) == ("false alarm", "west")]
        cards = page.locator(".list > .card")
        assert wanted == [
            card.text_content().split(":")[0] for card in cards.all() if card.bounding_box()
        ]


def test_a_judges_sample_is_searched_like_a_whole_run(tmp_path):
    frame, study = (
        run(3000, where=west),
        make_study(tmp_path, FAILING + 'function = "j.py:grade"\n'),
    )
    (tmp_path / "j.py").write_text('def grade(item):\n    return item["text"].split()[-1]\n')
    add(study, frame.assign(text=frame["text"] + " " + frame["gpt"])[["id", "text", "region"]])
    study.judge(sample=600)
    label(study, frame, study.sample(120).ids)
    (found,) = (e for e in study.failures().questions["bad"].segments if e.column == "region")
    assert (found.value, found.items) == ("west", 750) and found.here.low < 0.7 < found.here.high
