"""The audits that a study has recorded."""

from typing import Any

from trueup.data.store.events import AuditBegun, AuditEnded
from trueup.data.store.items import Run
from trueup.results.status import Step
from trueup.study.state.lineage import batches
from trueup.study.state.memory import remembered
from trueup.study.workspace import Workspace


@remembered
def _events(study: Workspace) -> list[AuditBegun | AuditEnded]:
    events = study.store.db.events
    return sorted([*events(AuditBegun), *events(AuditEnded)], key=lambda event: event.clock)


def begun(study: Workspace, run: Run) -> list[AuditBegun]:
    """Oldest first."""
    return [e for e in _events(study) if isinstance(e, AuditBegun) and e.run == run.name]


def unfinished(study: Workspace, run: Run) -> AuditBegun | None:
    """The latest audit that labels this run, if it has not ended."""
    latest = _latest(study, run)
    return latest if isinstance(latest, AuditBegun) else None


def taken_back(study: Workspace, run: Run) -> bool:
    """Whether the run's open tasks are those that an audit no longer needed.

    A later round opens them again, since it cannot draw their items.
    """
    latest = _latest(study, run)
    if not isinstance(latest, AuditEnded):
        return False
    return all(batch.made < latest.clock for batch in batches(study)[run])


def _latest(study: Workspace, run: Run) -> AuditBegun | AuditEnded | None:
    return next((e for e in reversed(_events(study)) if run.name in (e.run, *e.others)), None)


def command(run: str, goal: str, against: str | None, options: dict[str, Any]) -> Step:
    """That goes on with an audit."""
    named = {"against": against} if against and goal == "better" else {}
    return Step("audit", {"run": run, **named, **options}, "The audit has not ended.")
