"""Patients as arrays, and the terms that turn them into a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from wardhouse import environment
from wardhouse.errors import StudyError


class Variable(BaseModel, frozen=True):
    """A predictor as the training rows coded it. Its value is a number or an index of `levels`."""

    name: str
    levels: tuple[str, ...] = ()  # the reference first; empty for a number
    merged: tuple[str, ...] = ()  # rare levels, which count as the reference
    mean: float = 0
    low: float = 0
    high: float = 0
    per: float = 1


class Factor(NamedTuple):
    """A number less its centre, or the indicator of one level."""

    variable: int
    level: int | None = None
    centre: float = 0


Term = tuple[Factor, ...]  # the product of its factors


class Coding(BaseModel, frozen=True):
    """The predictors that survived the frequency filter, in the order of `Sample.values`."""

    variables: tuple[Variable, ...]

    def terms_of(self, variable: int) -> list[Term]:
        levels = self.variables[variable].levels
        if not levels:
            return [(Factor(variable),)]
        return [(Factor(variable, level),) for level in range(1, len(levels))]

    def main_terms(self, variables: Sequence[int] | None = None) -> list[Term]:
        chosen = range(len(self.variables)) if variables is None else variables
        return [term for variable in chosen for term in self.terms_of(variable)]

    def name(self, term: Term) -> str:
        """`age`, `sex[male]` or `age:sex[male]`."""
        parts = []
        for factor in term:
            variable = self.variables[factor.variable]
            level = "" if factor.level is None else f"[{variable.levels[factor.level]}]"
            parts.append(variable.name + level)
        return ":".join(parts) or "intercept"


def matrix(values: np.ndarray, terms: Sequence[Term]) -> np.ndarray:
    """One column per term, without an intercept."""
    require_memory(len(values), len(terms))
    design = np.ones((len(values), len(terms)), order="F")
    for column, term in zip(design.T, terms, strict=True):
        for variable, level, centre in term:
            column *= (
                values[:, variable] - centre if level is None else values[:, variable] == level
            )
    return design


def require_memory(n_rows: int, n_columns: int) -> None:
    """Refuse a matrix that cannot be fitted, before allocating it."""
    # A fit holds the values, the design and a standardised copy of it.
    size, limit = 8 * n_rows * n_columns, environment.memory()
    if 3 * size > limit:
        raise StudyError(
            f"a design of {n_rows:,} patients by {n_columns:,} terms takes {size / 1e9:.2f} GB, "
            f"and fitting it three times that; the limit is {limit / 1e9:.2f} GB. "
            "Use fewer patients or terms, or more memory (WARDHOUSE_MEMORY_GB)."
        )


@dataclass(frozen=True)
class Sample:
    """Labelled patients, sorted by a stable hash, so that the extract's row order never matters."""

    values: np.ndarray  # patients by variables; NaN only before imputation
    event: np.ndarray  # bool
    days: np.ndarray | None = None  # follow-up; at least half a day, unless censored
    competing: np.ndarray | None = None  # bool; set whenever `days` is
    person: np.ndarray | None = None  # ascending; rows with the same value stay in one fold

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Any) -> "Sample":
        fields = {name: a[rows] for name, a in vars(self).items() if a is not None}
        return replace(self, **fields)

    def folds(self, most: int) -> np.ndarray:
        """Each row's fold, from 0. People of each outcome are dealt to the folds in turn."""
        person = np.arange(len(self))
        if self.person is not None:
            person = np.unique(self.person, return_inverse=True)[1]
        has_event = np.bincount(person, self.event) > 0
        n_folds = max(2, min(most, int(has_event.sum())))
        turn = np.empty(len(has_event), dtype=int)
        turn[np.argsort(~has_event, kind="stable")] = np.arange(len(has_event))
        return (turn % n_folds)[person]
