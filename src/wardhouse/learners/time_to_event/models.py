"""Rates as data, and the risks and times that follow from them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.model import Model
from wardhouse.sql import literal

MAX_LOG = 100.0  # keeps the rate of an absurd patient finite and above 0


def exposure(days: np.ndarray, cuts: Sequence[float]) -> np.ndarray:
    """Each patient's days in each interval (a, b]; the last is open."""
    edges = np.array([0, *cuts, np.inf])
    return np.clip(days[:, None] - edges[:-1], 0, np.diff(edges))


class Rate(BaseModel, frozen=True):
    """Events a day: exp(baseline + weights x) or, given a floor, baseline + weights x above it."""

    terms: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    baselines: tuple[float, ...]  # one for each interval between horizons, and one after the last
    floor: float | None = None

    def linear(self, data: Dataset) -> np.ndarray:
        return (data.matrix(self.terms) @ np.array(self.weights))[:, None] + self.baselines

    def per_day(self, data: Dataset) -> np.ndarray:
        """Patients by intervals."""
        linear = self.linear(data)
        return (
            np.exp(linear.clip(-MAX_LOG, MAX_LOG))
            if self.floor is None
            else linear.clip(self.floor)
        )

    def sql(self, effect: str, interval: int) -> str:
        linear = f"({effect} + {literal(self.baselines[interval])})"
        if self.floor is None:
            return f"exp(least(greatest({linear}, {literal(-MAX_LOG)}), {literal(MAX_LOG)}))"
        return f"greatest({linear}, {literal(self.floor)})"


class ReturnModel(Model, frozen=True):
    """The event's rate and, if anyone had one, the competing event's."""

    kind: str = "rate"
    event: Rate
    competing: Rate | None = None

    def causes(self) -> dict[str, Rate]:
        return {"event": self.event} | ({"competing": self.competing} if self.competing else {})

    def _course(self, data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In each interval up to the last horizon: the rate of either ending, the incidence that
        the interval would add if it lasted for ever, and the share of that which it does add."""
        rate = self.event.per_day(data)[:, :-1]
        total = rate + (self.competing.per_day(data)[:, :-1] if self.competing else 0)
        hazard = total * np.diff([0, *self.horizons])
        free_at_start = np.ones_like(hazard)
        free_at_start[:, 1:] = np.exp(-hazard.cumsum(axis=1)[:, :-1])
        return total, free_at_start * rate / total, -np.expm1(-hazard)

    def risks(self, data: Dataset) -> np.ndarray:
        """The cumulative incidence at each horizon."""
        _, reach, share = self._course(data)
        return (reach * share).cumsum(axis=1).clip(0, 1)

    def times(self, data: Dataset) -> dict[str, np.ndarray]:
        total, reach, share = self._course(data)
        starts, lengths = np.array([0, *self.horizons[:-1]]), np.diff([0, *self.horizons])
        after = (reach * share).cumsum(axis=1)
        before = after - reach * share
        days_lost = (before * lengths + reach * (lengths - share / total)).sum(axis=1)
        rows, k = np.arange(len(data)), (after >= 0.5).argmax(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            median = (
                starts[k] - np.log1p(-(0.5 - before[rows, k]) / reach[rows, k]) / total[rows, k]
            )
        floor = -np.inf if self.event.floor is None else self.event.floor
        return {
            "restricted_mean_days": (self.horizons[-1] - days_lost).clip(0, self.horizons[-1]),
            "median_days": np.where(after[:, -1] >= 0.5, median, np.nan),
            "is_rate_floored": self.event.linear(data)[:, 0] < floor * 1.001,
        }

    def mean_days(self, data: Dataset) -> np.ndarray:
        """The paper's 1/r: the mean time if the last rate held for ever and nobody died first."""
        rate = self.event.per_day(data)
        free = np.exp(
            -np.column_stack(
                [np.zeros(len(rate)), rate[:, :-1] * np.diff([0, *self.horizons])]
            ).cumsum(axis=1)
        )
        ended = -np.expm1(-rate * np.diff([0, *self.horizons, np.inf]))
        return (free * ended / rate).sum(axis=1)

    def expected_events(self, data: Dataset) -> np.ndarray:
        return (self.event.per_day(data) * exposure(data.follow_up, self.horizons)).sum(axis=1)

    def log_likelihood(self, data: Dataset) -> float:
        """Of the event's rate: the sum of d ln r - r t."""
        intervals = np.searchsorted(self.horizons, data.follow_up[data.event])
        at_event = self.event.per_day(data)[data.event, intervals]
        return float(np.log(at_event).sum() - self.expected_events(data).sum())

    def variables(self) -> list[int]:
        return self.encoder.variables_in(t for rate in self.causes().values() for t in rate.terms)

    def linear_terms(self) -> Sequence[int]:
        return self.event.terms

    def sql(self) -> str:
        # No predictor's name has a colon, so these cannot hide one.
        rates = {f'"{cause}:"': rate for cause, rate in self.causes().items()}
        hazard_so_far, parts = "0", []
        for k, (start, end) in enumerate(pairwise([0, *self.horizons])):
            own = [rate.sql(effect, k) for effect, rate in rates.items()]
            total = f"({' + '.join(own)})"
            hazard = f"{total} * least(greatest(horizon_days - {start}, 0), {end - start})"
            parts.append(f"exp(-({hazard_so_far})) * {own[0]} / {total} * (1 - exp(-{hazard}))")
            hazard_so_far += f" + {hazard}"
        effects = ", ".join(
            f"{self.encoder.sql(r.terms, r.weights)} as {name}" for name, r in rates.items()
        )
        # `least` and `greatest` skip nulls, and a missing value must not give a risk.
        is_complete = f"{' + '.join(rates)} + horizon_days is not null"
        return (
            f"(select case when {is_complete} then least({' + '.join(parts)}, 1) end from (select "
            f"{effects}))"
        )
