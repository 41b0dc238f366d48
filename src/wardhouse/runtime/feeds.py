"""Reading the last days of a table of events, with the SQL that `look_back` left for it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import floor

import duckdb
import numpy as np
import pandas as pd

from wardhouse import fingerprints
from wardhouse.clock import Clock
from wardhouse.feeds import baseline, changes
from wardhouse.feeds.baseline import FeedBaseline
from wardhouse.feeds.days import DAY, Days
from wardhouse.runtime import work
from wardhouse.runtime.events import EventTable
from wardhouse.spec.features import plain
from wardhouse.store.runs import Run

N_DAYS = 28
EARLY = timedelta(hours=4)  # by which tonight's rows may end sooner than the baseline's did
LIVE = 7 * DAY
MANY_EVENTS = 500_000  # a baseline needs no more weeks than hold these


@dataclass
class Feed:
    cursor: work.Cursor
    table: EventTable
    clock: Clock

    @property
    def source(self) -> str:
        return fingerprints.text(self.table.events_query)

    @cached_property
    def _hours(self) -> pd.DataFrame | None:
        """Of the rows that look back. None if they are a part of their model's own query."""
        with suppress(duckdb.CatalogException):
            return self.cursor.execute(self.table.rows_query).df()
        return None

    def _as_of(self, clock: Clock) -> datetime:
        is_zoned = self._hours is not None and self._hours["has_zone"].any()
        return clock.instant if is_zoned else clock.local

    def _last_event(self, until: datetime) -> datetime | None:
        return max((t for t in self.table.last_of_each_day if t <= until), default=None)

    def _now(self, as_of: datetime) -> datetime:
        """By the data's own clock, so that a fixed extract never falls silent: the latest `at`."""
        if self._hours is not None:
            times = self._hours["time"][self._hours["time"] <= as_of + DAY]
            return times.max().to_pydatetime() if len(times) else as_of
        last = self._last_event(as_of)
        return last if last and as_of - last > LIVE else as_of

    def learn(self, fit: Run | None = None) -> FeedBaseline | None:
        """From the days before tonight or, with hindsight, from those before a fit."""
        as_of = self._as_of(self.clock)
        if fit:
            as_of = min(as_of, self._as_of(fit.clock or Clock(fit.started_at)))
        now = self._now(as_of)
        if fit and self._hours is not None:  # the rows that it had may have ended long before it
            had = self._hours["time"][self._hours["n"].cumsum() <= (fit.n_rows or 0)]
            now = min(now, had.max().to_pydatetime()) if len(had) else now
        if not (last := self._last_event(min(as_of, now + (EARLY if fit else DAY)))):
            return None
        edge = last + max(0, (now - last).days) * DAY
        a_day = self.table.n_events / len(self.table.last_of_each_day)
        n_days = int(np.clip(MANY_EVENTS / a_day, 2 * N_DAYS, baseline.N_DAYS))
        usual = changes.learn(self._days(edge, n_days, edge), now)
        return usual and usual.model_copy(update={"source": self.source})

    def tonight(self, usual: FeedBaseline) -> Days:
        """Up to the hour by which the table was whole in the baseline, as many days on as the rows are."""
        as_of = self._as_of(self.clock)
        edge = usual.edge + floor((self._now(as_of) - usual.clock + EARLY) / DAY) * DAY
        return self._days(edge - DAY if edge > as_of + EARLY else edge, N_DAYS, as_of + DAY)

    @property
    def delay(self) -> timedelta | None:
        as_of = self._as_of(self.clock)
        return self._now(as_of) - last if (last := self._last_event(as_of + DAY)) else None

    def _days(self, edge: datetime, n_days: int, until: datetime) -> Days:
        for name, time in {"edge": edge, "since": edge - n_days * DAY, "until": until}.items():
            self.cursor.execute(f"set variable \"{name}\" = timestamp '{time}'")
        events = self.cursor.execute(self.table.events_query).df()
        codes = {code: plain(code, is_folded=True) for code in events["code"].dropna().unique()}
        events = events.assign(written=events["code"], code=events["code"].map(codes))
        rows = None
        if self._hours is not None:
            back = ((edge - self._hours["time"]) // DAY).to_numpy()
            is_within = (back >= 0) & (back < n_days)
            rows = np.bincount(back[is_within], self._hours["n"][is_within], n_days)
        return Days(edge, n_days, events.astype({"number": float}), rows)
