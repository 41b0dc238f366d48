"""Fitting naive Bayes and the SVM with scikit-learn, on a chosen set of variables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.learners.classifiers.estimators import MixedNaiveBayes, SquaredHinge
from wardhouse.learners.classifiers.models import (
    DEGREE,
    Calibrated,
    KernelModel,
    NaiveBayesModel,
)

N_INNER_FOLDS = 5
BALANCE_BELOW = 0.2
N_COMPONENTS = 100


class Machine(Protocol):
    @property
    def method(self) -> str: ...

    def prepare(self, data: Dataset, variables: Sequence[int]) -> tuple[Any, np.ndarray, Any]:
        """An unfitted estimator, its input, and what `export` needs."""

    def export(self, estimator: Any, prepared: Any, **shared: Any) -> Calibrated: ...


def inner_splits(data: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    folds = data.folds(N_INNER_FOLDS)
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    if any(np.ptp(data.event[kept].astype(int)) == 0 for kept, _ in splits):
        raise StudyError("too few different people have each outcome to calibrate a classifier.")
    return splits


def quietly() -> Any:
    """The settings are fixed, so scikit-learn need not check them at every fit."""
    return sklearn.config_context(skip_parameter_validation=True)


def fit(machine: Machine, data: Dataset, variables: Sequence[int]) -> Calibrated:
    """Fitted on all of `data`, with a sigmoid learned from held-out scores."""
    with quietly(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator, x, prepared = machine.prepare(data, variables)
        calibrated = CalibratedClassifierCV(
            estimator, method="sigmoid", ensemble=False, cv=inner_splits(data)
        )
        [whole] = calibrated.fit(x, data.event).calibrated_classifiers_
    [sigmoid] = whole.calibrators
    return machine.export(
        whole.estimator, prepared, encoder=data.encoder, shift=-sigmoid.b_, slope=-sigmoid.a_
    )


def _scaling(columns: np.ndarray, is_number: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_scaled = is_number & (np.ptp(columns, axis=0) > 0)
    return np.where(is_number, columns.mean(axis=0), 0), np.where(
        is_scaled, columns.std(axis=0, ddof=1), 1
    )


@dataclass(frozen=True)
class NaiveBayes:
    method = "gaussian_and_categorical"

    def prepare(self, data: Dataset, variables: Sequence[int]) -> tuple[Any, np.ndarray, Any]:
        n_levels = np.array([len(data.encoder.variables[v].levels) for v in variables])
        columns = data.values[:, variables]
        mean, scale = _scaling(columns, n_levels == 0)
        return (
            MixedNaiveBayes(n_levels),
            (columns - mean) / scale,
            (np.array(variables), mean, scale),
        )

    def export(self, estimator: Any, prepared: Any, **shared: Any) -> Calibrated:
        normals, levels = {}, {}
        for part, columns in estimator.parts_:
            variables, mean, scale = (array[columns] for array in prepared)
            for j, variable in enumerate(variables.tolist()):
                if isinstance(part, GaussianNB):
                    means, sds = (
                        mean[j] + scale[j] * part.theta_[:, j],
                        scale[j] * np.sqrt(part.var_[:, j]),
                    )
                    normals[variable] = (means[0], sds[0], means[1], sds[1])
                else:
                    levels[variable] = tuple(np.diff(part.feature_log_prob_[j], axis=0)[0])
        return NaiveBayesModel(
            **shared,
            prior_log_odds=estimator.prior_,
            normals=normals,
            levels=levels,
        )


@dataclass(frozen=True)
class Svm:
    kernel: str
    is_approximate: bool
    seed: int

    @property
    def method(self) -> str:
        return f"{self.kernel}_kernel_nystroem" if self.is_approximate else f"{self.kernel}_kernel"

    def prepare(self, data: Dataset, variables: Sequence[int]) -> tuple[Any, np.ndarray, Any]:
        terms = data.encoder.main_terms(variables)
        columns = data.matrix(terms)
        is_number = [data.encoder.terms[term].factors[0].level is None for term in terms]
        mean, scale = _scaling(columns, np.array(is_number))
        x = np.ascontiguousarray((columns - mean) / scale)
        # With a rare outcome the margin would put everyone on one side, and rank them by noise.
        is_rare = min(data.event.mean(), 1 - data.event.mean()) < BALANCE_BELOW
        class_weight = "balanced" if is_rare else None
        kernel: dict[str, Any] = {"kernel": "rbf", "gamma": 1 / len(terms)}
        if self.kernel == "polynomial":
            kernel |= {"kernel": "poly", "degree": DEGREE, "coef0": 1}
        if not self.is_approximate:
            return SVC(C=1, class_weight=class_weight, **kernel), x, (terms, mean, scale, None)
        landmarks = Nystroem(
            **kernel, n_components=min(N_COMPONENTS, len(x)), random_state=self.seed
        )
        return (
            SquaredHinge(class_weight),
            landmarks.fit_transform(x),
            (terms, mean, scale, landmarks),
        )

    def export(self, estimator: Any, prepared: Any, **shared: Any) -> Calibrated:
        terms, mean, scale, landmarks = prepared
        if landmarks is None:
            points, weights = estimator.support_vectors_, estimator.dual_coef_[0]
        else:
            points, weights = landmarks.components_, estimator.coef_[0] @ landmarks.normalization_
        return KernelModel(
            **shared,
            terms=tuple(terms),
            mean=mean.tolist(),
            scale=scale.tolist(),
            kernel=self.kernel,
            points=points.tolist(),
            weights=weights.tolist(),
            intercept=estimator.intercept_[0],
        )
