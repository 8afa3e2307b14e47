"""Which numbers of trials a table's pass@k and pass^k are for. A cluster is one task's trials."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from trueup.core.errors import InputError
from trueup.validation.table.columns import Ints, listed

TrialsLike = Sequence[int] | int | bool | None  # True chooses the numbers
MOST_NAMED = 50
_EVERY = 10  # up to here every k is given; beyond it, powers of two


class Trials(NamedTuple):
    curve: tuple[int, ...]  # each k of the result
    compared: tuple[int, ...]  # those that comparisons, history and gates have
    asked: bool  # the user named them


def checked_trials(given: TrialsLike) -> tuple[int, ...] | bool | None:
    if given is None or isinstance(given, bool):
        return given
    if len(numbers := listed(given)) > MOST_NAMED:
        raise InputError(f"`trials` has {len(numbers):,} numbers. Give at most {MOST_NAMED}.")
    for k in numbers:
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise InputError(f"`trials` has {k!r}. Give whole numbers from 1, such as [1, 2, 4].")
    return tuple(sorted(set(map(int, numbers))))


def read_trials(given: TrialsLike, tasks: Ints | None) -> Trials | None:
    """Unless they are named, the numbers go up to one that half of the tasks have."""
    if not given or (given is True and tasks is None):
        return None
    if tasks is None:
        raise InputError(
            "`trials` needs to know which items are trials of one task. Name the tasks' column "
            "with `cluster` (in a study, under [items] in trueup.toml)."
        )
    sizes = np.bincount(tasks)
    if given is not True:
        if max(named := tuple(listed(given))) > sizes.max():
            raise InputError(
                f"`trials` has {max(named)}, but no task has more than {sizes.max()}. Give smaller "
                "numbers, or check that `cluster` names the task."
            )
        return Trials(named, named, True)
    usual = int(np.quantile(sizes, 0.5, method="higher"))
    curve = {*range(1, min(usual, _EVERY) + 1), *(2**p for p in range(usual.bit_length())), usual}
    return Trials(tuple(sorted(curve)), (usual,), False) if usual > 1 else None
