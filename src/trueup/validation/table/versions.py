"""Two frames that are versions of one run: which items are unchanged, and the labels that carry."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trueup.core.errors import InputError
from trueup.validation.table.carried import (
    History,
    Round,
    apart,
    identities,
    joined,
    twins,
    unrelated,
    wear_of,
)
from trueup.validation.table.checks import Checks
from trueup.validation.table.columns import EMPTY, Ints, at, column, factorized, listed
from trueup.validation.table.sample import Sample
from trueup.validation.table.sample_columns import SampleColumns
from trueup.validation.table.spec import LabelledTable

Pair = str | bool | None


class Carry(NamedTuple):
    """Each table has its items' identities, and records all its labels as rounds."""

    old: LabelledTable
    held: LabelledTable  # the old one, where labels seen before the new was made weigh 1
    new: LabelledTable  # with the labels of its unchanged items


def carry(
    old: LabelledTable,
    new: LabelledTable,
    show: Sequence[str],
    pair: Pair,
    seen: bool,
    tried: int = 2,
) -> Carry:
    """`show` are the columns that annotators see, and `pair` the id, as for `compare`.

    Each of the versions that were `tried` for the one that was kept wears the labels. A study
    holds them all. Frames show only those that were kept, so as many are taken to be rejected.
    """
    pair = _id(old.frame, new.frame, pair)
    old, new = (_version(table, listed(show), pair) for table in (old, new))
    if _answers_differ(old, new, twin_rows(old, new)):
        assert new.sample.identity is not None
        new = new.with_sample(identity=~new.sample.identity, unrelated=True)
    twin = twin_rows(old, new)
    changed = ~np.isin(np.arange(len(old.frame)), twin)
    marked = np.isin(np.arange(len(changed)), twin[new.sample.seen_before_run])
    step = tried * wear_of(_differing(old, new, twin))
    # A label has no wear the first time that it is carried. A round with no share in the unchanged
    # items was drawn where the two differ, so after both were made.
    history = [
        History(seen or marked[each.rows], changed, np.nan_to_num(each.wear + step))
        if each.share[~changed].any()
        else None
        for each in apart(old.sample.drawn)
    ]
    sample = old.sample.carried_to(new.sample, twin, history)
    new = _with_labels(_with_sample(new, sample), old, np.where(sample.selected, twin, -1))
    kept = old.sample.held_out(history)
    held = old if kept is old.sample else _with_sample(old, kept)
    # Items that were seen lie in the judge's sample, and are likelier to change.
    return Carry(old, held.by_labels_alone() if seen else held, new)


def twin_rows(old: LabelledTable, new: LabelledTable) -> Ints:
    """For each new item, its old row, or -1. Both tables are from `carry`."""
    assert old.sample.identity is not None and new.sample.identity is not None
    return twins(new.sample.identity, old.sample.identity)


def with_round(table: LabelledTable, added: Round | None = None) -> pd.DataFrame:
    """The table's frame as the user gets it back."""
    frame = SampleColumns(table.frame).with_rounds(table.sample.drawn)
    if not (added and len(added.rows)):
        return frame
    return SampleColumns(frame).with_rounds(joined(len(frame), [*apart(table.sample.drawn), added]))


def partners(old: pd.DataFrame, new: pd.DataFrame, pair: Pair) -> Ints:
    """For each new item, the old row with its id, or -1."""
    if (pair := _id(old, new, pair)) is False:
        return np.full(len(new), -1)
    return twins(*(identities(_ids(frame, pair)) for frame in (new, old)))


def without_carried(table: LabelledTable) -> LabelledTable:
    """The table with no labels, if all its labels were carried from other runs."""
    carried, human = ~np.isnan(table.sample.wear), table.spec.human
    if human is None or not carried.any() or (table.answers().truth[~carried] != EMPTY).any():
        return table
    bare = replace(Sample.of(len(carried)), judged=table.sample.judged)
    return LabelledTable(table.frame.assign(**{human: None}), table.spec, bare)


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


def _version(table: LabelledTable, show: Sequence[str], pair: str | bool) -> LabelledTable:
    """With each item's identity, and with its labels as rounds."""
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
    if spec.human is not None and spec.human not in frame:
        table = table.with_frame(frame.assign(**{spec.human: None}))
    return _with_sample(table, replace(_as_rounds(table), identity=identities(*texts)))


def _as_rounds(table: LabelledTable) -> Sample:
    """The labels that are a random sample, however they were drawn."""
    answers = table.answers()
    answered = answers.truth != EMPTY
    scheme = table.sample.design(answers.truth, table.spec.sampling, answers.strata).scheme
    if scheme == "by-truth":
        raise InputError("labels chosen by truth cannot be carried. Draw labels with `sample`.")
    sample = table.with_imported(SampleColumns(table.frame).to_extend(answered))
    return sample.with_imported(answered) if scheme == "all" else sample


def _with_sample(table: LabelledTable, sample: Sample) -> LabelledTable:
    spec = replace(table.spec, sampling=None) if sample.rounds else table.spec
    return LabelledTable(table.frame, spec, sample)


def _with_labels(new: LabelledTable, old: LabelledTable, twin: Ints) -> LabelledTable:
    if (name := new.spec.human) is None:
        return new
    wanted = (twin >= 0) & (new.answers().truth == EMPTY)
    labels = column(new.frame, name).to_numpy(object, copy=True)
    labels[wanted] = column(old.frame, name).to_numpy(object)[twin[wanted]]
    frame = new.frame.assign(**{name: pd.Series(labels, new.frame.index, object)})
    if not (old.sample.checks and wanted.any()):
        return new.with_frame(frame)
    own = new.sample.checks or Checks.none(len(frame), 0)
    both = zip(old.sample.checks.take(twin), own, strict=True)
    checks = Checks(*(np.where(wanted, carried, kept) for carried, kept in both))
    return new.with_frame(frame.assign(**checks.columns(name))).with_sample(checks=checks)


def _answers_differ(old: LabelledTable, new: LabelledTable, twin: Ints) -> bool:
    """Whether the items that show the same content have clearly different verdicts or labels."""

    def said(table: LabelledTable) -> NDArray[Any]:
        verdict, truth = table.answers().values()
        own = table.sample.selected & np.isnan(table.sample.wear)
        return np.array([verdict, np.where(own, truth, np.nan)])

    return any(map(unrelated, said(old)[:, twin[twin >= 0]], said(new)[:, twin >= 0]))


def _differing(old: LabelledTable, new: LabelledTable, twin: Ints) -> float:
    """The share of the new items whose content, decision or stake is not as before."""
    differs = twin < 0
    for name in new.spec.stakes:
        then, now = (column(each.frame, name).to_numpy(str) for each in (old, new))
        differs |= then[twin] != now
    return float(differs.mean())
