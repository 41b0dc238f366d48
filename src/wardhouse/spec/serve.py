"""The `serve` block: which model makes the ward's list, and how that list is to be used."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from wardhouse.spec.base import Block, Probability, Text

QUIET_HOURS = 12


class Flag(Block):
    risk: Probability | None = None
    top: Annotated[int, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if (self.risk is None) == (self.top is None):
            raise ValueError("give `risk` or `top`, as in `{risk: 0.2}` or `{top: 10}`.")
        return self


class Serve(Block):
    model: Text | None = None
    version: Annotated[int, Field(ge=1)] | None = None
    approved_by: Text | None = None
    horizon: Annotated[int, Field(ge=1)] | None = None
    max_age_days: Annotated[int, Field(ge=1)] | None = None
    flag: Flag | None = None
    silent: bool = False
    control_share: Annotated[float, Field(ge=0, lt=1)] | None = None
    quiet_hours: Annotated[float, Field(ge=0, le=100_000)] = QUIET_HOURS

    @model_validator(mode="after")
    def _names_what_is_approved(self) -> Self:
        if not self.model and (
            self.version or self.approved_by or not self.model_fields_set - {"model"}
        ):
            raise ValueError("`model` must name the model to serve.")
        return self
