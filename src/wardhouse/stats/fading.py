"""Whether a score's hold on the hazard weakens, or grows, as follow-up goes on."""

import numpy as np

from wardhouse.stats.likelihoods import Piecewise
from wardhouse.stats.smoothing import smoothed

MIN_EVIDENCE = 1
MIN_MEAN_SLOPE = 0.3  # below this the score is mostly noise
LIMITS = (0.05, 4)  # a higher score never lowers a rate
N_STEPS = 5


def slopes(likelihood: Piecewise, score: np.ndarray) -> np.ndarray | None:
    """For each interval, the score's slope as a multiple of its mean slope. None if they are alike.

    `score` should be held out, since an overfitted one seems to fade. Rows where it is NaN are not used.
    """
    is_used = ~np.isnan(score)
    event, exposure = likelihood.event[is_used], likelihood.exposure[is_used]
    interval, n_intervals = likelihood.last_interval, exposure.shape[1]
    if n_intervals < 2 or not is_used.any() or score[is_used].std() < 1e-9:
        return None
    score = (score[is_used] - score[is_used].mean()).clip(-10, 10)
    n_events, totals = (np.bincount(interval[is_used], event * x, n_intervals) for x in (1, score))
    log_days = likelihood.event * np.log(likelihood.days.clip(0.5))
    times = np.bincount(interval, log_days, n_intervals) / likelihood.n_events
    slope = np.ones(n_intervals)
    for _ in range(N_STEPS):
        at_risk = exposure * np.exp(np.outer(score, slope))
        at_risk /= at_risk.sum(axis=0).clip(1e-300)
        mean = score @ at_risk
        information = (n_events * (score**2 @ at_risk - mean**2)).clip(1e-9)
        estimates = slope + (totals - n_events * mean) / information
        values, evidence = smoothed(times, estimates, np.diag(information))
        slope = values.clip(-LIMITS[1], LIMITS[1])
    mean_slope = np.average(slope, weights=information)
    if evidence < MIN_EVIDENCE or mean_slope < MIN_MEAN_SLOPE:
        return None
    return (slope / mean_slope).clip(*LIMITS)
