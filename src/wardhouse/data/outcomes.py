"""What happened to each patient, with the one weight by which every metric counts it.

That weight undoes the sampling, the losses to follow-up and any trend over the calendar, so that the
rows stand for the patients whom a model will score.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from wardhouse.data import screening
from wardhouse.data.dataset import Dataset, of_rows
from wardhouse.stats import censoring

MAX_RISK = 0.95  # keeps a weight for the calendar within bounds


def seen(data: Dataset, horizon: int | None, rows: Any = slice(None)) -> tuple[np.ndarray, ...]:
    """For these rows: whether the event came (by the horizon), and its weight. NaN and 0 where that is unknown."""
    observed, weight = _as_it_was(data, horizon, rows)
    if data.offset is not None:
        then, now = (risk[rows] for risk in _rough_risks(data, horizon))
        weight = weight * np.where(observed == 1, now / then, (1 - now) / (1 - then))
    return observed, weight


def _as_it_was(data: Dataset, horizon: int | None, rows: Any) -> tuple[np.ndarray, np.ndarray]:
    event = data.event[rows]
    observed, weight = event.astype(float), data.weights(rows)
    if horizon:
        assert data.competing is not None
        days, competing, entry = (
            data.follow_up[rows],
            data.competing[rows],
            of_rows(data.entry, rows),
        )
        for alike in strata(data, horizon, rows):
            observed[alike], weight[alike] = censoring.at_horizon(
                days[alike],
                event[alike],
                competing[alike],
                horizon,
                weight[alike],
                of_rows(entry, alike),
            )
    return observed, weight


def strata(data: Dataset, horizon: int, rows: Any) -> list[np.ndarray]:
    """Places among these rows, for each group of patients who are lost to follow-up alike."""
    if (key := ("strata", horizon)) not in data.memo:
        assert data.competing is not None
        days, has_ended = data.follow_up, data.event | data.competing
        if data.entry is not None:  # to come late is to be lost at the start, for a while
            days, has_ended = days * (data.entry == 0), has_ended & (data.entry == 0)
        is_lost = ~has_ended & (days < horizon)
        data.memo[key] = np.zeros(len(data), dtype=int)
        if is_lost.any():
            x = screening.strongest(data, is_lost)
            data.memo[key] = censoring.strata(x, days, has_ended, horizon)
    numbers = data.memo[key][rows]
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _rough_risks(data: Dataset, horizon: int | None) -> list[np.ndarray]:
    """Each patient's risk in their own day, and at the latest level."""
    from scipy.optimize import brentq

    if (key := ("rough risks", horizon)) not in data.memo:
        assert data.offset is not None and data.rough_score is not None
        score, offset = data.rough_score, data.offset
        observed, weight = _as_it_was(data, horizon, slice(None))

        def risk(level: np.ndarray | float) -> np.ndarray:
            return -np.expm1(-np.exp(score + level)) if horizon else expit(score + level)

        # Half a patient with each outcome keeps this finite.
        n_events = weight @ (observed == 1) + 0.5
        level = brentq(
            lambda c: (weight + 1 / len(data)) @ risk(c + offset) - n_events, -80, 80, xtol=1e-9
        )
        data.memo[key] = [risk(each).clip(1e-9, MAX_RISK) for each in (level + offset, level)]
    return data.memo[key]
