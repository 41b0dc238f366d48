"""Hiding small counts, so that no other number on a page gives one away.

A small count is replaced by a stand-in, and whatever would tell of it is worked out from the stand-in.
So the page is the same whichever small count it was.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Any, Literal

import numpy as np

from wardhouse.report.text import percent

HIDDEN = "hidden"


def is_small(limit: int, *counts: float) -> bool:
    return any(0 < count < limit for count in counts)


@dataclass(frozen=True)
class Count:
    """A number of patients as a page may give it. Unless it is `exact`, its `value` is not the true one."""

    value: float
    kind: Literal["exact", "small", "about", "hidden"] = "exact"

    @classmethod
    def of(cls, count: float, limit: int) -> "Count":
        """Of one that no total is given for."""
        return cls(limit / 2, "small") if is_small(limit, count) else cls(count)

    @property
    def is_exact(self) -> bool:
        return self.kind == "exact"

    def __add__(self, other: "Count") -> "Count":
        if not (self.value and other.value):
            return self if self.value else other
        kinds = {self.kind, other.kind}
        kind = "hidden" if "hidden" in kinds else "exact" if kinds == {"exact"} else "about"
        return Count(self.value + other.value, kind)  # type: ignore[arg-type]

    def roughly(self) -> "Count":
        return Count(self.value, "about") if self.is_exact and self.value else self

    def __str__(self) -> str:
        return {
            "exact": f"{self.value:,.0f}",
            "small": f"under {2 * self.value:.0f}",
            "about": f"about {round(self.value, -1):,.0f}",
            "hidden": HIDDEN,
        }[self.kind]

    def share_of(self, whole: "Count") -> str:
        if "hidden" in (self.kind, whole.kind) or whole.kind == "small" or not whole.value:
            return HIDDEN
        share = self.value / whole.value
        if self.kind == "small":
            return f"under {min(100, ceil(200 * share))}%"
        return percent(share) if self.is_exact and whole.is_exact else f"about {percent(share)}"


def blur(counts: Sequence[float], limit: int) -> list[Count]:
    """Of counts whose total is known. The largest takes up what the small ones' stand-ins leave over."""
    blurred = [Count.of(count, limit) for count in counts]
    small = [i for i, own in enumerate(blurred) if not own.is_exact]
    if not small or np.count_nonzero(counts) == 1:
        return blurred
    largest = int(np.argmax(counts))
    involved = {*small, largest}
    total = sum(counts[i] for i in involved)
    blurred[largest] = Count(total - len(small) * limit / 2, "about")
    if largest in small or blurred[largest].value < 2 * limit:
        # So small a total would leave too few ways to split it, if it were told which part is small.
        return [
            Count(total / len(involved), "hidden") if i in involved else own
            for i, own in enumerate(blurred)
        ]
    return blurred


@dataclass(frozen=True)
class Rough:
    """A count whose distance from each of two known ends is a count too."""

    how: Literal["about", "over", "under"]
    value: float

    @classmethod
    def of(cls, count: int, low: int, high: int, limit: int) -> "Rough | None":
        """None if the ends are too close to say anything."""
        if high - low < 2 * limit:
            return None
        if count - low < limit:
            return cls("under", low + limit)
        if high - count < limit:
            return cls("over", high - limit)
        return cls("about", min(max(round(count, -1), low + limit), high - limit))

    def share_of(self, whole: float) -> str:
        rounded: Any = {"about": round, "over": floor, "under": ceil}[self.how]
        return f"{self.how} {min(100, rounded(100 * self.value / whole))}%"


def bins(limit: int, *counts: Sequence[float] | np.ndarray) -> np.ndarray:
    """A bin for each position, joining neighbours until each bin has `limit` of every kind of count."""
    table = np.array(counts, dtype=float).T
    found, number, filled = np.zeros(len(table), dtype=int), 0, np.zeros(len(counts))
    for i, row in enumerate(table):
        found[i], filled = number, filled + row
        if (filled >= limit - 1e-6).all():
            number, filled = number + 1, filled * 0
    return np.minimum(found, max(number - 1, 0))  # what is left over joins the last full bin
