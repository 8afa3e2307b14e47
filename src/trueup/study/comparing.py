"""`compare`: runs, decision columns or judges, side by side."""

from collections.abc import Sequence

from trueup.data.store.items import Run
from trueup.study.frames import prepare
from trueup.study.workspace import Workspace
from trueup.validation.analysis import analyse_together
from trueup.validation.bootstrap import DRAWS
from trueup.validation.contrast import Contender, Contrast


def compare(study: Workspace) -> None:
    raise NotImplementedError


def contrast(
    study: Workspace,
    baseline: Run,
    run: Run,
    *,
    question: str | None = None,
    judge: str | None = None,
    seed: int = 0,
    draws: int = DRAWS,
    strict: bool = False,
) -> Contrast:
    """`run` minus `baseline`, each corrected with its own labels, and paired by id."""
    return Contrast(*_contenders(study, [baseline, run], question, judge, seed, draws, strict))


def _contenders(
    study: Workspace,
    runs: Sequence[Run],
    question: str | None,
    judge: str | None,
    seed: int,
    draws: int = DRAWS,
    strict: bool = False,
) -> list[Contender]:
    questions, given = study.questions(question), []
    for run in runs:
        for each in prepare(study, run, questions, judge=judge):
            frame = each.frame
            if study.settings.items.id is None:  # ids that trueup made up pair nothing
                frame = frame.set_axis(each.keys)
            given.append((frame, each.options))
    analyses = iter(analyse_together(given, pair=True, seed=seed, draws=draws, strict=strict))
    return [Contender.run(run.name, [next(analyses) for _ in questions]) for run in runs]
