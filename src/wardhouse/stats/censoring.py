"""Outcomes at a horizon, when follow-up ends early for some."""

import numpy as np
from scipy.special import xlogy

N_LEARNT = 20_000  # the first rows, from which the strata are learnt
MAX_DEPTH = 5
MIN_DEVIANCE = 18  # that a split must explain. Chance gives it for about one predictor in 2,000
MIN_EXPECTED, MIN_FOLLOWED = 5, 10  # on each side of it: losses, and patients at the horizon
CLEAR = 3  # standard errors


def strata(x: np.ndarray, days: np.ndarray, has_ended: np.ndarray, horizon: float) -> np.ndarray:
    """A number for each patient, shared by those who are lost to follow-up alike: the leaves of a survival tree.

    It splits on the standardised columns of `x`, or on the sum of those that clearly bear on a loss.
    Where none does, there is one stratum.
    """
    is_lost, is_followed = ~has_ended & (days < horizon), days >= horizon
    learnt = np.arange(min(len(days), N_LEARNT))
    residual = is_lost[learnt] - _expected_losses(days[learnt], is_lost[learnt])
    z = residual @ x[learnt] / np.sqrt(max(1, is_lost[learnt].sum()))
    columns = [*x.T, x @ (z * (np.abs(z) > CLEAR))]
    leaf = np.zeros(len(days), dtype=int)

    def grow(rows: np.ndarray, depth: int) -> None:
        some = rows[rows < N_LEARNT]
        if depth == MAX_DEPTH or is_lost[some].sum() < 2 * MIN_EXPECTED:
            return
        expected = _expected_losses(days[some], is_lost[some])
        counts = np.array([is_lost[some], expected, is_followed[some]])
        splits = [_best_split(column[some], counts) for column in columns]
        best = int(np.argmax([round(deviance, 6) for deviance, _ in splits]))
        if splits[best][0] > MIN_DEVIANCE:
            is_above = columns[best][rows] > splits[best][1]
            leaf[rows[is_above]] += 2**depth
            grow(rows[is_above], depth + 1)
            grow(rows[~is_above], depth + 1)

    grow(np.arange(len(days)), 0)
    return leaf


def _expected_losses(days: np.ndarray, is_lost: np.ndarray) -> np.ndarray:
    """Nelson and Aalen's cumulative hazard of being lost, at the end of each patient's follow-up."""
    index = np.unique(days, return_inverse=True)[1]
    at_risk = np.bincount(index)[::-1].cumsum()[::-1]
    return (np.bincount(index, is_lost) / at_risk).cumsum()[index]


def _best_split(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The Poisson deviance that it explains, and the highest value below it."""
    distinct, index = np.unique(values, return_inverse=True)
    below = np.array([np.bincount(index, count).cumsum() for count in counts])
    deviance = np.zeros(len(distinct))
    for lost, expected, followed in (below, below[:, -1:] - below):
        is_enough = (expected >= MIN_EXPECTED) & (followed >= MIN_FOLLOWED)
        deviance += np.where(is_enough, 2 * xlogy(lost, lost / expected.clip(1e-9)), -np.inf)
    return float(deviance.max()), float(distinct[deviance.argmax()])


def at_horizon(
    days: np.ndarray,
    event: np.ndarray,
    competing: np.ndarray,
    horizon: float,
    weight: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient had the event by the horizon, and the weight of that answer, with their own.

    Someone censored before the horizon has NaN and weight 0. The others stand in for them, by the
    inverse of the Kaplan-Meier chance of still being followed. The weighted mean of the answers
    is the Aalen-Johansen cumulative incidence. If follow-up ends in censoring before the horizon,
    nobody can stand in, and every answer is unknown.
    """
    has_ended = event | competing
    times, index = np.unique(days, return_inverse=True)
    weight = np.ones(len(days)) if weight is None else weight
    n_censored, n_all = np.bincount(index, weight * ~has_ended), np.bincount(index, weight)
    # On a shared day, events come before censoring.
    could_be_censored = n_all[::-1].cumsum()[::-1] - n_all + n_censored
    still_followed = np.cumprod(1 - n_censored / could_be_censored.clip(1e-300))
    just_before = np.concatenate([[1.0], still_followed])
    if just_before[np.searchsorted(times, horizon)] == 0:
        return np.full(len(days), np.nan), np.zeros(len(days))
    is_known = has_ended | (days >= horizon)
    followed = just_before[np.searchsorted(times, np.minimum(days, horizon))]
    return np.where(is_known, event & (days <= horizon), np.nan), weight * is_known / followed


def cumulative_incidence(
    days: np.ndarray,
    event: np.ndarray,
    competing: np.ndarray,
    at: np.ndarray,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """Aalen and Johansen's estimate on the days `at`; NaN after follow-up has ended in censoring."""
    times, index = np.unique(days, return_inverse=True)
    weight = np.ones(len(days)) if weight is None else weight
    at_risk = np.bincount(index, weight)[::-1].cumsum()[::-1]
    free = np.cumprod(1 - np.bincount(index, weight * (event | competing)) / at_risk)
    steps = np.concatenate([[1.0], free[:-1]]) * np.bincount(index, weight * event) / at_risk
    incidence = np.concatenate([[0.0], steps.cumsum()])[np.searchsorted(times, at, "right")]
    return np.where((at > times[-1]) & (free[-1] > 0), np.nan, incidence.clip(0, 1))
