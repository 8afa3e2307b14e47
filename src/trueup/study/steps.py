"""What every command does first."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from trueup.core.errors import TrueupError
from trueup.data.record.changes import has_changed
from trueup.study.state.locks import holding_keys, holds_keys
from trueup.study.state.memory import forget
from trueup.study.workspace import Workspace

_ON_THEIR_OWN = ("sync", "studio", "audit")  # they read record/, read no rows, or take many steps


@contextmanager
def step(study: Workspace, name: str) -> Iterator[None]:
    """Follow the record/ that is checked out, and then let no other command change rows' keys."""
    if name in _ON_THEIR_OWN or holds_keys(study):
        yield
        return
    forget(study)
    with holding_keys(study):
        if has_changed(study.path, study.store):
            from trueup.study.commands.sync import follow  # slow to import

            # `status` gives no figure, and says itself that there is something to merge.
            with suppress(TrueupError) if name == "status" else nullcontext():
                follow(study)
        yield
