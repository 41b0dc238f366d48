"""Whether risks mean what they say: intercept, slope, Brier score and a smooth curve.

`weights` undo censoring; rows of weight 0 must have been left out. Given `person`, errors allow
for several rows of one.
"""

import numpy as np
from scipy.special import expit, logit

from wardhouse.stats import clusters, logistic, splines
from wardhouse.stats.discrimination import UNDEFINED, Estimate
from wardhouse.stats.linear import standardise

CLIP = 1e-9
CURVE_POINTS = 50


def log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(risk.clip(CLIP, 1 - CLIP))


def brier(
    y: np.ndarray, risk: np.ndarray, weights: np.ndarray, person: np.ndarray | None = None
) -> Estimate:
    return mean_of((y - risk) ** 2, weights, person)


def mean_of(loss: np.ndarray, weights: np.ndarray, person: np.ndarray | None) -> Estimate:
    mean = np.average(loss, weights=weights)
    influence = clusters.totals(weights * (loss - mean), person) / weights.sum()
    return Estimate(float(mean), float(np.linalg.norm(influence)))


def in_the_large(
    y: np.ndarray, risk: np.ndarray, weights: np.ndarray, person: np.ndarray | None = None
) -> Estimate:
    """The shift in log-odds that would make expected events equal observed ones."""
    if y.min() == y.max():
        return UNDEFINED
    offset = log_odds(risk)
    shift = logistic.intercept_shift(offset, y, weights)
    fitted = expit(offset + shift)
    information = weights @ (fitted * (1 - fitted))
    spread = information
    if person is not None or (weights != 1).any():
        spread = np.square(clusters.totals(weights * (y - fitted), person)).sum()
    return Estimate(shift, float(np.sqrt(spread) / information))


def line(
    y: np.ndarray, risk: np.ndarray, weights: np.ndarray, person: np.ndarray | None = None
) -> tuple[Estimate, Estimate]:
    """The intercept and slope of the outcome's logistic regression on the risk's log-odds."""
    design = standardise(log_odds(risk)[:, None])
    if not len(design.kept) or y.min() == y.max():
        return UNDEFINED, UNDEFINED
    fit = logistic.newton(design.z, y, weights=weights, max_steps=30)
    if not fit.is_converged:
        return UNDEFINED, UNDEFINED
    covariance = fit.covariance
    if person is not None or (weights != 1).any():
        residual = weights * (y - expit(design.z @ fit.beta))
        covariance = clusters.sandwich(covariance, design.z * residual[:, None], person)
    transform = design.to_original()
    values, errors = transform @ fit.beta, np.sqrt(np.diag(transform @ covariance @ transform.T))
    return Estimate(values[0], errors[0]), Estimate(values[1], errors[1])


def smooth_curve(
    y: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Observed risk by a spline, over the middle 98% of predicted risk. Empty if none fits."""
    x = log_odds(risk)
    knots = splines.knots_for(x, min(y.sum(), len(y) - y.sum()))
    # Over a narrow range of risk a spline shows only noise.
    if len(knots) >= 3 and x.std() > 0.15 and y.min() < y.max():
        design = standardise(np.column_stack([x, splines.bends(x, knots)]))
        fit = logistic.newton(design.z, y, weights=weights, max_steps=30)
        if fit.is_converged:
            low, high = np.quantile(risk, [0.01, 0.99])
            grid = np.linspace(low, high, CURVE_POINTS)
            basis = np.column_stack([log_odds(grid), splines.bends(log_odds(grid), knots)])[
                :, design.kept
            ]
            beta = design.to_original() @ fit.beta
            return grid, expit(beta[0] + basis @ beta[1:])
    return np.empty(0), np.empty(0)
