"""The command line: thin commands over the study's steps."""

import atexit
import gc
import io
import os
import sys
import traceback
from contextlib import suppress

from typer import Exit

from trueup.cli.app import app
from trueup.cli.output import say
from trueup.core.errors import TrueupError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main() -> None:
    """Python, Typer and Rich all exit with 1 on a fault. Here 1 is the code of a failed gate."""
    gc.set_threshold(50_000)  # by default, it scans each page of items many times over
    atexit.register(gc.freeze)  # or else exit spends 0.1 s looking for garbage in the libraries
    _write_any_text()
    try:
        try:
            app(prog_name="trueup")
        finally:
            print(end="", flush=True)
    except SystemExit as ended:
        cause = ended.__context__
        if isinstance(cause, Exit) or (isinstance(ended.code, int | None) and ended.code != 1):
            raise
        code = _reported(cause or ended)
    except (Exception, KeyboardInterrupt) as error:
        code = _reported(error)
    _drop_unwritten_output()
    sys.exit(code)


def _write_any_text() -> None:
    """Windows gives a pipe or file its code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _reported(error: BaseException) -> int:
    """Print the error, and give its exit code."""
    if isinstance(error, BrokenPipeError):
        return _PIPE_CLOSED
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    with suppress(OSError):
        say(f"Error: {_message(error)}")
    return error.exit_code if isinstance(error, TrueupError) else TrueupError.exit_code


def _message(error: BaseException) -> str:
    if isinstance(error, TrueupError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'trueup'}: {error.strerror or error}. Fix that and try again."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Free some, or use a smaller run."
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"trueup stopped on an unexpected {type(error).__name__}: {error} "
        f"({place.filename}, line {place.lineno}). Please report it."
    )


def _drop_unwritten_output() -> None:
    """Python would try to write it again on exit, and then change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
