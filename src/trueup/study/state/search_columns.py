"""Every column of a run that could define a segment, with each item's length, turns and tools."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from trueup.core.questions import fold
from trueup.data.fields import field
from trueup.data.store.items import Record
from trueup.data.transcripts import CALL, tool_name, turns
from trueup.study.state.question_data import RunRecord
from trueup.study.state.question_table import QuestionTable
from trueup.study.workspace import runs_in
from trueup.validation.engine.question import Reading, known_if_sampled

LONGEST_VALUE = 200  # characters; a column with a longer cell is free text


def run_columns(items: RunRecord) -> pd.DataFrame:
    """By item key. A nested field has a dotted name, and a list of values is a tuple."""
    settings, parts, left_out = items.study.settings.items, [], set[str]()
    for run in runs_in(items.run):
        for page in items.store.items.pages(run):
            stored = dict(_flat(page.records))
            left_out.update(name for name, cells in stored.items() if cells is None)
            stored = {name: cells for name, cells in stored.items() if name not in left_out}
            counted = dict(_counted(page.records, settings.show))
            counted = {f"{n} (counted)" if n in stored else n: c for n, c in counted.items()}
            part = pd.DataFrame(stored | counted).set_axis(pd.Index(page.keys))
            parts.append(part.assign(run=run.name) if items.members and "run" not in part else part)
    whole = pd.concat(parts)
    return whole[[name for name in whole if name not in {*left_out, settings.id}]]


def searchable(columns: pd.DataFrame, own: QuestionTable, reading: Reading) -> pd.DataFrame:
    """For the table's rows, without columns that repeat a verdict, label or decision."""
    frame, answers = columns.loc[own.keys].reset_index(drop=True), reading.answers
    definition = own.record.store.verdicts.definition
    imported = {definition(version).get("column") for version in own.record.versions}
    imported.add(reading.prices and reading.prices.costs.decision)  # the kinds cover it
    unasked = np.flatnonzero(~own.keys.isin(own.record.truths))
    labelled = np.flatnonzero(answers.truth >= 0)
    given = [fold(cell) for cell in reading.frame[reading.human].iloc[labelled]]

    def kept(name: str) -> bool:
        cells = frame[name]
        empty = (cells.isna() | cells.eq("")).to_numpy(dtype=bool)
        only_labelled = len(unasked) and empty[unasked].all()
        if name in imported or only_labelled or known_if_sampled(empty, reading.design):
            return False
        return len(set(given)) < 2 or any(map(_differs, cells.iloc[labelled], given))

    return frame[[name for name in frame.columns if kept(name)]]


def _differs(cell: object, answer: str | None) -> bool:
    return isinstance(cell, tuple) or fold(cell) != answer


def _flat(records: Sequence[Any], prefix: str = "") -> Iterator[tuple[str, pd.Series | None]]:
    """None is for free text, and for lists of anything but short values."""
    for key, cells in pd.DataFrame(records, index=range(len(records))).items():
        name = f"{prefix}{key}"
        if str(key).startswith("\0"):  # trueup's own
            continue
        if cells.dtype != object:
            long = cells.dtype == "str" and cells.str.len().max() > LONGEST_VALUE
            yield name, None if long else cells
        elif any(isinstance(cell, dict) for cell in cells):
            yield from _flat([cell if isinstance(cell, dict) else {} for cell in cells], f"{name}.")
        elif all(map(is_short, cells)):
            yield name, cells.map(lambda c: tuple(dict.fromkeys(c)) if type(c) is list else c)
        else:
            yield name, None


def is_short(cell: object, *, inner: bool = False) -> bool:
    if isinstance(cell, list):
        return not inner and all(is_short(each, inner=True) for each in cell)
    return not isinstance(cell, dict) and len(str(cell)) <= LONGEST_VALUE


def length_columns(show: Sequence[str]) -> list[str]:
    return [f"length of {name}" for name in show] if show[1:] else ["length"]


def _counted(records: Sequence[Record], show: Sequence[str]) -> Iterator[tuple[str, pd.Series]]:
    show = list(dict.fromkeys(show))
    counts, tools = np.zeros(len(records), int), [dict[str, None]() for _ in records]
    sizes: dict[str, list[int]] = {name: [] for name in length_columns(show)}
    for name, lengths in zip(show, sizes.values(), strict=True):
        for row, record in enumerate(records):
            value = field(record, name)
            if isinstance(value, str) and value[:1].isalnum():  # plain text needs no parsing
                lengths.append(len(value))
                counts[row] += 1
                continue
            said = turns(record, [name])
            lengths.append(sum(len(turn.content) for turn in said))
            counts[row] += len(said)
            tools[row].update((tool_name(turn), None) for turn in said if turn.role == CALL)
    # Of two columns that pick the same items, the first is named.
    yield "tool called", pd.Series([tuple(each) for each in tools])
    yield "turns", pd.Series(counts)
    yield from ((name, pd.Series(lengths)) for name, lengths in sizes.items())
