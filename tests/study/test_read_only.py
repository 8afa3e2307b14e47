"""Commands that only read work on a read-only study, and show no label unrecorded."""

import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from support.studies import COSTS, add, invoke, items, label, make_study, printed

from trueup import Study

FRAME = items(300)


@pytest.fixture
def study(tmp_path):
    made = make_study(tmp_path, COSTS + "[check]\nmax_rate = 0.9")
    for run in ("week1", "week2"):
        add(made, FRAME.drop(columns="truth"), run, judge="gpt")
        label(made, FRAME, made.sample(80).ids)
    return made


@contextmanager
def read_only():
    """File permissions would not stop root, who often runs the tests."""
    real = os.access
    with patch("os.access", lambda path, mode: mode != os.W_OK and real(path, mode)):
        yield


@pytest.mark.slow
def test_figures_are_the_same_and_no_page_is_written(study):
    commands = ["status", "compare", "check", "history"]
    with read_only():
        found = [printed(study.path, command) for command in commands]
        report = printed(study.path, "report")["questions"]["bad"]
    assert not list(study.path.glob("*.html"))
    assert found == [printed(study.path, command) for command in commands]
    assert report["result"] == printed(study.path, "report")["questions"]["bad"]["result"]


@pytest.mark.slow
def test_labels_are_shown_only_if_that_is_on_record(study):
    with read_only():
        report = printed(study.path, "report")["questions"]["bad"]
        assert not report["mistakes"] and "read-only" in report["notes"][0]
        assert not printed(study.path, "decide", "--review-cost", "60")["misses"]
        for command in ("disagreements", "cases"):
            refused = invoke(study.path, command)
            assert refused.returncode == 2 and "read-only" in refused.stderr
    assert printed(study.path, "decide", "--review-cost", "60")["misses"]
    shown = printed(study.path, "disagreements")
    with read_only():
        assert printed(study.path, "disagreements") == shown
        assert printed(study.path, "report")["questions"]["bad"]["mistakes"]
        assert invoke(study.path, "disagreements", "--with-test").returncode == 2


def test_an_export_withholds_the_labels_that_it_cannot_record_as_shown(study):
    with read_only():
        table = Study(study.path).table()
    assert set(table["bad.truth"].dropna()) == {"withheld"} and table["bad.labels"].isna().all()
    shown = study.table(with_test=True)["bad.truth"]
    with read_only():
        assert Study(study.path).table()["bad.truth"].equals(shown)
