"""`demo`: the whole job on a generated set whose truth is known."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd

from trueup.data import demo as contacts
from trueup.data.spreadsheets import write_table
from trueup.report.study import Known, Report
from trueup.study.adding import add
from trueup.study.exchange import label
from trueup.study.frames import prepare
from trueup.study.judging import judge
from trueup.study.lineup import configured
from trueup.study.pages import write_page
from trueup.study.reporting import PAGE, SIMULATED, report
from trueup.study.sampling import sample
from trueup.study.settings import MAIN
from trueup.study.starting import write_study
from trueup.study.workspace import StrPath, Workspace
from trueup.validation.validate import validate

LABELS = 200


def free_folder() -> Path:
    """Where the demo goes when no folder is named: never over an earlier one."""
    names = (f"trueup-demo-{n}" if n > 1 else "trueup-demo" for n in count(1))
    return next(Path(name) for name in names if not Path(name).exists())


def demo(path: StrPath, *, model: str | None = None) -> Report:
    """Make the demo study and report on it. Verdicts are recorded, unless a `model` judges live."""
    folder, question = Path(path), contacts.QUESTION
    prompt = {"signer.md": contacts.PROMPT}
    write_study(folder, "demo.toml", prompt, ask=question.ask, model=model or contacts.MODEL)
    study = Workspace(folder)
    for agent in (1, 2):
        write_table(pd.DataFrame(contacts.contacts(agent)), folder / f"agent-{agent}.csv")
    add(study, folder / "agent-1.csv")
    if model is None:
        _replay(study)
    else:
        judge(study)
    truth = contacts.truth()
    ids = sample(study, LABELS).ids
    reasons = {id: truth[id][1] for id in ids}
    label(study, {id: truth[id][0] for id in ids}, annotator=SIMULATED, reasons=reasons)
    made = report(study, html=None)
    known = _known(study, {id: answer for id, (answer, _) in truth.items()})
    made = replace(made, questions={k: replace(q, known=known) for k, q in made.questions.items()})
    write_page(made, folder / PAGE)
    return made


def _replay(study: Workspace) -> None:
    """Store the verdicts that this very judge gave when the demo was recorded."""
    run, question, store = study.run(), study.question(), study.store
    main = configured(study, question)[MAIN]
    version = store.verdicts.register(main.fingerprint, question, MAIN, main.model, main.definition)
    recorded = contacts.recorded("first")
    store.verdicts.add(
        version, run, ((key, recorded[id]) for key, id in store.items.ids(run).items())
    )


def _known(study: Workspace, truth: dict[str, str]) -> Known:
    (prepared,) = prepare(study, study.run(), study.questions())
    options = prepared.options
    frame = prepared.frame[[options["judge"], *options["costs"].columns]]
    names = ("judge", "costs", "positive", "answers")
    result = validate(
        frame.assign(truth=pd.Series(truth)), human="truth", **{k: options[k] for k in names}
    )
    return Known(result.rate.value, (result.cost.value,) if result.cost else ())
