"""Names for several runs: `w1..w5` and `sys-*`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from trueup.core.errors import InputError, suggest


def select_runs(pattern: str, names: Sequence[str]) -> list[str]:
    """The runs that `pattern` names, in the order of `names`. A run's exact name always wins.

    >>> select_runs("w2..w10", ["w1", "w2", "w9", "w10", "w11"])
    ['w2', 'w9', 'w10']
    >>> select_runs("sys-*", ["sys-b", "old", "sys-a"])
    ['sys-b', 'sys-a']
    """
    if pattern in names:
        return [pattern]
    if ".." in pattern and (found := _range(pattern, names)):
        return found
    if "*" in pattern:
        # Only * is special: run names may hold ? and [.
        glob = pattern.replace("[", "[[]").replace("?", "[?]")
        if found := [name for name in names if fnmatchcase(name, glob)]:
            return found
        raise InputError(f"No run matches {pattern!r}. {suggest(pattern.replace('*', ''), names)}")
    ends = pattern.split("..")
    unknown = next(end for end in ends if end not in names) if len(ends) == 2 else pattern
    if len(ends) == 2 and not unknown:
        raise InputError(f"{pattern!r} needs a run at each end, as in {names[0]}..{names[-1]}.")
    raise InputError(f"There is no run {unknown!r}. {suggest(unknown, names)}")


def _range(pattern: str, names: Sequence[str]) -> list[str]:
    """The runs from one end to the other. A name may itself hold dots."""
    for first, name in enumerate(names):
        end = pattern.removeprefix(f"{name}..")
        if end != pattern and end in names:
            if (last := names.index(end)) < first:
                raise InputError(f"The run {name!r} was added after {end!r}. Write {end}..{name}.")
            return list(names[first : last + 1])
    return []


def range_name(names: Sequence[str]) -> str:
    """The pattern for runs that follow each other.

    >>> range_name(["w1", "w2", "w3"]), range_name(["w1"])
    ('w1..w3', 'w1')
    """
    return names[0] if len(names) == 1 else f"{names[0]}..{names[-1]}"
