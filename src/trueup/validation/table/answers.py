"""Which answers a question has, from its columns of verdicts and labels."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from trueup.core.errors import InputError, suggest
from trueup.core.questions import NOT_APPLICABLE, fold, yes_or_no
from trueup.core.records import RESERVED, SKIPPED, UNSETTLED, WITHHELD
from trueup.validation.table.columns import (
    EMPTY,
    IF_SCORES,
    MOST_ANSWERS,
    UNRESOLVED,
    Answers,
    Categories,
    at,
    categories,
    is_number,
    listed,
    refuse_withheld,
    spelling,
)


def read_answers(
    frame: pd.DataFrame,
    *,
    judge: str | None,
    human: str | None = None,
    positive: object = None,
    answers: Sequence[object] | None = None,
    priced: Iterable[object] = (),
) -> Answers:
    """Read verdicts and labels. `priced` are the true answers that a cost matrix names."""
    check_columns(frame, judge, human)
    verdicts = labels = Categories(np.full(len(frame), EMPTY), {})
    if judge is not None:
        verdicts = categories(frame, judge, MOST_ANSWERS)
        if WITHHELD in verdicts.names:
            refuse_withheld(frame, judge)
    if human is not None:
        labels = categories(frame, human, MOST_ANSWERS)
    wanted, declared = spellings(listed(positive)), spellings(listed(answers))
    if not declared:
        verdicts, labels = _spelled_alike(verdicts, labels, wanted | spellings(priced))
    marks = {SKIPPED, UNSETTLED} - {*declared, *wanted}
    seen = {**labels.names, **verdicts.names}
    seen = {key: name for key, name in seen.items() if key not in marks}
    inapplicable = seen.pop(NOT_APPLICABLE, None)
    declared.pop(NOT_APPLICABLE, None)
    columns = [(str(judge), verdicts), (str(human), labels)]

    if declared:
        known = declared
        _refuse(frame, columns, seen.keys() - known.keys(), known, "")
    elif seen.keys() <= {"0", "1"} and wanted.keys() <= {"0", "1"}:
        words = any(name.isalpha() for name in seen.values())
        known = {"0": "false", "1": "true"} if words else {"0": "0", "1": "1"}
    else:
        known = _infer(seen, {**spellings(priced), **wanted})
        _refuse_disjoint(frame, str(human), verdicts, labels, seen)
        strays = _strays(verdicts, labels, seen) - {*wanted, *map(fold, priced)}
        others = {key: name for key, name in known.items() if key not in strays}
        _refuse(frame, columns, strays, others, " If it is one, list them all in `answers`.")
    if not wanted:
        if known.keys() != {"0", "1"}:
            raise InputError(
                "say which answers count toward the rate, with `positive` (--positive). "
                + suggest("", known.values())
                + (IF_SCORES if all(map(is_number, known)) else "")
            )
        wanted = {"1": "1"}
    for key, name in wanted.items():
        if key not in known:
            raise InputError(f"positive {name!r} is not an answer. {suggest(name, known.values())}")
    if known.keys() <= wanted.keys():
        if len(known) > 1:
            raise InputError("every answer is `positive`, so the rate is 100%. Leave one out.")
        known = {**known, "anything else": "anything else"}

    numeric = all(map(is_number, known))
    keys = sorted(known, key=float) if numeric else list(known) if declared else sorted(known)
    names = [known[key] for key in keys]
    if inapplicable:
        keys, names = [*keys, NOT_APPLICABLE], [*names, NOT_APPLICABLE]
    places = {key: place for place, key in enumerate(keys)}
    return Answers(
        names=tuple(names),
        positive=np.array([key in wanted for key in keys]),
        ordered=numeric or bool(declared),
        verdict=verdicts.recode(places | dict.fromkeys(marks, EMPTY)),
        truth=labels.recode(places | dict.fromkeys(marks, UNRESOLVED)),
    )


def check_columns(frame: pd.DataFrame, judge: str | None, human: str | None) -> None:
    if frame.index.empty:
        raise InputError("the table has no rows.")
    if isinstance(judge, str) and isinstance(human, str) and judge == human:
        raise InputError(
            f"{judge!r} is named as both the verdicts and the labels. Name two columns."
        )


def spellings(values: Iterable[object]) -> dict[str, str]:
    return {key: spelling(value) for value in values if (key := fold(value)) is not None}


def _spelled_alike(
    verdicts: Categories, labels: Categories, named: dict[str, str]
) -> tuple[Categories, Categories]:
    """A judge may say yes where people wrote True. Keep one spelling, a `named` one if seen."""
    seen = verdicts.names | labels.names
    kept: dict[bool | None, str] = {}
    for key in (*(key for key in named if key in seen), *seen):
        kept.setdefault(yes_or_no(key), key)
    if not all(yes_or_no(key) is not None or key in RESERVED for key in seen):
        return verdicts, labels  # among other answers, "f" may be a grade
    known = {key: seen[key] for key in kept.values()}
    return verdicts.respelled(known), labels.respelled(known)


def _refuse_disjoint(
    frame: pd.DataFrame, human: str, verdicts: Categories, labels: Categories, seen: dict[str, str]
) -> None:
    """Labels in other words than the verdicts would all count as the same answer."""
    said, given = ([key for key in each.names if key in seen] for each in (verdicts, labels))
    disjoint = min(len(said), len(given)) > 1 and set(said).isdisjoint(given)
    if disjoint and not all(map(is_number, seen)):
        rows = labels.rows(given)
        raise InputError(
            f"{at(frame, human, rows)}: {labels.first(rows)!r} is not one of the judge's "
            f"answers ({', '.join(seen[key] for key in said)}), and nor is any other label. "
            "Use the same words in both columns (--means), or list them all in `answers`."
        )


def _infer(seen: dict[str, str], named: dict[str, str]) -> dict[str, str]:
    """The answers seen, and those named in settings that are unlikely to be typos."""
    known = dict(seen)
    for key, name in named.items():
        on_scale = all(map(is_number, [key, *seen])) and len(seen) > 2
        # With one answer seen the other is a new answer, unless it looks like a typo.
        slip = [near for near in get_close_matches(key, seen, cutoff=0.75) if near[0] == key[0]]
        if on_scale or (len(known) < 2 and not slip):
            known.setdefault(key, name)
    return known


def _strays(verdicts: Categories, labels: Categories, seen: dict[str, str]) -> set[str]:
    """Rare words in one column where the other shows a two-answer question: "error", "pas"."""
    strays = set()
    for one, other in ((verdicts, labels), (labels, verdicts)):
        pair = other.names.keys() & seen.keys()
        if len(seen) > 2 and len(pair) == 2:
            counts = np.bincount(one.codes[one.codes >= 0], minlength=len(one.names))
            for key, count in zip(one.names, counts, strict=True):
                rare = count <= max(1, counts.sum() / 10)
                if rare and key in seen and key not in pair and not is_number(key):
                    strays.add(key)
    return strays


def _refuse(
    frame: pd.DataFrame,
    columns: list[tuple[str, Categories]],
    strays: set[str],
    known: dict[str, str],
    fix: str,
) -> None:
    for name, found in columns if strays else ():
        if (rows := found.rows(strays)).any():
            value = found.first(rows)
            raise InputError(
                f"{at(frame, name, rows)}: {value!r} is not an answer. "
                f"{suggest(value, known.values())}{fix}"
            )
