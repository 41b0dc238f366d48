"""Phase 4: residuals, their smooth curves, and tests of fit."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, ndtr

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.learner import Row
from wardhouse.stats import clusters
from wardhouse.stats.linear import weighted_gram

SPANS = (0.2, 0.5, 0.8)
CURVE_POINTS = 40
MAX_SMOOTHED = 50_000
N_GROUPS = 10
EPSILON = 1e-15


def residuals(y: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    risk = risk.clip(EPSILON, 1 - EPSILON)
    ordinary = y - risk
    return pd.DataFrame(
        {
            "risk": risk,
            "ordinary": ordinary,
            "pearson": ordinary / np.sqrt(risk * (1 - risk)),
            "deviance": np.sign(ordinary) * np.sqrt(-2 * np.log(np.where(y, risk, 1 - risk))),
        }
    )


def curves(table: pd.DataFrame) -> pd.DataFrame:
    """LOWESS of each residual on the risk. Robust passes would discard the events as outliers."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    table = table.iloc[:MAX_SMOOTHED]  # rows are in the order of a hash
    grid = np.unique(
        np.quantile(table["risk"], np.linspace(0.01, 0.99, CURVE_POINTS), method="nearest")
    )
    # Where a whole window shares one risk there is no line to fit, and the mean stands in.
    means = table.groupby("risk").mean().loc[grid]
    frames = []
    for kind in ("ordinary", "pearson", "deviance"):
        for span in SPANS:
            with np.errstate(all="ignore"):
                smooth = lowess(table[kind], table["risk"], frac=span, it=0, xvals=grid)
            smooth = np.where(np.isfinite(smooth), smooth, means[kind])
            about = {"residual": kind, "span": span, "point": range(1, len(grid) + 1)}
            frames.append(pd.DataFrame(about | {"risk": grid, "smoothed": smooth}))
    return pd.concat(frames)


def le_cessie(
    z: np.ndarray, y: np.ndarray, risk: np.ndarray, person: np.ndarray | None = None
) -> float:
    """le Cessie and van Houwelingen's z for the sum of squared residuals; NaN if it cannot vary.

    The sum less its expectation is (1 - 2p)'(y - p). Taking from 1 - 2p what the design explains
    changes nothing at the maximum likelihood, and keeps the test valid at Firth's estimates.
    """
    weight, tilt = risk * (1 - risk), 1 - 2 * risk
    tilt = tilt - z @ np.linalg.lstsq(weighted_gram(z, weight), (weight * tilt) @ z)[0]
    variance = weight @ tilt**2 * clusters.design_effect(tilt * (y - risk), person)
    return float(tilt @ (y - risk) / np.sqrt(variance)) if variance > 1e-12 * len(y) else np.nan


def hosmer_lemeshow(y: np.ndarray, risk: np.ndarray) -> tuple[float, int]:
    """Over tenths of risk. Tied risks stay together, so there may be fewer groups."""
    edges = np.quantile(risk, np.arange(1, N_GROUPS) / N_GROUPS)
    group = np.unique(np.searchsorted(edges, risk), return_inverse=True)[1]
    size, observed, expected = np.bincount(group), np.bincount(group, y), np.bincount(group, risk)
    variance = np.maximum(expected * (1 - expected / size), EPSILON)
    return float(((observed - expected) ** 2 / variance).sum()), len(size) - 2


def chi_square(test: str, statistic: float, df: int, alpha: float) -> Row:
    if df < 1:
        return {"test": test}
    tail = {"p_value": chdtrc(df, statistic), "critical_value": chdtri(df, alpha)}
    return {"test": test, "statistic": statistic, "df": df} | tail


def tests(
    z: np.ndarray, data: Dataset, table: pd.DataFrame, risk: np.ndarray, alpha: float
) -> list[Row]:
    """`table` has the residuals at the reported coefficients; `risk` is what the model predicts."""
    y = data.event
    df, statistic = len(y) - z.shape[1], le_cessie(z, y, risk, data.clusters)
    rows: list[Row] = [
        {
            "test": "le_cessie_van_houwelingen",
            "statistic": statistic,
            "p_value": 2 * ndtr(-abs(statistic)),
        },
        chi_square("hosmer_lemeshow", *hosmer_lemeshow(y, risk), alpha),
        *(
            chi_square(kind, np.square(table[kind]).sum(), df, alpha)
            for kind in ("deviance", "pearson")
        ),
    ]
    for row in rows:
        p_value = row.get("p_value", np.nan)
        row["is_verdict"] = row is rows[0]
        row["is_rejected"] = None if np.isnan(p_value) else bool(p_value < alpha)
    return rows
