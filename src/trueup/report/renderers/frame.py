"""A result as a tidy frame: one row for each figure, found by walking the result's fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from math import nan
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from trueup.core.results import ABSENT, Estimate, Rendered

# Fields that tell the records of a list apart. A name goes in a column called after the list.
_NAMES = ("name", "id", "figure", "cell", "questions")
_KEYS = (
    "run",
    "question",
    "judge",
    "fingerprint",
    "key",
    "baseline",
    "mix",
    "end",
    "prevalence",
    "threshold",
    "score",
    "shortest",
    "more",
)
_UNNAMED = ("questions", "result")  # so that one question's figures have the same names everywhere
_WITH_NUMBERS = ("Plan",)  # results whose main figures have no interval
_COLUMNS = ("figure", "value", "low", "high")


class FoundFigure(NamedTuple):
    keys: dict[str, object]  # what it is of, such as {"question": "tone", "segment": "Asia"}
    name: str  # the fields that lead to it, such as "segments.rate"
    estimate: Estimate
    plain: bool  # a number without an interval


def to_frame(result: object) -> pd.DataFrame:
    found = figures(result)
    keys = list(dict.fromkeys(key for each in found for key in each.keys))
    rows = [
        [*map(each.keys.get, keys), each.name, e.value, e.low, e.high]
        for each in found
        for e in [each.estimate]
    ]
    frame = pd.DataFrame(rows, columns=[*keys, *_COLUMNS])
    return frame.astype(dict.fromkeys(_COLUMNS[1:], float))


def figures(result: object) -> list[FoundFigure]:
    """The result's estimates or, if it has none, its plain numbers."""
    found = list(_walk(result, (), {}, set()))
    estimates = [each for each in found if not each.plain]
    return estimates if estimates and type(result).__name__ not in _WITH_NUMBERS else found


def _walk(
    value: Any, path: tuple[str, ...], keys: dict[str, object], seen: set[int]
) -> Iterator[FoundFigure]:
    name = ".".join(part for part in path if part not in _UNNAMED)
    if value is ABSENT:
        return
    if isinstance(value, Estimate):
        yield FoundFigure(keys, name, value, plain=False)
    elif isinstance(value, Real) and not isinstance(value, bool):
        yield FoundFigure(keys, name, Estimate(float(value), nan, nan), plain=True)
    elif is_dataclass(value) and id(value) not in seen:
        if isinstance(value, Rendered):  # a report holds each question's result twice
            seen.add(id(value))
        for field in fields(value):
            if field.repr and field.name not in keys:
                yield from _walk(getattr(value, field.name), (*path, field.name), keys, seen)
    elif isinstance(value, Mapping):
        for key, each in value.items():
            yield from _walk(each, path, keys | {_singular(path[-1]): key}, seen)
    elif isinstance(value, list | tuple):
        if all(is_dataclass(each) and not isinstance(each, Estimate) for each in value):
            for each, own in zip(value, _keys(value, _singular(path[-1])), strict=True):
                yield from _walk(each, path, keys | own, seen)
        else:
            for place, each in enumerate(value):
                yield from _walk(each, (*path[:-1], f"{path[-1]}[{place}]"), keys, seen)


def _keys(records: Sequence[Any], column: str) -> list[dict[str, object]]:
    """What tells each record from the others. If its fields do not, its position does."""

    def own(record: Any) -> dict[str, object]:
        found = {
            column if key in _NAMES else key: getattr(record, key)
            for key in (*reversed(_NAMES), *_KEYS)
            if hasattr(record, key)
        }
        found = {k: " and ".join(v) if isinstance(v, tuple) else v for k, v in found.items()}
        return {k: v for k, v in found.items() if isinstance(v, str | Real) and v != ""}

    found = [own(record) for record in records]
    if all(found) and len({tuple(each.items()) for each in found}) == len(found):
        return found
    return [each | {f"{column}_position": place} for place, each in enumerate(found)]


def _singular(name: str) -> str:
    name = f"{name[:-3]}y" if name.endswith("ies") else name.removesuffix("s")
    return f"{name}_name" if name in _COLUMNS else name
