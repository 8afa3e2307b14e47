"""A study's folder: its settings and its store, which every step works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path

from trueup.core.errors import InputError, TrueupError, suggest
from trueup.core.questions import Question
from trueup.data.files import read_text
from trueup.data.store import Store
from trueup.data.store.items import Run
from trueup.study.settings import FILE, Settings

StrPath = str | PathLike[str]


class Workspace:
    def __init__(self, path: StrPath = ".") -> None:
        self.path = Path(path).absolute()
        self.private = self.path / ".trueup"
        self.cache = self.private / "cache"
        if not (self.path / FILE).is_file():
            raise InputError(
                f"{self.path} is not a study: it has no {FILE}. "
                "Go to a study's folder, or make one with `trueup init DIR`."
            )
        self._loaded = self._load()

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _load(self) -> tuple[bytes, Settings]:
        file = self.path / FILE
        return file.read_bytes(), Settings.from_toml(read_text(file), file)

    @property
    def settings(self) -> Settings:
        """As the file now stands, so that an edit made beside a notebook takes effect."""
        if self._loaded[0] != (self.path / FILE).read_bytes():
            self._loaded = self._load()
        return self._loaded[1]

    @cached_property
    def store(self) -> Store:
        self.private.mkdir(exist_ok=True)
        return Store(self.private / "store.sqlite")

    def run(self, name: str | None = None) -> Run:
        """The run of that name, or else the latest."""
        runs = {run.name: run for run in self.store.items.runs()}
        if not runs:
            raise InputError("The study has no items yet. Add some with `trueup add FILE`.")
        if name is not None and name not in runs:
            raise InputError(f"There is no run {name!r}. {suggest(name, runs)}")
        return runs[list(runs)[-1] if name is None else name]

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
        """Keep a second command out of a step that would pay or upload twice."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.private / f"{step}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise TrueupError(
                f"Another `trueup {step}` is at work on this study. Run this again when it ends."
            ) from None
        try:
            yield
        finally:
            lock.release()
