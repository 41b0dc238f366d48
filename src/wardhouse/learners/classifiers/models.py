"""Naive Bayes and the SVM as data. scikit-learn fits them; tests hold these risks equal to its."""

from typing import Self

import numpy as np
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.modelling.model import Model

DEGREE = 3  # of the polynomial kernel, (gamma x'y + 1)^3
KERNEL_CELLS = 2_000_000


def soften(log_odds: np.ndarray) -> np.ndarray:
    """Nearly unchanged within 3 of 0, and logarithmic far out.

    A skewed laboratory value gives naive Bayes log-odds in the hundreds, and those few patients
    would decide the calibration of all.
    """
    return 5 * np.arcsinh(log_odds / 5)


class Calibrated(Model, frozen=True):
    """A score, and the sigmoid that turns it into a risk."""

    shift: float
    slope: float

    def scores(self, data: Dataset) -> np.ndarray:
        raise NotImplementedError

    def risks(self, data: Dataset) -> np.ndarray:
        return expit(self.shift + self.slope * self.scores(data))[:, None]

    def shifted(self, by: float) -> Self:
        return self.model_copy(update={"shift": self.shift + by})

    def for_export(self, limit: int) -> Model:
        raise StudyError(
            "an SVM holds patients' rows, and naive Bayes their counts, so neither is exported. "
            "Name another with --model."
        )


class NaiveBayesModel(Calibrated, frozen=True):
    kind: str = "naive_bayes"
    prior_log_odds: float
    # By variable: the mean and SD without the event, then with it.
    normals: dict[int, tuple[float, float, float, float]]
    # By variable: each level's log likelihood ratio.
    levels: dict[int, tuple[float, ...]]

    def scores(self, data: Dataset) -> np.ndarray:
        log_odds = np.full(len(data), self.prior_log_odds)
        for variable, (mean_0, sd_0, mean_1, sd_1) in self.normals.items():
            x = data.values[:, variable]
            log_odds += (
                np.log(sd_0 / sd_1) + (((x - mean_0) / sd_0) ** 2 - ((x - mean_1) / sd_1) ** 2) / 2
            )
        for variable, ratios in self.levels.items():
            log_odds += np.array(ratios)[data.values[:, variable].astype(int)]
        return soften(log_odds)

    def variables(self) -> list[int]:
        return sorted([*self.normals, *self.levels])


class KernelModel(Calibrated, frozen=True):
    """A weighted sum of kernels at `points`: support vectors, or Nyström's landmarks."""

    kind: str = "svm"
    terms: tuple[int, ...]
    mean: list[float]
    scale: list[float]
    kernel: str
    points: list[list[float]]
    weights: list[float]
    intercept: float

    def scores(self, data: Dataset) -> np.ndarray:
        x = (data.matrix(self.terms) - self.mean) / self.scale
        points, gamma = np.array(self.points), 1 / len(self.terms)
        scores = []
        for block in np.array_split(x, 1 + len(x) * len(points) // KERNEL_CELLS):
            products = block @ points.T
            if self.kernel == "radial":
                distances = (
                    np.square(block).sum(axis=1)[:, None]
                    - 2 * products
                    + np.square(points).sum(axis=1)
                )
                scores.append(np.exp(-gamma * distances) @ self.weights)
            else:
                scores.append((gamma * products + 1) ** DEGREE @ self.weights)
        return self.intercept + np.concatenate(scores)

    def variables(self) -> list[int]:
        return self.encoder.variables_in(self.terms)
