"""Keeping items, labels and credentials out of git."""

import os
import re
from contextlib import suppress
from pathlib import Path

_ROOTS = ("trueup.toml", ".git")


def ignore_folder(folder: Path) -> None:
    """Make the folder ignore itself, whatever the .gitignore files above it say."""
    _add_rule(folder, "*", "Credentials, items and labels stay out of git. Back this folder up.")


def ignore_page(page: Path) -> None:
    """Name the page in the .gitignore beside it, if it lies in a study or a git repository."""
    page = page.resolve()
    if any((folder / name).exists() for folder in page.parents for name in _ROOTS):
        rule = "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", page.name)
        _add_rule(page.parent, rule, "A trueup page, which may quote items.")


def _add_rule(folder: Path, rule: str, why: str) -> None:
    file, line = folder / ".gitignore", os.fsencode(rule)
    held = b""
    with suppress(FileNotFoundError):
        held = file.read_bytes()
    if line not in held.splitlines():
        with file.open("ab") as out:
            out.write(b"\n" * bool(held) + f"# {why}\n".encode() + line + b"\n")
