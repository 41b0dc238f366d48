"""Lines by month, laid out for an SVG in the page. They change every night, and matplotlib takes a second to start."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from math import ceil, floor, log10
from typing import NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 42, 318, 10, 170
MAX_MONTH_LABELS, N_STEPS = 4, 5


class Point(NamedTuple):
    month: date
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    lines: dict[str, list[Point]]
    form: str = ".0%"  # of the axis
    reaches: tuple[float, ...] = (0,)  # values that the axis must hold
    kind = "chart"

    @property
    def rows(self) -> list[Point]:
        return [point for points in self.lines.values() for point in points]

    @cached_property
    def levels(self) -> list[float]:
        values = [
            *self.reaches,
            *(end for point in self.rows for end in point[1:] if end is not None),
        ]
        rough = max((max(values) - min(values)) / N_STEPS, 0.01)
        unit = 10 ** floor(log10(rough))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough)
        first = floor(min(values) / step)
        return [
            number * step for number in range(first, max(first + 1, ceil(max(values) / step)) + 1)
        ]

    @cached_property
    def months(self) -> list[date]:
        numbers = [12 * point.month.year + point.month.month - 1 for point in self.rows]
        return [
            date(number // 12, number % 12 + 1, 1)
            for number in range(min(numbers), max(numbers) + 1)
        ]

    @property
    def named_months(self) -> list[date]:
        return self.months[:: -ceil(len(self.months) / MAX_MONTH_LABELS)]

    def x(self, month: date, line: int | None = None) -> float:
        """Each line stands a little aside, so that no interval hides another."""
        aside = 0 if line is None else 3 * (line - (len(self.lines) - 1) / 2)
        return round(
            LEFT + (RIGHT - LEFT) * (self.months.index(month) + 0.5) / len(self.months) + aside, 1
        )

    def y(self, value: float) -> float:
        low, high = self.levels[0], self.levels[-1]
        return round(BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low), 1)
