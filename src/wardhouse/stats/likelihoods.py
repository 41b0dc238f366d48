"""The likelihood of a score for each patient, with its intercept or baseline hazard at their best.

Solvers see only a `State`, so that one of them serves yes/no and timed outcomes alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import logit

from wardhouse.stats import linear, sparse
from wardhouse.stats.sparse import Design

MAX_INTERVALS, EVENTS_PER_INTERVAL = 10, 15
FEWEST_EVENTS = 11  # a rate of fewer is mostly noise, and by default may not leave the warehouse


@dataclass(frozen=True)
class State:
    loss: float  # minus the log-likelihood, less a constant
    baselines: np.ndarray  # the intercept, or a log hazard for each interval or event
    residual: np.ndarray  # expected less observed events: the loss's slope in each score
    weight: np.ndarray  # its curvature there, were the baselines fixed
    # For a design, a row for each baseline, whose square is the curvature that it takes up.
    absorbed: Callable[[Design], np.ndarray]

    def information(self, x: Design) -> np.ndarray:
        absorbed = self.absorbed(x)
        weighted_gram = linear.weighted_gram if isinstance(x, np.ndarray) else sparse.weighted_gram
        return weighted_gram(x, self.weight) - absorbed.T @ absorbed


class Likelihood(Protocol):
    def at(self, score: np.ndarray) -> State: ...


class YesNo:
    """The score is the log-odds, less an intercept and each row's `offset`. Both outcomes must occur for `at`."""

    def __init__(
        self, event: np.ndarray, counts: np.ndarray | None = None, offset: np.ndarray | None = None
    ):
        """`counts` says how many patients each row stands for."""
        self.event, self.offset = event.astype(float), 0 if offset is None else offset
        self.counts = np.ones(len(event)) if counts is None else counts

    def at(self, score: np.ndarray) -> State:
        n_events, moved = self.counts @ self.event, score + self.offset
        intercept = logit(n_events / self.counts.sum()) - moved.mean()
        # Taken once, since a booster calls this for every tree. The limit only keeps it finite.
        against, start = np.exp(-(moved + intercept).clip(-400, 400)), intercept
        for _ in range(100):
            risk = 1 / (1 + against * np.exp(start - intercept))
            weight = self.counts * risk * (1 - risk)
            step = np.clip((n_events - self.counts @ risk) / max(weight.sum(), 1e-300), -2, 2)
            if abs(step) < 1e-9:
                break
            intercept += step
        baselines = np.array([intercept])
        return State(
            float(self.losses(score, baselines).sum()),
            baselines,
            self.counts * (risk - self.event),
            weight,
            lambda x: (weight @ x)[None] / np.sqrt(weight.sum()),
        )

    def losses(self, score: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        """Minus each patient's log-likelihood."""
        log_odds = score + self.offset + baselines[0]
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return self.counts * (softplus - self.event * log_odds)


class Piecewise:
    """The score is the log hazard, less each row's `offset` and a baseline that is constant between `cuts`.

    The baselines have a closed form, so the intervals cost no extra rows. For `at`, each needs an event.
    """

    def __init__(
        self,
        event: np.ndarray,
        days: np.ndarray,
        cuts: Sequence[float],
        offset: np.ndarray | None = None,
        counts: np.ndarray | None = None,
        entry: np.ndarray | None = None,
    ):
        self.event, self.days, self.cuts = event.astype(float), days, tuple(cuts)
        self.exposure = exposure(days, cuts)
        if entry is not None:
            self.exposure -= exposure(entry, cuts)
        if counts is not None:
            self.event *= counts
            self.exposure *= counts[:, None]
        if offset is not None:
            self.exposure *= np.exp(offset)[:, None]
        self.last_interval = np.searchsorted(cuts, days)
        self.n_events = np.bincount(self.last_interval, self.event, minlength=len(cuts) + 1)

    def at(self, score: np.ndarray) -> State:
        top = score.max()
        ratio = np.exp(score - top)
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = self.n_events / (ratio @ self.exposure)
            baselines, expected = np.log(rates) - top, ratio * (self.exposure @ rates)
            loss = float(-self.event @ score - self.n_events @ baselines)
        scale = (rates / np.sqrt(self.n_events))[:, None]
        return State(
            loss,
            baselines,
            expected - self.event,
            expected,
            lambda x: (self.exposure * ratio[:, None]).T @ x * scale,
        )

    def losses(self, score: np.ndarray, baselines: np.ndarray) -> np.ndarray:
        score = score.clip(-50, 50)
        expected = np.exp(score) * (self.exposure @ np.exp(baselines))
        return expected - self.event * (score + baselines[self.last_interval])


def exposure(days: np.ndarray, cuts: Sequence[float]) -> np.ndarray:
    """Each patient's days in each interval (a, b]; the last is open."""
    edges = np.array([0, *cuts, np.inf])
    return np.clip(days[:, None] - edges[:-1], 0, np.diff(edges))


def cuts_with_events(
    days: np.ndarray, event: np.ndarray, wanted: Sequence[float], fewest: int = 1
) -> list[float]:
    """Each of `wanted` in turn, if it leaves so many events on both sides. An interval with none has no rate."""
    cuts, times = [], np.sort(days[event])
    so_far = np.array([0, len(times)])
    for day in wanted:
        n_before = np.searchsorted(times, day, "right")
        if np.abs(so_far - n_before).min() >= fewest:
            cuts.append(day)
            so_far = np.append(so_far, n_before)
    return sorted(cuts)


def usual_cuts(days: np.ndarray, event: np.ndarray, horizons: Sequence[int] = ()) -> list[float]:
    """A baseline hazard may change at each horizon, and after each tenth or so of the events."""
    n_intervals = min(MAX_INTERVALS, int(event.sum()) // EVENTS_PER_INTERVAL)
    quantiles = np.quantile(days[event], np.linspace(0, 1, n_intervals + 1)[1:-1])
    wanted = [*map(float, horizons), *quantiles.round().tolist()]
    return cuts_with_events(days, event, wanted, FEWEST_EVENTS)
