"""Noticing that an extract's rows were chosen for their outcome, as cases and controls are."""

import numpy as np
import pandas as pd

from wardhouse.names import Words
from wardhouse.readers import people

WEIGHT = Words(r"\w*weights?|wts?|wgt|ipw|ip[a-z]w|[ps]w|sampl\w*")
CONTROLS = Words("controls?")
MIN_SETS = 20
NEARLY_ALL = 0.9
MATCHED_ABOVE = 0.5  # the correlation of a predictor between the members of a set


def matched_sets(columns: pd.DataFrame, event: np.ndarray) -> str | None:
    """The column that parts the rows into sets, each of one patient with the event and some without."""
    for name in (name for name in columns if not people.is_named_for_a_person(name)):
        sets = pd.factorize(columns[name])[0]
        sizes, n_events = (np.bincount(sets + 1, x)[1:] for x in (None, event))
        is_matched = (n_events == 1) & (sizes > 1)
        if is_matched.sum() >= MIN_SETS and sizes[is_matched].sum() > NEARLY_ALL * len(event):
            return name
    return None


def weights(columns: pd.DataFrame, event: np.ndarray) -> str | None:
    """The column of weights that follow from the outcome. A body weight has many values among those with it."""
    for name in (name for name in columns if name in WEIGHT):
        numbers = pd.to_numeric(columns[name].str.replace(",", "."), errors="coerce")
        cases, controls = ({*numbers[rows].dropna()} for rows in (event, ~event))
        if (
            numbers.notna().mean() > NEARLY_ALL
            and len(cases) == 1
            and controls
            and not cases & controls
        ):
            return name
    return None


def has_controls(outcome: pd.Series, event: np.ndarray) -> bool:
    """Whether the outcome's own column calls those without the event controls."""
    return any(text in CONTROLS for text in outcome[~event].dropna().unique())


def is_matched_on_a_predictor(sets: pd.Series, values: np.ndarray) -> bool:
    a, b = people.pairs(sets)
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = pd.DataFrame(values[a]).corrwith(pd.DataFrame(values[b]))
    return bool((alike > max(MATCHED_ABOVE, 4 / np.sqrt(len(a) + 1))).any())
