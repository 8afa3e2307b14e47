"""What `calibrate` and `decide` read: a study's question, or any table, with its beliefs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from trueup.core.costs import Costs
from trueup.core.errors import InputError
from trueup.core.questions import fold
from trueup.data import files
from trueup.data.text import StrPath, naming
from trueup.study.commands.report import labels_note
from trueup.study.outputs import write_rows
from trueup.study.sources import read_labelled
from trueup.study.state.question_table import Prepared, prepare
from trueup.study.workspace import Workspace
from trueup.validation.decisions import matrix_from_costs as sources
from trueup.validation.decisions.matrix import CostMatrix, read_matrix
from trueup.validation.decisions.problem import belief_columns
from trueup.validation.table.columns import listed

# Options that only a table needs: a study knows them.
_KNOWN = ("positive", "answers", "sampling", "inclusion", "cluster", "evidence", "id")


@dataclass(frozen=True)
class Asked:
    """A study's question, as `calibrate` and `score_policy` take it."""

    prepared: Prepared
    frame: pd.DataFrame
    options: dict[str, Any]
    judged: bool  # the beliefs are the judge's, not the agent's
    origin: str
    notes: tuple[str, ...]


def read_costs(costs: object) -> Costs | CostMatrix | None:
    """From Python or a file. A table with a column `action` prices each action in each state."""
    if not isinstance(costs, str | PathLike):
        return sources.read_costs(costs)
    if Path(costs).suffix.lower() == ".toml":
        return files.read_costs(costs)
    table = files.read_table(costs)
    if "action" not in map(fold, table.columns):
        return files.read_costs(costs)
    with naming(costs):
        return read_matrix(table)


def from_file(
    file: StrPath, options: dict[str, Any], out: StrPath | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The columns that the options name, and the options with their costs read."""
    if out is not None and Path(out).resolve() == Path(file).resolve():
        raise InputError(f"{out} holds the items, and --out would replace them. Name another file.")
    options = options | {"costs": read_costs(options.get("costs"))}
    named = [options.get(key) for key in ("judge", "inclusion", "cluster", "id")]
    return read_labelled(
        file, [*_columns(options), *named, *listed(options.get("evidence"))]
    ), options


def from_study(
    study: Workspace,
    run: str | None,
    question: str | None,
    judge: str | None,
    options: dict[str, Any],
) -> Asked:
    """Without `score` or `belief`, the beliefs are the judge's probabilities, where it has any."""
    if known := [key for key in _KNOWN if options.get(key)]:
        raise InputError(f"a study knows its own `{known[0]}`. Drop that, or name a FILE.")
    chosen, asked = study.run(run), study.question(question)
    options = options | {"costs": read_costs(options.get("costs")), "answers": asked.answers}
    (prepared,) = prepare(study, chosen, [asked], judge=judge, columns=_columns(options))
    frame, own = prepared.frame, prepared.options
    human = options.get("human") or {}
    if isinstance(human, str) or "" in human:
        raise InputError("a study has its own labels. Drop `human` (--human), or name a FILE.")
    # A tuned judge's verdicts, or those of a trial, owe something to the labels.
    verdict = own.get("earlier") if "trial" in own else own["judge"]
    options |= {key: own[key] for key in ("positive", "sampling", "cluster")} | {
        "human": {**human, "": own["human"]},
        "judge": own["judge"],
        "evidence": [*own["evidence"], *listed(verdict)],
    }
    if judged := not (options.get("score") or options.get("belief")):
        if not prepared.judge.tally.judged:
            raise InputError(
                "The run has no verdicts yet. Run `trueup judge`, or name a column that holds "
                "the agent's probabilities with --score."
            )
        if frame[probability := f"{asked.name}.probability"].notna().any():
            options["score"] = probability
    else:
        frame = frame.drop(columns="sample_tuned")  # tuning a judge cannot flatter the agent
    whose = f"judge {prepared.judge.name}" if judged else "the agent's beliefs"
    note = labels_note(study.store.labels.current(chosen))
    notes = (note,) if note else ()
    return Asked(prepared, frame, options, judged, f"{chosen.name}, {asked.name}, {whose}", notes)


def write(table: pd.DataFrame, out: StrPath | None) -> None:
    """One row an item, named by its id or else by its row in the file."""
    if out is not None:
        name = "row" if table.index.name == "row" else "id"
        write_rows(table.rename_axis(name).reset_index(), out, ids=[name])


def _columns(options: Mapping[str, Any]) -> list[str]:
    """The items' columns that the beliefs, labels and costs are read from."""
    costs, human = options["costs"], options.get("human")
    beliefs = belief_columns(costs, options.get("belief"), options.get("answers"))
    named: list[Iterable[str | None]] = [
        [options.get(key) for key in ("score", "by", "split")],
        human.values() if isinstance(human, Mapping) else [human],
        (options.get("forbid") or {}).values(),
        *beliefs.values(),
    ]
    if isinstance(costs, Costs):
        # Where the decision is ours to make, the table need not hold one.
        ours = costs.decision if options.get("review_cost") is None else None
        named.append(name for name in costs.columns if name != ours)
    return [name for each in named for name in each if name]
