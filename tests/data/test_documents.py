import json

import pytest

from trueup.core.errors import InputError
from trueup.data import limits
from trueup.data.files import read_rows, read_table

ITEMS = [{"id": "007", "meta": {"tier": "é"}}, {"id": 12345678901234567890123, "meta": None}]
LINES = [json.dumps(item) for item in ITEMS]


@pytest.mark.parametrize("name", ["items.json", "items.jsonl", "items.log"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ITEMS, indent=2, ensure_ascii=False),
        json.dumps({"count": 2, "data": ITEMS}),
        json.dumps({"contacts": ITEMS}),
        "\r\n\r\n".join(LINES),
        "\n".join(json.dumps(item, indent=2) for item in ITEMS),
    ],
)
def test_layouts(save, content, encoding, name):
    assert [record for _, record in read_rows(save(content, name, encoding))] == ITEMS


def test_jsonl_rows_are_lines(save):
    frame = read_table(save("\n" + "\n\n".join(LINES), "a.jsonl"), ["id", "Meta.tier"])
    assert list(frame.index) == [2, 4]
    assert list(frame["id"]) == ["007", 12345678901234567890123]
    assert frame["Meta.tier"].fillna("").tolist() == ["é", ""]


def test_ids_are_not_rounded_beside_a_gap(save):
    assert read_table(save([{"id": 2**60 + 1}, {"x": 1}], "a.json"))["id"].iloc[0] == 2**60 + 1


def test_an_items_own_list_is_not_unwrapped(items):
    item = {"question": "Who?", "results": [{"url": "a"}, {"url": "b"}]}
    assert items(item, item) == [item, item]
    assert items(item | {"id": 1}) == [item | {"id": 1}]


@pytest.mark.parametrize("indent", [None, 1])
def test_documents_longer_than_a_block(save, indent):
    many = [{"id": n, "notes": "x" * 100} for n in range(6000)]
    assert [r for _, r in read_rows(save(json.dumps(many, indent=indent), "a.json"))] == many


def test_what_later_layers_cannot_hold_is_replaced(save):
    line = r'{"a": "x\u0000\ud83d", "b": [NaN, -Infinity, 1e999], "c": "\ud83d\ude00", "d": ""}'
    [(_, record)] = read_rows(save(line, "a.jsonl"))
    assert record == {"a": "x\ufffd\ufffd", "b": [None] * 3, "c": "😀", "d": None}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}\n{"a": "cut', "line 2 is not valid JSON"),
        ('{"a": 1}\n' * 40_000 + "{oops}\n", "line 40001 is not valid JSON"),
        ('[\n{"a": 1},\n', "line 2 is not valid JSON"),
        ('{"a": 1}\n{"a": 1, "a": 2}', "line 2: the key 'a' appears twice"),
        ('[{"a": 1}, 2]', "row 2 is 2, not an object"),
        ('{"a": ' + "[" * 101 + "]" * 101 + "}", "over the limit of 100 levels"),
        ("[" * 1_000_000, "over the limit of 100 levels"),
        ('{"a": ' + "9" * 5000 + "}", "line 1"),
        ("[]", "holds no items"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(save, content, cause):
    with pytest.raises(InputError, match=rf"a\.json: .*{cause}"):
        list(read_rows(save(content, "a.json")))


def test_jsonl_streams_past_the_limit_on_a_document(save, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT", limits.MB)
    many = [{"notes": "x" * 1000}] * 2000
    assert len(list(read_rows(save("\n".join(map(json.dumps, many)), "a.jsonl")))) == 2000
    with pytest.raises(InputError, match="over the limit of 1 MB. Save it as JSONL"):
        list(read_rows(save(many, "a.json")))


def test_a_mistyped_path_gets_a_suggestion(save):
    with pytest.raises(InputError, match=r"Did you mean 'meta\.tier'"):
        read_table(save(ITEMS, "a.json"), ["meta.teir"])
