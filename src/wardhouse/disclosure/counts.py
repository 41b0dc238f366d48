"""Hiding small counts, so that no other number on a page gives one away.

A small count is known only as a range, and whatever would tell of it is worked out from that range.
So the page is the same whichever small count it was, and each range holds the truth.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from wardhouse.spec.words import percent

HIDDEN = "hidden"


def is_small(limit: int, *counts: float) -> bool:
    return any(0 < count < limit for count in counts)


@dataclass(frozen=True)
class Count:
    """A number of patients as a page may give it."""

    low: int
    high: int
    is_hidden: bool = False

    @classmethod
    def exactly(cls, count: int) -> "Count":
        return cls(count, count)

    @classmethod
    def of(cls, count: int, limit: int) -> "Count":
        """Of one that no total is given for."""
        return cls(1, limit - 1) if is_small(limit, count) else cls.exactly(count)

    @classmethod
    def between(cls, count: int, low: int, high: int, limit: int) -> "Count":
        """Roughly, of one whose distance from each of two known ends is a count too."""
        if high - low < 2 * limit:
            return cls(low, high, is_hidden=True)
        if count - low < limit:
            return cls(low, low + limit - 1)
        if high - count < limit:
            return cls(high - limit + 1, high)
        return cls.exactly(count).roughly(limit)

    @property
    def is_exact(self) -> bool:
        return self.low == self.high and not self.is_hidden

    def __add__(self, other: "Count") -> "Count":
        return Count(
            self.low + other.low, self.high + other.high, self.is_hidden or other.is_hidden
        )

    def __sub__(self, other: "Count") -> "Count":
        return Count(
            self.low - other.high, self.high - other.low, self.is_hidden or other.is_hidden
        )

    def roughly(self, limit: int) -> "Count":
        """To its ten, under the usual limit."""
        if not (self.is_exact and self.low):
            return self
        width = max(1, limit - 1)
        start = self.low // width * width
        return Count(start, start + width - 1)

    def __str__(self) -> str:
        if self.is_hidden:
            return HIDDEN
        if self.is_exact:
            return f"{self.low:,}"
        return f"under {self.high + 1}" if self.low <= 1 else f"{self.low:,} to {self.high:,}"

    def share_of(self, whole: "Count", weight: float = 1) -> str:
        """Under censoring, each that was seen has a `weight` of more than one."""
        if self.is_hidden or whole.is_hidden or whole.low <= 1:
            return HIDDEN
        if self.is_exact and whole.is_exact:
            return percent(weight * self.low / whole.low)
        least, most = weight * self.low / whole.high, min(1, weight * self.high / whole.low)
        if self.low > 1 and percent(least) == percent(most):
            return percent(least)
        low, high = floor(100 * least), ceil(100 * most)
        return f"up to {high}%" if self.low <= 1 else f"{low}% to {high}%"


NONE, WITHHELD = Count.exactly(0), Count(0, 0, is_hidden=True)


def apart(count: int, given: Collection[int], limit: int) -> Count:
    """Of a count whose difference from 0, or from any of those that are `given` exactly, may be a count too."""
    ends = np.array(sorted({0, *given}))
    if count in ends:
        return Count.exactly(count)
    # Between two that lie close, being near one and not the other would tell too much.
    for run in np.split(ends, np.flatnonzero(np.diff(ends) >= 2 * limit) + 1):
        first, last = int(run[0]), int(run[-1])
        if first - limit < count < last:
            return Count(max(1, first - limit + 1), last - 1)
        if last < count < last + limit:
            return Count(last + 1, last + limit - 1)
    return Count.exactly(count)


def blur(counts: Sequence[int], limit: int) -> list[Count]:
    """Of counts whose total is known."""
    return _with_complement([Count.of(count, limit) for count in counts], counts, counts, limit)


def blur_parts(parts: Sequence[int], wholes: Sequence[int], limit: int) -> list[Count]:
    """Of counts whose total is known, and each one's whole, so that the rest of a whole is a count too."""
    rests = [whole - part for part, whole in zip(parts, wholes, strict=True)]
    blurred = []
    for part, rest, whole in zip(parts, rests, blur(wholes, limit), strict=True):
        if whole.is_hidden or (whole.low < 2 * limit and is_small(limit, part, rest)):
            blurred.append(Count(0, whole.high, is_hidden=True))
        elif is_small(limit, rest):
            blurred.append(whole - Count.of(rest, limit))
        else:
            blurred.append(Count.of(part, limit))
    room = [
        min(part, rest) if part or rest else -1 for part, rest in zip(parts, rests, strict=True)
    ]
    return _with_complement(blurred, parts, room, limit)


