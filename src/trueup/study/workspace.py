"""A study's folder: its settings and its store, which every step works on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path

from trueup.core.errors import InputError, TrueupError, suggest
from trueup.core.questions import Question
from trueup.core.run_names import range_name, select_runs
from trueup.data import gitignore
from trueup.data.files import read_text
from trueup.data.record import changes
from trueup.data.store import Store
from trueup.data.store.database import is_read_only
from trueup.data.store.items import Run
from trueup.study.settings import FILE, Settings

StrPath = str | PathLike[str]
PRIVATE = ".trueup"
_STORE = "store.sqlite"


class Pool(Run):
    """Several runs, named by one pattern. Records and tables read it as they read a run."""

    runs: tuple[Run, ...]

    @classmethod
    def of(cls, runs: Sequence[Run], name: str | None = None) -> Run:
        """The runs as one or, if there is just one, that run."""
        if len(runs) == 1:
            return runs[0]
        name = name or range_name([run.name for run in runs])
        pool = cls(0, name, sum(run.items for run in runs), runs[-1].added)
        pool.runs = tuple(runs)
        return pool

    @property
    def key(self) -> int:
        """The store knows only single runs, so it must never be asked about a pool."""
        raise self.too_many()

    def too_many(self) -> InputError:
        return InputError(
            f"{self.name!r} names {len(self.runs)} runs, but this takes one, such as "
            f"{self.runs[-1].name!r}."
        )


def runs_in(run: Run) -> tuple[Run, ...]:
    """A pool's runs, or the run itself."""
    return run.runs if isinstance(run, Pool) else (run,)


class Workspace:
    def __init__(self, path: StrPath | None = None) -> None:
        """The study in `path`; by default, in the working folder or the nearest one above it."""
        start = Path(path or ".").absolute()
        folders = [start, *start.parents] if path is None else [start]
        found = next((folder for folder in folders if (folder / FILE).is_file()), None)
        if found is None:
            raise InputError(
                f"{start} is not a study: it has no {FILE}. "
                "Go to a study's folder, or make one with `trueup init DIR`."
            )
        self.path = found
        self.cache = self.path / PRIVATE / "cache"
        self.read_only = is_read_only(self.path / PRIVATE / _STORE)
        self._loaded = self._load()

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _load(self) -> tuple[bytes, Settings]:
        file = self.path / FILE
        return file.read_bytes(), Settings.from_toml(read_text(file), file)

    @property
    def settings(self) -> Settings:
        """As the file now stands, so that an open notebook sees an edit."""
        if self._loaded[0] != (self.path / FILE).read_bytes():
            self._loaded = self._load()
        return self._loaded[1]

    @cached_property
    def private(self) -> Path:
        """The folder of the store, the cache and credentials. It is made on first use."""
        folder = self.path / PRIVATE
        if not self.read_only:
            folder.mkdir(exist_ok=True)
            # Earlier versions wrote no rule, here or for their report.
            if not (folder / ".gitignore").exists() and (self.path / "report.html").exists():
                gitignore.ignore_file(self.path / "report.html")
            gitignore.ignore_folder(folder)
        return folder

    @cached_property
    def store(self) -> Store:
        return Store(self.private / _STORE)

    def runs(self, name: str | None = None) -> list[Run]:
        """The runs that a name, `w1..w5` or `sys-*` stands for, oldest first; or the latest."""
        runs = {run.name: run for run in self.store.items.runs()}
        if not runs and changes.unmerged(self.path, self.store):
            raise InputError("The study's items are still only in record/. Run `trueup sync`.")
        if not runs and self.store.sharing.names():
            raise InputError(
                "The study has no items here. Add some with `trueup add FILE`, or bring some "
                "back: `trueup remove --undo` or, from other branches, `trueup sync --restore`."
            )
        if not runs:
            raise InputError("The study has no items yet. Add some with `trueup add FILE`.")
        names = list(runs)[-1:] if name is None else select_runs(str(name), list(runs))
        return [runs[each] for each in names]

    def pool(self, name: str | None = None) -> Run:
        """As `runs`, taken together."""
        return Pool.of(self.runs(name), name)

    def run(self, name: str | None = None) -> Run:
        """The run of that name, or else the latest."""
        if isinstance(found := self.pool(name), Pool):
            raise found.too_many()
        return found

    def questions(self, name: str | None = None) -> list[Question]:
        """The question of that name, or else all of them."""
        known = self.settings.questions
        if name is not None and name not in known:
            raise InputError(f"There is no question {name!r}. {suggest(name, known)}")
        return [given.question(key) for key, given in known.items() if name in (None, key)]

    def question(self, name: str | None = None) -> Question:
        """The question of that name, or else the only one."""
        first, *others = self.questions(name)
        if others:
            known = ", ".join(self.settings.questions)
            raise InputError(f"The study has several questions: give --question ({known}).")
        return first

    @contextmanager
    def alone(self, step: str) -> Iterator[None]:
        """Lock a step that would pay or upload twice if two commands ran it at once."""
        from filelock import FileLock, Timeout

        if self.read_only:
            raise TrueupError(f"{self.path} is read-only. Run `trueup {step}` on a writable copy.")
        lock = FileLock(self.private / f"{step}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise TrueupError(
                f"Another `trueup {step}` is running on this study. Run this again when it ends."
            ) from None
        try:
            yield
        finally:
            lock.release()
