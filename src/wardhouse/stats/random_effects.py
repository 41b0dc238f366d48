"""Pooling the estimates of several sites, each of which has a true value of its own."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Pooled(NamedTuple):
    estimate: float  # the mean of the true values
    ci_lower: float
    ci_upper: float
    new_site_lower: float  # 95% of the true values
    new_site_upper: float
    between_sd: float


def pool(estimates: np.ndarray, variances: np.ndarray) -> Pooled:
    """By REML, with Hartung and Knapp's error: `predict(rma(yi, vi, test = "knha"))` in R's metafor."""
    between = _between(estimates, variances)
    weights, df = 1 / (variances + between), len(estimates) - 1
    mean = np.average(estimates, weights=weights)
    variance = np.average((estimates - mean) ** 2, weights=weights) / df
    ends = mean + stdtrit(df, 0.975) * np.outer(np.sqrt([variance, variance + between]), [-1, 1])
    return Pooled._make(map(float, [mean, *ends.flat, np.sqrt(between)]))


def _between(estimates: np.ndarray, variances: np.ndarray) -> float:
    from scipy.optimize import brentq

    def slope(between: float) -> float:
        """Twice that of the restricted log-likelihood."""
        weights = 1 / (variances + between)
        residuals = estimates - np.average(estimates, weights=weights)
        return (
            np.square(weights * residuals).sum() - weights.sum() + weights @ weights / weights.sum()
        )

    if slope(0) <= 0:
        return 0
    return brentq(slope, 0, 10 * (np.ptp(estimates) ** 2 + variances.max()), xtol=1e-15)
