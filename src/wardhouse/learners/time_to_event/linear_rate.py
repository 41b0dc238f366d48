"""The paper's rate, baseline + x'b, with an L1 penalty on b and a floor under every rate.

The objective is concave, so one converged fit does the work of the paper's 100 restarts. Without
the floor a censored patient's rate could fall for ever. Time is scaled so that the crude rate is 1.
"""

from collections.abc import Iterator

import numpy as np

from wardhouse.stats import quadratic, sparse
from wardhouse.stats.linear import weighted_gram
from wardhouse.stats.solvers import MAX_STEPS, NEAR, TOLERANCE, Solution

FLOOR = 0.01  # of the crude rate
ON_FLOOR = 1e-8


class LinearRateProblem:
    def __init__(self, x: np.ndarray, event: np.ndarray, days: np.ndarray):
        self.x, self.event, self.days = x, event.astype(float), days
        self.crude = float(event.sum() / days.sum()) if days.sum() else 0.0
        self.time = days * self.crude

    def largest_penalty(self) -> float:
        """The smallest at which every weight is 0."""
        return float(np.abs((self.time - self.event) @ self.x).max(initial=0)) / self.crude

    def path(self, penalties: Iterator[float], tolerance: float = TOLERANCE) -> Iterator[Solution]:
        """Newton's steps from each solution to the next, on the terms that are in the model or near it."""
        x, n_events = self._events_first(), int(self.event.sum())
        weights, rate = np.eye(1, x.shape[1])[0], np.ones(len(x))  # the baseline is first
        lifted, lift = np.empty(0, int), np.empty(0)  # whom the floor holds up, and how hard
        of_time = np.append(self.time.sum(), self.time @ self.x)
        slope = gradient = of_time - x[:n_events].sum(axis=0)
        for penalty in penalties:
            costs = np.full(len(weights), penalty * self.crude)
            costs[0] = 0
            for _ in range(MAX_STEPS):
                slack = quadratic.slack(weights, gradient, costs)
                is_stationary = slack.max() <= tolerance * max(penalty * self.crude, 1e-3)
                off_floor = max(FLOOR - rate.min(), rate[lifted].max(initial=0) - FLOOR)
                if is_converged := is_stationary and off_floor < ON_FLOOR:
                    break
                working = np.flatnonzero(slack >= -NEAR * costs)
                design, old = sparse.columns_of(x, working), weights[working]
                signs = quadratic.signs_of(old, gradient[working]) * (costs[working] > 0)
                hessian = weighted_gram(design[:n_events], 1 / rate[:n_events] ** 2)
                # Curvature is lent to what is likely to stay put, where nothing else may give any.
                resting = design[lifted[lifted >= n_events]]
                hessian += resting.T @ resting + np.diag((old == 0) & (slack[working] < 0))
                tilted = slope[working] + costs[working] * signs
                model = quadratic.Quadratic(hessian, tilted, old, signs, slack.max())
                step, move, lifted, lift = _above_the_floor(model, design, rate - FLOOR)
                # While no event's rate is more than halved, a step is sure to go downhill.
                length = 0.5 / max(0.5, -(move[:n_events] / rate[:n_events]).min(initial=0))
                weights[working] += length * step
                rate += length * move
                slope = of_time - (1 / rate[:n_events]) @ x[:n_events]
                gradient = slope - lift @ x[lifted]
            yield Solution(weights[:1] * self.crude, weights[1:] * self.crude, bool(is_converged))

    def _events_first(self) -> np.ndarray:
        """The design, with a column of ones."""
        order = np.argsort(-self.event, kind="stable")
        return np.vstack([np.ones(len(order)), self.x.T.take(order, axis=1)]).T

    def unpenalised(self) -> tuple[Solution, np.ndarray]:
        """The floor bounds every weight, so none runs away."""
        return next(self.path(iter([0]))), np.empty(0, dtype=int)

    def covariance(self, solution: Solution) -> np.ndarray | None:
        """None where a rate rests on the floor, since the usual errors do not hold there."""
        rate = solution.baselines[0] + self.x @ solution.weights
        information = weighted_gram(
            np.column_stack([np.ones(len(rate)), self.x]), self.event / rate**2
        )
        if rate.min() < FLOOR * self.crude * 1.001 or np.linalg.cond(information) > 1e12:
            return None
        return np.linalg.inv(information)

    def scores(self, solution: Solution) -> np.ndarray:
        """Each patient's part in the gradient, for the baseline and then the weights."""
        pull = self.event / (solution.baselines[0] + self.x @ solution.weights) - self.days
        return np.column_stack([pull, self.x * pull[:, None]])

    def loss_of(self, others: "LinearRateProblem", solution: Solution) -> float:
        """Minus the log-likelihood of other patients under this problem's solution."""
        rate = (solution.baselines[0] + others.x @ solution.weights).clip(FLOOR * self.crude)
        return float(rate @ others.days - others.event @ np.log(rate))


def _above_the_floor(
    model: quadratic.Quadratic, design: np.ndarray, room: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The step in the weights and in the rates, whom the floor holds up, and how hard. Few come near it."""
    n_added = 20 + 2 * design.shape[1]
    held = np.flatnonzero(room < 5 * FLOOR)
    while True:
        step, lift = model.step(design[held], room[held])
        move = design @ step
        below = np.setdiff1d(np.flatnonzero(move < -room), held, assume_unique=True)
        if not len(below):
            return step, move, held[lift > 0], lift[lift > 0]
        held = np.append(held, below[np.argsort(room[below] + move[below])[:n_added]])
