"""Noticing that an extract has several rows a person, when its study does not say so."""

import re

import numpy as np
import pandas as pd

from wardhouse.names import words_of

PERSON = re.compile(
    r"(.* )?(mrn|ssn|empi|patid|pid|u?subjid|eid|seqn)( .*)?|id|"
    r"(patient|pat|pt|person|subject|participant|member|nhs) ?(id|no|nr|nbr|num|number|key|code)?|record id"
)


def find(columns: pd.DataFrame, values: np.ndarray) -> str | None:
    """One of these columns that repeats, and either is named for a person or has predictors that stay
    the same with it. `values` are the predictors of the same rows."""
    for name in sorted(columns, key=lambda column: not is_named_for_a_person(column)):
        a, b = pairs(columns[name])
        if len(a) and (is_named_for_a_person(name) or _n_constant(values, a, b) >= 2):
            return name
    return None


def is_named_for_a_person(name: str) -> bool:
    return bool(PERSON.fullmatch(" ".join(words_of(name))))


def pairs(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows with one value, if the column has many values and a fair share of repeats."""
    codes, texts = pd.factorize(column.mask(column.str.strip() == ""))
    order = np.argsort(codes, kind="stable")
    order = order[codes[order] >= 0]
    is_pair = np.flatnonzero(codes[order][1:] == codes[order][:-1])
    is_like_an_id = (
        len(texts) >= max(20, len(column) / 50)
        and len(is_pair) >= max(10, len(column) / 50)
        and np.bincount(codes[order]).max() <= len(column) / 10
    )
    is_pair = is_pair if is_like_an_id else is_pair[:0]
    return order[is_pair], order[is_pair + 1]


def _n_constant(values: np.ndarray, a: np.ndarray, b: np.ndarray) -> int:
    """Predictors that agree within nearly all pairs and vary between them, each in its own way.

    Two that are functions of the column, as an age and its band are of the year of birth, count once.
    """
    if not values.shape[1]:
        return 0
    by_chance = (values == np.roll(values, len(values) // 2, axis=0)).mean(axis=0)
    is_constant = ((values[a] == values[b]).mean(axis=0) > 0.95) & (by_chance < 0.75)
    constant = pd.DataFrame(values[:, is_constant][:, :20])
    return int(is_constant.any()) + int((constant.corr("spearman").abs() < 0.5).any(axis=None))
