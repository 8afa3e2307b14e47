"""`calibrate`: whether a judge's or an agent's probabilities match how often things happen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trueup.core.errors import InputError
from trueup.core.options import build
from trueup.data.text import StrPath
from trueup.study.sources import Source, StudySource, write_items
from trueup.study.state.about import with_about
from trueup.study.workspace import Workspace
from trueup.validation.calibration.api import Calibration, CalibrationOptions, calibrate_table
from trueup.validation.decisions.matrix_from_costs import obstacle
from trueup.validation.decisions.problem import BeliefSpec, ByFactor


def calibrate(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    score: str | None = None,
    belief: ByFactor = None,
    human: Mapping[str, str] | None = None,
    costs: object = None,
    forbid: Mapping[str, str] | None = None,
    review_cost: float | None = None,
    unit: str | None = None,
    split: str | None = None,
    bins: int = 10,
    clip: float = 0.001,
    out: StrPath | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Calibration:
    """Measure the judge's probabilities or, with `score`, the agent's in that column.

    The keywords are those of `trueup.calibrate`. `costs` may be a file, with its `encoding`, and
    is by default the question's. Each item's recalibrated scores are written to `out`.
    """
    return calibrate_source(build(StudySource, given := locals()), given)


def calibrate_source(source: Source, given: Mapping[str, Any]) -> Calibration:
    """`given` holds the keywords, or the command line's options."""
    options, out = build(CalibrationOptions, given), source.destination(given.get("out"))
    found = source.with_beliefs(build(BeliefSpec, given), [options.split, options.id])
    table, beliefs, own, notes = found.table, found.beliefs, found.question, []
    if own and not beliefs.score:
        raise InputError(
            f"The judge {own.judge.name!r} gave no probabilities. Set `probability = "
            '"stated"` (or "digit") in trueup.toml and judge again, or name a column with --score.'
        )
    if own and not found.has_costs and (costs := own.table.spec.costs):
        if beliefs.review_cost is None and (why := obstacle(costs, None)):
            notes.append(f"Each wrong call counts as one error here, because {why}")
        else:
            table = table.with_spec(costs=costs)
    with source.naming():
        result = calibrate_table(table, beliefs, options)
    if out is not None:
        write_items(result.table, out)
    if own is None:
        return result
    return with_about(replace(result, origin=found.origin, notes=tuple(notes)), [own.record])
