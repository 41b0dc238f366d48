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


def at_risk(
    at: np.ndarray, days: np.ndarray, entry: np.ndarray | None, weight: np.ndarray
) -> np.ndarray:
    """The weight of those who are followed on each of these ascending days, and who entered before it."""

    def reaching(times: np.ndarray) -> np.ndarray:
        n_reached = np.searchsorted(at, times, "right")
        return np.bincount(n_reached, weight, len(at) + 1)[:0:-1].cumsum()[::-1]

    return (
        reaching(days)
        if entry is None
        else reaching(days) - reaching(np.where(entry > 0, entry, -1))
    )


def _followed(
    days: np.ndarray, entry: np.ndarray | None, weight: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct days, each patient's place among them, their weight if they were ever at risk, and that at
    risk on each day."""
    times, index = np.unique(days, return_inverse=True)
    weight = np.ones(len(days)) if weight is None else weight
    if entry is not None:
        weight = weight * ((entry < days) | (entry == 0))
    return times, index, weight, at_risk(times, days, entry, weight).clip(0)


def at_horizon(
    days: np.ndarray,
    event: np.ndarray,
    competing: np.ndarray,
    horizon: float,
    weight: np.ndarray | None = None,
    entry: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each patient had the event by the horizon, and the weight of that answer, with their own.

    Someone who was censored before the horizon, or entered after it, has NaN and weight 0. The others
    stand in for them, by the inverse of the Kaplan-Meier chance of being followed. The weighted mean of
    the answers is the Aalen-Johansen cumulative incidence. If follow-up ends in censoring before the
    horizon, nobody can stand in, and every answer is unknown.
    """
    is_known = event | competing | (days >= horizon)
    _, index, weight, n_at_risk = _followed(np.minimum(days, horizon), entry, weight)
    kept = np.unique(index[weight > 0])
    # On a shared day, events come before censoring.
    n_left = (n_at_risk - np.bincount(index, weight * is_known))[kept].clip(0)
    stands_for = np.zeros(len(n_at_risk))
    stands_for[kept] = np.cumprod(np.append(weight.sum(), n_left)[:-1] / n_at_risk[kept])
    answers = weight * is_known * stands_for[index]
    if answers.sum() < weight.sum() * (1 - 1e-9):
        answers[:] = 0
    return np.where(answers > 0, event & (days <= horizon), np.nan), answers


def cumulative_incidence(
    days: np.ndarray,
    event: np.ndarray,
    competing: np.ndarray,
    at: np.ndarray,
    weight: np.ndarray | None = None,
    entry: np.ndarray | None = None,
) -> np.ndarray:
    """Aalen and Johansen's estimate on the days `at`; NaN after follow-up has ended in censoring."""
    times, index, weight, n_at_risk = _followed(days, entry, weight)
    endings, events = (
        np.bincount(index, weight * is_so) / n_at_risk.clip(1e-300)
        for is_so in (event | competing, event)
    )
    free = np.cumprod(1 - endings)
    steps = np.concatenate([[1.0], free[:-1]]) * events
    incidence = np.concatenate([[0.0], steps.cumsum()])[np.searchsorted(times, at, "right")]
    return np.where((at > times[-1]) & (free[-1] > 1e-12), np.nan, incidence.clip(0, 1))
