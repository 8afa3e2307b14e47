"""Two frames that are versions of one run: which items are unchanged, and the labels that carry."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trueup.core.errors import InputError
from trueup.validation.table.carried import (
    IDENTITY,
    Round,
    apart,
    identities,
    joined,
    twins,
    wear_of,
)
from trueup.validation.table.columns import EMPTY, Ints, at, column, factorized, listed
from trueup.validation.table.random_check import check_random_among
from trueup.validation.table.rounds import Rounds
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable
from trueup.validation.table.weights import IMPORTED, read_design

Pair = str | bool | None


class Carry(NamedTuple):
    """Each table has its items' identities, and records all its labels as rounds."""

    old: LabelledTable
    held: LabelledTable  # the old one, where labels seen before the new was made weigh 1
    new: LabelledTable  # with the labels of its unchanged items


def carry(
    old: LabelledTable, new: LabelledTable, show: Sequence[str], pair: Pair, seen: bool
) -> Carry:
    """`show` are the columns that annotators see, and `pair` the id, as for `compare`."""
    pair = _id(old.frame, new.frame, pair)
    old, new = (_identified(table, listed(show), pair) for table in (old, new))
    twin = twins(new.frame[IDENTITY].to_numpy(), old.frame[IDENTITY].to_numpy())
    changed = ~np.isin(np.arange(len(old.frame)), twin)
    before, own = _rounds(old), _rounds(new)
    marked = np.isin(np.arange(len(changed)), twin[SampleColumns(new.frame).seen_before_run()])
    # Frames show only the versions that were kept. Allow for as many that were rejected.
    step = 2 * wear_of(_differing(old, new, twin))

    held, brought = [], []
    for each in apart(before):
        if not each.share[~changed].any():  # drawn where the two differ, so after both were made
            held.append(each)
            continue
        wear = np.nan_to_num(each.wear + step)  # none the first time that a label is carried
        held.append(each.held_out(seen or marked[each.rows], changed, wear.max(initial=0)))
        brought.append(held[-1].carried(twin, wear))
    rounds = (
        joined(len(twin), [*apart(own), *brought]) if any(len(r.rows) for r in brought) else own
    )
    new = _with_labels(_with_rounds(new, rounds), old, np.where(rounds.number > 0, twin, -1))
    old = _with_rounds(old, before)
    same = all(
        np.array_equal(a.unshown, b.unshown) for a, b in zip(apart(before), held, strict=True)
    )
    kept = old if same else _with_rounds(old, joined(len(changed), held))
    return Carry(old, _by_labels_alone(kept) if seen else kept, new)


def _by_labels_alone(table: LabelledTable) -> LabelledTable:
    """Without the judge's sample: items that were seen lie in it, and are likelier to change."""
    columns = SampleColumns(table.frame)
    if (judged := columns.judge_sample()) is None:
        return table
    evidence = judged.known_outside(table.frame, table.spec.evidence)
    table = table.with_frame(columns.without_judge_sample())
    return table.with_spec(evidence=evidence, earlier=None, trial=True)


def with_round(table: LabelledTable, added: Round) -> pd.DataFrame:
    """The table's frame as the user gets it back."""
    if len(added.rows):
        rounds = SampleColumns(table.frame).rounds_to_extend(np.zeros(len(table.frame), bool))
        table = _with_rounds(table, joined(len(table.frame), [*apart(rounds), added]))
    return table.frame.drop(columns=IDENTITY)


def partners(old: pd.DataFrame, new: pd.DataFrame, pair: Pair) -> Ints:
    """For each new item, the old row with its id, or -1."""
    if (pair := _id(old, new, pair)) is False:
        return np.full(len(new), -1)
    return twins(*(identities(_ids(frame, pair)) for frame in (new, old)))


