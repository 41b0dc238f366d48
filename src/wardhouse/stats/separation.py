"""Separation: a direction in which the likelihood of a logistic model rises for ever."""

import numpy as np

ROWS_PER_ROUND = 2_000
TOLERANCE = 1e-6


def separating_columns(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each column separates by itself: it varies, and no case is below a control, or above."""
    (case_low, case_high), (low, high) = (
        (x.min(axis=0, where=rows, initial=np.inf), x.max(axis=0, where=rows, initial=-np.inf))
        for rows in (y[:, None] == 1, y[:, None] == 0)
    )
    varies = np.maximum(case_high, high) > np.minimum(case_low, low)
    return varies & ((case_low >= high) | (case_high <= low))


def separating_direction(z: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A b with s * z'b >= 0 in every row and > 0 in some (s = 2y - 1), or None.

    The linear programme maximises the sum of s * z'b over |b| <= 1. Its constraints are added as
    they are found to be broken, so a large cohort costs a few small programmes.
    """
    from scipy.optimize import linprog

    sign = 2.0 * y - 1
    gain = sign @ z
    rows = np.arange(0, len(z), -(-len(z) // ROWS_PER_ROUND))
    while True:
        constraints = -sign[rows, None] * z[rows]
        best = linprog(-gain, A_ub=constraints, b_ub=np.zeros(len(rows)), bounds=(-1, 1))
        if best.x is None:
            raise np.linalg.LinAlgError("the test for separation did not finish")
        margin = sign * (z @ best.x)
        broken = np.setdiff1d(np.flatnonzero(margin < -TOLERANCE), rows)
        if not len(broken):
            return best.x if margin.max() > 100 * TOLERANCE else None
        rows = np.union1d(rows, broken[np.argsort(margin[broken])[:ROWS_PER_ROUND]])
