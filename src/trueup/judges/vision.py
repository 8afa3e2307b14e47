"""Images in a request. They travel inside its text, so the cache key and the workers get them."""

import math
import re
from base64 import b64decode
from functools import lru_cache
from typing import Any, NamedTuple

from trueup.data.images import Attachment, Image, Unusable
from trueup.data.transcripts import Turn

CANNOT_SEE = "the model cannot see images"
# No item or prompt holds the NUL character, and only bytes fit here, never a URL.
_IMAGE = re.compile("\0([0-9]+)x([0-9]+) (data:image/[a-z]+;base64,[^\0]*)\0")


class Sized(NamedTuple):
    width: int
    height: int
    uri: str

    @property
    def bytes(self) -> float:
        return len(self.uri) * 3 / 4


def with_images(turn: Turn) -> Turn:
    """The turn with each image after its placeholder. Unusable if the judge would miss one."""

    def packed(attachment: Attachment) -> str:
        if not (image := attachment.image):
            raise Unusable(attachment.cause)
        return _packed(image)

    return Turn(turn.role, turn.annotated(packed)) if turn.attachments else turn


def words(text: str) -> str:
    return _IMAGE.sub("", text) if "\0" in text else text


def content(text: str) -> str | list[dict[str, Any]]:
    """A message's content for LiteLLM."""
    start, *rest = _IMAGE.split(text) if "\0" in text else [text]
    blocks: list[dict[str, Any]] = [{"type": "text", "text": start}]
    for uri, after in zip(rest[2::4], rest[3::4], strict=True):
        blocks.append({"type": "image_url", "image_url": {"url": uri}})
        blocks.append({"type": "text", "text": after})
    return blocks if rest else text


def sized(text: str) -> list[Sized]:
    found = _IMAGE.findall(text) if "\0" in text else []
    return [Sized(int(width), int(height), uri) for width, height, uri in found]


def fitted(texts: list[str], model: str) -> list[str]:
    """A request's texts, with each image within the limits that the model's provider documents."""
    sizes = [each.bytes for text in texts for each in sized(text)]
    side, size, total, gif = math.inf, math.inf, 36e6, True
    if "claude" in model or "bedrock" in model:
        side, size, total = 2000 if len(sizes) > 20 else 8000, 3.75e6, 22e6
    if "gemini" in model or "bedrock" in model:
        total, gif = 14e6, "gemini" not in model
    # Totals leave room for base64 and the text. Small images leave their share to the large.
    for done, each in enumerate(sorted(sizes)):
        if each > (share := total / (len(sizes) - done)):
            size = min(size, share)
            break
        total -= each

    def fit(found: re.Match[str]) -> str:
        image = Sized(int(found[1]), int(found[2]), found[3])
        fits = max(image.width, image.height) <= side and image.bytes <= size
        taken = gif or not image.uri.startswith("data:image/gif")
        return found[0] if fits and taken else _refitted(image.uri, side, size)

    return [_IMAGE.sub(fit, text) for text in texts]


@lru_cache(maxsize=8)  # an example's images go with every item
def _refitted(uri: str, side: float, size: float) -> str:
    return _packed(Image.of(b64decode(uri.partition(",")[2])).fitted(side, size))


def _packed(image: Image) -> str:
    return f"\0{image.width}x{image.height} {image.uri}\0"
