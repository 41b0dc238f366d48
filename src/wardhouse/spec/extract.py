"""`meta.extract`: how to read a file, where the file itself does not say."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from wardhouse.spec.base import Block, Text

Decimal = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]


class Extract(Block):
    path: Text | None = None
    skip: Annotated[int, Field(ge=0)] | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    decimal: Decimal | None = None
    dates: DateOrder | None = None

    @classmethod
    def of(cls, meta: dict[str, Any]) -> Self:
        """The settings in a node's meta. `extract: true`, or no such key, means the defaults."""
        block = meta.get("extract", True)
        return cls.parse({} if block is True else block, "extract")
