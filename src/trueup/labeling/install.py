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
        # An environment also breaks when the Python that made it is removed.
        if not (finished.exists() and shutil.which("python", path=scripts)):
            say(f"Installing Label Studio {VERSION} in {home} (once: 750 MB, a few minutes).")
            finished.unlink(missing_ok=True)
            _install(home, str(scripts / "python"))
            finished.touch()
    return str(scripts / "label-studio")


def _install(home: Path, python: str) -> None:
    package = f"label-studio=={VERSION}"
    venv = [sys.executable, "-I", "-m", "venv", "--clear", str(home)]
    if uv := shutil.which("uv"):  # many times faster, and Pythons made by uv may lack pip
        steps = [[*venv, "--without-pip"], [uv, "pip", "install", "--python", python, package]]
    else:
        steps = [venv, [python, "-I", "-m", "pip", "install", "--no-compile", package]]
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
