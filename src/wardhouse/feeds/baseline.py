"""What is usual for a table of events, from the last weeks of a version's training period."""

from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from wardhouse.feeds.days import Days

N_DAYS, MIN_DAYS = 112, 14
MAX_CODES = 500
MIN_EVENTS, MIN_RESULTS = 11, 100  # for a code's volume to be followed, and its values


class Volume(BaseModel):
    by_weekday: list[float]  # events a day, from Monday
    dispersion: float  # a day's variance over its mean. One patient's events come together

    @classmethod
    def of(cls, counts: np.ndarray, weekdays: np.ndarray) -> Self:
        means = np.bincount(weekdays, counts, 7) / np.bincount(weekdays, minlength=7)
        squares = ((counts - means[weekdays]) ** 2).sum() * len(counts) / (len(counts) - 7)
        dispersion = max(1.5, squares / max(counts.sum(), 1))
        return cls(by_weekday=means.round(3).tolist(), dispersion=round(dispersion, 2))

    def on(self, weekdays: np.ndarray) -> np.ndarray:
        return np.array(self.by_weekday)[weekdays]

    def scale(self, factor: float) -> None:
        self.by_weekday = [factor * mean for mean in self.by_weekday]


class Values(BaseModel):
    """A test's results: as logarithms if all are positive, and drawn in to the middle 98%, so that one
    slip moves nothing."""

    low: float
    high: float
    mean: float = 0
    sd: float = 1
    # By which the mean of one day, and of a long stretch, varies more than that of independent results.
    day_effect: float = 1
    design_effect: float = 1

    @classmethod
    def of(cls, days: Days, events: pd.DataFrame) -> Self | None:
        events = events.dropna(subset="number")
        numbers, weights = events["number"].to_numpy(), events["n"].to_numpy()
        if weights.sum() < MIN_RESULTS:
            return None
        low, high = np.quantile(numbers, [0.01, 0.99], weights=weights, method="inverted_cdf")
        if low == high:
            return None
        scaled = cls(low=low, high=high).scores(numbers)
        mean = np.average(scaled, weights=weights)
        sd = np.sqrt(np.average((scaled - mean) ** 2, weights=weights))
        usual = cls(low=low, high=high, mean=mean, sd=sd)
        sums, _ = usual.by_day(days, events)
        # A patient who stays is tested again, so neighbouring days are alike.
        alike = max(0, 2 * sum(sums[lag:] @ sums[:-lag] for lag in (1, 2)))
        effects = np.maximum(1, np.array([sums @ sums, sums @ sums + alike]) / weights.sum())
        return usual.model_copy(update={"day_effect": effects[0], "design_effect": effects[1]})

    def scores(self, numbers: np.ndarray) -> np.ndarray:
        """In standard deviations."""
        drawn_in = numbers.clip(self.low, self.high)
        return ((np.log(drawn_in) if self.low > 0 else drawn_in) - self.mean) / self.sd

    def number(self, score: float | np.ndarray) -> float | np.ndarray:
        scaled = self.mean + score * self.sd
        return np.exp(scaled) if self.low > 0 else scaled

    def by_day(self, days: Days, events: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the scores, and their number."""
        events = events.dropna(subset="number")
        weights = events["n"].to_numpy()
        scores = self.scores(events["number"].to_numpy())
        return days.total(events, weights * scores), days.total(events, weights)


class FeedBaseline(BaseModel):
    source: str = ""  # a fingerprint of the SQL that reads the table
    clock: datetime  # the latest `at` then
    edge: datetime  # up to which the table was whole then. The difference is its usual delay
    rows: Volume | None
    total: Volume
    share_repeated: float
    names: dict[str, str]  # of the commonest codes, as the table writes them
    volumes: dict[str, Volume]
    values: dict[str, Values]

    @classmethod
    def of(cls, days: Days, clock: datetime) -> Self | None:
        """None if the table has too few days to show what is usual."""
        total = days.count(days.events)
        n_days = int(np.flatnonzero(total)[-1]) if total.any() else 0  # its first may be a part
        if n_days < MIN_DAYS:
            return None
        whole = days.events[days.events["days_back"].between(0, n_days - 1)]
        days = Days(days.edge, n_days, whole, None if days.rows is None else days.rows[:n_days])
        sizes = whole.groupby("code")["n"].sum().nlargest(MAX_CODES)
        codes = {str(code): days.of(str(code)) for code in sizes[sizes >= MIN_EVENTS].index}
        values = {code: Values.of(days, events) for code, events in codes.items()}
        return cls(
            clock=clock,
            edge=days.edge,
            rows=None if days.rows is None else Volume.of(days.rows, days.weekdays),
            total=Volume.of(total[:n_days], days.weekdays),
            share_repeated=whole["n_repeats"].sum() / max(1, whole["n"].sum()),
            names={code: events["written"].max() for code, events in codes.items()},
            volumes={c: Volume.of(days.count(e), days.weekdays) for c, e in codes.items()},
            values={code: usual for code, usual in values.items() if usual},
        )
