"""One entry under a study block's `predictors`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from wardhouse.spec.base import (
    Block,
    Code,
    Codes,
    Label,
    Share,
    Text,
    as_list,
    refuse_bare_decimals,
)
from wardhouse.spec.extract import Decimal

SET_KEYS = {"type", "column", "expression", "missing", "max_missing", "label", "dictionary"}


class Predictor(Block):
    type: Literal["numeric", "categorical", "codes", "measures"]
    column: Text | None = None
    expression: Text | None = None
    missing: Codes = Field(default_factory=list)
    if_missing: Code | None = None
    max_missing: Share | None = None
    range: tuple[float | None, float | None] | None = None
    decimal: Decimal | None = None
    at_limit: bool = False
    cuts: Annotated[list[float], BeforeValidator(as_list), Field(min_length=1)] | None = None
    labels: Annotated[list[Label], BeforeValidator(as_list)] | None = None
    levels: Annotated[dict[Code, Label], Field(min_length=1)] | None = None
    reference: Code | None = None
    label: Text | None = None
    unit: Text | None = None
    per: Annotated[float, Field(gt=0)] = 1
    dictionary: Text | None = None

    @property
    def is_set(self) -> bool:
        """Whether each patient has any number of features of it, and not one value."""
        return self.type in ("codes", "measures")

    @property
    def reads_numbers(self) -> bool:
        return self.type == "numeric" or self.cuts is not None

    @property
    def bands(self) -> list[str]:
        """The name of each band that `cuts` makes."""
        if self.labels or not self.cuts:
            return self.labels or []
        cuts = [f"{cut:.12g}" for cut in self.cuts]
        return [f"<{cuts[0]}", *(f"{a} to <{b}" for a, b in pairwise(cuts)), f">={cuts[-1]}"]

    @model_validator(mode="before")
    @classmethod
    def _codes_are_quoted(cls, block: Any) -> Any:
        has_codes = isinstance(block, dict) and block.get("type") in ("categorical", "codes")
        if has_codes and not block.get("cuts"):
            refuse_bare_decimals(block, "missing", "levels", "reference", "if_missing")
        return block

    @field_validator("levels", mode="before")
    @classmethod
    def _levels_may_be_a_list(cls, levels: Any) -> Any:
        if isinstance(levels, list) and not any(isinstance(code, dict | list) for code in levels):
            return {code: code for code in levels}
        return levels

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        if self.column and self.expression:
            raise ValueError("give `column` or `expression`, not both.")
        if self.is_set and (keys := self.model_dump(exclude_defaults=True).keys() - SET_KEYS):
            raise ValueError(f"`{min(keys)}` does not go with `type: {self.type}`.")
        if self.dictionary and not self.is_set:
            raise ValueError("`dictionary` needs `type: codes` or `measures`.")
        if self.type == "measures" and not all(map(is_number, self.missing)):
            raise ValueError("`missing` must list numbers for `type: measures`.")
        if self.type == "numeric":
            for key in ("cuts", "labels", "levels", "reference"):
                if getattr(self, key) is not None:
                    raise ValueError(f"`{key}` needs `type: categorical`.")
            if self.if_missing is not None and not is_number(self.if_missing):
                raise ValueError("`if_missing` must be a number for a numeric predictor.")
        elif self.per != 1:
            raise ValueError("`per` needs `type: numeric`.")
        if self.range and not self.reads_numbers:
            raise ValueError("`range` needs `type: numeric`, or `cuts`.")
        if self.at_limit and (self.expression or not self.reads_numbers):
            raise ValueError("`at_limit` needs a column, with `type: numeric` or `cuts`.")
        low, high = self.range or (None, None)
        if low is not None and high is not None and low > high:
            raise ValueError("`range` must give the lower limit first.")
        return self

    @model_validator(mode="after")
    def _bands_are_well_formed(self) -> Self:
        if self.cuts is None:
            if self.labels:
                raise ValueError(
                    "`labels` names the bands of `cuts`. To rename codes use `levels`."
                )
        elif self.levels:
            raise ValueError("give `cuts` or `levels`, not both.")
        elif any(a >= b for a, b in pairwise(self.cuts)):
            raise ValueError("`cuts` must increase.")
        elif len(self.bands) != len(self.cuts) + 1:
            raise ValueError(f"{len(self.cuts)} cuts need {len(self.cuts) + 1} `labels`.")
        return self


def is_number(code: bool | str) -> bool:
    try:
        return not isinstance(code, bool) and abs(float(code)) < float("inf")
    except ValueError:
        return False


def numbers_among(codes: Iterable[bool | str]) -> list[float]:
    return [float(code) for code in codes if is_number(code)]
