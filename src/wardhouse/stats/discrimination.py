"""How well risks rank patients: the AUC with DeLong's variance, and Harrell's concordance.

Given folds, only pairs within a fold count. Each fold has its own intercept, so pooled pairs
are biased down. Given `person`, errors allow for several rows of one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wardhouse.stats import clusters

Z_95 = 1.959963984540054
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True)
class Estimate:
    """NaN where it is undefined."""

    value: float
    std_error: float

    def interval(self, low: float = -np.inf, high: float = np.inf) -> tuple[float, float]:
        ends = np.clip(self.value + Z_95 * self.std_error * np.array([-1, 1]), low, high)
        return float(ends[0]), float(ends[1])

    def widened(self, factor: float) -> "Estimate":
        return Estimate(self.value, self.std_error * factor)


UNDEFINED = Estimate(np.nan, np.nan)


def _fold_rows(fold: np.ndarray | None, n_rows: int) -> Iterator[np.ndarray]:
    if fold is None:
        yield np.arange(n_rows)
    else:
        yield from (np.flatnonzero(fold == number) for number in np.unique(fold))


def _ranks(risk: np.ndarray) -> np.ndarray:
    """Dense ranks from 0. Risks that differ only by rounding error tie."""
    order = np.argsort(risk)
    ranked = risk[order]
    ranks = np.zeros(len(risk), dtype=np.int64)
    ranks[order[1:]] = np.cumsum(np.diff(ranked) > 1e-14 * np.abs(ranked[1:]))
    return ranks


def _pairs(
    y: np.ndarray, risk: np.ndarray, fold: np.ndarray | None, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """For each patient, the pairs with the other class that are in order, and all such pairs."""
    won, played = np.zeros(len(y)), np.zeros(len(y))
    for rows in _fold_rows(fold, len(y)):
        rank, is_case = _ranks(risk[rows]), y[rows]
        weight = 1 if weights is None else weights[rows]
        cases, controls = np.bincount(rank, is_case * weight), np.bincount(rank, ~is_case * weight)
        controls_below = controls.cumsum() - controls / 2
        cases_above = cases.sum() - cases.cumsum() + cases / 2
        won[rows] = weight * np.where(is_case, controls_below[rank], cases_above[rank])
        played[rows] = weight * np.where(is_case, controls.sum(), cases.sum())
    return won, played


def _delong(
    y: np.ndarray, won: np.ndarray, played: np.ndarray, person: np.ndarray | None
) -> Estimate:
    n_pairs = played[y].sum()
    if n_pairs == 0:
        return UNDEFINED
    area = won[y].sum() / n_pairs
    # With one fold, or equal ones, this is var(V) / m + var(W) / n.
    influence = (won - area * played) / n_pairs
    classes = [influence[rows & (played > 0)] for rows in (y, ~y)]
    if min(map(len, classes)) < 2:
        return Estimate(area, np.nan)
    if person is not None:  # Obuchowski's form
        return Estimate(area, float(np.linalg.norm(clusters.totals(influence, person))))
    return Estimate(area, np.sqrt(sum(len(part) * part.var(ddof=1) for part in classes)))


@dataclass(frozen=True)
class Pairs:
    """For each patient, their pairs that are in order, and all their pairs."""

    won: np.ndarray
    played: np.ndarray
    y: np.ndarray | None  # None if the outcome is timed

    @classmethod
    def of(
        cls,
        event: np.ndarray,
        risk: np.ndarray,
        fold: np.ndarray | None,
        days: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        entry: np.ndarray | None = None,
    ) -> "Pairs":
        """A pair may count by the product of its `weights`, which are taken as known."""
        if days is not None and entry is not None:
            # A twin of the opposite weight, censored at entry, cancels the pairs with the events before it.
            weights = np.ones(len(days)) if weights is None else weights
            with_twins = _timed_pairs(
                np.append(days, entry),
                np.append(event, np.zeros_like(event)),
                np.tile(risk, 2),
                None if fold is None else np.tile(fold, 2),
                np.append(weights, -weights),
            )
            won, played = (pairs.reshape(2, -1).sum(axis=0) for pairs in with_twins)
            return cls(won, played, None)
        if days is not None:
            return cls(*_timed_pairs(days, event, risk, fold, weights), None)
        return cls(*_pairs(event, risk, fold, weights), event)

    def less(self, other: "Pairs") -> "Pairs":
        """For the paired test of two models on the same patients, such as DeLong's."""
        return Pairs(self.won - other.won, self.played, self.y)

    def estimate(self, person: np.ndarray | None = None) -> Estimate:
        if self.y is None:
            return _jackknife(self.won, self.played, person)
        return _delong(self.y, self.won, self.played, person)


