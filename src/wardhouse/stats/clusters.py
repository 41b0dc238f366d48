"""Errors that allow for several rows of one person. `person` is None where nobody has several."""

import numpy as np
from scipy.special import expit

from wardhouse.stats.linear import weighted_gram
from wardhouse.stats.logistic import LogisticFit


def totals(parts: np.ndarray, person: np.ndarray | None) -> np.ndarray:
    """Each row's part in an estimate's error, added up by person, so that the results are independent.

    They carry the usual correction for the number of people, as R's `vcovCL` does.
    """
    if person is None:
        return parts
    people, index = np.unique(person, return_inverse=True)
    correction = np.sqrt(len(people) / max(len(people) - 1, 1))
    sums = np.apply_along_axis(lambda column: np.bincount(index, column), 0, parts)
    return correction * sums


def sandwich(inverse: np.ndarray, scores: np.ndarray, person: np.ndarray | None) -> np.ndarray:
    """A covariance, from the inverse of the information and each row's scores."""
    summed = totals(scores, person)
    return inverse @ (summed.T @ summed) @ inverse


def degrees_of_freedom(person: np.ndarray | None) -> float:
    return np.inf if person is None else max(len(np.unique(person)) - 1, 1)


def design_effect(residual: np.ndarray, person: np.ndarray | None) -> float:
    """How many rows it takes to tell as much of a mean as one independent row would; at least 1."""
    if person is None or not residual.any():
        return 1.0
    return max(1.0, float(np.square(totals(residual, person)).sum() / np.square(residual).sum()))


def design_effects(
    z: np.ndarray,
    y: np.ndarray,
    fit: LogisticFit,
    person: np.ndarray | None,
    transform: np.ndarray | None = None,
) -> np.ndarray:
    """For each coefficient of a logistic fit: its variance by person, over the ordinary one."""
    if person is None or not np.isfinite(fit.covariance).all():
        return np.ones(z.shape[1])
    transform = np.eye(z.shape[1]) if transform is None else transform
    residual = y - expit(z @ fit.beta)
    by_person = sandwich(fit.covariance, z * residual[:, None], person)
    ordinary = fit.covariance
    if fit.is_firth:
        # Separated rows have almost no residual, so any sandwich is too small. The ratio of two holds.
        ordinary = ordinary @ weighted_gram(z, residual**2) @ ordinary
    clustered, plain = (
        np.diag(transform @ covariance @ transform.T) for covariance in (by_person, ordinary)
    )
    return np.maximum(clustered / plain, 1 if fit.is_firth else 1e-12)
