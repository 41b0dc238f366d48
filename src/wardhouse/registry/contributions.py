"""What moves each patient's score most, and the values behind it."""

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.model import Model

N_LISTED, N_IN_WORDS = 5, 3
NEGLIGIBLE = 1e-9
NOT_MEASURED = "not measured"
MAX_CELLS = 3_000_000  # of patients by variables, at a time


def largest(model: Model, data: Dataset, is_imputed: np.ndarray) -> pd.DataFrame:
    """Rows of `score_contributions`, indexed by patient: the largest few, and any whose value is imputed."""
    used = np.array(model.variables(), dtype=int)
    step, frames = max(1, MAX_CELLS // len(model.encoder.variables)), []
    for rows in np.split(np.arange(len(data)), range(step, len(data), step)):
        gaps = np.pad(is_imputed[rows], [(0, 0), (0, len(model.encoder.features))])
        own = _largest(model, used, data.take(rows), gaps)
        frames.append(own.set_axis(rows[own.index]))
    return pd.concat(frames)


def _largest(model: Model, used: np.ndarray, data: Dataset, is_imputed: np.ndarray) -> pd.DataFrame:
    parts = model.contributions(data)[:, used] if len(data) else np.empty((0, len(used)))
    order = np.argsort(-np.abs(parts).round(12), axis=1, kind="stable")
    parts, variables = np.take_along_axis(parts, order, axis=1), used[order]
    is_imputed = np.take_along_axis(is_imputed, variables, axis=1)
    is_listed = is_imputed | (np.arange(len(used)) < N_LISTED)
    rows, places = np.nonzero(is_listed)
    score, [baseline] = model.log_odds(data), model.log_odds(Dataset.typical(model.encoder))
    indices = variables[rows, places]
    listed, among_listed = np.unique(indices, return_inverse=True)
    values = data.values_of(listed.tolist())[rows, among_listed]
    names, numbers, levels = np.empty(len(rows), object), values.copy(), np.full(len(rows), None)
    for index in listed:
        variable, is_own = model.encoder.variables[index], indices == index
        names[is_own], numbers[is_own] = variable.name, values[is_own] * variable.unit
        if variable.levels:
            levels[is_own], numbers[is_own] = (
                np.array(variable.levels)[values[is_own].astype(int)],
                np.nan,
            )
        elif variable.feature:
            levels[is_own & np.isnan(values)] = NOT_MEASURED
    columns = {
        "horizon_days": model.horizons[-1] if model.horizons else None,
        "rank": places + 1,
        "variable": names,
        "number": numbers,
        "level": levels,
        "is_imputed": is_imputed[rows, places],
        "contribution": parts[rows, places],
        "baseline": baseline,
        "remainder": (score - baseline - (parts * is_listed).sum(axis=1))[rows],
        "score": score[rows],
    }
    return pd.DataFrame(columns, index=rows)


def in_words(listed: pd.DataFrame, n_patients: int) -> np.ndarray:
    """For each patient, such as `hb 9.9 raises, sex[female] lowers, bmi 27.3 (imputed) raises`."""
    words: list[list[str]] = [[] for _ in range(n_patients)]
    main = listed[(listed["rank"] <= N_IN_WORDS) & (listed["contribution"].abs() > NEGLIGIBLE)]
    for row in main.itertuples():
        value = f"[{row.level}]" if np.isnan(row.number) else f" {float(f'{row.number:.4g}'):g}"
        if row.variable.endswith("]") and row.level == NOT_MEASURED:
            value = f" {NOT_MEASURED}"
        direction = "raises" if row.contribution > 0 else "lowers"
        words[row.Index].append(f"{row.variable}{value}{' (imputed)' * row.is_imputed} {direction}")
    return np.array([", ".join(own) or None for own in words], dtype=object)
