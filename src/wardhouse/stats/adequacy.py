"""Whether the data can carry a regression: sample size, variance inflation, linearity."""

import numpy as np
from scipy.special import chdtrc

from wardhouse.stats.linear import weighted_gram

SHRINKAGE = 0.9
SHARE_OF_MAX_R2 = 0.15


def riley_minimum(n_parameters: int, prevalence: float) -> int:
    """Riley's minimum number of patients for this many candidate parameters."""
    max_r2 = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    r2 = SHARE_OF_MAX_R2 * max_r2
    for_shrinkage = (
        n_parameters / ((s - 1) * np.log(1 - r2 / s))
        for s in (SHRINKAGE, r2 / (r2 + 0.05 * max_r2))
    )
    for_intercept = (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)
    return int(np.ceil(max(*for_shrinkage, for_intercept)))


def variance_inflation(z: np.ndarray) -> np.ndarray:
    """For each column of a standardised design, after its intercept."""
    return np.linalg.inv(z[:, 1:].T @ z[:, 1:] / len(z)).diagonal()


def score_tests(
    z: np.ndarray, residual: np.ndarray, variance: np.ndarray, additions: list[np.ndarray]
) -> list[float]:
    """The p-value for adding each group of columns to a fitted model whose design is `z`.

    The score is adjusted for that of `z`, so the test also holds where a penalty has kept the fit
    from the maximum.
    """
    inverse = np.linalg.pinv(weighted_gram(z, variance), hermitian=True)
    if not additions:
        return []
    together = np.hstack(additions)
    together -= z @ (inverse @ (z.T @ (together * variance[:, None])))
    ends, p_values = np.cumsum([added.shape[1] for added in additions])[:-1], []
    for added, unexplained in zip(additions, np.split(together, ends, axis=1), strict=True):
        sizes, directions = np.linalg.eigh(weighted_gram(unexplained, variance))
        is_new = sizes > 1e-10 * (variance @ np.square(added)).sum()
        score = (residual @ unexplained) @ directions[:, is_new]
        statistic = (score**2 / sizes[is_new]).sum()
        p_values.append(float(chdtrc(is_new.sum(), statistic)) if is_new.any() else np.nan)
    return p_values
