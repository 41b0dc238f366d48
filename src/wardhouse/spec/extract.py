"""`meta.extract`: how to read a file, where the file itself does not say."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from wardhouse.spec.base import Block, Text, Texts

Decimal = Literal[".", ","]


class Extract(Block):
    path: Text | None = None
    skip: Annotated[int, Field(ge=0)] | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    decimal: Decimal | None = None
    dates: Text | None = None
    missing: Texts = Field(default_factory=list)

    @field_validator("dates")
    @classmethod
    def _is_an_order_or_a_format(cls, dates: str | None) -> str | None:
        if dates and dates not in ("day_first", "month_first"):
            try:
                datetime.strptime(datetime(2025, 12, 31).strftime(dates), dates)
                is_format = "%" in dates
            except (ValueError, re.error):
                is_format = False
            if not is_format:
                raise ValueError(
                    'expected `day_first`, `month_first` or a format such as "%d/%m/%y".'
                )
        return dates

    @classmethod
    def of(cls, meta: dict[str, Any]) -> Self:
        """The settings in a node's meta. `extract: true`, or no such key, means the defaults."""
        block = meta.get("extract", True)
        return cls.parse({} if block is True else block, "extract")
