"""One change: a folder in record/ with a file for each kind of line, and an index of the files."""

import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path

from trueup.core.errors import InputError
from trueup.data.record import lines
from trueup.data.record.lines import RESTORE, Line
from trueup.data.store import Store
from trueup.data.store.sharing import Files

FOLDER = "record"
FORMAT = 3
FOLLOWED = "record"  # the store's note of the names that record/ had when it last looked
_INDEX = "index.jsonl"
_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{12}")
_LINES = 200_000  # in one file, which keeps it below the size that git hosts refuse
_IGNORE = "# trueup needs every file here, whatever other rules say.\n!*\n.draft-*\n.DS_Store\n"


@dataclass(frozen=True, eq=False)
class Change:
    name: str
    files: Files
    known: frozenset[str]  # its own name, and those of all the changes that its author had merged

    def lines(self, kind: str) -> list[Line]:
        index = lines.parsed(self.files[_INDEX])[1:]
        own = (entry["file"] for entry in index if entry["kind"] == kind)
        return [line for file in own for line in lines.parsed(self.files[file])]


def packed(content: Mapping[str, Sequence[Line]], held: Mapping[str, Files]) -> tuple[str, Files]:
    """The name and files of a change that follows all those `held`."""
    latest = held.keys() - {name for files in held.values() for name in _after(files)}
    index: list[Line] = [{"format": FORMAT, "after": sorted(latest)}]
    files = {}
    for kind, own in content.items():
        for number, start in enumerate(range(0, len(own), _LINES), 1):
            file, part = f"{kind}{f'-{number}' * (number > 1)}.jsonl", own[start : start + _LINES]
            files[file] = lines.dumped(part)
            index.append(
                {"file": file, "kind": kind, "lines": len(part), "hash": _hash(files[file])}
            )
    files[_INDEX] = lines.dumped(index)
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{_hash(files[_INDEX])}", files


def in_order(held: Mapping[str, Files]) -> list[Change]:
    """By time, but never before a change that it follows. Further changes do not alter it."""
    after = {name: _after(files) for name, files in held.items()}
    places: dict[str, tuple[str, int, str]] = {}
    known: dict[str, frozenset[str]] = {}
    for name in TopologicalSorter(after).static_order():
        earlier = [places[each] for each in after[name]]
        time = max([name.partition("-")[0], *(place[0] for place in earlier)])
        places[name] = time, 1 + max((place[1] for place in earlier), default=0), name
        known[name] = frozenset([name]).union(*(known[each] for each in after[name]))
    return [Change(name, held[name], known[name]) for name in sorted(held, key=places.__getitem__)]


def held_lines(store: Store, kind: str) -> Iterator[Line]:
    """From all the store's changes, shown or not, in no order."""
    for name in store.sharing.names():
        yield from Change(name, store.sharing.files(name), frozenset()).lines(kind)


def line_counts(files: Files) -> list[tuple[str, int]]:
    return [(entry["kind"], entry["lines"]) for entry in lines.parsed(files[_INDEX])[1:]]


def names_in(folder: Path) -> set[str]:
    """Git leaves a folder behind if it holds a file such as .DS_Store."""
    named = (path for path in folder.glob("*") if _NAME.fullmatch(path.name))
    return {path.name for path in named if any(path.glob("*.jsonl"))}


def unmerged(study: Path, store: Store) -> int:
    """By how many changes record/ differs from the one that the store shows."""
    return len(names_in(study / FOLDER) ^ set(store.sharing.local(FOLLOWED).split()))


def has_changed(study: Path, store: Store) -> bool:
    """Whether the store was synced, and record/ is no longer as it last saw it."""
    return bool(store.sharing.clone() and unmerged(study, store))


def read_folder(folder: Path, held: Collection[str]) -> dict[str, Files]:
    """Every change in the folder, checked. Those that the store has `held` may be absent."""
    for index in folder.glob(f"[!.]*/{_INDEX}"):
        if not _NAME.fullmatch(index.parent.name):
            raise InputError(f"{index.parent} was renamed or copied. {RESTORE}")
    found = {name: _read(folder / name) for name in sorted(names_in(folder))}
    for name, files in found.items():
        for earlier in _after(files):
            if earlier not in found and earlier not in held:
                raise InputError(
                    f"{folder / name / _INDEX}, line 1: it follows {folder / earlier}, which is "
                    f"missing. {RESTORE}"
                )
    return found


def write_folder(folder: Path, changes: Iterable[Change], without: Iterable[str]) -> None:
    """Each change appears whole, or not at all. Those named in `without` are then deleted."""
    for name, files in ((change.name, change.files) for change in changes):
        draft = folder / f".draft-{secrets.token_hex(4)}"
        draft.mkdir(parents=True)
        try:
            for file, body in files.items():
                (draft / file).write_bytes(body)
            shutil.rmtree(folder / name, ignore_errors=True)
            draft.rename(folder / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_bytes(_IGNORE.encode())
    for name in without:
        shutil.rmtree(folder / name)


def _read(folder: Path) -> Files:
    files = {path.name: lines.read(path) for path in sorted(folder.glob("[!.]*.jsonl"))}
    if _INDEX not in files:
        raise InputError(f"{folder / _INDEX} is missing. {RESTORE}")
    _verify(folder / _INDEX, files[_INDEX], folder.name.partition("-")[2])
    head, *index = lines.parsed(files[_INDEX])
    if head["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {head['format']}, from a newer trueup; this one reads up to "
            f"format {FORMAT}. Upgrade trueup. The study was not changed."
        )
    for number, entry in enumerate(index, 2):
        if entry["file"] not in files:
            raise InputError(
                f"{folder / entry['file']} is missing, but line {number} of {_INDEX} lists it. "
                + RESTORE
            )
        _verify(folder / entry["file"], files[entry["file"]], entry["hash"])
    for file in sorted(files.keys() - {_INDEX, *(entry["file"] for entry in index)}):
        raise InputError(f"{folder / file}, line 1: trueup did not write this file. Delete it.")
    return files


def _verify(path: Path, body: bytes, expected: str) -> None:
    if _hash(body) != expected:
        lines.check(path, body)
        raise InputError(
            f"{path}, line {len(body.splitlines()) + 1}: the file ends too early, or is not the "
            f"one that was written here. {RESTORE}"
        )


def _after(files: Files) -> list[str]:
    return list(lines.parsed(files[_INDEX])[0]["after"])


def _hash(body: bytes) -> str:
    return sha256(body).hexdigest()[:12]
