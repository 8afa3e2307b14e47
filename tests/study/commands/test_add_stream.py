"""Exports of a stream: runs by period, overlaps, and lists in place of files."""

import shutil
from datetime import UTC, datetime

import pandas as pd
import pytest

from trueup import InputError, Study

NOON = datetime(2027, 1, 3, 12, tzinfo=UTC)  # a Sunday


def opened(folder, id='id = "id"', more=""):
    (folder / "trueup.toml").write_text(
        f'[items]\n{id}\nshow = ["messages"]\n[questions.q]\nask = "Right?"\n'
        f'answers = ["yes", "no"]\npositive = "no"\n{more}'
    )
    return Study(folder)


def trace(n, day=3, reply="In Rome.", tags=(), **scores):
    """As Langfuse exports it."""
    own = {"id": f"t{n}", "timestamp": f"2027-01-{day:02}T12:00:{n:02}Z", "htmlPath": "/t"}
    given = [{"name": name, "value": value, "source": "EVAL"} for name, value in scores.items()]
    return own | {"input": "Where?", "output": reply, "tags": [*tags], "scores": given}


def sizes(study):
    return {run.name: run.items for run in study.store.items.runs()}


def stored(study, run=None):
    return list(study.store.items.records(study.run(run)))


@pytest.mark.parametrize(
    "at",
    [
        NOON,
        "2027-01-04T01:00:00+09:00",
        "2027-01-03 23:59:59.5",
        "2027/01/03 12:00:00 UTC",
        "20270103",
        *(int(NOON.timestamp()) * 1000**n for n in range(4)),
        NOON.timestamp() * 1e9,
    ],
)
def test_a_time_names_its_day_week_and_month_in_utc(tmp_path, at):
    study, rows = opened(tmp_path), [{"id": 1, "messages": "Hi", "at": at}]
    names = [study.add(rows, runs_by=f"at:{period}").run for period in ("day", "week", "month")]
    assert names == ["2027-01-03", "2026-W53", "2027-01"]


def test_what_is_no_time_is_refused_with_its_row(tmp_path):
    rows = [{"id": n, "messages": "Hi", "at": at} for n, at in enumerate([NOON, "3/1/27"])]
    with pytest.raises(InputError, match="row 2: 'at' holds '3/1/27', which is no ISO time"):
        opened(tmp_path).add(rows, runs_by="at:day")


@pytest.mark.parametrize("id", ['id = "id"', ""])
def test_overlapping_exports_count_each_trace_once_and_keep_what_it_gained(tmp_path, id):
    study = opened(tmp_path, id, 'verdicts = ["scores.ok"]\nmeans = ["1=yes", "0=no"]')
    first = [trace(1, tags=["new"]), trace(2, ok=1), trace(3, day=4)]
    second = [trace(5, day=4), trace(3, day=4, ok=0), trace(4), trace(1, tags=["seen"], ok=1)]
    assert study.add(first, runs_by="timestamp:week").verdicts == 1
    done = study.add(second, runs_by="timestamp:week")
    assert (done.added, done.present, done.verdicts) == (2, 2, 2)
    assert stored(study, "2026-W53")[0]["tags"] == ["seen"]
    assert study.add(first, runs_by="timestamp:week").added == 0
    assert sizes(study) == {"2026-W53": 3, "2027-W01": 2}
    assert stored(study)[0]["scores"]["ok"]["value"] == 0  # the older export took nothing away


def test_a_trace_whose_text_changed_is_refused_without_advice_to_add_it_twice(tmp_path):
    (study := opened(tmp_path)).add([trace(1)], run="day")
    with pytest.raises(InputError, match="other content in 'messages'") as error:
        study.add([trace(1, reply="In Oslo."), trace(2)], run="day")
    assert "another" not in str(error.value) and sizes(study) == {"day": 1}


def test_a_tables_row_may_gain_a_value_but_not_change_one(tmp_path):
    study, row = opened(tmp_path), {"id": 1, "messages": "Hi", "model": "a", "tag": None}
    study.add([row], run="day")
    study.add(pd.DataFrame([row | {"tag": "vip"}]), run="day")
    assert stored(study)[0]["tag"] == "vip"
    with pytest.raises(InputError, match="other content in 'model'"):
        study.add([row | {"model": "b", "tag": "vip"}], run="day")


def test_a_trace_may_lack_a_session_and_a_week_its_scores(tmp_path):
    sessions = [f"s{n // 3}" if n % 3 else None for n in range(60)]
    first = [trace(n, sim=n / 60) | {"sessionId": one} for n, one in enumerate(sessions)]
    study = Study.init(tmp_path, from_file=first, runs_by="timestamp:week")
    items = study.settings.items
    assert (items.cluster, items.evidence) == ("sessionId", ("scores.sim.value",))
    study.add([first[0] | {"sessionId": "s0"}, *(trace(n, day=4) for n in range(1, 60))])
    assert [r["sessionId"] for r in stored(study, "2026-W53")[:4]] == ["s0", "s0", "s0", "t3"]
    for run in sizes(study):
        assert len(study.sample(10, run=run).ids) == 10


def test_a_fresh_clone_takes_overlapping_exports_in_their_order(tmp_path):
    first, second = [trace(1, sim=0.5), trace(2)], [trace(2, sim=0.25), trace(3)]
    study = Study.init(tmp_path / "a", from_file=first, runs_by="timestamp:day")
    study.add(second)
    study.sync()
    shutil.copytree(study.path, tmp_path / "b", ignore=shutil.ignore_patterns(".trueup"))
    (clone := Study(tmp_path / "b")).sync()
    assert [clone.add(export).added for export in (first, second)] == [0, 0]
    assert stored(clone) == stored(study)


def test_a_period_added_out_of_order_is_named(tmp_path):
    (study := opened(tmp_path)).add([trace(1, day=5)], runs_by="timestamp:day")
    assert not study.add([trace(2, day=6)], runs_by="timestamp:day").notes
    assert "2027-01-04 now counts" in study.add([trace(3, 4)], runs_by="timestamp:day").notes[0]


def test_a_generator_is_read_whole_and_other_things_are_refused(tmp_path):
    study = opened(tmp_path, id="")
    assert study.add((trace(n) for n in range(3)), run="day").added == 3
    for given, cause in ((["text"], "no item"), (7, "no item"), ([], "no items")):
        with pytest.raises(InputError, match=cause):
            study.add(given, run="other")
