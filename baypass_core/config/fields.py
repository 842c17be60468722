"""Kinds of value that several keys take."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from baypass_core.names import repeated

Item = TypeVar("Item")


def _listed(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Item]) -> list[Item]:
    if twice := repeated(map(str, values)):
        raise ValueError(f"{twice[0]} is listed twice")
    return values


OneOrMore = Annotated[list[Item], BeforeValidator(_listed), AfterValidator(_distinct)]
Share = Annotated[float, Field(ge=0, le=1)]
MinorFrequency = Annotated[float, Field(ge=0, le=0.5)]
Count = Annotated[int, Field(ge=1, strict=True)]


class Section(BaseModel):
    # YAML reads a population called 1791 or a contig called 2 as a number.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def _increasing(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the lower limit must come first")
    return pair


Positive = Annotated[float, Field(gt=0, le=1e6)]
Interval = Annotated[tuple[float, float], AfterValidator(_increasing)]
# These end up in job scripts.
SiteName = Annotated[str, Field(pattern=r"^\w[\w.,:@+-]*$")]
