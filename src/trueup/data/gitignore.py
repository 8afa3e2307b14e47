"""Keeping items, labels and credentials out of git."""

import os
import re
from contextlib import suppress
from pathlib import Path


def ignore_folder(folder: Path) -> None:
    """Make the folder ignore itself, whatever the .gitignore files above it say."""
    why = "Credentials, items and labels stay out of git. Back this folder up."
    _add_rule(folder / ".gitignore", "*", why)


def ignore_file(path: Path) -> None:
    """Keep a file that may quote items out of git, if it lies in a study or a repository.

    A clone's own list is used where there is one: lines that two clones add to a .gitignore
    conflict when they merge.
    """
    path = path.resolve()
    root = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    if root and os.access(root / ".git" / "info", os.W_OK):
        file, name = root / ".git" / "info" / "exclude", path.relative_to(root).as_posix()
    elif root or any((folder / "trueup.toml").exists() for folder in path.parents):
        file, name = path.with_name(".gitignore"), path.name
    else:
        return
    rule = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name)
    _add_rule(file, rule, "Written by trueup, and may quote items.")


def _add_rule(file: Path, rule: str, why: str) -> None:
    line, held = os.fsencode(rule), b""
    with suppress(FileNotFoundError):
        held = file.read_bytes()
    if line not in held.splitlines():
        with file.open("ab") as out:
            out.write((b"\n" if held else b"") + f"# {why}\n".encode() + line + b"\n")
