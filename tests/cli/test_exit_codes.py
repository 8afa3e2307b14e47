import os
import sqlite3
import subprocess
import sys

import pytest

from trueup import InputError, TrueupError, cli
from trueup.core.errors import Unfinished


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Unfinished("capped"), 1),
        (InputError("bad"), 2),
        (TrueupError("locked"), 4),
        (PermissionError(13, "Permission denied"), 4),
        (sqlite3.OperationalError("odd"), 4),
        (KeyError("bug"), 4),
        (MemoryError(), 4),
        (KeyboardInterrupt(), 130),
        (BrokenPipeError(32, "Broken pipe"), 141),
    ],
)
def test_no_fault_looks_like_a_failed_gate(monkeypatch, capsys, fault, code):
    assert ended_by(monkeypatch, fault) == code
    assert capsys.readouterr().err.startswith("Error: ") == (code < 100)


@pytest.mark.parametrize("fault", [EOFError(), SystemExit(1), SystemExit("a library gave up")])
def test_nor_does_an_exit_that_no_command_chose(monkeypatch, capsys, fault):
    assert ended_by(monkeypatch, fault) == 4
    assert "Error: " in capsys.readouterr().err


def ended_by(monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr("trueup.study.workspace.Workspace.__init__", fail)
    monkeypatch.setattr(sys, "argv", ["trueup", "check"])
    for name in ("stdout", "stderr"):  # Typer replaces them when a pipe closes
        monkeypatch.setattr(sys, name, getattr(sys, name))
    with pytest.raises(SystemExit) as ended:
        cli.main()
    return ended.value.code


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_a_closed_pipe(option):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "trueup", option]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")
