"""`plan`: how many more labels a margin takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueup.data.files import read_costs
from trueup.data.store.items import Run
from trueup.data.text import naming
from trueup.study.commands.sample import aims
from trueup.study.sources import read_labelled
from trueup.study.state.question_table import Prepared, prepare
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.engine.analysis import analyse
from trueup.validation.plan import api as planning
from trueup.validation.plan.api import Plan, Wish
from trueup.validation.plan.simulation import Assumed
from trueup.validation.table.columns import listed

IDLE = 10  # a task that took over this many times the median was left open


def plan(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    aim: str = "both",
    margin: float | None = None,
    cost_margin: float | None = None,
    labels: int | Sequence[int] = (),
    seconds: float | None = None,
    tpr: float | None = None,
    tnr: float | None = None,
    skips: float = 0.0,
    seed: int = 0,
) -> Plan:
    """How many more labels give each rate this `margin`, and the run's cost this `cost_margin`.

    The options are those of `trueup.plan`. `seconds` defaults to the annotators' measured time, and
    `tpr` and `tnr` to the judge's on the latest other run that has labels.
    `aim` is that of `sample`.
    """
    chosen, given = study.run(run), planning.assume(tpr, tnr, skips)
    time = _seconds(study, chosen) if seconds is None else seconds
    wish = Wish(margin, cost_margin, listed(labels), time)
    prepared = {
        each.question.name: each
        for each in prepare(study, chosen, study.questions(question), judge=judge)
    }
    assumed = {name: _assumed(study, each, given, seed) for name, each in prepared.items()}
    tables = {name: (each.frame, each.options) for name, each in prepared.items()}
    asked = {each.options["human"]: name for name, each in prepared.items()}
    aimed = [(asked[each.human], bool(each.costs)) for each in aims([*prepared.values()], aim)]
    return planning.plan_questions(tables, wish, assumed, seed, aimed)


def plan_file(file: StrPath, *, costs: StrPath | None = None, **options: Any) -> Plan:
    """The same on a table, with no study."""
    matrix = None if costs is None else read_costs(costs)
    keys = ("judge", "human", "evidence", "cluster")
    wanted = [name for key in keys for name in listed(options.get(key))]
    frame = read_labelled(file, [*wanted, *(matrix.columns if matrix else ())])
    with naming(file):
        return planning.plan(frame, costs=matrix, **options)


def _seconds(study: Workspace, run: Run) -> float | None:
    """The annotators' time for one item, with all its questions and second opinions."""
    for each in (run, *reversed(study.store.items.runs())):
        timed = [stored for stored in study.store.labels.current(each) if stored.label.seconds]
        tasks = {(s.label.task, s.item, s.label.annotator): s.label.seconds for s in timed}
        if tasks:
            times = np.array(list(tasks.values()), float)
            worked = np.minimum(times, IDLE * np.median(times)).sum()
            return float(worked / len({stored.item for stored in timed}))
    return None


def _assumed(study: Workspace, prepared: Prepared, given: Assumed, seed: int) -> Assumed:
    """Another run's accuracy is a fair guess for a plan, though never for a result."""
    version = prepared.judge.version
    if prepared.design.truths or version is None or given.tpr or given.tnr:
        return given
    for run in reversed(study.store.items.runs()):
        if run.key != prepared.run.key and study.store.verdicts.tally(version, run).judged:
            (other,) = prepare(study, run, [prepared.question], judge=version.fingerprint)
            analysis = analyse(other.frame, **other.options, seed=seed)
            tpr, tnr = analysis.tpr(), analysis.tnr()
            if tpr.supported and tnr.supported:
                source = f", as on the run {run.name!r}"
                return replace(given, tpr=tpr.value, tnr=tnr.value, source=source)
    return given
