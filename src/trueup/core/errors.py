"""The errors that users see, and their exit codes."""

from collections.abc import Iterable
from difflib import get_close_matches

FAULT = 4  # the exit code when the machine or trueup itself fails; 1 is a failed gate's


class TrueupError(Exception):
    """Work that could not be finished. The message gives the cause and the fix."""

    exit_code = 1


class InputError(TrueupError, ValueError):
    """Bad input. The message names the file, the row, the cause and the fix."""

    exit_code = 2


class StorageError(TrueupError):
    """A file or the store cannot be used: a full disk, no permission, damage or a lock."""

    exit_code = FAULT


def suggest(name: object, choices: Iterable[object]) -> str:
    """The sentence that follows an unknown name: the nearest choice, or else the choices."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(name).casefold(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    if not known:
        return "There are none yet."
    listed = ", ".join(map(repr, list(known.values())[:20]))
    return f"Choose from {listed}{', ...' if len(known) > 20 else '.'}"
