"""Checking what users write in settings, with errors in their terms."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from trueup.core.errors import InputError, suggest
from trueup.core.numbers import number

T = TypeVar("T")


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, list | Mapping | None) else str(value)


Text = Annotated[str, BeforeValidator(_text)]
Amount = Annotated[float, BeforeValidator(lambda v: number(v) if isinstance(v, str) else v)]
Many = Annotated[
    tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple | set) else [v])
]


class Shape(BaseModel):
    """A table of settings that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return given

    @classmethod
    def parse(cls, given: object, origin: str) -> Self:
        """Check `given`; `origin` names the file or argument in any error."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            steps = (f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in first["loc"])
            place = "".join(steps).lstrip(".")
            cause = first["msg"].removeprefix("Value error, ").replace("tuple", "list")
            cause = "is missing: add it" if first["type"] == "missing" else cause
            raise InputError(": ".join(filter(None, (origin, place, cause)))) from None
