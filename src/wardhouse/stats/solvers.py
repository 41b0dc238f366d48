"""The weights of a design that maximise any `Likelihood`: as it is, or under a penalty."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wardhouse.stats import quadratic
from wardhouse.stats.likelihoods import Likelihood, State
from wardhouse.stats.sparse import Design, columns_of

TOLERANCE = 1e-6  # on the KKT conditions, in events, or as a share of a larger penalty
MAX_STEPS, MAX_ROUNDS = 200, 20
NEAR = 0.03  # of the penalty. A term with less room may enter once others move
STALE = 0.1  # the move in any score, after which the information is worked out again
MAX_NEWTON = 100  # sparse terms
SPARSE_TOLERANCE, SWEEPS = 2e-3, 8  # descent alone gains its last digits slowly


@dataclass(frozen=True)
class Solution:
    baselines: np.ndarray
    weights: np.ndarray
    is_converged: bool


def unpenalised(x: np.ndarray, likelihood: Likelihood) -> tuple[Solution, np.ndarray]:
    """By Newton's method, with the columns whose weight runs away if it does not converge."""
    weights, step = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    state = likelihood.at(x @ weights)
    for _ in range(25):
        step = -np.linalg.lstsq(state.information(x), state.residual @ x, rcond=1e-15)[0]
        if np.abs(step).max(initial=0) < 1e-9:
            break
        weights, state = step_down(x, likelihood, weights, state, step)
    runaway = np.flatnonzero(np.abs(step) > max(1e-6, 0.05 * np.abs(step).max(initial=0)))
    return Solution(state.baselines, weights, not len(runaway)), runaway


def step_down(
    x: Design,
    likelihood: Likelihood,
    weights: np.ndarray,
    state: State,
    step: np.ndarray,
    penalties: np.ndarray | float = 0,
) -> tuple[np.ndarray, State]:
    """As much of a step as lowers the loss plus half of each penalty times its weight squared."""
    before = state.loss + (penalties * weights) @ weights / 2
    for length in 0.5 ** np.arange(40):
        moved = weights + length * step
        reached = likelihood.at(x @ moved)
        if reached.loss + (penalties * moved) @ moved / 2 <= before + 1e-12 * abs(before):
            return moved, reached
    return weights, state


def ridge_path(
    x: Design, likelihood: Likelihood, penalties: Iterable[float], tolerance: float = TOLERANCE
) -> Iterator[Solution]:
    """By SciPy's L-BFGS, which needs no matrix of terms by terms. The columns have like sizes."""
    from scipy.optimize import minimize

    weights = np.zeros(x.shape[1])
    information = likelihood.at(x @ weights).weight.sum()
    for penalty in penalties:
        # In units of about one standard error, so that the tolerance means the same everywhere.
        unit = 1 / np.sqrt(information + penalty)

        def objective(
            scaled: np.ndarray, unit: float = unit, penalty: float = penalty
        ) -> tuple[float, np.ndarray]:
            state = likelihood.at(x @ (scaled * unit))
            loss = state.loss + penalty * unit**2 * (scaled @ scaled) / 2
            return loss, (state.residual @ x + penalty * unit * scaled) * unit

        options = {"gtol": tolerance, "ftol": 1e-13, "maxiter": 5 * MAX_STEPS}
        optimum = minimize(objective, weights / unit, jac=True, method="L-BFGS-B", options=options)
        weights, is_converged = optimum.x * unit, np.abs(optimum.jac).max() <= max(tolerance, 1e-3)
        yield Solution(likelihood.at(x @ weights).baselines, weights, bool(is_converged))


def largest_penalty(x: Design, likelihood: Likelihood) -> float:
    """The smallest L1 penalty at which every weight is 0."""
    return float(np.abs(likelihood.at(np.zeros(x.shape[0])).residual @ x).max(initial=0))


def lasso_path(
    x: Design, likelihood: Likelihood, penalties: Iterable[float], tolerance: float = TOLERANCE
) -> Iterator[Solution]:
    """Proximal Newton steps on the terms that are in the model or near it. Only then are the others tried."""
    x = x if isinstance(x, np.ndarray) else x.tocsc()
    weights, score = np.zeros(x.shape[1]), np.zeros(x.shape[0])
    state = likelihood.at(score)
    gradient = state.residual @ x
    curvature = Curvature()
    for penalty in penalties:
        for _ in range(MAX_ROUNDS):
            slack = quadratic.slack(weights, gradient, penalty)
            working = np.flatnonzero(slack > -NEAR * penalty)
            is_many = not isinstance(x, np.ndarray) and len(working) > MAX_NEWTON
            allowed = max(tolerance, SPARSE_TOLERANCE * is_many) * max(penalty, 1)
            if is_converged := slack.max(initial=0) <= allowed:
                break
            columns, old, slope = columns_of(x, working), weights[working], gradient[working]
            for _ in range(MAX_STEPS // MAX_ROUNDS):
                if is_many:
                    step = _sweeps(columns, state, slope, old, penalty)
                else:
                    step = _newton(
                        curvature.at(score, state, columns, working), slope, old, penalty
                    )
                move, before = columns @ step, state.loss + penalty * np.abs(old).sum()
                for _ in range(40):
                    state = likelihood.at(score + move)
                    reached = state.loss + penalty * np.abs(old + step).sum()
                    if reached <= before + 1e-12 * abs(before):
                        break
                    step, move = step / 2, move / 2
                old, score, slope = old + step, score + move, state.residual @ columns
                if quadratic.slack(old, slope, penalty).max() <= allowed:
                    break
            weights[working], gradient = old, slope if columns is x else state.residual @ x
        yield Solution(state.baselines, weights.copy(), bool(is_converged))


class Curvature:
    """Far down a path the scores hardly move, and the last information serves for the next step too."""

    def __init__(self) -> None:
        self.terms = self.score = self.information = np.empty(0)

    def at(self, score: np.ndarray, state: State, x: Design, terms: np.ndarray) -> np.ndarray:
        if not np.array_equal(terms, self.terms) or np.abs(score - self.score).max() > STALE:
            self.terms, self.score, self.information = terms, score, state.information(x)
        return self.information


def _newton(
    information: np.ndarray, gradient: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    signs = quadratic.signs_of(weights, gradient)
    slope, slack = gradient + penalty * signs, quadratic.slack(weights, gradient, penalty).max()
    return quadratic.Quadratic(information, slope, weights, signs, slack).step()[0]


def _sweeps(
    x: Design, state: State, gradient: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """A few of scikit-learn's on the quadratic model, which need no matrix of terms by terms."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import Lasso

    weight = state.weight.clip(1e-6)
    descent = Lasso(penalty / weight.sum(), warm_start=True, max_iter=SWEEPS, tol=0, copy_X=False)
    descent.coef_ = weights.copy()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return descent.fit(x, x @ weights - state.residual / weight, weight).coef_ - weights
