"""How the pages that loop over figures name, write and plot each one. Its unit decides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Protocol

from trueup.core.results import ABSENT, Estimate, FigureEstimate, QuestionWording, Unit
from trueup.core.scales import Scale
from trueup.report import plots
from trueup.report.blocks import Table
from trueup.report.format import (
    UNKNOWN,
    Formatted,
    capitalised,
    in_unit,
    money,
    money_span,
    percent,
    quoted,
    score_span,
)
from trueup.report.pages import ratings
from trueup.validation.compare.fields import Corrected
from trueup.validation.compare.paired import COST
from trueup.validation.engine.figures import MEANS, RATES, SCORE_ERRORS
from trueup.validation.engine.outcomes import Outcome, Score

_SIDE_BY_SIDE = 3  # figures that fit a terminal


class _Row(Protocol):
    def estimate(self, name: str) -> Estimate | None: ...


@dataclass(frozen=True)
class Style:
    name: str
    label: str  # in a sentence
    unit: Unit
    scale: Scale | None = None  # of a score
    currency: str = ""

    @classmethod
    def of(cls, name: str, figure: FigureEstimate, currency: str = "") -> "Style":
        return cls(name, figure.label, figure.unit, figure.scale, currency)

    @property
    def heading(self) -> str:
        return capitalised(self.label)

    @property
    def ticks(self) -> plots.Ticks:
        if self.unit == "money":
            return plots.money_ticks(self.currency)
        return plots.percent_ticks if self.unit == "share" else plots.plain_ticks

    def text(
        self, figure: float | Estimate, *, signed: bool = False, apart: Iterable[float] = ()
    ) -> Formatted:
        """`signed` is for a difference."""
        if self.unit == "money":
            return money(figure, self.currency, signed=signed, apart=apart)
        return in_unit(figure, self.unit, self.scale, signed=signed, apart=apart)

    def bounds(self, figure: Estimate, *, signed: bool = True) -> str:
        """A figure of which only the bounds are known."""
        if self.unit == "money":
            return money_span(figure, self.currency, signed=signed)
        if self.unit == "share" and signed:
            return f"{100 * figure.low:+.1f} to {100 * figure.high:+.1f} points"
        if self.unit == "share":
            return percent(figure)
        return score_span(figure, self.scale or Scale(0, 1))

    def estimate(self, row: _Row) -> Estimate:
        return row.estimate(self.name) or ABSENT

    def cell(self, row: _Row, *, signed: bool = False) -> str:
        if (figure := row.estimate(self.name)) is None:
            return UNKNOWN
        if self.unit == "money" and isnan(figure.value):  # a price is a range
            return self.bounds(figure, signed=signed)
        return self.text(figure, signed=signed or self.name == "bias")


def _as_rate(errors: Estimate, row: Corrected) -> bool:
    """Whether the error rate only says the rate again: as it is, or counted from the other end."""
    rate = (row.rate or ABSENT).value
    return isnan(errors.value) or any(abs(errors.value - x) < 1e-9 for x in (rate, 1 - rate, -rate))


class _AboutQuestion(Protocol):
    @property
    def positive(self) -> tuple[str, ...]: ...
    @property
    def unit(self) -> str | None: ...
    @property
    def scale(self) -> Scale | None: ...


class Styles(dict[str, Style]):
    """By name, for a result and its `rows`. `further` are the figures that have no field."""

    def __init__(
        self,
        result: _AboutQuestion,
        rows: Iterable[Corrected],
        wording: QuestionWording | None = None,
    ) -> None:
        currency, named = result.unit or "", wording and wording.figure
        for figure in (*RATES, *MEANS, *SCORE_ERRORS):
            self[figure.name] = Style(figure.name, figure.label, figure.unit, result.scale)
        self[COST] = self["cost"] = Style(COST, "cost per 1,000", "money", currency=currency)
        self["rate"] = replace(self["rate"], label=named or f"rate of {quoted(result.positive)}")
        mean = "mean answer" if result.positive else named or "mean score"
        self["mean"] = replace(self["mean"], label=mean)
        found = [(name, each, row) for row in rows for name, each in row.figures.items()]
        self.update({name: Style.of(name, each, currency) for name, each, _ in found})
        new = (name for name, each, row in found if name != "error_rate" or not _as_rate(each, row))
        self.further = [self[name] for name in dict.fromkeys(new)]
        kind = Outcome if result.positive else Score
        self.main, self.raw, self.cost = self[kind.main], self[kind.raw], self[COST]
        if earned := self.get("points"):
            self.further.remove(earned)
            self.main, self.raw = earned, replace(earned, name="raw_points")
            self[self.raw.name] = self.raw
        self.judge = [self[name] for name in kind.judge]

    def further_tables(
        self,
        rows: Sequence[tuple[str, Corrected]],
        title: str = "Further figures",
        *,
        signed: bool = False,
    ) -> Iterator[Table]:
        named = title.replace("Further figures", "Ratings")
        yield from ratings.tables([(name, row.figures) for name, row in rows], named, signed=signed)
        further = [style for style in self.further if not ratings.is_rated(style.name)]
        for start in range(0, len(further), _SIDE_BY_SIDE):
            own = further[start : start + _SIDE_BY_SIDE]
            cells = [[name, *(s.cell(row, signed=signed) for s in own)] for name, row in rows]
            yield Table(["", *(style.heading for style in own)], cells, "" if start else title)
