"""Logistic fits for the hot loops: Newton's method from a warm start, and Firth's correction.

`z` is a standardised design of full rank with the intercept first (see `linear.standardise`).
Tests hold these equal to statsmodels and firthmodels, which give the reported inference.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs, dtrtri
from scipy.special import expit, logit

from wardhouse.stats.linear import BLOCK_ROWS, summed, weighted_gram
from wardhouse.stats.separation import separating_columns, separating_direction

STEP_TOLERANCE = 1e-7  # convergence is quadratic, so the step after this would be about 1e-14
PATIENCE = 15  # Newton steps before separation is suspected
MAX_STEPS = 200
MAX_SHARED_STEPS, SHARED_STEP_TOLERANCE = 25, 1e-11  # there, convergence is only linear
PILOT_ROWS = 50_000  # a large cohort starts from the fit to so many
MAX_MOVE = 5.0
WIDE = 100  # columns
EXACT_CURVATURE_ROWS = 1_500  # Firth's exact Hessian is quadratic in rows


@dataclass(frozen=True)
class LogisticFit:
    beta: np.ndarray
    covariance: np.ndarray  # the inverse of Fisher's information
    log_likelihood: float  # never penalised
    objective: float  # what was maximised: the above, plus the penalty under Firth
    is_firth: bool
    is_converged: bool

    @property
    def method(self) -> str:
        return "firth" if self.is_firth else "maximum_likelihood"


def fit(
    z: np.ndarray,
    y: np.ndarray,
    start: np.ndarray | None = None,
    *,
    counts: np.ndarray | None = None,
) -> LogisticFit:
    """By maximum likelihood or, if the data are separated, by Firth. Each row stands for its `counts`.

    The likelihood has one peak, so a start only saves steps. Firth's objective can have two.
    """
    near, weights = start, 1.0 if counts is None else counts
    # In a wide design, the few steps that show separation cost far more than this look.
    if z.shape[1] > WIDE and separating_columns(z, y).any():
        return firth(z, y, start, weights=weights)
    if start is None and len(z) > 5 * PILOT_ROWS:
        some = slice(None, None, len(z) // PILOT_ROWS)
        pilot = newton(np.asfortranarray(z[some]), y[some], max_steps=PATIENCE)
        near = pilot.beta if pilot.is_converged else None
    first = newton(z, y, near, weights=weights, max_steps=PATIENCE)
    if first.is_converged:
        return first
    is_separated = separating_columns(z, y).any() or separating_direction(z, y) is not None
    if not is_separated and (second := newton(z, y, weights=weights)).is_converged:
        return second
    # Separated, or so nearly that the maximum lies beyond what doubles can hold.
    return firth(z, y, start, weights=weights)


def log_likelihood(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1) -> float:
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    return float((weights * (log_odds * y - softplus)).sum())


def _null_start(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    beta = np.zeros(z.shape[1])
    beta[0] = logit((y.sum() + 0.5) / (len(y) + 1))
    return beta


def _inverse(cholesky: np.ndarray) -> np.ndarray:
    lower = dpotri(cholesky, lower=1)[0]
    return lower + np.tril(lower, -1).T


def newton(
    z: np.ndarray,
    y: np.ndarray,
    start: np.ndarray | None = None,
    *,
    weights: np.ndarray | float = 1,
    max_steps: int = MAX_STEPS,
) -> LogisticFit:
    """Maximum likelihood. Under separation the steps never shrink, so it does not converge."""
    y = np.asarray(y, dtype=float)
    beta = _null_start(z, y) if start is None else start
    log_odds = z @ beta
    value = log_likelihood(log_odds, y, weights)
    for _ in range(max_steps):
        risk = expit(log_odds)
        cholesky, failed = dpotrf(weighted_gram(z, weights * risk * (1 - risk)), lower=1)
        # A direction with no information left is one in which the risks have reached 0 or 1.
        if failed or cholesky.diagonal().min() < 1e-7:
            break
        step = dpotrs(cholesky, (weights * (y - risk)) @ z, lower=1)[0]
        if np.abs(step).max() < STEP_TOLERANCE:
            return LogisticFit(beta + step, _inverse(cholesky), value, value, False, True)
        for _ in range(40):
            log_odds = z @ (beta + step)
            reached = log_likelihood(log_odds, y, weights)
            if reached >= value - 1e-11 * (1 + abs(value)):
                break
            step = step / 2
        beta, value = beta + step, reached
    return LogisticFit(beta, np.full((len(beta), len(beta)), np.nan), value, value, False, False)


def on_subsets(
    z: np.ndarray, y: np.ndarray, beta: np.ndarray, kept: np.ndarray
) -> list[np.ndarray | None]:
    """The maximum likelihood on the rows of each column of `kept`, from near the whole fit's `beta`.

    Each subset's information is taken once, at `beta`, and all subsets step together. None for one
    that does not settle, as when a column is constant or separates the outcomes there.
    """
    risk = expit(z @ beta)
    weight = risk * (1 - risk)
    whole, inverses = weighted_gram(z, weight), {}
    for subset, is_kept in enumerate(kept.T):
        left_out = np.flatnonzero(~is_kept)
        lost = weighted_gram(z.T.take(left_out, axis=1).T, weight[left_out])
        cholesky, failed = dpotrf(whole - lost, lower=1)
        if not failed and (cholesky.diagonal() ** 2 > 1e-6 * whole.diagonal()).all():
            inverses[subset] = _inverse(cholesky)
    betas = np.repeat(beta[:, None], kept.shape[1], axis=1)
    settled: list[np.ndarray | None] = [None] * kept.shape[1]
    for _ in range(MAX_SHARED_STEPS):
        if not (moving := [subset for subset in inverses if settled[subset] is None]):
            break
        scores = summed(partial(_scores, z, y, kept[:, moving], betas[:, moving]), len(z))
        for subset, score in zip(moving, scores.T, strict=True):
            step = inverses[subset] @ score
            betas[:, subset] += step
            if np.abs(step).max() < SHARED_STEP_TOLERANCE:
                settled[subset] = betas[:, subset]
    return settled


def _scores(
    z: np.ndarray, y: np.ndarray, kept: np.ndarray, betas: np.ndarray, rows: slice
) -> np.ndarray:
    # By tanh, which is several times as fast as expit.
    residuals = (y[rows, None] - 0.5) - np.tanh(z[rows] @ (betas / 2)) / 2
    return z[rows].T @ (residuals * kept[rows])


def firth(
    z: np.ndarray,
    y: np.ndarray,
    start: np.ndarray | None = None,
    *,
    weights: np.ndarray | float = 1,
    free: np.ndarray | None = None,
    enough: float = np.inf,
) -> LogisticFit:
    """Maximise the likelihood times Jeffreys' prior.

    For a penalised likelihood-ratio test, only the coefficients in `free` (indices) move: the
    others are 0, and the penalty stays that of the whole design. The climb stops early once the
    objective reaches `enough`, for a caller who asks only whether it can.
    """
    y = np.asarray(y, dtype=float)
    free = np.arange(z.shape[1]) if free is None else free
    beta = np.zeros(z.shape[1])
    beta[free] = (_null_start(z, y) if start is None else start)[free]
    risk, cholesky, plain, value = _penalised(z, y, weights, beta)
    if not np.isfinite(value):
        if start is None:
            raise np.linalg.LinAlgError("the design is too close to singular")
        return firth(z, y, weights=weights, free=free, enough=enough)
    is_converged = False
    for _ in range(MAX_STEPS):
        if is_converged or value >= enough:
            break
        step = np.zeros(len(beta))
        step[free] = _firth_step(z, y, weights, risk, cholesky, free)
        size = np.abs(step).max()
        is_converged = size < STEP_TOLERANCE
        step *= MAX_MOVE / max(size, MAX_MOVE)
        for _ in range(40):
            reached = _penalised(z, y, weights, beta + step)
            if reached[3] >= value - 1e-11 * (1 + abs(value)):
                beta = beta + step
                risk, cholesky, plain, value = reached
                break
            step /= 2
        else:
            break
    return LogisticFit(beta, _inverse(cholesky), plain, value, True, bool(is_converged))


def _penalised(
    z: np.ndarray, y: np.ndarray, weights: np.ndarray | float, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Risks, the information's Cholesky factor, and the log-likelihood without and with penalty."""
    log_odds = z @ beta
    risk = expit(log_odds)
    cholesky, failed = dpotrf(weighted_gram(z, weights * risk * (1 - risk)), lower=1)
    plain = log_likelihood(log_odds, y, weights)
    return risk, cholesky, plain, -np.inf if failed else plain + np.log(cholesky.diagonal()).sum()


