"""The Label Studio server's own environment. Its pins conflict with LiteLLM's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from trueup.core.errors import InputError, TrueupError

VERSION = "1.23.2"
_PYTHONS = ("3.13", "3.12", "3.11", "3.10")  # on which it starts


def executable(say: Callable[[str], object]) -> str:
    """The `label-studio` command: the one that the user names, or one installed on first use."""
    if named := os.environ.get("TRUEUP_LABEL_STUDIO"):
        if found := shutil.which(Path(named).expanduser()):
            return str(Path(found).absolute())
        raise InputError(
            f"TRUEUP_LABEL_STUDIO is {named!r}, which is not a program. Point it at a "
            "`label-studio` executable, or unset it to have one installed."
        )
    home = user_cache_path("trueup", ensure_exists=True) / f"label-studio-{VERSION}"
    scripts = home / ("Scripts" if sys.platform == "win32" else "bin")
    finished = home / "finished"
    with FileLock(f"{home}.lock"):
        # An environment is also of no use if its Python was removed, or is too new.
        if not (finished.exists() and _suits(shutil.which("python", path=scripts))):
            say(f"Installing Label Studio {VERSION} in {home} (once: 750 MB, a few minutes).")
            finished.unlink(missing_ok=True)
            _install(home, str(scripts / "python"))
            finished.touch()
    return str(scripts / "label-studio")


def _suits(python: str | None) -> bool:
    """Whether this Python runs, and Label Studio starts on it."""
    check = f"import sys; sys.exit('%d.%d' % sys.version_info[:2] not in {_PYTHONS})"
    return (
        bool(python)
        and not subprocess.run([str(python), "-Ic", check], capture_output=True).returncode
    )


def _install(home: Path, python: str) -> None:
    package, uv = f"label-studio=={VERSION}", shutil.which("uv")
    pythons = (sys.executable, *(shutil.which(f"python{version}") for version in _PYTHONS))
    base = next(filter(_suits, pythons), None)
    if uv:  # many times faster, and it fetches a Python if none suits
        shutil.rmtree(home, ignore_errors=True)
        venv = [uv, "venv", "--python", base or _PYTHONS[0], str(home)]
        steps = [venv, [uv, "pip", "install", "--python", python, package]]
    elif base:
        venv = [base, "-I", "-m", "venv", "--clear", str(home)]
        steps = [venv, [python, "-I", "-m", "pip", "install", "--no-compile", package]]
    else:
        raise InputError(
            f"Label Studio {VERSION} needs Python {_PYTHONS[-1]} to {_PYTHONS[0]}, and there is "
            "none on PATH. Install one, or `pip install uv`, which fetches one, and try again."
        )
    for step in steps:
        done = subprocess.run(
            step,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=home.parent,  # away from any project whose settings would constrain the install
            text=True,
            errors="replace",
        )
        if done.returncode:
            said = "\n".join(done.stdout.strip().splitlines()[-8:])
            raise TrueupError(
                f"Label Studio could not be installed:\n{said}\nFix that and try again, or "
                "install it yourself and set TRUEUP_LABEL_STUDIO to its `label-studio` executable."
            )
