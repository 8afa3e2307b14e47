"""`demo`: the whole job on a generated set whose truth is known."""

from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd

from trueup.core.errors import InputError
from trueup.data import demo as contacts
from trueup.data.spreadsheets import write_table
from trueup.judges.cache import Replies
from trueup.results.progress import Pulled
from trueup.results.report import Known, Report
from trueup.study.commands.add import add
from trueup.study.commands.init import write_study
from trueup.study.commands.judge import judge
from trueup.study.commands.push_pull import label
from trueup.study.commands.report import PAGE, build_report
from trueup.study.commands.sample import sample
from trueup.study.outputs import write_page
from trueup.study.settings import MAIN
from trueup.study.state import queues
from trueup.study.state.judges import configured
from trueup.study.state.labels import SIMULATED
from trueup.study.state.question_data import QuestionData
from trueup.study.state.question_table import question_table
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.table.spec import LabelledTable
from trueup.validation.validate.api import validate_table

LABELS = 200
FOR_VERSIONS = 40  # of those, drawn where agent-1 and its earlier version differ


def free_folder() -> Path:
    """Where the demo goes when no folder is named: never over an earlier one."""
    names = (f"trueup-demo-{n}" if n > 1 else "trueup-demo" for n in count(1))
    return next(Path(name) for name in names if not Path(name).exists())


def demo(path: StrPath, *, model: str | None = None) -> Report:
    """Make the demo study and report on it. Verdicts are recorded, unless a `model` judges live."""
    folder, question = Path(path), contacts.QUESTION
    prompts = {"signer.md": contacts.PROMPTS["first"], "edited.md": contacts.PROMPTS["edited"]}
    write_study(folder, "demo.toml", prompts, ask=question.ask, model=model or contacts.MODEL)
    study = Workspace(folder)
    for agent in (0, 1, 2):
        write_table(pd.DataFrame(contacts.contacts(agent)), folder / f"agent-{agent}.csv")
    if model is None:
        _replay(study)
    for agent in (0, 1):
        add(study, folder / f"agent-{agent}.csv")
        judge(study)
    sample(study, LABELS - FOR_VERSIONS)
    sample(study, FOR_VERSIONS, against="agent-0")
    simulate_labels(study)
    made = build_report(study, paged=True)
    known = _known(study, {id: answer for id, (answer, _) in contacts.truth().items()})
    made = replace(made, questions={k: replace(q, known=known) for k, q in made.questions.items()})
    write_page(made, folder / PAGE)
    return made


def simulate_labels(study: Workspace) -> Pulled:
    """Simulate annotators: answer the latest run's tasks and checks from the known truth."""
    run, question, truth = study.run(), study.questions()[0], contacts.truth()
    generated = {record["id"]: record["notes"] for record in contacts.contacts()}

    def answer() -> Pulled:
        items = study.store.items.get(queues.waiting(QuestionData(study, question, run)))
        ids = [item.id for item in items.values()]
        if question.wording != contacts.QUESTION.wording or any(
            (item.id, item.record.get("notes")) not in generated.items() for item in items.values()
        ):
            raise InputError("Only the demo's own question and contacts have a known truth.")
        answers, reasons = ({id: truth[id][part] for id in ids} for part in (0, 1))
        return label(
            study, answers, annotator=SIMULATED, reasons=reasons, question=question.name, again=True
        )

    with study.store.db.writing():
        done = answer()
        while done.waiting:
            more = answer()
            done = replace(more, new=done.new + more.new, answers=done.answers + more.answers)
    return done


def _replay(study: Workspace) -> None:
    """Put the recorded replies in the cache, where `judge` finds them under either prompt."""
    main, records = configured(study, study.question())[MAIN], contacts.contacts()
    with closing(Replies(study.cache, main.question.answers)) as cache:
        for name, prompt in contacts.PROMPTS.items():
            then, said = replace(main, prompt=prompt), contacts.recorded(name)
            for record in records:
                cache.put(then.request.key(then.text(record), 0), said[record["id"]])


def _known(study: Workspace, truth: dict[str, str]) -> Known:
    table = question_table(QuestionData(study, study.question(), study.run())).table
    table = table.with_spec(human=None, evidence=())
    frame = table.frame[table.spec.columns()].assign(truth=pd.Series(truth))
    result = validate_table(LabelledTable(frame, table.spec).with_spec(human="truth"))
    return Known(result.rate.value, (result.cost.value,) if result.cost else ())
