"""Getting labels from people: Label Studio, sheets, and settling disagreements."""

from importlib import import_module
from typing import TYPE_CHECKING

from trueup.labeling.queues import Collected, Queue, Task
from trueup.labeling.truth import Truth, settle, votes

if TYPE_CHECKING:
    from trueup.labeling.bridge import Bridge, Pushed
    from trueup.labeling.connection import connect, has_server
    from trueup.labeling.files import read_labels, write_sheet
    from trueup.labeling.studio import Studio

__all__ = [
    "Bridge",
    "Collected",
    "Pushed",
    "Queue",
    "Studio",
    "Task",
    "Truth",
    "connect",
    "has_server",
    "read_labels",
    "settle",
    "votes",
    "write_sheet",
]

# These load the Label Studio SDK or pandas, which would slow down every other command.
_LAZY = {
    "Bridge": "bridge",
    "Pushed": "bridge",
    "Studio": "studio",
    "connect": "connection",
    "has_server": "connection",
    "read_labels": "files",
    "write_sheet": "files",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
