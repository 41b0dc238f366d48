"""What moves each patient's score most, and the values behind it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.model import Model
from wardhouse.spec import words
from wardhouse.spec.study import Study

N_LISTED, N_IN_WORDS, N_FOR_THE_WARD = 5, 3, 4
NEGLIGIBLE = 1e-9
NOT_MEASURED = "not measured"
MAX_CELLS = 3_000_000  # of patients by variables, at a time


def largest(model: Model, data: Dataset, is_imputed: np.ndarray) -> pd.DataFrame:
    """Rows of `score_contributions`, indexed by patient: the largest few, and any whose value is imputed."""
    used = np.array(model.variables(), dtype=int)
    step, frames = max(1, MAX_CELLS // len(model.encoder.variables)), []
    for rows in np.split(np.arange(len(data)), range(step, len(data), step)):
        gaps = np.pad(is_imputed[rows], [(0, 0), (0, len(model.encoder.features))])
        listed = _largest(model, used, data.take(rows), gaps)
        frames.append(listed.set_axis(rows[listed.index]))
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
        variable, is_of_it = model.encoder.variables[index], indices == index
        names[is_of_it], numbers[is_of_it] = variable.name, values[is_of_it] * variable.unit
        if variable.levels:
            levels[is_of_it], numbers[is_of_it] = (
                np.array(variable.levels)[values[is_of_it].astype(int)],
                np.nan,
            )
        elif variable.feature:
            levels[is_of_it & np.isnan(values)] = NOT_MEASURED
    columns = {
        "horizon_days": model.horizons[model.explained] if model.horizons else None,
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


def _main(listed: pd.DataFrame, most: int) -> Iterator[tuple[Any, ...]]:
    """Each one's patient, variable, level or else number, whether that is imputed, and whether it raises."""
    main = listed[(listed["rank"] <= most) & (listed["contribution"].abs() > NEGLIGIBLE)]
    values = main["level"].astype(object).where(main["number"].isna(), main["number"])
    columns = (main.index, main["variable"], values, main["is_imputed"], main["contribution"] > 0)
    return zip(*(column.tolist() for column in columns), strict=True)


def in_words(listed: pd.DataFrame, n_patients: int) -> np.ndarray:
    """For each patient, such as `hb 9.9 raises, sex[female] lowers, bmi 27.3 (imputed) raises`."""
    phrases: list[list[str]] = [[] for _ in range(n_patients)]
    for patient, variable, value, is_imputed, does_raise in _main(listed, N_IN_WORDS):
        shown = f"[{value}]" if isinstance(value, str) else f" {float(f'{value:.4g}'):g}"
        if variable.endswith("]") and value == NOT_MEASURED:
            shown = f" {NOT_MEASURED}"
        mark = " (imputed)" if is_imputed else ""
        phrases[patient].append(f"{variable}{shown}{mark} {'raises' if does_raise else 'lowers'}")
    return np.array([", ".join(each) or None for each in phrases], dtype=object)


def for_the_ward(study: Study, model: Model, listed: pd.DataFrame) -> pd.Series:
    """By patient, such as `Raised by age (78 years), sex (male). Lowered by albumin (41 g/L, estimated).`"""
    by_patient: dict[int, dict[str, list[str]]] = defaultdict(lambda: {"Raised": [], "Lowered": []})

    @cache
    def phrase(variable: str, value: str | float, is_imputed: bool) -> str:
        mark = ", estimated" if is_imputed else ""
        index = model.encoder.index_of[variable]
        if is_imputed and model.encoder.gap_term(index) is not None:  # the gap itself is what tells
            return f"{words.variable(study, variable, None)} (not recorded)"
        feature = model.encoder.variables[index].feature
        label, unit = (feature.label, feature.unit) if feature else (None, None)
        shown = words.value(study, variable, value, unit)
        return f"{words.variable(study, variable, label)} ({shown}{mark})"

    for patient, *about, does_raise in _main(listed, N_FOR_THE_WARD):
        by_patient[patient]["Raised" if does_raise else "Lowered"].append(phrase(*about))
    sentences = {
        patient: " ".join(f"{how} by {', '.join(named)}." for how, named in ways.items() if named)
        for patient, ways in by_patient.items()
    }
    return pd.Series(sentences, dtype=object)
