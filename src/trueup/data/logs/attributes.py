"""A span's attributes, whether they are typed as in OTLP, dotted, nested or columns of a table."""

from collections.abc import Iterator
from typing import Any

from trueup.data.values import Record

# Attributes that hold the user's own JSON, whose keys are not names of attributes.
_WHOLE = (".value", ".arguments", ".result", ".args", ".content", ".input", ".output")


def attributes(holder: Record) -> Record:
    """The attributes of a span, an event or a log record, by dotted name."""
    given = holder.get("attributes") or {}
    if isinstance(given, list):
        return {one["key"]: untyped(one.get("value")) for one in given}
    return dict(_dotted("", given))


def _dotted(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    whole = name.endswith(_WHOLE) and name not in ("gen_ai.input", "gen_ai.output")
    if isinstance(value, dict) and not whole:
        for key, child in value.items():
            yield from _dotted(f"{name}.{key}" if name else key, child)
    elif value is not None:
        yield name, value


def untyped(wrapped: Any) -> Any:
    """OTLP names each value's type, as in {"intValue": "7"}."""
    if not isinstance(wrapped, dict):
        return wrapped
    filled = [(kind, value) for kind, value in wrapped.items() if value is not None]
    if len(filled) != 1:
        return wrapped if filled else None
    [(kind, value)] = filled
    match kind.replace("_v", "V"):
        case "arrayValue":
            return [untyped(entry) for entry in value.get("values", ())]
        case "kvlistValue":
            return attributes({"attributes": value.get("values")})
        case "intValue":
            return int(value)
        case name:
            return value if name.endswith("Value") else wrapped


def nested(dotted: Record, name: str) -> Any:
    """The attribute of this name, or else those under it as one value. None if there are none.

    >>> nested({"a.10.b": 2, "a.9.b": 1}, "a"), nested({"a": [{"b.c": 1}]}, "a")
    ([{'b': 1}, {'b': 2}], [{'b': {'c': 1}}])
    """
    if isinstance(value := dotted.get(name), list):
        return [_expanded(entry) if isinstance(entry, dict) else entry for entry in value]
    start = f"{name}."
    inside = {key.removeprefix(start): v for key, v in dotted.items() if key.startswith(start)}
    return _expanded(inside) if inside else value


def _expanded(dotted: Record) -> Any:
    heads = dict.fromkeys(key.partition(".")[0] for key in dotted)
    groups: dict[str, Record] = {head: {} for head in heads}
    for key, value in dotted.items():
        groups[key.partition(".")[0]][key] = value
    found = {head: nested(group, head) for head, group in groups.items()}
    if found and all(map(str.isdecimal, found)):
        return [found[head] for head in sorted(found, key=int)]
    return found
