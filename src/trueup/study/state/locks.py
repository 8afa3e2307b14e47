"""Keeping other commands out while the store's keys change."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from trueup.study.workspace import Workspace

# These hold keys between transactions, and would store their results under the wrong items.
_STEPS = ("judge", "push", "sync")


@contextmanager
def renumbering(study: Workspace, step: str) -> Iterator[None]:
    with ExitStack() as stack:
        for name in dict.fromkeys((step, *_STEPS)):
            stack.enter_context(study.alone(name))
        yield
