"""Design matrices: scaling, and finding the columns that add nothing."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

# A column is redundant when the ones before it leave less than this share of its variance.
RANK_TOLERANCE = 1e-10
BLOCK_ROWS = 4096  # keeps a weighted copy within the processor's cache


@dataclass(frozen=True)
class Standardised:
    """An intercept, then each independent column at mean 0 and variance 1.

    Solvers work on this, so that a variable's unit changes nothing but its coefficient.
    """

    z: np.ndarray
    kept: np.ndarray  # the original columns, in order
    mean: np.ndarray
    scale: np.ndarray

    def to_original(self) -> np.ndarray:
        """The matrix that turns coefficients of `z` into those of the original columns."""
        transform = np.diag(np.concatenate([[1.0], 1 / self.scale]))
        transform[0, 1:] = -self.mean / self.scale
        return transform


def standardise(design: np.ndarray) -> Standardised:
    """Constants, and linear combinations of earlier columns, are left out."""
    n_rows, n_columns = design.shape
    mean = design.mean(axis=0)
    z = np.empty((n_rows, n_columns + 1), order="F")
    z[:, 0] = 1
    np.subtract(design, mean, out=z[:, 1:])
    gram = z[:, 1:].T @ z[:, 1:] / n_rows
    scale = np.sqrt(gram.diagonal())
    scale = np.where(scale > 1e-12 * np.abs(mean), scale, np.inf)
    z[:, 1:] /= scale
    kept = independent_columns(gram / np.outer(scale, scale))
    if len(kept) < n_columns:
        z = np.asfortranarray(z[:, np.concatenate([[0], kept + 1])])
    return Standardised(z, kept, mean[kept], scale[kept])


def independent_columns(correlation: np.ndarray) -> np.ndarray:
    """The columns that earlier ones do not determine, by a Cholesky that skips the others."""
    try:
        if (np.linalg.cholesky(correlation).diagonal() ** 2 > RANK_TOLERANCE).all():
            return np.arange(len(correlation))
    except np.linalg.LinAlgError:
        pass
    lower = np.zeros_like(correlation)
    kept: list[int] = []
    for j in range(len(correlation)):
        k = len(kept)
        row = solve_triangular(lower[:k, :k], correlation[kept, j], lower=True, check_finite=False)
        unexplained = correlation[j, j] - row @ row
        if unexplained > RANK_TOLERANCE:
            lower[k, :k], lower[k, k] = row, np.sqrt(unexplained)
            kept.append(j)
    return np.array(kept, dtype=int)


def weighted_gram(z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Z'WZ for weights that are not negative, without a copy of Z."""
    root = np.sqrt(weights)[:, None]
    gram = np.zeros((z.shape[1], z.shape[1]))
    for start in range(0, len(z), BLOCK_ROWS):
        block = z[start : start + BLOCK_ROWS] * root[start : start + BLOCK_ROWS]
        gram += block.T @ block
    return gram
