"""Images, sound and files in an item. An image is always passed on as its bytes, never as a URL."""

import re
import warnings
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any, Self
from urllib.parse import urlsplit

from trueup.data import binary, limits

# In a record: {"columns": those that hold images, "found": {path or URL: data URI or cause}}.
KEY = "\0images"
NOT_IN_ITEM = "image not in the data file"
NOT_FETCHED = "image URL whose host is not in `image_hosts`"
TOO_LARGE = f"image over {limits.IMAGE // limits.MB} MB"
NOT_AN_IMAGE = "image that is not PNG, JPEG, GIF or WebP"
DAMAGED = "image that is damaged or cut short"

_ENDS = {"png": b"IEND", "jpeg": b"\xff\xd9"}
_TYPES = {"PNG": "png", "JPEG": "jpeg", "MPO": "jpeg", "GIF": "gif", "WEBP": "webp"}
_DATA = re.compile(r"data:([\w.+-]+)/[\w.+-]+(?:;[^;,]+)*?;base64,", re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/=_\s-]*")
_SIGNATURES = ("iVBORw0K", "/9j/", "_9j_", "R0lGOD", "UklGR")  # how each format starts in base64
_ENDINGS = {
    "image": "png jpg jpeg gif webp svg bmp tif tiff heic avif",
    "audio": "wav mp3 flac ogg m4a opus",
    "video": "mp4 mov webm",
}
_KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_LONGEST_NAME = 4096
_PREVIEW = 1000  # pixels on the longer side


class Unusable(Exception):
    """An attachment cannot be shown. The message is the cause, and holds none of the item."""


@dataclass(frozen=True)
class Image:
    """In a format that every provider takes, and in which a browser runs no script."""

    data: bytes
    type: str
    width: int
    height: int

    @classmethod
    def of(cls, data: bytes) -> Self:
        from PIL import Image as pillow

        if len(data) > limits.IMAGE:
            raise Unusable(TOO_LARGE)
        try:
            with (
                warnings.catch_warnings(action="error", category=pillow.DecompressionBombWarning),
                pillow.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened,
            ):
                image = cls(data, _TYPES[str(opened.format)], *opened.size)
        except (pillow.DecompressionBombError, pillow.DecompressionBombWarning):
            raise Unusable("image over 89 million pixels") from None
        except (OSError, ValueError):
            raise Unusable(NOT_AN_IMAGE) from None
        if _ENDS.get(image.type, b"") not in data:  # logs cut long texts
            raise Unusable(DAMAGED)
        return image

    @property
    def uri(self) -> str:
        return f"data:image/{self.type};base64,{b64encode(self.data).decode()}"

    @property
    def preview(self) -> str:
        """A smaller copy for a page, as a data URI. Empty if the image is damaged."""
        from PIL import Image as pillow
        from PIL.ImageOps import exif_transpose

        small = BytesIO()
        try:
            with pillow.open(BytesIO(self.data)) as opened:
                opened.thumbnail((_PREVIEW, _PREVIEW))
                exif_transpose(opened).convert("RGBA").save(small, "WEBP", method=0)
        except (OSError, ValueError, SyntaxError):
            return ""
        return f"data:image/webp;base64,{b64encode(small.getvalue()).decode()}"

    def fitted(self, side: float, size: float) -> "Image":
        """A PNG or JPEG copy, scaled down to at most `side` pixels a side and `size` bytes."""
        from PIL import Image as pillow
        from PIL.ImageOps import exif_transpose

        try:
            with pillow.open(BytesIO(self.data)) as opened:
                clear = exif_transpose(opened).convert("RGBA")
        except (OSError, ValueError, SyntaxError):
            raise Unusable(DAMAGED) from None
        whole = pillow.alpha_composite(pillow.new("RGBA", clear.size, "white"), clear).convert(
            "RGB"
        )
        longest, type = min(side, max(whole.size)), "jpeg" if self.type == "jpeg" else "png"
        while True:
            whole.thumbnail((longest, longest))
            whole.save(data := BytesIO(), type, quality=90)
            if data.tell() <= size or longest < 2:
                return Image(data.getvalue(), type, *whole.size)
            # Text stays more legible in a full-size JPEG than in a smaller PNG.
            longest, type = longest * 0.8 if type == "jpeg" else longest, "jpeg"


@dataclass(frozen=True)
class Attachment:
    """What a placeholder such as `[image]` stands for."""

    kind: str  # image, audio, video, file...
    source: str  # a data URI, base64, a path or a URL; empty if the log has none
    end: int  # where its placeholder ends in the turn's text
    found: str | None = None  # for a path or URL, the data URI or the cause that `add` stored

    @property
    def is_inline(self) -> bool:
        return self.source.startswith(("data:", *_SIGNATURES))

    @cached_property
    def image(self) -> Image | None:
        return self._read if isinstance(self._read, Image) else None

    @property
    def cause(self) -> str | None:
        """Why there is no `image`."""
        return self._read if isinstance(self._read, str) else None

    @property
    def identity(self) -> str:
        """Equal for equal bytes, whatever their name or encoding."""
        return sha256(self.image.data if self.image else self.source.encode()).hexdigest()

    @cached_property
    def _read(self) -> Image | str:
        if self.kind != "image":
            kind = self.kind if self.kind in ("audio", "video") else "a file"
            return f"holds {kind} that cannot be shown"
        if self.found is None and not self.is_inline:
            return NOT_FETCHED if is_url(self.source) else NOT_IN_ITEM
        if self.found and not self.found.startswith("data:"):
            return self.found
        encoded = (self.found or self.source).rpartition(",")[2]
        try:
            return Image.of(binary.decoded(encoded))
        except Unusable as error:
            return str(error)
        except ValueError:
            return NOT_AN_IMAGE


def is_url(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


def inline_kind(value: object) -> str | None:
    """What a data URI holds, if that is no text.

    >>> inline_kind("data:image/png;base64,AAAA"), inline_kind("data: 12 rows")
    ('image', None)
    """
    if not isinstance(value, str) or not (start := _DATA.match(value)):
        return None
    if not _BASE64.fullmatch(value, start.end()):
        return None
    kind = start[1].lower()
    return kind if kind in _ENDINGS else None if kind == "text" else "file"


def named_kind(value: object) -> str | None:
    """What a path or URL would hold, by its ending.

    >>> named_kind("a/b.PNG"), named_kind("https://example.org/b.wav?v=2"), named_kind("png")
    ('image', 'audio', None)
    """
    if not isinstance(value, str) or len(value) > _LONGEST_NAME or "\n" in value.strip():
        return None
    try:
        path = urlsplit(value).path if is_url(value) else value
    except ValueError:
        return None
    _, dot, ending = path.strip().rpartition(".")
    return _KINDS.get(ending.lower()) if dot else None


def copied(record: Mapping[str, Any]) -> dict[str, str]:
    """The data URI of each path or URL whose image the record holds."""
    return {name: uri for name, uri in stored(record, "found").items() if uri.startswith("data:")}


def stored(record: Mapping[str, Any], part: str) -> Any:
    """The `columns` or the `found` of a record."""
    return record[KEY][part] if KEY in record else {}
