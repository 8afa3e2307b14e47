"""Images, sound and files in each provider's blocks."""

import json

import pytest
from support.images import base64, block, chat, picture, uri

from trueup.data import images
from trueup.data.contents import content_hash
from trueup.data.transcripts import turns

RED = picture()
RAW, URI = base64(RED), uri(RED)
ANTHROPIC = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": RAW}}
BEDROCK = {"image": {"format": "png", "source": {"bytes": RAW}}}
GEMINI = {"inlineData": {"mimeType": "image/png", "data": RAW}}
BLOCKS = [
    block(URI),
    ANTHROPIC,
    BEDROCK,
    GEMINI,
    {"inline_data": {"mime_type": "image/png", "data": RAW.replace("+", "-").replace("/", "_")}},
    {"type": "image_url", "image_url": URI},
    {"type": "input_image", "image_url": URI},
    {"type": "image", "image": URI},
    {"type": "image", "image": {"image": {"url": URI}}},
    {"type": "image", "base64": RAW, "mime_type": "image/png"},
    {"type": "image", "data": RAW, "mimeType": "image/png"},
    {"type": "file", "mediaType": "image/png", "url": URI},
    {"type": "file", "file": {"file_data": URI}},
    {"type": "blob", "modality": "image", "content": RAW},
    {"type": "tool_result", "content": [ANTHROPIC]},
    {"toolResult": {"content": [BEDROCK]}},
    {"functionResponse": {"name": "shot", "response": {}, "parts": [GEMINI]}},
    {"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": URI}},
    {"type": "image_generation_call", "result": RAW},
    {
        "type": "tool-result",
        "output": {
            "type": "content",
            "value": [{"type": "media", "data": RAW, "mediaType": "image/png"}],
        },
    },
]
CELLS = [
    *map(chat, BLOCKS),
    [{"role": "user", "content": "Look", "images": [RAW]}],
    [{"role": "assistant", "content": "Here", "images": [block(URI)]}],
    [{"role": "user", "content": "Look", "experimental_attachments": [{"url": URI}]}],
    json.dumps(chat(ANTHROPIC)),
    [{"type": "text", "text": "Look"}, block(URI)],
    URI,
    [URI],
]


def attached(cell):
    return [each for turn in turns({"c": cell}, ["c"]) for each in turn.attachments]


@pytest.mark.parametrize("cell", CELLS, ids=range(len(CELLS)))
def test_each_form_gives_the_image_and_none_of_it_as_text(cell):
    assert [each.image.data for each in attached(cell)] == [RED]
    said = "".join(turn.content for turn in turns({"c": cell}, ["c"]))
    assert "[image]" in said and RAW[:30] not in said and "\0" not in said


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"type": "input_audio", "input_audio": {"data": RAW}}, "holds audio"),
        ({"inlineData": {"mimeType": "application/pdf", "data": RAW}}, "holds a file"),
        ({"type": "document", "source": {"type": "base64", "data": RAW}}, "holds a file"),
        ({"type": "input_image", "file_id": "file-1"}, images.NOT_IN_ITEM),
        (block("https://example.org/a.png"), images.NOT_FETCHED),
        (block(uri(b"<svg onload='alert(1)'/>")), images.NOT_AN_IMAGE),
        (block("data:image/png;base64,A"), images.NOT_AN_IMAGE),
    ],
)
def test_what_cannot_be_shown_has_a_cause(given, cause):
    (found,) = attached(chat(given))
    assert found.image is None and found.cause.startswith(cause)


def test_identity_follows_the_bytes_and_not_their_form():
    cells = chat(ANTHROPIC), chat(block(URI)), chat(block(uri(picture("blue"))))
    first, same, other = (content_hash({"c": cell}, ["c"]) for cell in cells)
    assert first == same != other
    assert content_hash({"c": URI}, ["c"]) == content_hash({"c": [URI]}, ["c"])


@pytest.mark.parametrize("text", ["[image]", "a.png", "data: none", f"{URI} is the logo.", ["a"]])
def test_text_stays_text(text):
    assert not attached(text)
