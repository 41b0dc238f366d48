"""Each patient's log-odds from the model fitted without them, mostly without refitting."""

import numpy as np
from scipy.special import expit

from wardhouse.stats import logistic
from wardhouse.stats.linear import BLOCK_ROWS, independent_columns, summed

# A patient's influence is how far one Newton step without them moves their own log-odds. That step
# errs by about the square of it, and with a second-order term by about the cube.
FIRST_ORDER_BELOW = 3e-4
SECOND_ORDER_BELOW = 3e-3
REFIT_ABOVE_LEVERAGE = 0.3
POLISHED_WITHIN = 1e-8
MAX_POLISHES = 12
CELLS_PER_BLOCK = 200_000
MAX_WORK = 3e10  # multiplications, roughly: some seconds


def log_odds(z: np.ndarray, y: np.ndarray, fit: logistic.LogisticFit) -> np.ndarray | None:
    """None if it would take long: when too many patients need steps of their own, as all do under Firth."""
    y, per_refit = y.astype(float), 20 * z.size * z.shape[1]
    if fit.is_firth:
        exact_curvature = 10 * z.size * len(z) * (len(z) <= logistic.EXACT_CURVATURE_ROWS)
        if len(z) * (per_refit + exact_curvature) > MAX_WORK:
            return None
        return np.array([_refit(z, y, fit, row) for row in range(len(z))])
    fitted = z @ fit.beta
    risk = expit(fitted)
    weight = risk * (1 - risk)
    blocks = (z[start : start + BLOCK_ROWS] for start in range(0, len(z), BLOCK_ROWS))
    spread = np.concatenate([np.einsum("ji,ji->i", fit.covariance @ b.T, b.T) for b in blocks])
    is_lever = weight * spread > REFIT_ABOVE_LEVERAGE
    slack = np.where(is_lever, 1, 1 - weight * spread)
    # Without patient i the coefficients move by pull[i] * V @ z[i].
    pull = (risk - y) / slack
    left_out = fitted + pull * spread
    influence = np.abs(pull) * spread * np.maximum(1, weight * spread * 100)

    to_polish = ~is_lever & (influence > FIRST_ORDER_BELOW)
    to_correct = np.flatnonzero(to_polish & (influence < SECOND_ORDER_BELOW))
    if len(to_correct) > z.shape[1] ** 2 / 4:
        skew = weight * (1 - 2 * risk)
        cubes = _cubic_form(z, skew, z[to_correct] @ fit.covariance)
        left_out_cubes = (skew * spread**3)[to_correct]
        left_out[to_correct] -= (pull**2 / slack / 2)[to_correct] * (cubes - left_out_cubes)
        to_polish[to_correct] = False

    rows, size = np.flatnonzero(to_polish), max(8, CELLS_PER_BLOCK // len(z))
    # A large cohort may take as long as its ten folds would.
    if 6 * z.size * len(rows) + per_refit * is_lever.sum() > max(MAX_WORK, 2 * per_refit):
        return None
    for block in (rows[start : start + size] for start in range(0, len(rows), size)):
        left_out[block] = _polish(z, y, fit, block, pull[block], weight[block] / slack[block])
    for row in np.flatnonzero(is_lever | np.isnan(left_out)).tolist():
        left_out[row] = _refit(z, y, fit, row)
    return left_out


def _cubic_form(z: np.ndarray, skew: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each direction u, the sum over patients of skew * (z'u)^3, in time linear in patients."""
    n_terms, total = z.shape[1], np.zeros(len(directions))

    def of_block(rows: slice) -> np.ndarray:
        # It gives only a small correction, so single precision is enough.
        block = z[rows].astype(np.float32, order="F")
        skewed = block * skew[rows, None].astype(np.float32)
        # The form is symmetric, so index k need only meet the indices from k on.
        sheets = ((skewed[:, k:] * block[:, [k]]).T @ block[:, k:] for k in range(n_terms))
        return np.concatenate([sheet.ravel() for sheet in sheets], dtype=float)

    ends = np.cumsum(np.arange(n_terms, 0, -1) ** 2)
    for k, cells in enumerate(np.split(summed(of_block, len(z)), ends[:-1])):
        sheet = 3 * cells.reshape(n_terms - k, -1)
        sheet[0, :] /= 2
        sheet[:, 0] /= 2
        sheet[0, 0] *= 4 / 3
        u = directions[:, k:]
        total += u[:, 0] * np.einsum("ij,ij->i", u @ sheet, u)
    return total


def _polish(
    z: np.ndarray,
    y: np.ndarray,
    fit: logistic.LogisticFit,
    rows: np.ndarray,
    pull: np.ndarray,
    gain: np.ndarray,
) -> np.ndarray:
    """Newton steps for a block of patients at once, each with the rank-one-corrected covariance.

    NaN for a patient whose steps do not settle.
    """
    z_block = z[rows]
    lean = z_block @ fit.covariance
    betas = fit.beta + pull[:, None] * lean
    outcome_sum = y @ z - y[rows, None] * z_block
    left_out = np.full(len(rows), np.nan)
    active, last = np.arange(len(rows)), np.abs(pull) * np.einsum("ij,ij->i", lean, z_block)
    for _ in range(MAX_POLISHES):
        # In place, and by tanh, which is several times as fast as expit.
        risks = (betas[active] / 2) @ z.T
        np.tanh(risks, out=risks)
        risks += 1
        risks[np.arange(len(active)), rows[active]] = 0
        score = outcome_sum[active] - risks @ z / 2
        u = lean[active]
        step = (
            score @ fit.covariance + u * (gain[active] * np.einsum("ij,ij->i", score, u))[:, None]
        )
        betas[active] += step
        # Steps shrink by a steady ratio, which tells how much is left after this one.
        size = np.sqrt(
            np.abs(np.einsum("ij,ij->i", step, score)) * np.einsum("ij,ij->i", u, z_block[active])
        )
        is_done = size * np.minimum(1, 2 * size / last) < POLISHED_WITHIN
        done = active[is_done]
        left_out[done] = np.einsum("ij,ij->i", betas[done], z_block[done])
        active, last = active[~is_done], size[~is_done]
        if not len(active):
            break
    return left_out


def _refit(z: np.ndarray, y: np.ndarray, fit: logistic.LogisticFit, row: int) -> float:
    """A true refit: by Firth if the others are separated, and without a term that only `row` had."""
    others, outcomes = np.delete(z, row, axis=0), np.delete(y, row)
    kept = independent_columns(others.T @ others / len(others))
    if len(kept) < z.shape[1]:
        refit = logistic.fit(others[:, kept], outcomes)
    elif fit.is_firth:
        refit = logistic.firth(others, outcomes, fit.beta)  # removing a row never ends separation
    else:
        refit = logistic.fit(others, outcomes, fit.beta)
    return float(z[row, kept] @ logistic.for_prediction(others[:, kept], outcomes, refit))
