"""No binary data is shown as text, wherever in an item it is."""

import json
from base64 import encodebytes
from io import BytesIO
from random import Random
from urllib.parse import quote

import pandas as pd
import pytest
from PIL import Image
from support.images import base64, picture, uri

from trueup.core.questions import digest
from trueup.data.contents import content_hash
from trueup.data.files import read_rows
from trueup.data.transcripts import turns
from trueup.data.values import safe

Image.frombytes("RGB", (9, 9), Random(0).randbytes(243)).save(_data := BytesIO(), "PNG")
PNG = _data.getvalue()
RAW, URI = base64(PNG), uri(PNG)


def places(text):
    call = {"id": "1", "function": {"name": "save", "arguments": json.dumps({"file": text})}}
    yield text
    yield {"steps": [{"seen": text}]}
    yield [{"role": "assistant", "content": text}]
    yield [{"role": "assistant", "tool_calls": [call]}]
    yield [{"role": "tool", "content": json.dumps([{"type": "image", "data": text}])}]
    yield [{"role": "user", "content": [{"type": "tool_result", "content": {"png": text}}]}]


def shown(value):
    said = turns({"cell": value}, ["cell"])
    return " ".join(t.content for t in said), [each for t in said for each in t.attachments]


@pytest.mark.parametrize(
    "text",
    [
        URI,
        RAW,
        f"Here: ![chart]({URI}) Like it?",
        f"<img src='{URI}'>",
        f"Screenshot:\n{RAW}\nDone",
        f"b'{RAW}'",
        encodebytes(PNG).decode(),
        URI.replace("/", "\\/").replace("+", "\\u002B"),
        RAW.replace("+", "-").replace("/", "_").rstrip("="),
        "Saved " + uri(PNG, "application/octet-stream"),
        quote(URI, safe=":;,/"),
        str(list(PNG)),
        json.dumps({"data": list(PNG)}, separators=(",", ":")),
        json.dumps(dict(enumerate(PNG))),
        PNG.hex(),
        "\\x" + PNG.hex(),
    ],
    ids=range(16),
)
def test_an_image_in_any_text_is_an_image(text):
    for value in places(text):
        words, [attached] = shown(value)
        assert attached.image.data == PNG
        assert "[image]" in words and len(words) < 70


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@@@langfuseMedia:type=image/png|id=m1|source=bytes@@@", "not in the data file"),
        ("@@@langfuseMedia:type=audio/wav|id=m1|source=bytes@@@", "holds audio"),
        ("mlflow-attachment://a1?content_type=image%2Fpng&trace_id=tr-1", "not in the data file"),
        ("attachment://" + "0a" * 16, "not in the data file"),
        (URI[:150] + "... (truncated)", "cut short"),
        (base64(picture(format="BMP")), "not PNG"),
        (base64(b"%PDF-1.7" + PNG), "holds a file"),
        (base64(b"RIFF1234WAVE" + PNG), "holds audio"),
        (repr(PNG), "not in the data file"),
        (safe(PNG.decode(errors="replace")), "not in the data file"),
        (safe(picture(format="JPEG").decode(errors="backslashreplace")), "not in the data file"),
    ],
    ids=range(11),
)
def test_other_binary_data_has_a_cause(text, cause):
    for value in places(text):
        words, [attached] = shown(value)
        assert cause in attached.cause and len(words) < 70


@pytest.mark.parametrize(
    "text",
    [
        'Use src="data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAA..." or data:image/png;base64,{x}',
        r"A PNG starts with \x89PNG\r\n\x1a\n, and a PDF with %PDF-1.7.",
        "ACGT" * 500,
        "sha256 " + "0123456789abcdef" * 4,
        base64(b"Plain words, as in a puzzle about base64. " * 9),
        "See the attachment at https://example.org/" + "a/b" * 40,
        "A PNG starts with [137, 80, 78, 71, 13, 10, 26, 10], or 89504e470d0a1a0a.",
        str(list(range(300))),
    ],
    ids=range(8),
)
def test_text_stays_text(text):
    assert shown(text) == (text, [])


@pytest.mark.parametrize("cell", [PNG, {"bytes": PNG, "path": "cats/1.png"}, [PNG]], ids=range(3))
def test_a_parquet_column_of_images_is_images(tmp_path, cell):
    pd.DataFrame({"cell": [cell]}).to_parquet(tmp_path / "run.parquet")
    [(_, record)] = read_rows(tmp_path / "run.parquet")
    words, [attached] = shown(record["cell"])
    assert (words, attached.image.data) == ("[image]", PNG)


def test_a_parquet_image_that_is_only_a_missing_path_has_a_cause():
    words, [attached] = shown({"bytes": None, "path": "cats/1.png"})
    assert (words, attached.cause) == ("[image]", "image not in the data file")


def test_a_frame_may_hold_pillows_images():
    words, [attached] = shown(safe(Image.open(BytesIO(PNG))))
    assert (words, attached.image.width) == ("[image]", 9)


def test_such_an_item_keeps_the_hash_that_records_know_it_by():
    for text in (f"See {URI}", f"({URI})"):
        assert content_hash({"cell": text}, ["cell"]) == digest([("cell", text)])
