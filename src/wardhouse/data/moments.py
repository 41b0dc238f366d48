"""Rows that are repeated looks at one stay."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MIN_ROWS_EACH, MANY_ROWS_EACH = 3, 8


@dataclass(frozen=True)
class Moments:
    """A value for each labelled row. Times are in whole seconds, so that a quiet time ends exactly."""

    stay: np.ndarray  # its number
    time: np.ndarray
    event_time: np.ndarray  # NaN where it is not known

    @cached_property
    def step(self) -> float:
        """The usual time from one of a stay's moments to the next, which each stands for."""
        gaps = gaps_within(self.stay, self.time)
        return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else np.nan


def gaps_within(group: np.ndarray, time: np.ndarray) -> np.ndarray:
    order = np.lexsort((time, group))
    return np.diff(time[order])[group[order][1:] == group[order][:-1]]


def look_like_moments(person: np.ndarray | None, at_days: np.ndarray | None) -> bool:
    """Most rows come within a day of that person's last or, without times, each person has very many."""
    if person is None:
        return False
    n_each = len(person) / len(np.unique(person))
    if at_days is None:
        return n_each >= MANY_ROWS_EACH
    return (
        n_each >= MIN_ROWS_EACH and (gaps_within(person, at_days) <= 1.001).sum() > len(person) / 2
    )
