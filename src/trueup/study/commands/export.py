"""`export`: one row an item, with its columns, verdicts, labels and inclusion."""

from typing import Any

import pandas as pd

from trueup.core.questions import Question
from trueup.core.records import SKIPPED, WITHHELD
from trueup.data.store.items import Run
from trueup.report.pages.progress import Exported
from trueup.study.outputs import write_rows
from trueup.study.state.batches import declared, rounds
from trueup.study.state.columns import verdict_columns
from trueup.study.state.judges import seat, seats
from trueup.study.state.label_weights import round_columns
from trueup.study.state.labels import by_item, labels, truths
from trueup.study.state.leakage import record_shown
from trueup.study.state.question_table import cell
from trueup.study.workspace import StrPath, Workspace


def export(
    study: Workspace,
    file: StrPath,
    *,
    run: str | None = None,
    question: str | None = None,
    with_test: bool = False,
) -> Exported:
    """Write the run's `table` as CSV, TSV, JSON, JSONL, Parquet or xlsx."""
    chosen = study.run(run)
    with study.store.db.writing():  # so that a file that cannot be written leaves no record
        frame = table(study, run=chosen.name, question=question, with_test=with_test)
        write_rows(frame, file, ids=["id"])
    verdicts = frame.filter(regex=r"\.verdict$")
    return Exported(
        str(file), chosen.name, len(frame), int(verdicts.eq(WITHHELD).any(axis=1).sum())
    )


def table(
    study: Workspace,
    *,
    run: str | None = None,
    question: str | None = None,
    with_test: bool = False,
) -> pd.DataFrame:
    """One row an item. Labelled test items' verdicts are withheld unless `with_test` is true.

    What it shows is recorded, so that it cannot flatter a judge made afterwards.
    """
    chosen, store = study.run(run), study.store
    with store.db.writing():
        items = list(store.items.stream(chosen))
        keys = pd.Index([item.key for item in items])
        ours: dict[str, Any] = {}
        for asked in study.questions(question):
            found = _question(study, chosen, asked, keys, with_test)
            ours |= {f"{asked.name}.{name}": values for name, values in found.items()}
        ours |= {str(name): values for name, values in round_columns(study, chosen, keys).items()}
        ours["sample_part"] = pd.Series(store.batches.parts(), dtype="str")
    theirs = pd.DataFrame([item.record for item in items], index=keys, dtype=object)
    if study.settings.items.id == "id":
        theirs = theirs.drop(columns="id", errors="ignore")
    theirs = theirs.rename(columns={name: f"item.{name}" for name in ("id", *ours)})
    theirs.insert(0, "id", [item.id for item in items])
    return theirs.join(pd.DataFrame(ours, index=keys)).reset_index(drop=True)


def _question(
    study: Workspace, run: Run, question: Question, keys: pd.Index, with_test: bool
) -> dict[str, pd.Series]:
    store, settled = study.store, truths(study, question, run)
    parts = store.batches.parts()
    hidden = keys.isin([item for item in settled if parts[item] == "test" and not with_test])
    columns: dict[str, pd.Series] = {}
    default = seat(study, question, run)
    for judge in seats(study, question, run).values():
        if judge.version is None:
            continue
        found = verdict_columns(study, question, run, judge.version, keys).astype(
            {"verdict": "str"}
        )
        said = store.verdicts.columns(judge.version, run, "reason", "category", "cause")
        names = ["item", "verdict_reason", "verdict_category", "unjudged"]
        found = found.join(pd.DataFrame(said, columns=names).set_index("item"))
        found.loc[hidden] = None
        found.loc[hidden, "verdict"] = WITHHELD
        prefix = "" if judge.name == default.name else f"{judge.name}."
        columns |= {f"{prefix}{name}": found[name] for name in found}
    if columns:
        record_shown(study, question, run, test=with_test)
    given = by_item(labels(study, question, run))
    sampling = {item: batch.sampling for item, batch in declared(study, question, run).items()}
    sampling |= {
        item: b.sampling for b in rounds(study, run) for item in b.members if item in settled
    }
    texts = {
        "truth": {item: cell(truth) for item, truth in settled.items()},
        "truth_reason": {item: truth.reason for item, truth in settled.items()},
        "truth_category": {item: truth.category for item, truth in settled.items()},
        "labels": {
            item: "; ".join(f"{label.annotator}: {label.answer or SKIPPED}" for label in each)
            for item, each in given.items()
        },
        "sampling": sampling,
    }
    columns |= {name: pd.Series(values, dtype="str") for name, values in texts.items()}
    return {name: c for name, c in columns.items() if question.reasons or "category" not in name}
