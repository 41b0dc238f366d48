"""Rows of `effect_curves`: the typical patient's risk, as one predictor at a time is changed."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Variable
from wardhouse.modelling.learner import Row
from wardhouse.modelling.model import Model
from wardhouse.stats.discrimination import Z_95

N_POINTS = 25
MAX_VARIABLES = 100  # of more, those that move scores most
N_SAMPLED, MAX_CELLS = 20_000, 5_000_000
Interval = tuple[np.ndarray, np.ndarray]  # of patients by horizons


def logistic_interval(log_odds: np.ndarray, variance: np.ndarray) -> Interval:
    margin = Z_95 * np.sqrt(variance)
    return expit(log_odds - margin)[:, None], expit(log_odds + margin)[:, None]


def hazard_interval(risks: np.ndarray, variance: np.ndarray) -> Interval:
    """From the variance of the log of the cumulative hazard."""
    with np.errstate(divide="ignore", invalid="ignore"):
        hazard, factor = -np.log1p(-risks), np.exp(Z_95 * np.sqrt(variance))
        return -np.expm1(-hazard / factor), -np.expm1(-hazard * factor)


def curves(
    model: Model, training: Dataset, interval: Callable[[Dataset], Interval] | None = None
) -> list[Row]:
    # Rows are in the order of a hash, so the first are a random sample.
    encoder, sample, used = model.encoder, training.take(slice(N_SAMPLED)), model.variables()
    if len(used) > MAX_VARIABLES:
        spread = model.contributions(sample.take(slice(200))).std(axis=0)
        used = sorted(sorted(used, key=lambda index: -spread[index])[:MAX_VARIABLES])
    grids = training.memo.setdefault("grids", {})
    new = [index for index in used if index not in grids]
    for index, values in zip(new, sample.values_of(new).T, strict=True):
        grids[index] = _grid(encoder.variables[index], values[~np.isnan(values)])
    points = [(index, n, value) for index in used for n, value in enumerate(grids[index], 1)]
    if not points:
        return []
    changes, parts = [(index, value) for index, _, value in points], []
    step = MAX_CELLS // len(encoder.variables)
    for start in range(0, len(changes), step):
        patients = Dataset.typical(encoder, changes[start : start + step])
        risk = model.risks(patients)
        parts.append(
            [risk, *(interval(patients) if interval else np.full((2, *risk.shape), np.nan))]
        )
    risks, lower, upper = np.concatenate(parts, axis=1)
    return [
        {"variable": encoder.variables[index].name, "point": number, "horizon_days": horizon}
        | encoder.variables[index].shown(value)
        | {"risk": risks[row, k], "ci_lower": lower[row, k], "ci_upper": upper[row, k]}
        for row, (index, number, value) in enumerate(points)
        for k, horizon in enumerate(model.horizons or (None,))
    ]


def _grid(variable: Variable, values: np.ndarray) -> np.ndarray:
    """Each level; or round numbers across the middle 96% of patients, closer where they are many."""
    if variable.levels:
        return np.arange(len(variable.levels))
    if not len(values):
        return values
    values = np.sort(values)  # which makes the quantiles several times as quick
    low, high = np.quantile(values, [0.02, 0.98])
    low, high = (low, high) if low < high else (values.min(), values.max())
    shares = np.linspace(0, 1, N_POINTS)
    grid = (np.quantile(values, 0.02 + 0.96 * shares) + low + shares * (high - low)) / 2
    if high - low >= 1 and (values % 1 == 0).all():
        return np.unique(grid.round())
    return np.unique(grid.round(2 - int(np.floor(np.log10(high - low or 1)))))
