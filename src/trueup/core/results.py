"""What every result is built from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from trueup.core.scales import Scale

LEVEL = 0.95
Unit = Literal["share", "score", "money", "number", "rating"]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. `value` is NaN where the labels cannot support one."""

    value: float
    low: float
    high: float

    def complement(self) -> Estimate:
        """One minus a share, such as an error rate from an accuracy."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def times(self, factor: float) -> Estimate:
        low, high = sorted((self.low * factor, self.high * factor))
        return Estimate(self.value * factor, low, high)


@dataclass(frozen=True)
class FigureEstimate(Estimate):
    """An estimate that says what it is of. A result's `figures` holds those that have no field.

    Attributes:
        label: its name in a sentence.
        scale: of a score.
    """

    label: str
    unit: Unit
    scale: Scale | None = None


# A figure that has no meaning for a question, such as a score's TPR. It is null in JSON, and
# has no row in a frame.
ABSENT = Estimate(*[float("nan")] * 3)


@dataclass(frozen=True)
class QuestionWording:
    """What a study's settings say about a question, for its pages.

    Attributes:
        figure: the name of its rate, such as "over-refusal rate".
        failing: the true answers that mean the agent erred.
    """

    ask: str = ""
    figure: str | None = None
    failing: tuple[str, ...] = ()


@dataclass(frozen=True)
class About:
    """Where a study's result comes from. It heads the result's page.

    Attributes:
        date: on which the result was made, as YYYY-MM-DD.
        labels: stored for these questions and runs.
        simulated: of `labels`.
    """

    study: str
    questions: dict[str, QuestionWording]
    runs: tuple[str, ...]
    date: str
    labels: int
    simulated: int


@dataclass(frozen=True)
class Rendered:
    """Base of results: they print as text, show in a notebook and turn into JSON or a frame."""

    about: About | None = field(default=None, kw_only=True, repr=False, compare=False)
    renderer: ClassVar[Callable[[Rendered, str], Any]]

    def __str__(self) -> str:
        return str(Rendered.renderer(self, "text"))

    def _repr_html_(self) -> str:
        return str(Rendered.renderer(self, "notebook"))

    def to_html(self) -> str:
        """One self-contained page."""
        return str(Rendered.renderer(self, "html"))

    def to_json(self) -> str:
        """The result under its Python field names, with null for NaN."""
        return str(Rendered.renderer(self, "json"))

    def to_markdown(self) -> str:
        return str(Rendered.renderer(self, "markdown"))

    def to_frame(self) -> pd.DataFrame:
        """One row for each figure, with the columns `figure`, `value`, `low` and `high`.

        The columns before them say what the figure is of, such as its question or segment.
        `low` and `high` are NaN for a number that has no interval, such as a count.
        """
        return cast("pd.DataFrame", Rendered.renderer(self, "frame"))

    def plot(self) -> Figure:
        """The page's plots as one matplotlib figure."""
        return cast("Figure", Rendered.renderer(self, "figure"))
