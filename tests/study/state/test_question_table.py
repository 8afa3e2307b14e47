"""A study and frames only supply facts. Given the same ones, their labels weigh the same."""

import numpy as np
import pytest
from support.studies import add, items, label, make_study

import trueup
from trueup.study.state.question_data import question_data
from trueup.study.state.question_table import question_table
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable, TableSpec
from trueup.validation.table.versions import carry, with_round

SPEC = TableSpec("gpt", "human", positive="yes")


def table_of(study, run):
    return question_table(question_data(study, study.question(), study.pool(run))).table


def as_frame(study, run, frame):
    table = table_of(study, run)
    labelled = frame.assign(human=table.frame[table.spec.human].to_numpy())
    return SampleColumns(labelled).with_rounds(table.sample.rounds)


def assert_same_weights(*tables):
    ours, theirs = (t.sample.design(t.answers().truth, t.spec.sampling) for t in tables)
    assert np.array_equal(ours.rows, theirs.rows) and len(ours.rows)
    for name in ("weights", "typical", "largest"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    return ours.weights


def sampled(study, frame, run):
    """Two rounds, of which the second is half done."""
    add(study, frame, run, judge="gpt")
    label(study, frame, study.sample(60).ids)
    label(study, frame, study.sample(40).ids[:20])
    return as_frame(study, run, frame)


@pytest.mark.parametrize("seen", [False, True])
def test_carried_labels_weigh_the_same_until_they_are_worn_out(tmp_path, seen):
    study, frame = make_study(tmp_path), items()
    old, largest = sampled(study, frame, "v0"), []
    if seen:
        study.table(with_test=True)
    for number in range(1, 5):
        frame = frame.assign(text=frame.text.where(frame.index % 5 != number, f"v{number}"))
        add(study, frame, f"v{number}", judge="gpt")
        tables = LabelledTable(old, SPEC), LabelledTable(frame, SPEC)
        new = carry(*tables, ["text"], None, seen, tried=1).new
        largest.append(assert_same_weights(table_of(study, f"v{number}"), new).max())
        old = with_round(new)
    assert [each > 1 for each in largest] == [not seen] * 3 + [False]


def test_a_pool_weighs_the_same(tmp_path):
    study = make_study(tmp_path)
    weeks = {f"w{n}": sampled(study, items(seed=n, first=400 * n), f"w{n}") for n in (1, 2)}
    assert_same_weights(table_of(study, "*"), LabelledTable(trueup.pool(weeks), SPEC))
