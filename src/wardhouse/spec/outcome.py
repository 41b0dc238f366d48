"""A study block's `outcome`, and the units that its time may have."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from wardhouse.names import words_of
from wardhouse.spec.base import (
    MAX_HORIZON,
    Block,
    Code,
    Codes,
    Text,
    as_list,
    refuse_bare_decimals,
)

TOLERANCE = 0.02  # a month of 30 or 31 days is within this of the average one
DAYS_IN = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}


UNIT_WORDS = {
    "hours": r"hours?\b|\bhrs?\b",
    "weeks": r"weeks?\b|\bwks?\b",
    "months": r"months?\b|\b(mos?|mths?)\b",
    "years": r"years?\b|\byrs?\b",
    "days": r"days?\b",
}


def time_unit_in(name: str) -> str | None:
    """The unit that a column's name gives, as `os_months` does."""
    words = re.sub(
        r"\d+ ?[a-z]+", "", " ".join(words_of(name))
    )  # not that of `days_to_5_year_visit`
    return next((unit for unit, pattern in UNIT_WORDS.items() if re.search(pattern, words)), None)


class Expression(Block):
    expression: Text


class Outcome(Block):
    column: Text | None = None
    event: Codes = Field(default_factory=list)
    no_event: Annotated[list[Code | None], BeforeValidator(as_list)] = Field(default_factory=list)
    missing: Codes = Field(default_factory=list)
    expression: Text | None = None
    time: Text | None = None
    time_unit: Literal["hours", "days", "weeks", "months", "years"] = "days"
    entry: Text | None = None
    within: Annotated[float, Field(gt=0)] | None = None
    competing: Expression | Codes = Field(default_factory=list)
    known_when: Text | None = None
    at: Text | None = None
    treated: Text | None = None
    label: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _codes_are_quoted(cls, block: Any) -> Any:
        if isinstance(block, dict):
            refuse_bare_decimals(block, "event", "no_event", "missing", "competing")
        return block

    @field_validator("time", "entry", mode="before")
    @classmethod
    def _time_may_name_its_kind(cls, time: Any) -> Any:
        if isinstance(time, dict) and list(time) in (["column"], ["expression"]):
            return next(iter(time.values()))
        return time

    @field_validator("competing", mode="plain")
    @classmethod
    def _codes_or_expression(cls, competing: Any) -> Any:
        if not isinstance(competing, dict):
            return [code if isinstance(code, bool) else str(code) for code in as_list(competing)]
        if list(competing) != ["expression"]:
            raise ValueError("expected a list of codes, or `{expression: ...}`.")
        return Expression(**competing)

    @property
    def competing_codes(self) -> list[bool | str]:
        return self.competing if isinstance(self.competing, list) else []

    @property
    def within_days(self) -> int | None:
        """The horizon that `within` stands for."""
        return round(self.within * DAYS_IN[self.time_unit]) if self.within else None

    @model_validator(mode="after")
    def _has_one_definition(self) -> Self:
        if bool(self.column) == bool(self.expression):
            raise ValueError("give `column` with `event`, or a true/false `expression`.")
        if self.column and not self.event:
            raise ValueError("`event` must list the values of `column` that mean the event.")
        if self.expression and (
            self.event or self.no_event or self.missing or self.competing_codes
        ):
            raise ValueError("lists of codes go with `column`, not with `expression`.")
        if self.competing and not self.time:
            raise ValueError("`competing` needs `time`.")
        if self.time_unit != "days" and not self.time:
            raise ValueError("`time_unit` needs `time`.")
        if (self.within or self.entry) and not self.time:
            raise ValueError(f"`{'within' if self.within else 'entry'}` needs `time`.")
        days = (self.within or 0) * DAYS_IN[self.time_unit]
        if abs(days - round(days)) > TOLERANCE * days or days > MAX_HORIZON:
            raise ValueError(
                f"`within` must be a whole number of days, up to {MAX_HORIZON:,}, and is {days:.4g}."
            )
        return self
