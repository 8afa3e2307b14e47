"""A Python grader's source, which is its version. Reading it runs none of it."""

import ast
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType

from trueup.data.text import read_text

_CHANGES = (
    r"\b{0}(\.(append|add|extend|update|setdefault)\(|\[.*\] *[-+]?=[^=]| *[-+]=)"
    r"|(global|nonlocal) .*\b{0}\b"
)


def of_file(path: Path) -> dict[Path, str]:
    """The file's text, and then that of each module that it imports from its own folder."""
    found, waiting = {}, [path]
    for file in waiting:
        if file not in found and file.is_file():
            found[file] = read_text(file).replace("\r\n", "\n")
            waiting += _imported(found[file], file, path.parent)
    return found


def _imported(source: str, file: Path, root: Path) -> Iterator[Path]:
    """Where the modules that a file imports would be."""
    with suppress(SyntaxError, ValueError, IndexError):  # importing the file will report it
        for node in ast.walk(ast.parse(source)):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = file.parents[level - 1] if level else root
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    place /= part
                    yield from (place.with_suffix(".py"), place / "__init__.py")


def of_callable(function: object) -> str:
    """Its source, with the values that it is bound to and the functions of its module it calls."""
    inner = function.func if isinstance(function, partial) else function
    return "\n".join(_described(function, getattr(inner, "__module__", ""), set()))


def _described(value: object, module: str, seen: set[int]) -> Iterator[str]:
    if value is None or isinstance(value, str | bytes | int | float | Path):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen = seen | {id(value)}
    parts: list[object] = []
    if isinstance(value, re.Pattern):
        parts = [value.pattern, value.flags]
    elif isinstance(value, list | tuple):
        parts = [*value]
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, dict):
        parts = [*value.items()]
    elif isinstance(value, partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, FunctionType):
        own = inspect.unwrap(value)
        parts = _function_parts(own) if own.__module__ == module else [own.__qualname__]
    elif type(value).__module__ == module:  # an object of the user's own class
        methods = [each for each in vars(type(value)).values() if isinstance(each, FunctionType)]
        parts = [*methods, _unchanged(getattr(value, "__dict__", {}), "".join(map(_text, methods)))]
    else:  # a library's object, whose settings cannot be told from its state
        parts = [getattr(value, "__name__", type(value).__name__)]
    for part in parts:
        yield from _described(part, module, seen)


def _function_parts(function: FunctionType) -> list[object]:
    code, source = function.__code__, _text(function)
    used = {name: function.__globals__.get(name) for name in _names(code)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            used[name] = cell.cell_contents
    # Two lambdas on one line have the same source.
    exact = code if not source or function.__name__ == "<lambda>" else None
    return [source, exact, function.__defaults__, function.__kwdefaults__, _unchanged(used, source)]


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return sorted({*code.co_names, *(name for each in inner for name in _names(each))})


def _unchanged(values: dict[str, object], source: str) -> dict[str, object]:
    """Without what the code itself changes, such as a count of its calls."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and not re.search(_CHANGES.format(re.escape(name)), source)
    }


def _text(function: FunctionType) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, SyntaxError):  # typed at the prompt
        return ""
