"""What ties a run to the agent that made it: a commit, and hashes of the files that gates name."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from trueup.core.errors import InputError
from trueup.data.git import git
from trueup.data.record.changes import FOLDER
from trueup.data.store.events import FileAdded
from trueup.data.store.items import Run
from trueup.study.settings import FILE
from trueup.study.workspace import Workspace, runs_in

_NOT_THE_AGENT = (f":(exclude){FOLDER}", f":(exclude){FILE}")


def origin(study: Workspace) -> dict[str, object]:
    """Fields of `FileAdded`. The hashes outlast a squash and a shallow clone."""
    commit = (git(study.path, "rev-parse", "--verify", "HEAD") or "").strip()
    if commit and _differs(study, commit, ":/"):
        commit += "-dirty"
    hashes = {name: own for name in study.settings.check.files if (own := _hash(study, name))}
    return {"commit": commit or None, "files": hashes or None}


def commit_of(study: Workspace, run: Run) -> str | None:
    """When the run last got items."""
    return next((each.commit for each in _added(study, runs_in(run)[-1:])[::-1]), None)


def days_since(time: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds() / 86_400


def outdated(study: Workspace, run: Run) -> str:
    """Why the run does not speak for the agent as it now is, if so."""
    settings, again = study.settings.check, "Run the agent again, and add its outputs as a new run."
    added = _added(study, runs_in(run)) if settings.files else []
    for name in settings.files:
        if (now := _hash(study, name)) is None:
            raise InputError(
                f"{FILE}: `files` under [check] names {name!r}, but git lists no such file. Give a "
                "path from the study's folder, in a git repository that does not ignore it."
            )
        for each in runs_in(run):
            own = [event for event in added if event.run == each.name]
            changed = {_changed(study, event, name, now) for event in own} or {None}
            if True in changed:
                return f"{name} has changed since the run {each.name} was added. {again}"
            if None in changed:
                return f"It is not known which version of {name} made the run {each.name}. {again}"
    if (most := settings.max_age_days) is not None and (age := days_since(run.added)) > most:
        return f"The run is {age:,.1f} days old, and `max_age_days` is {most:g}. {again}"
    return ""


def _added(study: Workspace, runs: Sequence[Run]) -> list[FileAdded]:
    names = {run.name for run in runs}
    return [each for each in study.store.db.events(FileAdded) if each.items and each.run in names]


def _changed(study: Workspace, added: FileAdded, name: str, now: str) -> bool | None:
    """A file that `files` did not name when the run was added is known only by the commit."""
    if added.files and name in added.files:
        return added.files[name] != now
    if not added.commit or not added.commit.isalnum():  # a dirty commit does not hold what ran
        return None
    untracked = any(_listed(study.path, name, *_NOT_THE_AGENT, kinds="-o"))
    return None if untracked else _differs(study, added.commit, name)


def _differs(study: Workspace, commit: str, name: str) -> bool | None:
    """None if this clone lacks the commit."""
    names = git(study.path, "diff", "--name-only", commit, "--", name, *_NOT_THE_AGENT)
    return None if names is None else bool(names)


def _hash(study: Workspace, name: str) -> str | None:
    whole, paths = sha256(), sorted(set(_listed(study.path, name, *_NOT_THE_AGENT)))
    for path in paths:
        body = path.read_bytes().replace(b"\r\n", b"\n")  # git changes these between systems
        place = Path(os.path.relpath(path, study.path)).as_posix()
        whole.update(os.fsencode(place) + sha256(body).digest())
    return whole.hexdigest()[:16] if paths else None


def _listed(folder: Path, *names: str, kinds: str = "-co") -> Iterator[Path]:
    """The files that git tracks (c) or would offer to (o), also in submodules."""
    options = kinds, "-z", "--exclude-standard", "--exclude=__pycache__"
    for name in filter(None, (git(folder, "ls-files", *options, "--", *names) or "").split("\0")):
        if (folder / name / ".git").exists():
            yield from _listed(folder / name, kinds=kinds)
        elif (folder / name).is_file():
            yield folder / name
