"""What is read of other runs, and for how long it is kept."""

from contextlib import nullcontext

import pandas as pd
from support.studies import add, items, make_study

from trueup import Study
from trueup.data.store.items import Items
from trueup.study.commands import sample


def changed(frame, rows, word):
    return frame.assign(text=frame.text.mask(rows, f"{word} " + frame.text))


def test_a_run_that_lends_no_label_is_not_read(tmp_path, monkeypatch):
    study, frame = make_study(tmp_path), items(40)
    for name, own in (("other", changed(frame, frame.index >= 0, "old")), ("same", frame)):
        labels = own.assign(human=own.truth.where(own.index < 10))
        add(study, labels, name, judge="gpt", human="human", sampling="random")
    add(study, frame, "new", judge="gpt")
    read, records = set(), Items.records
    monkeypatch.setattr(Items, "records", lambda s, run: read.add(run.name) or records(s, run))
    assert Study(study.path).status().questions[0].carried == 10
    assert read == {"same", "new"}


def test_what_is_kept_between_draws_changes_no_draw(tmp_path, monkeypatch):
    def drawn(folder):
        study, frame = make_study(folder), items(30)
        runs = [changed(frame, frame.index % 3 == n, n).assign(system=f"s{n}") for n in range(3)]
        study.add(pd.concat(runs), runs_by="system", judge="gpt")
        return [study.sample(n, run="*").ids for n in (30, 40)]

    kept = drawn(tmp_path / "kept")
    monkeypatch.setattr(sample, "only_drawing", lambda study: nullcontext())
    assert drawn(tmp_path / "read again") == kept
    assert [len(ids) for ids in kept] == [30, 30]  # each input has two different outputs
