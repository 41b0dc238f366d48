"""Design matrices: scaling, and finding the columns that add nothing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

# A column is redundant when the ones before it leave less than this share of its variance.
RANK_TOLERANCE = 1e-10
BLOCK_ROWS = 4096  # keeps a weighted copy within the processor's cache
SHARED_ROWS = 200_000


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

    def centre(rows: slice) -> np.ndarray:
        block = np.subtract(design[rows], mean, out=z[rows, 1:])
        return block.T @ block

    gram = summed(centre, n_rows) / n_rows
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

    def of_block(rows: slice) -> np.ndarray:
        block = z[rows] * root[rows]
        return block.T @ block

    return summed(of_block, len(z))


def summed(of_block: Callable[[slice], np.ndarray], n_rows: int) -> np.ndarray:
    """A sum over blocks of rows. Two threads share a long one, always in the same halves."""

    def over(starts: range) -> Any:
        return sum(of_block(slice(start, start + BLOCK_ROWS)) for start in starts)

    starts = range(0, max(1, n_rows), BLOCK_ROWS)
    if n_rows < SHARED_ROWS:
        return over(starts)
    with ThreadPoolExecutor(2) as threads:
        return np.add(*threads.map(over, (starts[0::2], starts[1::2])))
