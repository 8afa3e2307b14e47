import pytest

from trueup.core.errors import InputError
from trueup.data import text
from trueup.data.files import read_rows, read_text

PROSE = "The customer asked for a refund, and the agent said that it was on its way.\n"


@pytest.mark.parametrize(
    ("notes", "encoding"),
    [
        ("Привет, как дела у вас сегодня", "cp1251"),
        ("こんにちは、お元気ですか", "cp932"),
        ("Müşteri iade istedi ve temsilci yolda olduğunu söyledi", "cp1254"),
        ("你好，今天天气怎么样", "gb18030"),
        ("The fee for the licence was £20, and the buyer paid it", "cp1252"),
        ("\x1b[31mfailed\x1b[0m\x07", "utf-8"),
        ("\x1b[31m░▒▓ é\x07", "utf-8"),
        ("<meta charset=iso-8859-1> é \ufffd", "utf-8"),
    ],
)
def test_text_comes_back_as_written(save, notes, encoding):
    assert read_text(save(f"id;notes\n1;{notes}\n", encoding=encoding)) == f"id;notes\n1;{notes}\n"


@pytest.mark.parametrize("notes", ["It costs £200", "José said “no” – it’s late", "Müller’s café"])
def test_english_with_a_few_windows_characters_is_read(save, notes):
    content = f"notes\n{notes}\n{PROSE * 30}"
    assert read_text(save(content, encoding="cp1252")) == content


@pytest.mark.parametrize("name", ["items.txt", "items.jsonl"])
def test_json_is_unicode_unless_an_encoding_is_named(save, name):
    content, rows = '\n{"notes": "£200"}', [(1, {"notes": "£200"})]
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        assert list(read_rows(save(content, name, encoding))) == rows
    path = save(content, name, "cp1252")
    with pytest.raises(InputError, match="line 2 is not valid UTF-8.*--encoding"):
        list(read_rows(path))
    assert list(read_rows(path, encoding="cp1252")) == rows


def test_a_named_encoding_is_checked(save):
    assert read_text(save("é", encoding="utf-8-sig"), encoding="utf-8") == "é"
    assert read_text(save("a,b", encoding="utf-16-le"), encoding="utf-16-le") == "a,b"
    with pytest.raises(InputError, match="line 2 is not valid CP1252"):
        read_text(save(b"a\n\x81"), encoding="cp1252")
    for name in ("latin-99", "hex"):
        with pytest.raises(InputError, match=f"no encoding '{name}'"):
            read_text(save("a"), encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, encoding):
    content = PROSE * 4000 + "The café took £20\n"
    assert read_text(save(content, encoding=encoding)) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932"])
@pytest.mark.parametrize("shift", range(3))
def test_a_sample_may_end_inside_a_character(save, monkeypatch, encoding, shift):
    monkeypatch.setattr(text, "_BLOCK", 512)
    content = "x" * shift + "こんにちは、お元気ですか\n" * 100
    assert read_text(save(content, encoding=encoding)) == content
