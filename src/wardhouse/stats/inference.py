"""Standard errors, intervals and p-values of a logistic fit, per unit of the original columns."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, expit, fdtrc, stdtr, stdtrit

from wardhouse.stats import clusters
from wardhouse.stats.linear import Standardised, summed
from wardhouse.stats.logistic import LogisticFit

# Patients times terms cubed. Profiles take seconds at this size, and minutes for hundreds of terms.
MAX_PROFILE_WORK = 3e8


def wald(
    estimate: np.ndarray, std_error: np.ndarray, df: np.ndarray | float = np.inf
) -> pd.DataFrame:
    """95% intervals and two-sided p-values from the t or, by default, the normal distribution."""
    margin = stdtrit(df, 0.975) * std_error
    return pd.DataFrame(
        {
            "estimate": estimate,
            "std_error": std_error,
            "ci_lower": estimate - margin,
            "ci_upper": estimate + margin,
            "p_value": 2 * stdtr(df, -np.abs(estimate / std_error)),
        }
    )


def joint(
    estimate: np.ndarray, covariance: np.ndarray, columns: np.ndarray, df: float = np.inf
) -> tuple[float, int, float]:
    """The chi-square for these estimates' all being 0, its degrees of freedom and its p-value. That is
    from the F distribution if the covariance has only `df` of its own."""
    scale = np.sqrt(covariance.diagonal()[columns])
    z, correlation = (
        estimate[columns] / scale,
        covariance[np.ix_(columns, columns)] / np.outer(scale, scale),
    )
    statistic = float(z @ np.linalg.pinv(correlation, hermitian=True) @ z)
    k = len(columns)
    return (
        statistic,
        k,
        float(chdtrc(k, statistic) if np.isinf(df) else fdtrc(k, df, statistic / k)),
    )


def pooled_joint(
    estimates: np.ndarray, covariances: np.ndarray, columns: np.ndarray
) -> tuple[float, int, float]:
    """The same over imputations (rows), by Li, Raghunathan and Rubin's D1."""
    (m, _), k = estimates.shape, len(columns)
    within = covariances.mean(axis=0)
    between = np.atleast_2d(np.cov(estimates[:, columns], rowvar=False))
    lost = max(
        (1 + 1 / m) * np.trace(np.linalg.solve(within[np.ix_(columns, columns)], between)) / k,
        1e-12,
    )
    statistic, t = joint(estimates.mean(axis=0), within, columns)[0] / (1 + lost), k * (m - 1)
    df = 4 + (t - 4) * (1 + (1 - 2 / t) / lost) ** 2
    return statistic, k, float(fdtrc(k, df, statistic / k))


def covariance_of(
    z: np.ndarray,
    y: np.ndarray,
    fitted: LogisticFit,
    person: np.ndarray | None,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Of a logistic fit's coefficients, allowing for a person's several rows and for the weights of a sample."""
    if person is None and counts is None:
        return fitted.covariance
    if fitted.is_firth:
        widening = np.sqrt(clusters.design_effects(z, y, fitted, person))
        return fitted.covariance * np.outer(widening, widening)
    residual = (y - expit(z @ fitted.beta)) * (1 if counts is None else counts)
    units = np.arange(len(y)) if person is None else person
    return clusters.sandwich(fitted.covariance, z * residual[:, None], units)


def estimates_only(design: Standardised, fitted: LogisticFit) -> pd.DataFrame:
    return pd.DataFrame({"estimate": design.to_original() @ fitted.beta})


def has_profiles(design: Standardised, fitted: LogisticFit) -> bool:
    """Whether its intervals follow the penalised likelihood. Otherwise they are Wald's."""
    return fitted.is_firth and len(design.z) * design.z.shape[1] ** 3 <= MAX_PROFILE_WORK


def summarise(
    design: Standardised,
    y: np.ndarray,
    fitted: LogisticFit,
    person: np.ndarray | None = None,
    counts: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for the intercept and each kept column. A fit that did not converge gives no errors."""
    if not fitted.is_converged:
        return estimates_only(design, fitted)
    if counts is not None or clusters.is_of_a_survey(person):
        transform = design.to_original()
        covariance = transform @ covariance_of(design.z, y, fitted, person, counts) @ transform.T
        errors = np.sqrt(covariance.diagonal())
        df = clusters.degrees_of_freedom(person, len(errors) - 1)
        return wald(transform @ fitted.beta, errors, df)
    table = (_profile if has_profiles(design, fitted) else _statsmodels)(design, y, fitted)
    if person is None:
        return table
    effects = clusters.design_effects(design.z, y, fitted, person, design.to_original())
    estimate, std_error = table["estimate"].to_numpy(), table["std_error"] * np.sqrt(effects)
    if not has_profiles(design, fitted) or "p_value" not in table:
        return wald(estimate, std_error.to_numpy(), clusters.degrees_of_freedom(person))
    ends = {
        e: estimate + (table[e] - estimate) * np.sqrt(effects) for e in ("ci_lower", "ci_upper")
    }
    p_value = chdtrc(1, chdtri(1, table["p_value"]) / effects)
    return table.assign(std_error=std_error, p_value=p_value, **ends)


def _statsmodels(design: Standardised, y: np.ndarray, fitted: LogisticFit) -> pd.DataFrame:
    from statsmodels.discrete.discrete_model import Logit

    # The fit is already at its maximum; statsmodels gives the information there.
    def information(rows: slice) -> np.ndarray:
        model = Logit(y[rows].astype(float), design.z[rows], check_rank=False, hasconst=True)
        with np.errstate(over="ignore"):
            return -model.hessian(fitted.beta)

    covariance = np.linalg.inv(summed(information, len(y)))
    transform = design.to_original()
    return wald(transform @ fitted.beta, np.sqrt(np.diag(transform @ covariance @ transform.T)))


def _profile(design: Standardised, y: np.ndarray, fitted: LogisticFit) -> pd.DataFrame:
    """Profile intervals and penalised likelihood-ratio p-values; null where they are not found."""
    from firthmodels import FirthLogisticRegression

    transform = design.to_original()
    table = pd.DataFrame(
        {
            "estimate": transform @ fitted.beta,
            "std_error": np.sqrt(np.diag(transform @ fitted.covariance @ transform.T)),
        }
    )
    # Scaled but not centred, so that the first coefficient is the intercept we report.
    scale = np.concatenate([[1.0], design.scale])
    columns = design.z + np.concatenate([[0.0], design.mean / design.scale])
    model = FirthLogisticRegression(fit_intercept=False, max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        model.fit(columns, y.astype(int))
        # The penalised likelihood can have two peaks, and intervals belong to their own.
        if not np.allclose(model.coef_, table["estimate"] * scale, rtol=1e-3, atol=1e-3):
            return table
        interval = model.conf_int(method="pl", max_iter=500) / scale[:, None]
        p_value = model.lrt().lrt_pvalues_
    return table.assign(ci_lower=interval[:, 0], ci_upper=interval[:, 1], p_value=p_value)


def pool(estimates: np.ndarray, variances: np.ndarray, complete_df: float) -> pd.DataFrame:
    """Rubin's rules over imputations (rows), with Barnard and Rubin's degrees of freedom."""
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / total
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df = 1 / (share**2 / (m - 1) + 1 / observed_df)
    return wald(estimates.mean(axis=0), np.sqrt(total), df)
