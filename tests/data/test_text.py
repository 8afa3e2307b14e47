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


@pytest.mark.parametrize(
    ("notes", "encoding"), [("£200", "cp1252"), ("Müller’s café", "cp1252"), ("Zażółć", "cp1250")]
)
@pytest.mark.parametrize("form", ["notes\n{}\n", '\n{{"notes": "{}"}}'])
def test_an_unsure_file_needs_its_encoding_named(save, notes, encoding, form):
    path = save(form.format(notes), "items.txt", encoding)
    with pytest.raises(InputError, match="line 2 is not valid UTF-8.*--encoding"):
        list(read_rows(path))
    assert [record for _, record in read_rows(path, encoding=encoding)] == [{"notes": notes}]


@pytest.mark.parametrize(
    ("plain", "notes", "encoding"),
    [(PROSE, "Łódź Wałęsa", "cp1250"), ("Nie wiem, czy to jest dobry plan.\n", "£200", "cp1252")],
)
def test_plain_lines_do_not_settle_the_encoding(save, plain, notes, encoding):
    with pytest.raises(InputError, match="line 31 "):
        read_text(save(plain * 30 + notes, encoding=encoding))


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize(("stray", "accent"), [(0, 1), (1, 0), (5, 3999), (3999, 5), (3999, 3998)])
def test_a_stray_byte_never_garbles_utf8(save, monkeypatch, mark, stray, accent):
    monkeypatch.setattr(text, "_SAMPLE", 2048)
    lines = [PROSE.encode()] * 4000
    lines[stray], lines[accent] = b"caf\xe9 " + lines[0], f"José {PROSE}".encode()
    with pytest.raises(InputError, match=f"line {stray + 1} is not valid UTF-8"):
        read_text(save(mark + b"".join(lines)))


def test_a_named_encoding_is_checked(save):
    assert read_text(save("é", encoding="utf-8-sig"), encoding="utf-8") == "é"
    assert read_text(save("a,b", encoding="utf-16-le"), encoding="utf-16-le") == "a,b"
    with pytest.raises(InputError, match="line 2 is not valid CP1252"):
        read_text(save(b"a\n\x81"), encoding="cp1252")
    for name in ("latin-99", "hex"):
        with pytest.raises(InputError, match=f"no encoding '{name}'"):
            read_text(save("a"), encoding=name)


def test_the_first_accent_may_come_after_the_sample(save, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE", 1024)
    content = "a,b\n" * 1000 + "café,£20\n"
    assert read_text(save(content)) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932"])
@pytest.mark.parametrize("shift", range(3))
def test_a_sample_may_end_inside_a_character(save, monkeypatch, encoding, shift):
    monkeypatch.setattr(text, "_SAMPLE", 1024)
    content = "x" * shift + "こんにちは、お元気ですか\n" * 100
    assert read_text(save(content, encoding=encoding)) == content


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *[("Dvořák", "cp1250"), ("Erdoğan İzmir", "cp1254")],
        ("café’s", "mac_roman"),
    ],
)
def test_english_prose_does_not_make_a_foreign_word_cp1252(save, word, encoding):
    with pytest.raises(InputError, match="line 1 .*--encoding"):
        read_text(save(f"{word}: {PROSE}", encoding=encoding))
