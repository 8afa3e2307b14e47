"""The renderings. Each loads its own libraries, and only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError, suggest
from trueup.report.pages import describe

if TYPE_CHECKING:
    from rich.console import Console

FORMS = ("text", "markdown", "json", "html", "notebook", "frame", "figure")


def render(result: object, form: str) -> Any:
    """A result in one of FORMS. All are strings but "frame" and "figure"."""
    match form:
        case "json":
            from trueup.report.renderers.json import to_json

            return to_json(result)
        case "text":
            from trueup.report.renderers.terminal import to_text

            return to_text(describe(result))
        case "markdown":
            from trueup.report.renderers.markdown import to_markdown

            return to_markdown(describe(result))
        case "html" | "notebook":
            from trueup.report.renderers.html import to_html

            return to_html(describe(result, page=form == "html"), page=form == "html")
        case "frame":
            from trueup.report.renderers.frame import to_frame

            return to_frame(result)
        case "figure":
            from trueup.report.renderers.figure import to_figure

            return to_figure(result, describe(result))
    raise InputError(f"there is no form {form!r}. {suggest(form, FORMS)}")


def show(result: object, console: Console, *, full: bool = False) -> None:
    """Print a result's summary or, with `full`, all of it but the plots."""
    from trueup.report.renderers.terminal import print_blocks

    print_blocks(describe(result), console, full=full)
