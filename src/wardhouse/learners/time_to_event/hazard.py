"""Is the hazard constant? The paper's histogram and G-test, and a test that allows for censoring."""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from wardhouse.data.dataset import Dataset
from wardhouse.learners.time_to_event import fitting
from wardhouse.learners.time_to_event.models import ReturnModel
from wardhouse.modelling.learner import Row

ALPHA = 0.05


def expected_returns(n: int, total_days: float, starts: np.ndarray) -> np.ndarray:
    """In bins that begin at `starts`, the last open: exponential times with an uncertain rate."""
    beyond = np.exp(-n * np.log1p(starts / total_days))
    return n * (beyond - np.append(beyond[1:], 0))


def histogram(event_days: np.ndarray, bin_days: float | None) -> pd.DataFrame:
    width = bin_days or event_days.max() / ceil(sqrt(len(event_days)))
    n_bins = max(1, ceil(event_days.max() / width - 1e-9))
    starts = width * np.arange(n_bins)
    return pd.DataFrame(
        {
            "bin": range(1, n_bins + 1),
            "start_days": starts,
            "end_days": np.append(starts[1:], np.nan),
            "n_observed": np.bincount(np.searchsorted(starts[1:], event_days), minlength=n_bins),
            "expected": expected_returns(len(event_days), event_days.sum(), starts),
        }
    )


def chi_square(test: str, statistic: float, df: int) -> Row:
    row = {"test": test, "is_verdict": test == "piecewise_against_constant"}
    if df < 1:
        return row
    p_value = chdtrc(df, statistic)
    return row | {
        "statistic": statistic,
        "df": df,
        "p_value": p_value,
        "is_rejected": bool(p_value < ALPHA),
    }


def g_test(bins: pd.DataFrame) -> Row:
    observed = bins["n_observed"].to_numpy()
    statistic = 2 * xlogy(observed, observed / bins["expected"].clip(lower=1e-300)).sum()
    return chi_square("g_test", statistic, len(bins) - 2)


def piecewise_test(data: Dataset, terms: Sequence[int], horizons: tuple[int, ...]) -> Row:
    """Unpenalised, with these terms or, if the events cannot carry them, with none."""
    if terms and 2 * len(terms) > data.event.sum():
        return piecewise_test(data, (), horizons)
    fits = [
        fitting.fit(form, data, terms, horizons, horizons, 0)
        for form in ("log_rate", "piecewise_rate")
    ]
    if terms and not all(fit.is_converged for fit in fits):
        return piecewise_test(data, (), horizons)
    constant, piecewise = (
        ReturnModel(encoder=data.encoder, horizons=horizons, event=fit.rate)
        .log_likelihoods(data)
        .sum()
        for fit in fits
    )
    return chi_square(
        "piecewise_against_constant", max(0, 2 * (piecewise - constant)), fits[1].n_baselines - 1
    )
