"""`trueup.Study`: whatever the command line does, from Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any, Self

from trueup.core.options import build
from trueup.study.commands import (
    add,
    annotators,
    audit,
    calibrate,
    cases,
    check,
    compare,
    decide,
    demo,
    disagreements,
    export,
    failures,
    history,
    improve,
    init,
    judge,
    plan,
    probe,
    push_pull,
    remove,
    rename,
    report,
    review,
    sample,
    status,
    sync,
)
from trueup.study.commands.add import Items
from trueup.study.state import labels
from trueup.study.steps import step
from trueup.study.workspace import StrPath, Workspace


class Study(Workspace):
    """A study's folder. Each method is the command of the same name, and returns its result."""

    @classmethod
    def init(
        cls,
        path: StrPath,
        *,
        from_file: Items | None = None,
        pairs: StrPath | None = None,
        ask: str | None = None,
        run: str | None = None,
        runs_by: str | None = None,
        model: str | None = None,
        rubric: str = "general",
    ) -> Self:
        """Make a new study. With `from_file`, its settings fit those items, which are added.
        With `pairs`, a study's folder, its items set that study's runs side by side."""
        build(init.init, locals())
        return cls(path)

    simulate_labels = demo.simulate_labels
    demo = staticmethod(demo.demo)
    audit = audit.audit
    add = add.add
    judge = judge.judge
    sample = sample.sample
    studio = push_pull.studio
    push = push_pull.push
    pull = push_pull.pull
    label = push_pull.label
    review = review.review
    annotators = annotators.annotators
    keep_labels = labels.keep_labels
    disagreements = disagreements.disagreements
    improve = improve.improve
    status = status.status
    report = report.report
    failures = failures.failures
    table = export.table
    export = export.export
    plan = plan.plan
    compare = compare.compare
    check = check.check
    calibrate = calibrate.calibrate
    decide = decide.decide
    probe = probe.probe
    cases = cases.cases
    history = history.history
    sync = sync.sync
    remove = remove.remove
    rename = rename.rename


def _as_step(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def run(study: Study, /, *args: Any, **options: Any) -> Any:
        with step(study, command.__name__):
            return command(study, *args, **options)

    return run


for _name, _command in list(vars(Study).items()):
    if isfunction(_command):
        setattr(Study, _name, _as_step(_command))