def without_carried(table: LabelledTable) -> LabelledTable:
    """The table with no labels, if all its labels were carried from other runs."""
    frame, human = table.frame, table.spec.human
    carried = ~np.isnan(SampleColumns(frame).wear())
    if human is None or not carried.any() or (table.answers().truth[~carried] != EMPTY).any():
        return table
    drawn = [name for name in frame.columns if SampleColumns.PATTERN.fullmatch(name)]
    bare = SampleColumns(frame.drop(columns=drawn).assign(**{human: None}))
    judged = SampleColumns(frame).judge_sample()
    return table.with_frame(bare.with_judge_sample(judged) if judged else bare.frame)


def _id(old: pd.DataFrame, new: pd.DataFrame, pair: Pair) -> str | bool:
    return pair if pair is not None else "id" if "id" in old and "id" in new else False


def _ids(frame: pd.DataFrame, pair: str | bool) -> pd.Series:
    ids = column(frame, pair) if isinstance(pair, str) else frame.index.to_series()
    if (empty := factorized(ids)[0] < 0).any():
        raise InputError(f"{at(frame, str(ids.name), empty)}: empty. Give every item an id.")
    return _texts(ids)


def _texts(values: pd.Series) -> pd.Series:
    """An array is written out in full, where `str` would shorten it."""
    texts = [str(each.tolist() if isinstance(each, np.ndarray) else each) for each in values]
    return pd.Series(texts, dtype=object)


def _identified(table: LabelledTable, show: Sequence[str], pair: str | bool) -> LabelledTable:
    frame, spec = table.frame, table.spec
    if not show:
        raise InputError(
            "name the columns that annotators see, with `show` (--show). A label carries over "
            "only where those are the same in both versions."
        )
    if taken := {spec.judge, spec.human}.intersection(show):
        raise InputError(
            f"`show` names {taken.pop()!r}. Name only the columns that annotators see."
        )
    texts = [_texts(column(frame, name)) for name in show]
    texts += [] if pair is False else [_ids(frame, pair)]
    frame = frame.assign(**{IDENTITY: identities(*texts)})
    if spec.human is not None and spec.human not in frame:
        frame[spec.human] = None
    return table.with_frame(frame)


def _rounds(table: LabelledTable) -> Rounds:
    """The labels that are a random sample, however they were drawn."""
    frame, spec, answers = table.frame, table.spec, table.answers()
    answered = answers.truth != EMPTY
    design = read_design(frame, answers.truth, spec.sampling, answers.strata)
    if design.scheme == "by-truth":
        raise InputError("labels chosen by truth cannot be carried. Draw labels with `sample`.")
    if design.random_among is not None:
        known = filter(None, [spec.judge, *spec.evidence])
        check_random_among(frame, answered, design.random_among, known, None)
    rounds = SampleColumns(frame).rounds_to_extend(answered)
    if design.scheme == "all" or spec.sampling in IMPORTED:
        by_verdict = spec.sampling == "by-verdict"
        return rounds.add_imported(answered, answers.strata if by_verdict else None)
    return rounds


def _with_rounds(table: LabelledTable, rounds: Rounds) -> LabelledTable:
    spec = replace(table.spec, sampling=None) if rounds.inclusion else table.spec
    return LabelledTable(SampleColumns(table.frame).with_rounds(rounds), spec)


def _with_labels(new: LabelledTable, old: LabelledTable, twin: Ints) -> LabelledTable:
    if (name := new.spec.human) is None:
        return new
    wanted = (twin >= 0) & (new.answers().truth == EMPTY)
    labels = column(new.frame, name).to_numpy(object, copy=True)
    labels[wanted] = column(old.frame, name).to_numpy(object)[twin[wanted]]
    return new.with_frame(new.frame.assign(**{name: pd.Series(labels, new.frame.index, object)}))


def _differing(old: LabelledTable, new: LabelledTable, twin: Ints) -> float:
    """The share of the new items whose content, decision or stake is not as before."""
    differs = twin < 0
    for name in new.spec.costs.columns if new.spec.costs else ():
        then, now = (column(each.frame, name).to_numpy(str) for each in (old, new))
        differs |= then[twin] != now
    return float(differs.mean())
