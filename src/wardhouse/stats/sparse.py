"""Designs that may be sparse, as those with sets of codes or measures are."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

Design: TypeAlias = np.ndarray | sparse.csr_array
DENSE_ABOVE = 0.15  # of cells. From about here, dense arithmetic is the quicker


def dense(x: Design) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray(order="F")


def with_every_cell(x: np.ndarray) -> sparse.csr_array:
    """Its zeros are stored too, since a tree takes a cell that is absent for a missing one."""
    n_rows, n_columns = x.shape
    columns = np.tile(np.arange(n_columns, dtype=np.int32), n_rows)
    starts = np.arange(n_rows + 1, dtype=np.int32 if x.size < 2**31 else int) * n_columns
    return sparse.csr_array((x.ravel(), columns, starts), shape=x.shape)


def clipped(x: Design, low: np.ndarray, high: np.ndarray) -> Design:
    """Each column within its limits. A sparse design is changed in place, and its absent cells stay 0."""
    if isinstance(x, np.ndarray):
        return x.clip(low, high)
    np.maximum(x.data, low[x.indices], out=x.data)
    np.minimum(x.data, high[x.indices], out=x.data)
    return x


def rows_of(x: Design, is_taken: np.ndarray) -> Design:
    """Each column of a dense design stays in one piece."""
    return x.T.compress(is_taken, axis=1).T if isinstance(x, np.ndarray) else x[is_taken]


def columns_of(x: Design, ascending: np.ndarray) -> Design:
    """Without a copy, if that is all of them."""
    return x if len(ascending) == x.shape[1] else x[:, ascending]


def side_by_side(first: Design, *others: np.ndarray) -> Design:
    if isinstance(first, np.ndarray):
        return np.hstack([first, *others])
    return sparse.hstack([first, *map(sparse.csr_array, others)], format="csr")


def weighted_gram(x: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """X'WX. The columns that many rows have are multiplied as dense ones."""
    x = x.tocsc()
    is_full = np.diff(x.indptr) > DENSE_ABOVE * x.shape[0]
    x = sparse.csc_array((x.data * np.sqrt(weights[x.indices]), x.indices, x.indptr), x.shape)
    if not is_full.any():
        return (x.T @ x).toarray()
    full, rest = x[:, is_full].toarray(), x[:, ~is_full]
    across = rest.T @ full
    gram = np.block([[full.T @ full, across.T], [across, (rest.T @ rest).toarray()]])
    place = np.argsort(np.argsort(~is_full, kind="stable"))
    return gram[np.ix_(place, place)]
