"""A result as JSON, under its Python field names."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from trueup.core.results import ABSENT


def to_json(result: object) -> str:
    return json.dumps(_plain(result), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if value is ABSENT:
        return None
    if is_dataclass(value):  # draws are kept out of a result's repr, and so out of here
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if hasattr(value, "model_dump"):  # settings
        return _plain(value.model_dump())
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
