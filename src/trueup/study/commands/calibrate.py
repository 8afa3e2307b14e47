"""`calibrate`: whether a judge's or an agent's probabilities mean what they say."""

from dataclasses import replace
from typing import Any

from trueup.core.errors import InputError
from trueup.data.text import StrPath, naming
from trueup.study import beliefs
from trueup.study.workspace import Workspace
from trueup.validation.calibration import api as calibration
from trueup.validation.calibration.api import Calibration
from trueup.validation.decisions.matrix_from_costs import obstacle


def calibrate(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    score: str | None = None,
    out: StrPath | None = None,
    **options: Any,
) -> Calibration:
    """Measure the judge's probabilities or, with `score`, the agent's in that column.

    `options` are those of `trueup.calibrate`; `costs` may be a file, and is by default the
    question's. Each item's recalibrated scores are written to `out`.
    """
    asked = beliefs.from_study(study, run, question, judge, options | {"score": score})
    options, notes = asked.options, asked.notes
    if not options["score"]:
        raise InputError(
            f"The judge {asked.prepared.judge.name!r} gave no probabilities. Set `probability = "
            '"stated"` (or "digit") in trueup.toml and judge again, or name a column with --score.'
        )
    if options["costs"] is None and (own := asked.prepared.options["costs"]):
        review = options.get("review_cost")
        if review is None and (why := obstacle(own, review)):
            notes += (f"Each wrong call counts as one error here, because {why}",)
        else:
            options["costs"] = own
    result = calibration.calibrate(asked.frame, **options)
    beliefs.write(result.table, out and study.path / out)
    return replace(result, origin=asked.origin, notes=notes)


def calibrate_file(file: StrPath, *, out: StrPath | None = None, **options: Any) -> Calibration:
    frame, options = beliefs.from_file(file, options, out)
    with naming(file):
        result = calibration.calibrate(frame, **options)
    beliefs.write(result.table, out)
    return result
