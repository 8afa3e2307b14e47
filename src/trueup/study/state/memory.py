"""Results that are kept within a command, while the store and the settings stay as they are."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from trueup.study.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")
_Read = Callable[Concatenate[Workspace, P], T]
_STATE = """SELECT total_changes(), (SELECT max(id) FROM events), data_version
    FROM pragma_data_version"""
_ITEMS_STATE = "SELECT (SELECT count(*) FROM items), data_version FROM pragma_data_version"


@dataclass
class _Memory:
    state: object = None
    found: dict[Hashable, Any] = field(default_factory=dict)
    reading: bool = False  # within one remembered call, the state is checked once
    pinned: dict[Hashable, Any] | None = None
    of_items: dict[Hashable, Any] | None = None
    draws: Counter[Hashable] = field(default_factory=Counter)


def _memory(study: Workspace) -> _Memory:
    memory: _Memory = vars(study).get("_memory") or vars(study).setdefault("_memory", _Memory())
    return memory


def forget(study: Workspace) -> None:
    """Between commands, since a prompt or a grader's file may have been edited."""
    _memory(study).found = {}


def remembered(read: _Read[P, T]) -> _Read[P, T]:
    """Keep a result until the store or the settings change. Every version needs every other."""

    @wraps(read)
    def cached(study: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        memory = _memory(study)
        if not (nested := memory.reading):
            state = study.store.db.rows(_STATE), study.settings
            if memory.state != state:
                memory.state, memory.found = state, {}
        found, key = memory.found, (read, args, *kwargs.items())
        if key not in found:
            memory.reading = True
            try:
                found[key] = read(study, *args, **kwargs)
            finally:
                memory.reading = nested
        result: T = found[key]
        return result

    return cached


def cached_across_draws(read: _Read[P, T]) -> _Read[P, T]:
    """As `remembered`, for a result that no new sample changes. See `only_drawing`."""
    return _kept_in(lambda memory: memory.pinned, read, remembered(read))


def cached_with_items(read: _Read[P, T]) -> _Read[P, T]:
    """As `cached_across_draws`, for a result that only the items and the settings decide."""
    return _kept_in(lambda memory: memory.of_items, read, cached_across_draws(read))


def _kept_in(
    place: Callable[[_Memory], dict[Hashable, Any] | None], read: _Read[P, T], usual: _Read[P, T]
) -> _Read[P, T]:
    @wraps(read)
    def cached(study: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if (kept := place(_memory(study))) is None:
            return usual(study, *args, **kwargs)
        if (key := (read, args, *kwargs.items())) not in kept:
            kept[key] = read(study, *args, **kwargs)
        result: T = kept[key]
        return result

    return cached


@contextmanager
def same_items(study: Workspace, kept: dict[Hashable, Any]) -> Iterator[None]:
    """For one of many steps that change no item. They share `kept`, which is emptied if a file was
    added or merged meanwhile, or the settings changed."""
    state = study.store.db.rows(_ITEMS_STATE), study.settings
    if kept.get("state") != state:
        kept.clear()
    kept["state"], _memory(study).of_items = state, kept
    try:
        yield
    finally:
        _memory(study).of_items = None


def draws_on(study: Workspace) -> Counter[Hashable]:
    """By run, the samples stored so far. As an argument, it renews a result after each one."""
    return _memory(study).draws


def drawing(study: Workspace) -> bool:
    """Whether this is within `only_drawing`."""
    return _memory(study).pinned is not None


@contextmanager
def only_drawing(study: Workspace) -> Iterator[None]:
    """For a transaction that stores many samples, and no item, verdict or label."""
    _memory(study).pinned = {}
    try:
        yield
    finally:
        _memory(study).pinned = None
