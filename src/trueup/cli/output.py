"""Results go to stdout, and all else to stderr."""

import sys
from pathlib import Path

from trueup.core.results import Rendered


def emit(result: Rendered, as_json: bool, html: Path | None = None) -> None:
    """Print a result and, if asked, write its page."""
    if html is not None:
        from trueup.study.outputs import write_page

        write_page(result, html)
    if as_json:
        print(result.to_json())
    else:
        from rich.console import Console

        from trueup.report import show

        show(result, Console())
    if html is not None:
        say(f"Wrote {html}")


def say(text: str) -> None:
    from trueup.report.renderers.controls import visible

    print(visible(text), file=sys.stderr, flush=True)
