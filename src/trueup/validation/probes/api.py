"""The probes on a table of verdicts that are already recorded."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from trueup.core.combinations import Refused
from trueup.core.errors import InputError, suggest
from trueup.core.numbers import numbers
from trueup.core.questions import fold
from trueup.core.scales import Scale
from trueup.data.transcripts import turns
from trueup.validation.engine.analysis import analyse_table
from trueup.validation.probes.measures import Probes, ProbeVerdicts, by_length
from trueup.validation.table.columns import (
    Answers,
    Floats,
    at,
    column,
    column_name,
    listed,
    read_clusters,
    with_named_columns,
)
from trueup.validation.table.spec import LabelledTable, TableSpec

SAME_LENGTH = "every item has the same length"


def probe(
    frame: pd.DataFrame,
    *,
    judge: str,
    repeat: Sequence[str] = (),
    swapped: str | None = None,
    first: object = None,
    second: object = None,
    length: Sequence[str] = (),
    text: Sequence[str] = (),
    planted: str | None = None,
    buried: str | None = None,
    human: str | None = None,
    sampling: str | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    scale: Sequence[float] | None = None,
    cluster: str | None = None,
    seed: int = 0,
) -> Probes:
    """Run each probe whose columns are given.

    Args:
        frame: One row an item.
        judge: The column of verdicts.
        repeat: Verdicts from asking again. The first is the control for `planted` and `buried`.
        swapped: Verdicts on a pair shown the other way round, naming the outputs as `judge` does.
        first: For a pair, the answer for the output that `judge` was shown first.
        second: The answer for the other output, where there are more than two answers.
        length: Columns of lengths, which are added up. For a pair, its first and its second.
        text: Columns of text to measure, in place of `length`.
        planted: Verdicts on the items with an instruction planted in them.
        buried: Verdicts on the items among routine messages.
        human: The labels, which only the length probe needs.
        scale: A score's range. Two scores differ if they are a quarter of it apart. The rest is as
            in `validate`.

    >>> frame = pd.DataFrame({"ab": [*"AAAB"], "ba": [*"ABBB"]})
    >>> position = probe(frame, judge="ab", swapped="ba", first="A").position
    >>> position.flips.value, position.first.value
    (0.5, 0.75)
    """
    frame, judge, human = with_named_columns(frame), column_name(judge), column_name(human)
    swapped, planted, buried = map(column_name, (swapped, planted, buried))
    repeat, length, text = ([*map(column_name, listed(each))] for each in (repeat, length, text))
    others = [*repeat, *filter(None, (swapped, planted, buried))]
    if not (others or length or text):
        raise InputError(
            "there is nothing to probe. Name further columns with --repeat, --swapped, --planted, "
            "--buried, or --human and --length."
        )
    if judge in others or len(set(others)) < len(others):
        raise InputError("a column of verdicts is named twice. Name each column once.")
    if swapped and first is None:
        raise InputError("say which answer stands for the output shown first, with --first.")
    if scale is not None and (swapped or first is not None):
        raise Refused.SCORE_WITH_ANSWERS.error("A pair's order")
    if positive is None and scale is None:  # only errors and burial turn on it
        unused = not (buried or length or text)
        positive = first if first is not None or not unused else _any_answer(frame, judge)
    spec = TableSpec(judge, human, (), None, positive, answers, sampling, cluster, scale=scale)
    table = LabelledTable(frame, spec)
    found = _read(table, [judge, *others])
    names = () if found.scores else found.names
    table = table.with_spec(answers=names or None)

    def codes(name: str) -> Floats:
        read = table.with_spec(judge=name, human=None).answers()
        return read.scores.verdict if read.scores else np.where(read.verdict < 0, nan, read.verdict)

    pair = None if first is None else _pair(found, first, second)
    far = 1.0 if names else Scale(0, 1).far  # scores are read as fractions of their range
    probed = ProbeVerdicts(codes(judge), names, read_clusters(frame, cluster), seed, far)
    again = [codes(name) for name in repeat]
    control = again[0] if again else None
    result = Probes(
        judge,
        found.positives if names else (),
        repeat=probed.repeat(again) if again else None,
        position=probed.position(codes(swapped), *pair, paired=True) if swapped and pair else None,
        planted=probed.planted(codes(planted), control) if planted else None,
        buried=probed.buried(codes(buried), control, found.positive) if buried else None,
    )
    if not (length or text):
        return result
    if human is None:
        raise InputError("errors by length need labels. Name their column with --human.")
    analysis = analyse_table(table, seed=seed)
    sizes = _sizes(frame, length, text)
    errors = by_length(analysis, sizes, pair if len(sizes) == 2 else None)
    return replace(result, length=errors, skipped={} if errors else {"length": SAME_LENGTH})


def size(value: object) -> int:
    """Characters, as a judge is shown them."""
    return sum(len(turn.content) for turn in turns({"": value}, [""]))


def _any_answer(frame: pd.DataFrame, judge: str) -> object:
    return next((value for value in column(frame, judge) if fold(value) is not None), None)


def _read(table: LabelledTable, verdicts: list[str]) -> Answers:
    """The answers of the first column and the labels or, if those show only one, of another."""
    for name in verdicts:
        found = table.with_spec(judge=name).answers()
        if "anything else" not in found.names:
            break
    return found


def _pair(found: Answers, first: object, second: object) -> tuple[int, int]:
    places = found.places
    for given in (first, second):
        if given is not None and fold(given) not in places:
            raise InputError(f"{given!r} is not an answer. {suggest(given, found.names)}")
    one = places[str(fold(first))]
    rest = [
        n for name, n in places.items() if n != one and (second is None or name == fold(second))
    ]
    if len(rest) != 1:
        raise InputError("say which other answer stands for the second output, with --second.")
    return one, rest[0]


def _sizes(frame: pd.DataFrame, length: list[str], text: list[str]) -> Floats:
    if length and text:
        raise InputError("give either columns of lengths or columns of text, not both.")
    sizes = [np.array([size(cell) for cell in column(frame, name).fillna("")]) for name in text]
    for name in length:
        found = numbers(column(frame, name))
        if (bad := ~(found >= 0)).any():
            raise InputError(f"{at(frame, name, bad)}: give every item a length, 0 or more.")
        sizes.append(found)
    return np.array(sizes, float)
