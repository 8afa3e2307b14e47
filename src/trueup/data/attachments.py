"""Finding images, sound and files in each provider's content blocks, and in columns.

While a turn's text is put together, each one is a mark in it. No stored text holds the NUL
character, so no item can write a mark of its own.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from trueup.data import binary, images
from trueup.data.images import Attachment
from trueup.data.values import embedded

_MARK = re.compile("\0(\\w+) ([^\0]*)\0")
_MEDIA = re.compile(
    r"(?:input_|output_|computer_)?(image|screenshot|audio|video|file|document|blob|uri|media)"
    r"(?:[_-](?:url|data|file|id))?"
)
_GEMINI = ("inlineData", "inline_data", "fileData", "file_data")
_SOURCES = (
    *("image_url", "imageUrl", "image", "url", "source", "bytes", "data", "base64", *_GEMINI),
    *("fileUri", "file_uri", "file_url", "uri", "content", "path", "value", "file_id", "fileId"),
    *("file", "input_audio", "audio", "video", "document", "image_file", "s3Location"),
)
_CONTENTS = {"data", "base64", "file", "file_id", "fileId", "file_data", "document", *_GEMINI}
_INLINE = ("data:", '["data:')
_TYPES = ("media_type", "mediaType", "mime_type", "mimeType", "contentType", "modality")


def mark(kind: str, source: object) -> str:
    return f"\0{kind} {source.strip() if isinstance(source, str) else ''}\0"


def in_block(block: Mapping[str, Any]) -> str | None:
    """The mark for a block that is an image, sound or file. None for any other block."""
    kind = str(block.get("type") or "")
    if not kind and any(block.get(key) for key in _GEMINI):
        kind = "file"
    elif len(block) == 1 and isinstance(inner := next(iter(block.values())), dict):
        kind, block = next(iter(block)) if "source" in inner else "", inner  # Bedrock
    if not (media := _MEDIA.fullmatch(kind)):
        return None
    source, types = next(_texts(block, _SOURCES), ""), list(_texts(block, _TYPES))
    held = types or block.keys() & _CONTENTS or isinstance(block.get("source"), dict)
    if kind in ("file", "document") and not (held or source.startswith("data:")):
        return None  # a tool's listing of files, or a search result
    pictured = any(type.lower().startswith("image") for type in types)
    if pictured or media[1] == "screenshot" or images.inline_kind(source) == "image":
        return mark("image", source)
    return mark(media[1], source)


def _texts(holder: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
    """The texts under these keys, however deep the provider wraps them."""
    yield from (value for key in keys if isinstance(value := holder.get(key), str) and value)
    for key in _SOURCES:
        if isinstance(inner := holder.get(key), dict):
            yield from _texts(inner, keys)


def entries(value: Any) -> list[Any]:
    """A cell holds one image or a list of them."""
    value = embedded(value)
    listed = value if isinstance(value, list) else [value]
    return [each for each in map(_unwrapped, listed) if each]


def _unwrapped(entry: Any) -> Any:
    """Hugging Face keeps an image or sound as its bytes and its path, either of them empty."""
    return entry["bytes"] or entry["path"] if _is_file(entry) else entry


def _is_file(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() == {"bytes", "path"}


def in_cell(record: Mapping[str, Any], name: str, value: Any) -> list[dict[str, Any]]:
    """A column's images as content blocks. Empty if it holds none."""
    files = filter(_is_file, value if isinstance(value, list) else [value])
    named = name in images.stored(record, "columns") or any(
        not file["bytes"] and images.named_kind(file["path"]) for file in files
    )
    if not (named or isinstance(value, list | dict) or str(value).startswith(_INLINE)):
        return []
    sources = entries(value)
    if not all(isinstance(each, str) for each in sources):
        return []
    kinds = [
        images.inline_kind(each) or (named and (images.named_kind(each) or "image"))
        for each in sources
    ]
    blocks = [{"type": kind, "url": each} for kind, each in zip(kinds, sources, strict=True)]
    return blocks if all(kinds) else []


def with_marks(marked: str) -> str:
    """The text with a mark in place of any binary data that it still holds."""
    parts = marked.split("\0")  # every second one is inside a mark
    for place in range(0, len(parts), 2):
        text, start, pieces = parts[place], 0, []
        for found in binary.in_text(text):
            pieces += [text[start : found.start], mark(found.kind, found.source)]
            start = found.end
        parts[place] = "".join([*pieces, text[start:]])
    return "\0".join(parts)


def separated(marked: str, found: Mapping[str, str]) -> tuple[str, tuple[Attachment, ...]]:
    """The text with placeholders for its marks, and what these stand for.

    >>> separated("See " + mark("image", "a.png"), {})[0]
    'See [image]'
    """
    text, *rest = _MARK.split(marked)
    attachments = []
    for kind, source, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        text += f"[{kind}]"
        attachments.append(Attachment(kind, source, len(text), found.get(source)))
        text += after
    return text, tuple(attachments)
