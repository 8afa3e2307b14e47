"""`cases`: the hard cases, as a benchmark for judges and runs."""

from pathlib import Path

from trueup import judges
from trueup.core.errors import InputError
from trueup.data.contents import has_text
from trueup.data.store.items import Run
from trueup.results.cases import Case, Cases
from trueup.study.state.about import with_about
from trueup.study.state.case_scores import Replay
from trueup.study.state.cases import CaseBook, SavedCase, write
from trueup.study.state.leakage.seen import must_mark_shown
from trueup.study.state.without_text import no_text
from trueup.study.workspace import StrPath, Workspace


def cases(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    judge: str | None = None,
    against: str | None = None,
    baseline: str | None = None,
    replay: bool = False,
    max_spend: float | None = None,
    file: StrPath | None = None,
    export: StrPath | None = None,
    with_test: bool = False,
) -> Cases:
    """List the cases of all runs, with what `judge` and the agent of `run` fixed and broke.

    The judge is compared with the judge `against`, and the run with the run `baseline`. `replay`
    grades the cases that have no verdict yet, for at most `max_spend` USD. `export` writes the
    cases as JSONL, and `file` takes them from such a file. `with_test` includes the test part too,
    which then cannot measure any judge made afterwards.
    """
    if max_spend is not None and not replay:
        raise InputError("--max-spend caps --replay: give both.")
    meter = judges.Meter(max_spend)
    chosen = study.run(run) if run or file is None or study.store.items.runs() else None
    earlier = None if baseline is None else study.run(baseline)
    replays = []
    for asked in study.questions(question):
        book = CaseBook(study, asked, test=with_test)
        kept = book.cases if file is None else book.read(file)
        if lacking := {case.run for case in kept if not has_text(case.item)}:
            raise no_text(study, study.run(min(lacking)))
        replays.append(Replay(book, kept, chosen, "" if file is None else Path(file).name))
    if replay:
        with study.alone("judge"):
            for each in replays:
                each.grade(each.judge(judge), meter)
    found = {r.question.name: r.scored(r.judge(judge), against, earlier) for r in replays}
    with study.store.db.writing():  # so that a file that cannot be written leaves no record
        for each in replays:
            # An item that is not listed was an easy agreement, so this reveals every run's labels.
            for shown in each.book.runs if file is None else _holding(each):
                must_mark_shown(each.book.records[shown], test=with_test)
        if export is not None:
            pairs = (zip(r.cases, found[r.question.name].cases, strict=True) for r in replays)
            write([_with_results(*pair) for each in pairs for pair in each], export)
    made = Cases(found, with_test, None if export is None else str(export), meter.read())
    return with_about(made, (r for e in replays for r in (*e.book.records.values(), e.record)))


def _holding(replay: Replay) -> list[Run]:
    return [run for run, items in replay.items.items() if any(items)]


def _with_results(kept: SavedCase, case: Case) -> SavedCase:
    """The case with its results. Later replays count what was fixed and broken from them."""
    if case.verdict is None and case.judge.before is not None:
        raise InputError(
            f"The judge has no verdict on the case {case.id!r}, so the file would lose its "
            "result. Add --replay, or name an earlier --judge."
        )
    agent, right = case.agent, kept.agent_right
    if agent:
        right = agent.now if agent.labelled else agent.before
    return kept.model_copy(update={"verdict": case.verdict, "agent_right": right})
