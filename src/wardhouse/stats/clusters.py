"""Errors that allow for rows that are not independent.

`person` has a number for each row, or is None where nobody has several. For a survey it has a `UNIT` for each.
"""

import numpy as np
from scipy.special import expit

from wardhouse.stats.linear import weighted_gram
from wardhouse.stats.logistic import LogisticFit

# A cluster's number is its own among all strata. `n_drawn` counts its stratum's in the whole survey.
UNIT = np.dtype([("cluster", np.int64), ("stratum", np.int64), ("n_drawn", np.int64)])


def is_of_a_survey(person: np.ndarray | None) -> bool:
    return person is not None and person.dtype == UNIT


def totals(parts: np.ndarray, person: np.ndarray | None) -> np.ndarray:
    """From each row's part in an estimate's error, to independent ones whose squares add up to its variance.

    People's carry the usual correction for their number, as in R's `vcovCL`.
    """
    if person is None:
        return parts
    if is_of_a_survey(person):
        return _within_strata(parts.reshape(len(parts), -1), person).reshape(-1, *parts.shape[1:])
    people, index = np.unique(person, return_inverse=True)
    return np.sqrt(len(people) / max(len(people) - 1, 1)) * _added_up(parts, index)


def _added_up(parts: np.ndarray, index: np.ndarray) -> np.ndarray:
    return np.apply_along_axis(lambda column: np.bincount(index, column), 0, parts)


def _within_strata(parts: np.ndarray, units: np.ndarray) -> np.ndarray:
    """As in R's `survey`. A cluster without any of these rows has a total of 0, which counts."""
    _, firsts, cluster = np.unique(units["cluster"], return_index=True, return_inverse=True)
    drawn, sums = units[firsts], _added_up(parts, cluster)
    _, firsts, stratum = np.unique(drawn["stratum"], return_index=True, return_inverse=True)
    n_drawn = drawn["n_drawn"][firsts][:, None]
    means, correction = _added_up(sums, stratum) / n_drawn, np.sqrt(n_drawn / (n_drawn - 1))
    absent = means * np.sqrt(n_drawn - np.bincount(stratum)[:, None])
    return np.vstack([(sums - means[stratum]) * correction[stratum], absent * correction])


def sandwich(inverse: np.ndarray, scores: np.ndarray, person: np.ndarray | None) -> np.ndarray:
    """A covariance, from the inverse of the information and each row's scores."""
    summed = totals(scores, person)
    return inverse @ (summed.T @ summed) @ inverse


def degrees_of_freedom(person: np.ndarray | None, n_terms: int = 0) -> float:
    """Only a survey's pay for the terms, as in `svyglm`."""
    if person is None:
        return np.inf
    if is_of_a_survey(person):
        n_clusters, n_strata = (len(np.unique(person[key])) for key in ("cluster", "stratum"))
        return max(n_clusters - n_strata - n_terms, 1)
    return max(len(np.unique(person)) - 1, 1)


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
