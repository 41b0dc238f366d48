"""A model as arithmetic that a reader, or a page's calculator, can follow."""

from typing import NamedTuple


class WeightedTerm(NamedTuple):
    """A weight times one of the encoder's terms: within any `limits` or, with points, along that curve."""

    term: int
    weight: float
    limits: tuple[float, float] | None = None
    x: tuple[float, ...] = ()
    y: tuple[float, ...] = ()


class WrittenScore(NamedTuple):
    """The log-odds or, with `baselines`, what makes a cause's rate a day in each interval: the baseline
    times the exponential of the score, after any of `slopes`; or, given a `floor`, the baseline plus the
    score and at least that."""

    constant: float
    parts: tuple[WeightedTerm, ...]
    baselines: tuple[float, ...] = ()
    floor: float | None = None
    slopes: tuple[float, ...] = ()  # for every interval, or for none

    @classmethod
    def of(
        cls, constant: float, terms: tuple[int, ...], weights: tuple[float, ...]
    ) -> "WrittenScore":
        return cls(constant, tuple(map(WeightedTerm, terms, weights)))


class Formula(NamedTuple):
    scores: tuple[WrittenScore, ...]  # the event's, and then any competing event's
    ends: tuple[float, ...] = ()  # of the intervals, in days. Each horizon is one
