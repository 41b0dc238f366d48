"""Rates exp(baseline of the interval + x'b), with an L1 penalty on b. One interval is `log_rate`.

The baselines have a closed form given b, so the intervals cost no extra rows.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from wardhouse.stats.linear import weighted_gram

TOLERANCE = 1e-6  # on the KKT conditions, in events, or as a share of a larger penalty
MAX_STEPS = 100


@dataclass(frozen=True)
class Solution:
    """Of this module or of `linear_rate`, in the units of its `x` and per day."""

    baselines: np.ndarray
    weights: np.ndarray
    is_converged: bool


class Problem:
    def __init__(
        self, x: np.ndarray, event: np.ndarray, exposure: np.ndarray, n_events: np.ndarray
    ):
        """`exposure` is patients by intervals, and each interval has at least one of `n_events`."""
        self.x, self.event, self.exposure, self.n_events = (
            x,
            event.astype(float),
            exposure,
            n_events,
        )

    def _state(self, effect: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Minus the log-likelihood (less a constant), the baselines, and expected events."""
        top = effect.max()
        load = np.exp(effect - top)[:, None] * self.exposure
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = self.n_events / load.sum(axis=0)
            baselines = np.log(scale) - top
            return float(-self.event @ effect - self.n_events @ baselines), baselines, load * scale

    def _hessian(self, x: np.ndarray, expected: np.ndarray) -> np.ndarray:
        sums = x.T @ expected
        return weighted_gram(x, expected.sum(axis=1)) - sums / self.n_events @ sums.T

    def largest_penalty(self) -> float:
        """The smallest at which every weight is 0."""
        expected = self._state(np.zeros(len(self.x)))[2]
        return float(np.abs((expected.sum(axis=1) - self.event) @ self.x).max(initial=0))

    def path(self, penalties: Iterator[float]) -> Iterator[Solution]:
        """Proximal Newton steps on the terms that are in the model or pressing to enter it."""
        weights, effect = np.zeros(self.x.shape[1]), np.zeros(len(self.x))
        loss, baselines, expected = self._state(effect)
        gradient = (expected.sum(axis=1) - self.event) @ self.x
        for penalty in penalties:
            is_working = np.zeros(len(weights), dtype=bool)
            for _ in range(MAX_STEPS):
                slack = np.where(
                    weights == 0,
                    np.abs(gradient) - penalty,
                    np.abs(gradient + penalty * np.sign(weights)),
                )
                is_converged = slack.max(initial=0) <= TOLERANCE * max(penalty, 1)
                if is_converged:
                    break
                wanted = np.flatnonzero((weights != 0) | (slack > 0))
                if not is_working[wanted].all():
                    is_working[wanted] = True
                    working = np.flatnonzero(is_working)
                    x = self.x[:, working]
                old = weights[working]
                step = _lasso(self._hessian(x, expected), gradient[working], old, penalty) - old
                move, before = x @ step, loss + penalty * np.abs(old).sum()
                for _ in range(40):
                    loss, baselines, expected = self._state(effect + move)
                    if loss + penalty * np.abs(old + step).sum() <= before + 1e-12 * abs(before):
                        break
                    step, move = step / 2, move / 2
                weights[working], effect = old + step, effect + move
                gradient = (expected.sum(axis=1) - self.event) @ self.x
            yield Solution(baselines, weights.copy(), bool(is_converged))

    def unpenalised(self) -> tuple[Solution, np.ndarray]:
        """By Newton's method, with the columns whose weight runs away if it does not converge."""
        weights, step = np.zeros(self.x.shape[1]), np.zeros(self.x.shape[1])
        loss, baselines, expected = self._state(self.x @ weights)
        for _ in range(25):
            gradient = (expected.sum(axis=1) - self.event) @ self.x
            step = -np.linalg.lstsq(self._hessian(self.x, expected), gradient, rcond=1e-15)[0]
            if np.abs(step).max(initial=0) < 1e-9:
                break
            for length in 0.5 ** np.arange(40):
                reached = self._state(self.x @ (weights + length * step))
                if reached[0] <= loss + 1e-12 * abs(loss):
                    weights, (loss, baselines, expected) = weights + length * step, reached
                    break
        runaway = np.flatnonzero(np.abs(step) > max(1e-6, 0.05 * np.abs(step).max(initial=0)))
        return Solution(baselines, weights, not len(runaway)), runaway

    def covariance(self, solution: Solution) -> np.ndarray | None:
        """Of the baselines and then the weights."""
        expected = self._state(self.x @ solution.weights)[2]
        sums = self.x.T @ expected
        slopes = weighted_gram(self.x, expected.sum(axis=1))
        return np.linalg.inv(np.block([[np.diag(self.n_events), sums.T], [sums, slopes]]))

    def scores(self, solution: Solution) -> np.ndarray:
        """Each patient's part in the gradient, for the baselines and then the weights."""
        residual = -self._state(self.x @ solution.weights)[2]
        last_interval = ((self.exposure > 0).sum(axis=1) - 1).clip(0)
        residual[np.arange(len(residual)), last_interval] += self.event
        return np.hstack([residual, self.x * residual.sum(axis=1, keepdims=True)])

    def loss_of(self, others: "Problem", solution: Solution) -> float:
        """Minus the log-likelihood of other patients under this problem's solution."""
        effect = (others.x @ solution.weights).clip(-50, 50)
        expected = np.exp(effect) @ others.exposure @ np.exp(solution.baselines)
        return float(expected - others.event @ effect - others.n_events @ solution.baselines)


def _lasso(
    hessian: np.ndarray, gradient: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """The minimum of the quadratic model plus the penalty."""
    # A little damping, which vanishes at the solution, lets there be more terms than patients.
    hessian = hessian + np.diag(np.full(len(start), 1e-9 * hessian.diagonal().max() + 1e-12))
    target = hessian @ start - gradient
    # Most steps keep each weight's sign, and let in the terms that press. Then there is a closed form.
    signs = np.where(start == 0, -np.sign(gradient) * (np.abs(gradient) > penalty), np.sign(start))
    kept, guess = np.flatnonzero(signs), np.zeros(len(start))
    guess[kept] = np.linalg.solve(hessian[np.ix_(kept, kept)], (target - penalty * signs)[kept])
    pressure = np.abs(hessian @ guess - target)[signs == 0]
    if (np.sign(guess) == signs).all() and (pressure <= penalty).all():
        return guess
    return _descend(hessian, target, start, penalty)


def _descend(
    hessian: np.ndarray, target: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """By scikit-learn's coordinate descent."""
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path

    root = cholesky(hessian, check_finite=False)
    y = solve_triangular(root, target, trans="T", check_finite=False)
    with (
        sklearn.config_context(skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        found = lasso_path(
            root,
            y,
            alphas=[penalty / len(y)],
            precompute=np.ascontiguousarray(hessian),
            Xy=target,
            coef_init=start.copy(),
            check_input=False,
            tol=1e-8,
            max_iter=300,
        )[1][:, 0]
    # Descent finds the terms long before it finds their values, which then have a closed form.
    kept = np.flatnonzero(found)
    signs = np.sign(found[kept])
    exact = np.linalg.solve(hessian[np.ix_(kept, kept)], target[kept] - penalty * signs)
    flips = np.flatnonzero(np.sign(exact) != signs)
    shares = found[kept][flips] / (found[kept] - exact)[flips]
    found[kept] += shares.min(initial=1) * (exact - found[kept])
    if len(flips):
        found[kept[flips[shares.argmin()]]] = 0
    return found
