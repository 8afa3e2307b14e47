"""Writing a result's HTML page."""

from pathlib import Path

from trueup.core.results import Rendered
from trueup.data.drafts import write_text


def write_page(result: Rendered, path: Path) -> None:
    write_text(path, result.to_html())
