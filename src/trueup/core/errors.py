"""The errors that users see, and their exit codes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class TrueupError(Exception):
    """Work that failed. The message gives the cause and the fix."""

    exit_code = 4


class Unfinished(TrueupError):
    """A model's calls stopped, or the user declined, with work left to do."""

    exit_code = 1  # also a failed gate's, so nothing that `check` or `sync` runs may raise this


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


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: it cannot be decoded ({error}). Save it as UTF-8.") from None
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from None