def _with_complement(
    blurred: list[Count], counts: Sequence[int], room: Sequence[int], limit: int
) -> list[Count]:
    """The count with the most `room` takes up what the total leaves, so that subtraction tells nothing."""
    inexact = [i for i, count in enumerate(blurred) if not count.is_exact]
    if not inexact or len(counts) == 1:
        return blurred
    largest = max(range(len(counts)), key=lambda i: (i not in inexact and room[i] >= 0, room[i]))
    involved = {*inexact, largest}
    total = sum(counts[i] for i in involved)
    if largest in inexact or not room[largest] or total < 2 * limit + len(inexact) * limit / 2:
        # So small a total would leave too few ways to split it, if it were told which part is small.
        return [
            Count(0, total, is_hidden=True) if i in involved else count
            for i, count in enumerate(blurred)
        ]
    rest = sum((blurred[i] for i in inexact), Count.exactly(0))
    blurred[largest] = Count(max(0, total - rest.high), total - rest.low)
    return blurred


def bins(limit: int, *counts: Sequence[float] | np.ndarray) -> np.ndarray:
    """A bin for each position, joining neighbours until each bin has `limit` of every kind of count."""
    table = np.array(counts, dtype=float).T
    bin_numbers, number, filled = np.zeros(len(table), dtype=int), 0, np.zeros(len(counts))
    for i, row in enumerate(table):
        bin_numbers[i], filled = number, filled + row
        if (filled >= limit - 1e-6).all():
            number, filled = number + 1, filled * 0
    return np.minimum(bin_numbers, max(number - 1, 0))  # what is left over joins the last full bin


def smoothed(rising: np.ndarray, limit: int, given: Collection[int] = ()) -> np.ndarray:
    """A count that rises from 0, as a line that knows only between which places it passes each multiple of `limit`.

    Multiples near a `given` count are passed over, since a range that ends at that count must stay as wide.
    """
    if limit == 1:
        return rising
    levels = np.arange(limit, rising[-1] + 2 * limit, limit)
    for count in given:
        levels = np.union1d(levels[np.abs(levels - count) >= limit], [count])
    passed = levels[(levels > 0) & (levels <= rising[-1])]
    places = np.searchsorted(rising, passed)
    # Those that it passes in one step are spread evenly over that step.
    first, after = np.searchsorted(places, places), np.searchsorted(places, places, "right")
    places = places - 1 + (np.arange(len(places)) - first + 0.5) / (after - first)
    last = passed[-1] if len(passed) else 0
    end = rising[-1] if rising[-1] in given else last + limit / 2
    return np.interp(np.arange(len(rising)), [-1, *places, len(rising) - 1], [0, *passed, end])


def rough_share(share: float, n_patients: int, limit: int) -> float:
    """In steps of `limit` patients. It is the same for every count, or remainder, from 1 to over the limit."""
    if share > 0.5:
        return round(1 - rough_share(1 - share, n_patients, limit), 6)
    n_steps = max(1, round(share * n_patients / limit)) if share > 0 else 0
    return float(f"{min(0.5, n_steps * limit / n_patients):.3g}")