def _firth_step(
    z: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | float,
    risk: np.ndarray,
    cholesky: np.ndarray,
    free: np.ndarray,
) -> np.ndarray:
    variance = risk * (1 - risk)
    weight = weights * variance
    whiten = dtrtri(cholesky, lower=1)[0].T
    blocks = (z[start : start + BLOCK_ROWS] @ whiten for start in range(0, len(z), BLOCK_ROWS))
    leverage = weight * np.concatenate([np.einsum("ij,ij->i", q, q) for q in blocks])
    moving = z if len(free) == z.shape[1] else z[:, free]
    score = (weights * (y - risk) + leverage * (0.5 - risk)) @ moving
    if len(z) <= EXACT_CURVATURE_ROWS:
        # With few events a term the penalty's own curvature is large, and steps that ignore it
        # crawl. The objective need not be concave, so the exact Hessian may be unusable.
        q = z @ whiten
        tilted = moving * (weight * (1 - 2 * risk))[:, None]
        curvature = (moving.T * (weight - 0.5 * leverage * (1 - 6 * variance))) @ moving
        curvature += 0.5 * tilted.T @ (np.square(q @ q.T) @ tilted)
        factor, failed = dpotrf(curvature, lower=1)
        if not failed:
            return dpotrs(factor, score, lower=1)[0]
    return np.linalg.solve(weighted_gram(moving, weight + variance * leverage), score)


