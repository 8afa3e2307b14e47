"""The two errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class TrueupError(Exception):
    """Work that could not be finished. The message gives the cause and the fix."""

    exit_code = 1


class InputError(TrueupError, ValueError):
    """Bad input. The message names the file, the row, the cause and the fix."""

    exit_code = 2


def suggest(name: object, choices: Iterable[object]) -> str:
    """The sentence that follows an unknown name: the nearest choice, or else the choices."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(name).casefold(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    if not known:
        return "There are none yet."
    listed = ", ".join(map(repr, list(known.values())[:20]))
    return f"Choose from {listed}{', ...' if len(known) > 20 else '.'}"
