"""Images, sound and files in each provider's blocks."""

import json

import pytest
from support.images import base64, block, chat, picture, uri

from trueup.data import images
from trueup.data.contents import content_hash
from trueup.data.files import read_rows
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


@pytest.mark.parametrize("text", ["[image]", "a.png", "data: none", ["a"]])
def test_text_stays_text(text):
    assert not attached(text)


def test_a_tools_listing_of_files_is_text():
    listing = [{"type": "file", "path": "a.py"}, {"type": "document", "content": "Refunds"}]
    (turn,) = turns({"c": [{"role": "tool", "content": listing}]}, ["c"])
    assert not turn.attachments and "a.py" in turn.content and "Refunds" in turn.content


def _span(attributes):
    listed = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    span = {"traceId": "t", "spanId": "s", "name": "chat", "attributes": listed}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


_PART = "llm.input_messages.0.message.contents.0.message_content"
_REPLY = {"role": "assistant", "content": "Red"}
LOGS = {
    "pair": {
        "request": {"messages": chat(block(URI))},
        "response": {"choices": [{"message": _REPLY}]},
    },
    "gemini": {
        "request": {"contents": [{"role": "user", "parts": [GEMINI]}]},
        "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Red"}]}}]},
    },
    "genai": _span(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [BLOCKS[13]]}]),
            "gen_ai.output.messages": json.dumps([_REPLY]),
        }
    ),
    "openinference": _span(
        {
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            f"{_PART}.type": "image",
            f"{_PART}.image.image.url": URI,
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": "Red",
        }
    ),
    "inspect": {
        "version": 2,
        "status": "success",
        "eval": {"task": "t", "model": "m"},
        "samples": [
            {
                "id": 1,
                "epoch": 1,
                "messages": [*chat({"type": "image", "image": "attachment://a1"}), _REPLY],
                "attachments": {"a1": URI},
            }
        ],
    },
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_keeps_its_image(tmp_path, name):
    (file := tmp_path / "log.json").write_text(json.dumps(LOGS[name]))
    ((_, record),) = read_rows(file)
    assert [each.image.data for each in attached(record["messages"])] == [RED]
