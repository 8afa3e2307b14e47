"""One page a command, and the table that finds a result's page."""

from importlib import import_module

from trueup.report.blocks import Block, described, expanded
from trueup.report.pages.about import with_about

# A result's class name, and the module here with its `@describes` function.
PAGES = {
    "Added": "progress",
    "Setup": "progress",
    "Agreement": "report",
    "Annotators": "annotators",
    "Audit": "audit",
    "Calibration": "calibrate",
    "Cases": "cases",
    "Check": "check",
    "Comparison": "compare",
    "Disagreements": "disagreements",
    "Exported": "progress",
    "Failures": "failures",
    "History": "history",
    "Improvement": "improve",
    "Judged": "progress",
    "KeptLabels": "progress",
    "Plan": "plan",
    "Policy": "decide",
    "Probed": "probe",
    "Probes": "probe",
    "Pulled": "progress",
    "RankedRuns": "ranks",
    "Ranking": "compare_judges",
    "Reasons": "report",
    "Removed": "remove",
    "Renamed": "remove",
    "Report": "report",
    "Result": "validate",
    "Results": "validate",
    "Reviewed": "progress",
    "Sampled": "progress",
    "Sent": "progress",
    "Status": "status",
    "Synced": "sync",
}


def describe(result: object, *, page: bool = False) -> list[Block]:
    """A result's blocks, headed by the study that it comes from. `page` is for an HTML page."""
    blocks = list(expanded(section(result), page=page))
    about = getattr(result, "about", None)
    return with_about(blocks, about) if about else blocks


def section(result: object) -> list[Block]:
    """A result's own blocks. Only its own page is loaded, so a light result is quick to show."""
    if page := PAGES.get(type(result).__name__):
        import_module(f"{__name__}.{page}")
    return list(described(result))
