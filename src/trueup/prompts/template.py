"""Rendering a prompt. It is rendered once, with gaps for the item, so that no item's text ever
passes through the template engine."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question

_GAP = re.compile("\0([0-9,]+)\0")


@dataclass(frozen=True)
class Layout:
    """A rendered prompt: the part that is the same for every item, then text and gaps."""

    stable: str
    rest: tuple[str | tuple[str, ...], ...]  # a tuple is a gap for those columns

    def fill(self, write: Callable[[tuple[str, ...]], str]) -> str:
        return "".join([part if isinstance(part, str) else write(part) for part in self.rest])


class _Gap:
    """What a template gets in place of columns. It can be placed, and nothing else."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self._columns = columns

    def __getitem__(self, name: object) -> "_Gap":
        if not isinstance(name, str):
            self._refuse()
        if name not in self._columns:
            raise ValueError(f"{name!r} is not in `show`. {suggest(name, self._columns)}")
        return _Gap((name,))

    def _refuse(self, *_: object) -> NoReturn:
        raise ValueError(
            "a column can be placed, as in {{ item }}, but not tested, cut or filtered. "
            "Put the result in a column of its own"
        )

    __str__ = __repr__ = __bool__ = __iter__ = __len__ = __eq__ = __int__ = __float__ = _refuse


@lru_cache(maxsize=64)
def lay_out(prompt: str, question: Question, show: tuple[str, ...]) -> Layout:
    """Render `prompt`. Shown columns that it does not place come after it."""
    text = _render(prompt.replace("\0", ""), question, show).strip()
    placed = {int(index) for gap in _GAP.findall(text) for index in gap.split(",")}
    if left := [column for index, column in enumerate(show) if index not in placed]:
        text += "\n\n" + _mark(left, show)
    # Cut at the start of the first paragraph that differs from item to item.
    cut = max(0, text.rfind("\n\n", 0, text.index("\0")))
    rest = (
        tuple(show[int(index)] for index in piece.split(",")) if place % 2 else piece
        for place, piece in enumerate(_GAP.split(text[cut:].lstrip()))
    )
    return Layout(text[:cut].strip(), tuple(filter(None, rest)))


def _mark(columns: Sequence[str], show: tuple[str, ...]) -> str:
    return "\0" + ",".join(str(show.index(column)) for column in columns) + "\0"


def _render(prompt: str, question: Question, show: tuple[str, ...]) -> str:
    from jinja2 import StrictUndefined, TemplateSyntaxError, meta
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def place(value: object) -> object:
        if isinstance(value, _Gap):
            return _mark(value._columns, show)
        return ", ".join(map(str, value)) if isinstance(value, tuple) else value

    names: dict[str, object] = {column: _Gap((column,)) for column in show}
    answers = question.outcome.described
    names |= {"ask": question.ask, "answers": answers, "reasons": question.reasons}
    names["item"] = _Gap(show)
    engine = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=place)
    engine.globals.clear()
    try:
        tree = engine.parse(prompt)
        for name in sorted(meta.find_undeclared_variables(tree) - set(names)):
            raise ValueError(f"{name!r} is not in `show`. {suggest(name, names)}")
        return engine.from_string(tree).render(names)
    except TemplateSyntaxError as error:
        raise InputError(
            f"the prompt for {question.name!r}, line {error.lineno}: {error.message}. "
            "Put literal braces between {% raw %} and {% endraw %}"
        ) from None
    except Exception as error:  # a template is a program: it can fail in any way
        raise InputError(f"the prompt for {question.name!r}: {error}") from None
