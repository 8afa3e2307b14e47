"""Values that every later layer can hold: SQLite, strict JSON and Label Studio."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from typing import Any

from trueup.core.errors import InputError
from trueup.data import binary, limits

Record = dict[str, Any]
Row = tuple[int, Record]  # a record, after its row number as the user sees it

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_TOO_DEEP = f"it is nested over the limit of {limits.DEPTH} levels. Flatten it."


def safe(value: Any, depth: int = 0) -> Any:
    """`value` in JSON's types, with None for NaN, and U+FFFD for NUL and lone surrogates."""
    if isinstance(value, str):
        limits.check_item(len(value), "a text")
        return value if value.isascii() and "\0" not in value else _UNSTORABLE.sub("\ufffd", value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict | list | tuple):
        if depth >= limits.DEPTH:
            raise InputError(_TOO_DEEP)
        if isinstance(value, dict):
            return {safe(str(key)): safe(child, depth + 1) for key, child in value.items()}
        return [safe(child, depth + 1) for child in value]
    if isinstance(value, memoryview):  # as databases give a blob
        return safe(bytes(value))
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return safe(value.tolist(), depth)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else safe(float(value))
    if isinstance(value, bytes | bytearray):
        return safe(binary.as_text(bytes(value)))
    if hasattr(value, "getbands"):  # Pillow's images, as Hugging Face's data sets give them
        value.convert("RGBA" if value.has_transparency_data else "RGB").save(
            png := BytesIO(), "PNG"
        )
        return safe(png.getvalue())
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.isoformat() if isinstance(value, date | time) else safe(str(value))


def _finite(text: str) -> float | None:
    return value if math.isfinite(value := float(text)) else None


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r} appears twice in one object. Keep one.")
    return record


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, object_pairs_hook=_object)


def decode(text: str, start: int = 0) -> tuple[Any, int]:
    """The safe JSON value that starts at `start`, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    # Most lines can be seen to need no cleaning, which would double the time to read them.
    plain = (
        end - start < limits.ITEM
        and text.count("{", start, end) + text.count("[", start, end) <= limits.DEPTH
        and not _ESCAPED.search(text, start, end)
    )
    return value if plain else safe(value), end


def embedded(value: Any) -> Any:
    """The list or object that a text holds as JSON. Anything else comes back as it is."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    try:
        inner, end = decode(value)
    except ValueError:
        return value
    return value if value[end:].strip() else inner


def text(value: object) -> str:
    """Any field as text: itself, nothing for an empty one, or else JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # 1200.0 in Parquet is 1200 in CSV
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def decoded(value: Any) -> Any:
    r"""What a text holds as JSON, however many times it was encoded.

    >>> decoded('"[1]"'), decoded('"Hi"'), decoded('"Hi", she said')
    ([1], 'Hi', '"Hi", she said')
    """
    with suppress(ValueError):
        while isinstance(value, str) and value.startswith('"'):
            inner, end = decode(value)
            if value[end:].strip():
                break
            value = inner
    return embedded(value)


def first(holder: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that is filled."""
    return next((holder[key] for key in keys if holder.get(key) not in (None, "")), None)
