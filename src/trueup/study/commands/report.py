"""`report`: every question's corrected figures for one run."""

from collections.abc import Sequence

import pandas as pd

from trueup.core.errors import InputError
from trueup.core.results import Rendered
from trueup.data.store.items import Run
from trueup.data.store.labels import StoredLabel
from trueup.labeling import votes
from trueup.report.format import clipped, count
from trueup.report.pages.mistakes import MOST_MISTAKES
from trueup.report.pages.report import JudgeVersion, QuestionReport, Report, Spend
from trueup.study.commands.disagreements import mistakes
from trueup.study.outputs import write_page
from trueup.study.state.judges import versions
from trueup.study.state.labels import by_item, labels, set_aside
from trueup.study.state.question_table import Prepared, prepare
from trueup.study.state.reasons import by_reason
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.validate.agreement import Agreement, agreement
from trueup.validation.validate.api import validate, validate_questions
from trueup.validation.validate.results import Result

PAGE = "report.html"
SIMULATED = "simulated"  # the annotator of generated labels


def report(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    by: str | None = None,
    prevalence: Sequence[float] = (),
    borrow: str | None = None,
    html: StrPath | None = PAGE,
    seed: int = 0,
) -> Report:
    """Measure the judge, and correct the run's rate and cost.

    `by` is a column of segments, and `prevalence` other shares of positives to reckon with.
    `borrow` names a run whose TPR and TNR are assumed to hold for this one, which has no labels.
    The page is written to `html`, within the study's folder unless the path is absolute.
    """
    if not isinstance(by, str | None):
        raise InputError("`by` takes the name of one column.")
    chosen, questions = study.run(run), study.questions(question)
    prepared = prepare(study, chosen, questions, judge=judge, columns=[by] if by else [])
    asked = {}
    for each in prepared:
        options = {**each.options, "by": by, "prevalence": prevalence}
        if borrow is not None:
            options["borrow"] = _borrowed(study, each, study.run(borrow), seed)
        asked[each.question.name] = (each.frame, options)
    results = validate_questions(asked, seed=seed)
    stored = study.store.labels.current(chosen)
    # The time is that of a whole task, so one annotator's answers to its questions share it.
    seconds = {(each.label.task, each.label.annotator): each.label.seconds for each in stored}
    made = Report(
        study.path.name,
        chosen.name,
        {
            each.question.name: _question(study, each, results.questions[each.question.name], seed)
            for each in prepared
        },
        total=results if len(prepared) > 1 else None,
        labels_note=labels_note(stored),
        spend=Spend(_paid(study, prepared), sum(filter(None, seconds.values())) / 3600 or None),
    )
    if html is not None:
        write_page(made, study.path / html)
    return made


def labels_note(stored: Sequence[StoredLabel]) -> str:
    """What a result must say of where these labels came from, if anything."""
    simulated = any(each.label.annotator == SIMULATED for each in stored)
    return "The labels are simulated: no person made them." if simulated else ""


def _borrowed(study: Workspace, borrower: Prepared, run: Run, seed: int) -> Result:
    if borrower.judge.version is None:
        raise InputError("The run has no verdicts to correct. Run `trueup judge` first.")
    (lender,) = prepare(study, run, [borrower.question], judge=borrower.judge.fingerprint)
    return validate(lender.frame, **lender.options, seed=seed)


def _paid(study: Workspace, prepared: list[Prepared]) -> float | None:
    """For every verdict on the run, those of earlier judges too."""
    verdicts = study.store.verdicts
    paid = [
        verdicts.spend(version, each.run)[0]
        for each in prepared
        for version in versions(study, each.question)
        if version.model and verdicts.tally(version, each.run).judged
    ]
    return sum(filter(None, paid)) if paid and None not in paid else None


def _question(study: Workspace, prepared: Prepared, result: Result, seed: int) -> QuestionReport:
    judge, (_, wrong) = prepared.judge, mistakes(study, prepared)
    untried = prepared.run.items - judge.tally.tried
    notes = []
    if unused := prepared.design.unused:
        notes.append(
            f"No figure leans on {count(unused, 'further label')}: hand-picked labels never count, "
            "and other labels from a file give way to those of trueup's own sample."
        )
    if pasted := prepared.exposure.pasted:
        notes.append(
            f"The judge's prompt holds the text of {count(len(pasted), 'labelled item')} "
            f"({clipped(', '.join(pasted), 80)}), so its TPR and TNR rest only on labels that "
            "could not have shaped it. Set `examples` in trueup.toml instead."
        )
    if not prepared.design.truths and (aside := set_aside(study, prepared.question)):
        notes.append(
            f"The question was reworded, which sets aside {count(len(aside), 'label')}. "
            "If it means the same, run `trueup keep-labels`."
        )
    return QuestionReport(
        prepared.question.ask,
        JudgeVersion(judge.name, judge.model or "", judge.fingerprint),
        result,
        unjudged=judge.tally.unjudged | ({"not yet graded": untried} if untried else {}),
        mistakes=tuple(wrong[:MOST_MISTAKES]),
        more_mistakes=len(wrong[MOST_MISTAKES:]),
        agreement=_agreement(study, prepared, result, seed),
        sections=_sections(study, prepared, seed),
        notes=tuple(notes),
    )


def _sections(study: Workspace, prepared: Prepared, seed: int) -> dict[str, Rendered]:
    found = by_reason(study, prepared, seed)
    return {"Reasons": found} if found else {}


def _agreement(study: Workspace, prepared: Prepared, result: Result, seed: int) -> Agreement | None:
    """Among first labels only: reviews go to the hard cases."""
    counted = labels(study, prepared.question, prepared.run)
    counted = [each for each in counted if each.item in prepared.design.truths and each.batch]
    rows = [
        (item, vote.annotator, vote.answer)
        for item, given in by_item(counted).items()
        for vote in votes(given)
    ]
    long = pd.DataFrame(rows, columns=["item", "annotator", "answer"])
    if not long["item"].duplicated().any():
        return None
    places = prepared.keys.get_indexer(pd.Index(long["item"]))
    for name, column in (("inclusion", "inclusion"), ("cluster", prepared.options["cluster"])):
        if column in prepared.frame:
            long[name] = prepared.frame[column].to_numpy()[places]
    order = prepared.question.answers if result.weighted_kappa else None
    return agreement(long, order=order, seed=seed)
