"""Outcomes at a horizon, when follow-up ends early for some."""

import numpy as np


def at_horizon(
    days: np.ndarray, event: np.ndarray, competing: np.ndarray, horizon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient had the event by the horizon, and the weight of that answer.

    Someone censored before the horizon has NaN and weight 0. The others stand in for them, by the
    inverse of the Kaplan-Meier chance of still being followed. The weighted mean of the answers
    is the Aalen-Johansen cumulative incidence. If follow-up ends in censoring before the horizon,
    nobody can stand in, and every answer is unknown.
    """
    has_ended = event | competing
    times, index = np.unique(days, return_inverse=True)
    n_censored, n_all = np.bincount(index, ~has_ended), np.bincount(index)
    # On a shared day, events come before censoring.
    could_be_censored = len(days) - n_all.cumsum() + n_censored
    still_followed = np.cumprod(1 - n_censored / np.maximum(could_be_censored, 1))
    just_before = np.concatenate([[1.0], still_followed])
    if just_before[np.searchsorted(times, horizon)] == 0:
        return np.full(len(days), np.nan), np.zeros(len(days))
    is_known = has_ended | (days >= horizon)
    followed = just_before[np.searchsorted(times, np.minimum(days, horizon))]
    return np.where(is_known, event & (days <= horizon), np.nan), is_known / followed


def cumulative_incidence(
    days: np.ndarray, event: np.ndarray, competing: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Aalen and Johansen's estimate on the days `at`; NaN after follow-up has ended in censoring."""
    times, index = np.unique(days, return_inverse=True)
    at_risk = np.bincount(index)[::-1].cumsum()[::-1]
    free = np.cumprod(1 - np.bincount(index, event | competing) / at_risk)
    steps = np.concatenate([[1.0], free[:-1]]) * np.bincount(index, event) / at_risk
    incidence = np.concatenate([[0.0], steps.cumsum()])[np.searchsorted(times, at, "right")]
    return np.where((at > times[-1]) & (free[-1] > 0), np.nan, incidence.clip(0, 1))
