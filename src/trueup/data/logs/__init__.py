"""Logs of agents and of the tools that test them, recognised by what they hold."""

from collections.abc import Iterator
from typing import Any

from trueup.data.values import Row


def rows(documents: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    for line, document in documents:
        yield from enumerate(document, 1) if isinstance(document, list) else [(line, document)]
