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

N_LISTED, N_IN_WORDS = 5, 3
N_FOR_THE_WARD, N_RAISING = 4, 3  # reasons, and those of them that go first to what raises the risk
NEGLIGIBLE = 1e-9
NOT_MEASURED = "not measured"
MAX_CELLS = 3_000_000  # of patients by variables, at a time


def largest(model: Model, data: Dataset, is_imputed: np.ndarray) -> pd.DataFrame:
    """Rows of `score_contributions`, indexed by patient: the largest few, the largest few that raise
    the score, and any whose value is imputed."""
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
    does_raise = parts > NEGLIGIBLE
    is_listed = is_imputed | (np.arange(len(used)) < N_LISTED)
    is_listed |= does_raise & (does_raise.cumsum(axis=1) <= N_RAISING)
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


def _phrased(listed: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Each one's patient, variable, level or else number, whether that is imputed, and whether it raises."""
    main = listed[listed["contribution"].abs() > NEGLIGIBLE]
    values = main["level"].astype(object).where(main["number"].isna(), main["number"])
    columns = (main.index, main["variable"], values, main["is_imputed"], main["contribution"] > 0)
    return zip(*(column.to_numpy().tolist() for column in columns), strict=True)


def in_words(listed: pd.DataFrame, n_patients: int) -> np.ndarray:
    """For each patient, such as `hb 9.9 raises, sex[female] lowers, bmi 27.3 (imputed) raises`."""
    phrases: list[list[str]] = [[] for _ in range(n_patients)]

    @cache
    def phrase(variable: str, value: str | float, is_imputed: bool, does_raise: bool) -> str:
        shown = f"[{value}]" if isinstance(value, str) else f" {float(f'{value:.4g}'):g}"
        if variable.endswith("]") and value == NOT_MEASURED:
            shown = f" {NOT_MEASURED}"
        mark = " (imputed)" if is_imputed else ""
        return f"{variable}{shown}{mark} {'raises' if does_raise else 'lowers'}"

    for patient, *about in _phrased(listed[listed["rank"] <= N_IN_WORDS]):
        phrases[patient].append(phrase(*about))
    return np.array([", ".join(each) or None for each in phrases], dtype=object)


def for_the_ward(study: Study, model: Model, listed: pd.DataFrame) -> pd.Series:
    """By patient, such as `Raised by age (78 years), sex (male). Lowered by albumin (41 g/L, estimated).`"""
    by_patient: dict[int, dict[bool, list[Any]]] = defaultdict(lambda: {True: [], False: []})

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

    for patient, *about, does_raise in _phrased(listed):
        by_patient[patient][does_raise].append(about)

    def sentences(raising: list[Any], lowering: list[Any]) -> str:
        raising = raising[: N_RAISING if lowering else N_FOR_THE_WARD]
        raised, lowered = (
            ", ".join(phrase(*about) for about in reasons)
            for reasons in (raising, lowering[: N_FOR_THE_WARD - len(raising)])
        )
        start = f"Raised by {raised}." if raised else "Nothing raises it above a typical patient's."
        return f"{start} Lowered by {lowered}." if lowered else start

    by_way = {patient: sentences(ways[True], ways[False]) for patient, ways in by_patient.items()}
    return pd.Series(by_way, dtype=object)
