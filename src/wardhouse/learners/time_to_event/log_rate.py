"""Rates exp(baseline of the interval + x'b), with an L1 penalty on b. One interval is `log_rate`."""

from collections.abc import Iterator, Sequence

import numpy as np

from wardhouse.stats import solvers
from wardhouse.stats.likelihoods import Piecewise
from wardhouse.stats.linear import weighted_gram
from wardhouse.stats.solvers import TOLERANCE, Solution


class LogRateProblem:
    """Its solutions are in the units of `x`, and per day."""

    def __init__(
        self,
        x: np.ndarray,
        event: np.ndarray,
        days: np.ndarray,
        cuts: Sequence[float] = (),
        entry: np.ndarray | None = None,
    ):
        self.x, self.likelihood = x, Piecewise(event, days, cuts, entry=entry)

    def largest_penalty(self) -> float:
        return solvers.largest_penalty(self.x, self.likelihood)

    def path(self, penalties: Iterator[float], tolerance: float = TOLERANCE) -> Iterator[Solution]:
        return solvers.lasso_path(self.x, self.likelihood, penalties, tolerance)

    def unpenalised(self) -> tuple[Solution, np.ndarray]:
        return solvers.unpenalised(self.x, self.likelihood)

    def _expected(self, solution: Solution) -> np.ndarray:
        """Events, for patients by intervals."""
        log_rates = (self.x @ solution.weights)[:, None] + solution.baselines
        return np.exp(log_rates) * self.likelihood.exposure

    def covariance(self, solution: Solution) -> np.ndarray | None:
        """Of the baselines and then the weights."""
        expected = self._expected(solution)
        sums = self.x.T @ expected
        slopes = weighted_gram(self.x, expected.sum(axis=1))
        return np.linalg.inv(
            np.block([[np.diag(self.likelihood.n_events), sums.T], [sums, slopes]])
        )

    def scores(self, solution: Solution) -> np.ndarray:
        """Each patient's part in the gradient, for the baselines and then the weights."""
        residual = -self._expected(solution)
        residual[np.arange(len(residual)), self.likelihood.last_interval] += self.likelihood.event
        return np.hstack([residual, self.x * residual.sum(axis=1, keepdims=True)])

    def loss_of(self, others: "LogRateProblem", solution: Solution) -> float:
        """Minus the log-likelihood of other patients under this problem's solution."""
        return float(
            others.likelihood.losses(others.x @ solution.weights, solution.baselines).sum()
        )
