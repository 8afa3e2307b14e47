"""Finding binary data where text is expected: as bytes, as base64, or as a tool's reference."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from string import ascii_letters, digits
from typing import NamedTuple

_FORMATS = {  # how each starts
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/other": rb"BM....\0\0\0\0|II\*\0|MM\0\*|....ftyp(?:avif|hei.|mif1)",
    "audio/other": rb"RIFF....WAVE|ID3[\x02-\x04]\0|OggS\0|fLaC\0|\xff[\xf3\xfb]..\0\0|....ftypM4A",
    "video/other": rb"\0...ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ",
    "application/other": rb"%PDF-\d|PK\x03\x04|\x1f\x8b\x08",
}
_STARTS = {media: re.compile(start, re.DOTALL) for media, start in _FORMATS.items()}
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a]")
_LONGEST_ID = 64  # bytes. Fewer, in no known format, may be a hash or a UUID

_SHORTEST = 44  # base64 characters. Fewer are only an example, as in "iVBORw0KGgo..."
_ALPHABET = f"{ascii_letters}{digits}+/_-%\\".encode()
_AS_X = bytes.maketrans(_ALPHABET, b"x" * len(_ALPHABET))
_LETTER, _BREAK = r"[A-Za-z0-9+/_-]", r"(?:\r?\n|(?:\\{1,8}r)?\\{1,8}n)"
_ESCAPE = r"\\{1,8}(?:/|u00(?:2[BbFf]|3[Dd]))|%(?:2[BF]|3D)"  # /, + and = in JSON or a URL
_LINES = "|".join(rf"(?:{_LETTER}{{{width}}}{_BREAK})++" for width in (76, 64, 60))
_BASE64 = re.compile(
    rf"(?:\bdata:(?P<media>[\w.+-]+)\\*/[\w.+-]+(?:;[\w.=-]+)*?;base64,|(?<![A-Za-z0-9+/]))"
    rf"(?={_LETTER}[A-Za-z0-9+/_%\\-]{{{_SHORTEST - 1}}})"
    rf"(?P<data>(?:{_LINES})?(?:{_LETTER}++|{_ESCAPE})*+=*)"
)
_REFERENCE = re.compile(  # to a file that the tool keeps outside its export
    r"@@@langfuseMedia:[^@\s]+@@@|mlflow-attachment://[\w?&=%./-]+|promptfoo://blob/\w+"
    r"|attachment://[0-9a-f]{32}|\[\w+-attachment-\d+-\d+[\w-]*\.\w+\]"
    r"""|\{[^{}]{0,400}?"(?:braintrust|external)_attachment\\*"[^{}]{0,400}\}"""
)
_NOT_IMAGE = re.compile(r"(audio|video|application|text)(?:/|%2F)")
# A file's bytes that were decoded as text, or printed by Python: a format's name, then no text.
_JUNK = r"(?:\\{1,8}(?:x[0-9a-f]{2}|ufffd|u00[0189].)|[\ufffd\x01-\x08\x0e-\x1f\x80-\x9f])"
_GARBLED = re.compile(
    rf"(?:(?:{_JUNK}{{1,8}}(?:PNG|JFIF|Exif)|GIF8[79]a|WEBPVP8)|(?P<pdf>%PDF-\d))"
    rf"(?=(?>.{{0,40}}?{_JUNK}){{16}})",
    re.DOTALL,
)
# A file's bytes as numbers: in a list, by place as in JavaScript, or in more hex than a hash has.
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")
_NEXT = r""",\s*(?:\\*"\d+\\*":\s*)?"""
_NUMBERS = re.compile(
    rf"\b(?:{'|'.join(_NEXT.join(map(str, start)) for start in _SIGNATURES)})(?:{_NEXT}\d+){{32,}}+"
    r"|(?:\\+x|\b0x|\b)(?P<hex>(?:89504e47|ffd8ff|47494638)[0-9a-f]{130,}+)",
    re.IGNORECASE,
)
_MAY_BE_NUMBERS = ("137,", "216,", "71,", "82,", "89504", "ffd8ff", "FFD8FF", "47494638")


class Found(NamedTuple):
    start: int
    end: int
    kind: str  # image, audio, video or file
    source: str  # a data URI, or else what names the missing data


def decoded(encoded: str) -> bytes:
    """Base64 in either alphabet, with or without its padding."""
    return b64decode(encoded.replace("-", "+").replace("_", "/") + "==")


def media_type(data: bytes) -> str | None:
    return next((media for media, start in _STARTS.items() if start.match(data)), None)


def as_text(data: bytes) -> str:
    """Bytes as a record holds them: a data URI, unless they are text.

    >>> as_text(b"caf\\xc3\\xa9"), as_text(b"GIF89a\\0")
    ('café', 'data:image/gif;base64,R0lGODlhAA==')
    """
    media = media_type(data)
    if media or (len(data) > _LONGEST_ID and _CONTROL.search(data)):
        return f"data:{media or 'application/other'};base64,{b64encode(data).decode()}"
    return data.decode(errors="backslashreplace")


def in_text(text: str) -> list[Found]:
    """The binary data in a text, in order.

    >>> in_text("See @@@langfuseMedia:type=audio/wav|id=1@@@.")[0][:3]
    (4, 43, 'audio')
    """
    found: list[Found] = []
    if len(text) < _SHORTEST // 2:
        return found
    # Most texts can be seen to hold none, many times faster than by the patterns.
    if b"x" * _SHORTEST in text.encode(errors="replace").translate(_AS_X):
        found += _encoded(text)
    if "attachment" in text or "@@@" in text or "://blob/" in text:
        for each in _REFERENCE.finditer(text):
            named = _NOT_IMAGE.search(each[0])
            found.append(Found(*each.span(), _kind(named[1] if named else "image"), each[0]))
    if any(name in text for name in ("PNG", "JFIF", "Exif", "GIF8", "WEBP", "%PDF")) and (
        garbled := _GARBLED.search(text)
    ):
        found.append(Found(garbled.start(), len(text), "file" if garbled["pdf"] else "image", ""))
    if any(start in text for start in _MAY_BE_NUMBERS):
        found += map(_numbers, _NUMBERS.finditer(text))
    apart: list[Found] = []
    for one in sorted(found):
        if not apart or one.start >= apart[-1].end:
            apart.append(one)
    return apart


def _encoded(text: str) -> Iterator[Found]:
    for each in _BASE64.finditer(text):
        data, start = _unescaped(each["data"]), each.start()
        media = each["media"] or _media_of(data)
        if not media and text[start - 1 : start] == "\\":  # as in JSON, after an escaped newline
            media, data, start = _media_of(data[1:]), data[1:], start + 1
        if media and media != "text":
            kind = _kind(_media_of(data) or media)
            yield Found(start, each.end(), kind, f"data:{kind}/other;base64,{data}")


def _numbers(found: re.Match[str]) -> Found:
    pairs = (int(pair, 16) for pair in re.findall("..", found["hex"] or ""))
    listed = map(int, re.findall(r"\d++(?!\\*\")", found[0]))
    uri = as_text(bytes(number % 256 for number in (pairs if found["hex"] else listed)))
    return Found(*found.span(), _kind(uri.removeprefix("data:")), uri.replace("\0", ""))


def _unescaped(data: str) -> str:
    data = re.sub(r"(?:\\{1,8}u00|%)(..)", lambda code: chr(int(code[1], 16)), data)
    return re.sub(rf"{_BREAK}|\\", "", data)


def _media_of(encoded: str) -> str | None:
    with suppress(ValueError):
        return media_type(decoded(encoded[:16]))
    return None


def _kind(media: str) -> str:
    kind = media.partition("/")[0].lower()
    return kind if kind in ("image", "audio", "video") else "file"
