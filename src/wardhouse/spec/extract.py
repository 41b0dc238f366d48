"""`meta.extract`: where the data is, and how to read it where it does not say itself."""

import codecs
import re
import zoneinfo
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wardhouse import environment
from wardhouse.spec.base import Text, Texts
from wardhouse.spec.servers import OnServer

Decimal = Literal[".", ","]


class Extract(OnServer):
    path: Text | None = None
    query: Text | None = None
    skip: Annotated[int, Field(ge=0)] | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    notes: Literal["skip", "read"] | None = None
    decimal: Decimal | None = None
    dates: Text | None = None
    latest_year: dict[Text, Annotated[int, Field(ge=1900, le=2200)]] = Field(default_factory=dict)
    time_zone: Text | None = None
    missing: Texts = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.server) != bool(self.query) or (self.server and self.path):
            raise ValueError("give a file's `path`, or else `postgres` or `odbc` with a `query`.")
        return self

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            codecs.lookup(encoding or "utf-8")
        except LookupError:
            raise ValueError("expected a name such as `cp1252`, `cp1251` or `utf-8`.") from None
        return encoding

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        if zone and zone not in zoneinfo.available_timezones():
            raise ValueError("expected a name such as `Europe/London` or `America/Chicago`.")
        return zone

    @field_validator("dates")
    @classmethod
    def _is_an_order_or_a_format(cls, dates: str | None) -> str | None:
        if dates and dates not in ("day_first", "month_first"):
            try:
                datetime.strptime(datetime(2025, 12, 31, tzinfo=UTC).strftime(dates), dates)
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
        settings = cls.parse({} if block is True else block, "extract")
        zone = settings.time_zone or environment.build.clock.zone
        return settings.model_copy(update={"time_zone": zone})
