"""A judge that is a Python function. Its file is imported only when it grades."""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from trueup.core.errors import InputError, suggest
from trueup.core.questions import Question, digest, yes_or_no
from trueup.core.records import Verdict
from trueup.data import images
from trueup.data.contents import shown_columns
from trueup.data.transcripts import turns
from trueup.judges import source_code
from trueup.judges.failures import TIMED_OUT, without_secrets
from trueup.judges.judge import Judge
from trueup.judges.request import TIMEOUT, Request
from trueup.judges.time_limit import TimedOut, limited

Function = Callable[[dict[str, Any]], Any]
PASSED = "python:"  # starts the `model` of a callable, which trueup.toml does not know
_EXCERPT = 300


def is_function(model: str) -> bool:
    """Whether a stored judge was a Python function, whose own spend trueup cannot know."""
    return model.startswith(PASSED) or ".py:" in model


@dataclass(frozen=True)
class Grader(Judge):
    """Its `model` is the function's name, and its `prompt` the source. Of `options`, it uses only
    `timeout`."""

    files: Mapping[Path, str] = field(default_factory=dict)  # its own, then those that it imports
    function: Function | None = None

    @classmethod
    def from_file(
        cls,
        question: Question,
        show: Sequence[str],
        name: str,
        folder: Path,
        options: Mapping[str, Any] | None = None,
    ) -> Self:
        """`name` is as in "grader.py:grade"."""
        path = folder / name.rpartition(":")[0]
        if not (files := source_code.of_file(path)):
            hint = suggest(path.name, [file.name for file in path.parent.glob("*.py")])
            raise InputError(f"`function` is {name!r}, but there is no file {path}. {hint}")
        source = "\n".join(files.values())
        return cls(question, name, source, show, options=options or {}, files=files)

    @classmethod
    def from_callable(
        cls,
        question: Question,
        show: Sequence[str],
        name: str,
        function: Function,
        options: Mapping[str, Any] | None = None,
    ) -> Self:
        source = source_code.of_callable(function)
        return cls(question, PASSED + name, source, show, options=options or {}, function=function)

    @cached_property
    def fingerprint(self) -> str:
        name = self.model.rpartition(":")[2]
        question = self.question
        sides = [question.sides] if question.pair and question.sides != question.answers[:2] else []
        return digest("function", name, self.prompt, question.wording, list(self.show), *sides)

    @cached_property
    def request(self) -> Request:
        raise InputError(f"{self.model} is a Python function. This needs a judge with a `model`.")

    def item(self, record: Mapping[str, Any], *, swapped: bool = False) -> dict[str, Any]:
        """What the function gets: a copy of the shown columns, with each image as a data URI."""
        for turn in turns(record, set(images.stored(record, "columns")) & set(self.show)):
            if cause := next((each.cause for each in turn.attachments if each.cause), None):
                raise images.Unusable(cause)
        item = shown_columns(record, self.show)
        if swapped:
            first, second = self.question.pair
            item[first], item[second] = item[second], item[first]
        return item

    def verdict(self, returned: object) -> Verdict:
        value, reason = returned, None
        if isinstance(returned, tuple | list) and len(returned) == 2:
            value, reason = returned
        answer = self._answer(value)
        if answer is None or self._answer(reason) not in (None, answer):  # or two answers
            said = without_secrets(f"It returned {returned!r}.")[:_EXCERPT]
            return Verdict(None, said, cause="answer not allowed")
        return Verdict(answer, without_secrets("" if reason is None else str(reason)))

    def _answer(self, value: object) -> str | None:
        question = self.question
        if type(value).__name__ != "bool":  # NumPy's has that name too
            return question.match(value)
        # True is yes, but not the 1 of a rating.
        meant = {yes_or_no(answer): answer for answer in question.answers}
        rating = sum(answer.isdigit() for answer in question.answers) > 2
        return meant.get(bool(value)) if {True, False} <= meant.keys() and not rating else None

    def failure(self, error: BaseException) -> Verdict:
        """The cause is shared, so it leaves out the message, which may quote the item."""
        if isinstance(error, TimedOut):
            return Verdict(None, str(error), cause=TIMED_OUT)
        own = {str(file) for file in self.files}
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in own]
        place = f" in {Path(frames[-1].filename).name}, line {frames[-1].lineno}" if frames else ""
        name = type(error).__name__
        return Verdict(None, without_secrets(f"{name}: {error}")[:_EXCERPT], cause=name + place)

    @contextmanager
    def loaded(self) -> Iterator[Function]:
        """The function, from the very text that the fingerprint names."""
        seconds = float(self.options.get("timeout", TIMEOUT))
        if self.function:
            yield limited(self.function, seconds)
            return
        path, *helpers = self.files
        module = ModuleType(f"trueup_grader_{self.fingerprint}")
        module.__file__ = str(path)
        # An earlier version of a helper may be loaded already, or compiled within this second.
        stale = set(map(str, helpers))
        for name, other in list(sys.modules.items()) if helpers else ():
            if getattr(other, "__dict__", {}).get("__file__") in stale:
                del sys.modules[name]
        invalidate_caches()
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        sys.path.insert(0, str(path.parent))
        sys.modules[module.__name__] = module
        try:
            yield limited(self._import(path, module), seconds)
        finally:
            sys.dont_write_bytecode = before
            sys.path.remove(str(path.parent))
            sys.modules.pop(module.__name__, None)

    def _import(self, path: Path, module: ModuleType) -> Function:
        try:
            exec(compile(self.files[path], str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            failed = self.failure(error)
            place = str(failed.cause).removeprefix(type(error).__name__)
            missing = isinstance(error, ModuleNotFoundError)
            fix = "Install it where trueup is installed" if missing else "Fix that"
            raise InputError(
                f"cannot import {path}: {failed.reason}{place}. {fix}, and judge again."
            ) from None
        name = self.model.rpartition(":")[2]
        function: Function | None = getattr(module, name, None)
        if not callable(function):
            known = [key for key, value in vars(module).items() if callable(value)]
            raise InputError(f"{path} has no function {name!r}. {suggest(name, known)}")
        return function