def without(fitted: LogisticFit, columns: np.ndarray) -> np.ndarray:
    """A warm start for the fit with `columns` held at 0, by the quadratic approximation."""
    covariance = fitted.covariance
    pull = np.linalg.solve(covariance[np.ix_(columns, columns)], fitted.beta[columns])
    start = fitted.beta - covariance[:, columns] @ pull
    start[columns] = 0
    return start


def drop_test(
    z: np.ndarray,
    y: np.ndarray,
    fitted: LogisticFit,
    columns: np.ndarray,
    *,
    below: float = -np.inf,
) -> tuple[float, np.ndarray]:
    """The likelihood-ratio statistic for dropping `columns`, and the coefficients of the others.

    Under Firth it is the penalised test: penalised likelihoods of different designs cannot be
    compared, so the design stays and the coefficients are held at 0. A caller who asks only
    whether the statistic is `below` a value may get any bound that shows it.
    """
    free = np.delete(np.arange(z.shape[1]), columns)
    start = without(fitted, columns) if fitted.is_converged and len(columns) <= 10 else None
    if fitted.is_firth:
        reduced = firth(z, y, start, free=free, enough=fitted.objective - below / 2)
        beta = reduced.beta[free]
    else:
        reduced = fit(z[:, free], y, None if start is None else start[free])
        beta = reduced.beta
    return max(0.0, 2 * (fitted.objective - reduced.objective)), beta


def for_prediction(
    z: np.ndarray, y: np.ndarray, fitted: LogisticFit, weights: np.ndarray | None = None
) -> np.ndarray:
    """The coefficients to predict with.

    Firth's penalty pulls risks towards a half, so its intercept is refitted until the mean risk
    is the prevalence.
    """
    if not fitted.is_firth:
        return fitted.beta
    beta = fitted.beta.copy()
    beta[0] += intercept_shift(z @ beta, y, weights)
    return beta


def intercept_shift(
    log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """What to add to every log-odds so that the expected events are the observed."""
    # Newton's method within a bracket. SciPy's root finders take longer to import than a night's other sums.
    low, high, shift = -log_odds.max() - 50, 50 - log_odds.min(), 0.0
    for _ in range(MAX_STEPS):
        risk = expit(log_odds + shift)
        excess, slope = (np.average(x, weights=weights) for x in (risk - y, risk * (1 - risk)))
        low, high = (low, shift) if excess > 0 else (shift, high)
        if abs(step := excess / max(slope, 1e-300)) < 1e-13 or high - low < 1e-13:
            break
        shift = shift - step if low < shift - step < high else (low + high) / 2
    return float(shift)
