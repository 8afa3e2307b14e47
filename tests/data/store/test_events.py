import re
from dataclasses import fields

import pytest

from trueup.data.store import Store
from trueup.data.store.events import (
    KINDS,
    BatchMade,
    FlipsMeasured,
    ItemErased,
    Replayed,
    SampledAgainst,
    Shown,
    translated,
    without_reasons,
)


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if not kind.local])
def test_every_field_that_could_hold_keys_or_runs_says_what_it_refers_to(kind):
    """Keys change in a merge, so a field that is not marked would then point at other rows."""
    counts = ("size", "test_labels", "clock", "answers", "had", "most")
    for each in fields(KINDS[kind]):
        keys = re.search(r"\bint\b", str(each.type)) and each.name not in counts
        if keys or re.search(r"(^|_)runs?$", each.name):
            assert hasattr(each.type, "__metadata__"), each.name


def test_an_event_is_read_as_it_was_written_with_its_time(tmp_path):
    db = Store(tmp_path / "store.db").db
    written = [Shown("w", [1], False), FlipsMeasured("j", "a", [0.1, 0, 1]), Shown("w", [1], True)]
    clocks = [db.record(event) for event in written]
    assert db.events(Shown, FlipsMeasured) == written
    assert [event.clock for event in db.events(Shown, FlipsMeasured)] == clocks


def test_a_field_at_its_default_is_not_stored():
    assert ItemErased(["text"], None, "c").detail == {"show": ["text"], "id": None, "content": "c"}


@pytest.mark.parametrize(
    ("event", "left"),
    [
        (FlipsMeasured("j", "gone", []), None),
        (FlipsMeasured("gone", "a", [1]), FlipsMeasured("gone", "a", [1])),
        (ItemErased([], None, "c", "gone"), None),
        (ItemErased([], None, "c"), ItemErased([], None, "c")),
        (BatchMade("gone", "sample"), BatchMade(None, "sample")),
        (SampledAgainst(["gone", "a"], [1, 2]), SampledAgainst(["a"], [2])),
    ],
)
def test_what_a_removal_takes_with_it(event, left):
    gone = {("runs", "gone"), ("batches", 1)}
    found = translated(event.kind, event.detail, lambda *row: None if row in gone else row[1])
    assert found == (left and left.detail)


def test_reasons_are_cleared_for_all_items_or_for_some():
    event = Replayed("j", {"a": ("yes", "why"), "b": ("no", "because")})
    every, some = (without_reasons(event.kind, event.detail, "", own) for own in (None, {"a"}))
    assert every["verdicts"] == {"a": ["yes", ""], "b": ["no", ""]}
    assert some["verdicts"] == {"a": ["yes", ""], "b": ["no", "because"]}
