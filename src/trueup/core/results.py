"""What every result is built from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. `value` is NaN where the labels cannot support one."""

    value: float
    low: float
    high: float


class Rendered:
    """Base of results: they print as text, show in a notebook and turn into JSON."""

    renderer: ClassVar[Callable[["Rendered", str], str]]

    def __str__(self) -> str:
        return Rendered.renderer(self, "text")

    def _repr_html_(self) -> str:
        return Rendered.renderer(self, "notebook")

    def to_html(self) -> str:
        """One self-contained page."""
        return Rendered.renderer(self, "html")

    def to_json(self) -> str:
        """The result under its Python field names, with null for NaN."""
        return Rendered.renderer(self, "json")

    def to_markdown(self) -> str:
        return Rendered.renderer(self, "markdown")
