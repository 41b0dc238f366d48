"""Approximating one score by a few columns, by weighted least squares: stepwise, and then in whole numbers."""

from collections.abc import Callable

import numpy as np

from wardhouse.stats.linear import weighted_gram

RIDGE = 0.5  # in the units of the weights, which are those of a likelihood's curvature
Columns = list[int] | np.ndarray


class Projection:
    """It starts with a constant alone."""

    def __init__(self, x: np.ndarray, score: np.ndarray, weight: np.ndarray):
        x = x - np.average(x, axis=0, weights=weight)
        score = score - np.average(score, weights=weight)
        self.gram, self.pull = weighted_gram(x, weight), (weight * score) @ x
        self.spread = float(weight @ score**2)
        self.n_rows = weight.sum() ** 2 / (weight @ weight)
        self.added: list[int] = []
        # What the added columns leave of each of the three.
        self._gram, self._pull = self.gram + RIDGE * np.eye(x.shape[1]), self.pull.copy()
        self._spread = self.spread

    def gain(self, columns: Columns) -> float:
        """What they would explain of `spread`, less what as many random columns would."""
        pull = self._pull[columns]
        explained = pull @ np.linalg.solve(self._gram[columns][:, columns], pull)
        return float(explained - len(columns) * self._spread / self.n_rows)

    def add(self, columns: Columns) -> None:
        pull, inverse = self._pull[columns], np.linalg.inv(self._gram[columns][:, columns])
        shares = inverse @ self._gram[columns]
        self._spread -= pull @ inverse @ pull
        self._pull = self._pull - pull @ shares
        self._gram = self._gram - self._gram[:, columns] @ shares
        self.added += list(columns)

    def weights(self) -> np.ndarray:
        weights, added = np.zeros(len(self.pull)), self.added
        gram = self.gram[np.ix_(added, added)] + RIDGE * np.eye(len(added))
        weights[added] = np.linalg.solve(gram, self.pull[added])
        return weights

    def whole_numbers(
        self, start: np.ndarray, is_allowed: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, float]:
        """Weights for the added columns, and what they explain at their best common factor.

        From `start`, one of them moves by 1, or two do, for as long as that gains.
        `is_allowed` takes a row for each try.
        """
        gram, pull = self.gram[np.ix_(self.added, self.added)], self.pull[self.added]
        singles = np.vstack([np.zeros(len(start)), np.eye(len(start)), -np.eye(len(start))])
        first, second = np.triu_indices(len(singles))
        moves, weights = singles[first] + singles[second], start
        while True:
            tries = weights + moves
            explained = (tries @ pull).clip(0) ** 2 / ((tries @ gram) * tries).sum(axis=1).clip(
                1e-12
            )
            explained = np.where(is_allowed(tries), explained, -1)
            if (best := explained.argmax()) == 0 or explained[best] <= explained[0] * (1 + 1e-9):
                return weights, float(explained[0])
            weights = tries[best]


def slope(score: np.ndarray, target: np.ndarray, weight: np.ndarray) -> float:
    """The multiple of a score that comes closest to another."""
    score = score - np.average(score, weights=weight)
    return float((weight * score) @ target / max(weight @ score**2, 1e-300))
