import pytest

from trueup.data.logs.empty import nothing_to_show


@pytest.mark.parametrize("value", [None, " ", [], "[]", [{"role": "user", "content": ""}]])
def test_an_item_needs_one_filled_column(value):
    assert "nothing to show in 'a', 'b'" in nothing_to_show({"a": value}, ["a", "b"])
    for filled in ("Hi", 0, False, "[urgent]", [{"role": "user", "content": "Hi"}]):
        assert nothing_to_show({"a": value, "b": filled}, ["a", "b"]) is None