def auc(
    y: np.ndarray,
    risk: np.ndarray,
    fold: np.ndarray | None = None,
    person: np.ndarray | None = None,
) -> Estimate:
    """`y` is boolean. The direction is never flipped."""
    return Pairs.of(y, risk, fold).estimate(person)


def auc_trapezoid(y: np.ndarray, log_odds: np.ndarray) -> float:
    """The area under the ROC curve drawn through 100 even thresholds, positive if above."""
    thresholds = np.linspace(log_odds.min(), log_odds.max(), 100)
    missed, specificity = (
        np.searchsorted(np.sort(log_odds[rows]), thresholds, "right") / rows.sum()
        for rows in (y, ~y)
    )
    return float(np.trapezoid(1 - missed, specificity))


def concordance(
    days: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    fold: np.ndarray | None = None,
    person: np.ndarray | None = None,
) -> Estimate:
    """Harrell's C, with the infinitesimal jackknife's standard error, as in R's survival.

    A pair counts when one has the event before the other's follow-up ends. Someone censored on
    the day of an event outlasted it; two events on one day are no pair.
    """
    return _jackknife(*_timed_pairs(days, event, risk, fold), person)


def _timed_pairs(
    days: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    fold: np.ndarray | None,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    won, played = np.zeros(len(days)), np.zeros(len(days))
    for rows in _fold_rows(fold, len(days)):
        is_event, rank = event[rows], _ranks(risk[rows])
        time = 2 * np.unique(days[rows], return_inverse=True)[1] + ~is_event
        weight = np.ones(len(rows)) if weights is None else weights[rows]
        below, later = _later_and_lower(time, rank, weight)
        above, earlier = _later_and_lower(time.max() - time, rank.max() - rank, weight * is_event)
        won[rows], played[rows] = (
            weight * (below * is_event + above),
            weight * (later * is_event + earlier),
        )
    return won, played


def _jackknife(won: np.ndarray, played: np.ndarray, person: np.ndarray | None) -> Estimate:
    if not played.any():
        return UNDEFINED
    value = won.sum() / played.sum()
    influence = clusters.totals(won - value * played, person) / (played.sum() / 2)
    return Estimate(value, float(np.linalg.norm(influence)))


def _later_and_lower(
    time: np.ndarray, rank: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the `counts` of those with a later time: those of lower rank (ties a half), and all.

    A later time first differs from ours at a bit where it has 1 and we have 0, so one sorted
    search for each bit finds every pair once.
    """
    lower, later = np.zeros(len(time)), np.zeros(len(time))
    width = rank.max() + 1
    for bit in range(int(time.max()).bit_length()):
        is_high = (time >> bit) & 1 == 1
        base = (time >> (bit + 1)) * width
        key = base + rank
        in_order = np.argsort(key)
        asking, others = in_order[~is_high[in_order]], in_order[is_high[in_order]]
        keys, so_far = key[others], np.append(0, counts[others].cumsum())
        first = so_far[np.searchsorted(keys, base[asking])]
        tied = [so_far[np.searchsorted(keys, key[asking], side)] for side in SIDES]
        lower[asking] += (tied[0] + tied[1]) / 2 - first
        later[asking] += so_far[np.searchsorted(keys, base[asking] + width)] - first
    return lower, later
