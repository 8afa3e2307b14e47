"""Declaring a command's options. The command gets only those that the user typed, as keywords, so
it can pass them on to the library, whose defaults then apply."""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from copy import copy
from inspect import Parameter, Signature, signature
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from typer import Argument, Exit, Option
from typer.models import OptionInfo

from trueup.cli.output import emit
from trueup.core.results import Rendered

if TYPE_CHECKING:
    from trueup.study.workspace import Workspace

Command = Callable[..., Rendered | None]
_SINGULAR = {"answers": "answer", "decisions": "decision"}  # each takes one value at a time
_RENAMED = _SINGULAR | {"from_file": "from"}
_RUNNING: ContextVar[tuple[str, ExitStack]] = ContextVar("the command, and what ends with it")


class Declared(NamedTuple):
    kind: Any
    info: Any  # Typer's


def option(kind: Any, metavar: str | None, help: str, default: Any = None, **more: Any) -> Declared:
    return Declared(kind, Option(default, metavar=metavar, help=help, **more))


def flag(help: str) -> Declared:
    return option(bool, None, help, False)


def argument(kind: Any, help: str | None = None, default: Any = ..., **more: Any) -> Declared:
    """It is required unless it has a `default`."""
    return Declared(kind, Argument(default, help=help, **more))


def spelled(name: str) -> str:
    """A keyword, as an option."""
    return f"--{_RENAMED.get(name, name).replace('_', '-')}"


def command(**declared: Declared) -> Callable[[Command], Callable[..., None]]:
    """A result that the function returns is printed, as --json and --html say.

    Its `exit_code`, if it has one, is the command's. A function that has more to do after printing
    names `json` and `html` among its parameters, and prints.
    """

    def declare(function: Command) -> Callable[..., None]:
        own = signature(function)
        prints = own.return_annotation is not None or "json" in own.parameters
        options = declared | {"json": flag("Write only JSON to stdout.")} if prints else declared
        passed = [n for n in options if n in own.parameters or n not in ("json", "html")]

        def run(**values: Any) -> None:
            with ExitStack() as stack:
                _RUNNING.set((function.__name__, stack))
                result = function(**{n: values[n] for n in passed if _is_typed(values[n])})
            if result is not None:
                emit(result, values["json"], values.get("html"))
                raise Exit(getattr(result, "exit_code", 0))

        run.__name__, run.__doc__ = function.__name__, function.__doc__
        parameters = [_parameter(name, each) for name, each in options.items()]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {}
        return run

    return declare


def study_command(function: str, help: str, /, **declared: Declared) -> Callable[..., None]:
    """A command that only calls "MODULE:FUNCTION" on the study. It is imported when it runs."""

    def call(**options: Any) -> Any:
        return resolve_name(function)(here(), **options)

    call.__name__, call.__doc__ = function.partition(":")[2], help
    return command(**declared)(call)


def here() -> "Workspace":
    """The study in the working folder, for the command that is running."""
    from trueup.study.steps import step
    from trueup.study.workspace import Workspace

    study, (name, stack) = Workspace(), _RUNNING.get()
    stack.enter_context(step(study, name))
    return study


def _is_typed(value: object) -> bool:
    return value is not False and value not in (None, [])


def _parameter(name: str, declared: Declared) -> Parameter:
    if isinstance(info := copy(declared.info), OptionInfo):
        info.param_decls = (spelled(name),)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=info, annotation=declared.kind)
