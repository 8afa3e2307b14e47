"""Writing a result's HTML page."""

from pathlib import Path

from trueup.core.results import Rendered
from trueup.data.text import naming


def write_page(result: Rendered, path: Path) -> None:
    page = result.to_html()
    with naming(path):
        path.write_text(page, encoding="utf-8")
