"""The shape of a cost matrix: the same in trueup.toml, a --costs file and a Python mapping."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from trueup.core.questions import fold
from trueup.core.shapes import Amount, Many, Shape, Text

Price = Annotated[Amount, Field(ge=0)]


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f'{value:g} is not a share from 0 to 1: write 40% as 0.4 or "40%"')
    return value


Share = Annotated[Amount, AfterValidator(_share)]


class Cell(Shape):
    """One kind of mistake, with a price or, if it is forbidden, a limit on its rate."""

    truth: Many[Text] = Field(min_length=1)
    decision: Many[Text] = ()  # empty: whatever the agent decided
    where: dict[str, Many[Text]] = Field(default_factory=dict)  # column -> values it applies to
    cost: Many[Price] = Field(default=(), max_length=2)  # a number, or a range
    per: str | None = None  # a column that multiplies the cost
    caught: Share = 0  # the chance that the mistake is caught first...
    caught_cost: Price = 0  # ...and its flat cost then
    limit: Share | None = None  # the largest share of all items that may fall in this cell
    name: str = ""
    absorbed_by: str = ""
    source: str = ""

    @model_validator(mode="after")
    def _priced_or_limited(self) -> Self:
        if bool(self.cost) == (self.limit is not None):
            raise ValueError("give a cell either a `cost` or a `limit`")
        if self.cost != tuple(sorted(self.cost)):
            raise ValueError("write a cost range as [low, high]")
        if self.limit is not None and (self.per or self.caught or self.caught_cost):
            raise ValueError("a cell with a `limit` has no price: drop `per` and `caught`")
        if self.caught_cost and not self.caught:
            raise ValueError("`caught_cost` needs `caught`, the chance of catching the mistake")
        return self


class Costs(Shape):
    """What the agent's mistakes cost. A known decision costs nothing where no cell applies."""

    unit: str = "USD"
    decision: str | None = None  # the column that holds the agent's decision
    positive: Many[Text] = ()  # the decisions that say positive, where they are not answers
    free: Many[Text] = ()  # decisions that never cost anything, and so have no cell
    cell: tuple[Cell, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _decisions_have_a_column(self) -> Self:
        if self.decision is None and any(cell.decision for cell in self.cell):
            raise ValueError('a cell names a decision, so set `decision = "COLUMN"` for the costs')
        for key, named in (("positive", self.positive), ("free", self.free)):
            if self.decision is None and named:
                raise ValueError(f'`{key}` names decisions, so set `decision = "COLUMN"` too')
        in_cells = {fold(name) for cell in self.cell for name in cell.decision}
        if both := [name for name in self.free if fold(name) in in_cells]:
            raise ValueError(f"the decision {both[0]!r} is `free` and has a cell: keep one of them")
        return self

    @property
    def columns(self) -> list[str]:
        """The item columns that pricing reads."""
        named = [self.decision, *(name for cell in self.cell for name in (cell.per, *cell.where))]
        return list(dict.fromkeys(filter(None, named)))
