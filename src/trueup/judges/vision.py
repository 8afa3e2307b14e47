"""Images in a request. They travel inside its text, so the cache key and the workers get them."""

import math
import re
from collections.abc import Iterator
from typing import Any

from trueup.data.images import Attachment, Unusable
from trueup.data.transcripts import Turn

CANNOT_SEE = "the model cannot see images"
# No item or prompt holds the NUL character, and only bytes fit here, never a URL.
_IMAGE = re.compile("\0([0-9]+)x([0-9]+) (data:image/[a-z]+;base64,[^\0]*)\0")


def with_images(turn: Turn) -> Turn:
    """The turn with each image after its placeholder. Unusable if the judge would miss one."""

    def packed(attachment: Attachment) -> str:
        if not (image := attachment.image):
            raise Unusable(attachment.cause)
        return f"\0{image.width}x{image.height} {image.uri}\0"

    return Turn(turn.role, turn.annotated(packed)) if turn.attachments else turn


def uris(text: str) -> list[str]:
    return [uri for *_, uri in _IMAGE.findall(text)] if "\0" in text else []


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


def tokens(model: str, text: str) -> Iterator[tuple[int, int]]:
    """For each image, the tokens that it usually costs, and the most that it could."""
    for found in _IMAGE.finditer(text) if "\0" in text else ():
        width, height = int(found[1]), int(found[2])
        usual = _usual_tokens(model, width, height)
        # Some models bill each patch of 32 pixels, unscaled, at up to 2.5 tokens.
        yield usual, max(2 * usual, 2500, math.ceil(2.5 * _tiles(width, height, 32)))


def _usual_tokens(model: str, width: int, height: int) -> int:
    """By the providers' published rules. Claude's is near enough for the models without one."""
    if "gpt-4o" in model:
        scale = min(1, 2048 / max(width, height), 768 / min(width, height))
        base, tile = (2833, 5667) if "mini" in model else (85, 170)
        return base + tile * _tiles(round(width * scale), round(height * scale), 512)
    if "gemini" in model:
        return 258 * _tiles(width, height, 768) if re.search(r"gemini-[12]", model) else 1120
    return min(1600, math.ceil(width * height / 750))


def _tiles(width: int, height: int, side: int) -> int:
    return math.ceil(width / side) * math.ceil(height / side)
