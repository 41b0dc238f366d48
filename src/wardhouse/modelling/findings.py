"""What an analysis returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from wardhouse.modelling.design import Coding, Term
from wardhouse.modelling.models import RiskModel
from wardhouse.modelling.validation import Predictions

Row = dict[str, Any]


@dataclass
class Fitted:
    """One row of `fitted_models`, with what the shared marts need to know of it.

    Performance, checks, the verdict and scores all follow from this. A model with only `apparent`
    predictions is a mere candidate: it gets a performance row and is not used for scoring.
    """

    name: str
    method: str | None
    model: RiskModel | None  # None if it could not be fitted
    n_candidates: int  # parameters on offer before any selection, without the intercept
    status: str = "fitted"  # or not_converged, or not_estimable
    label: str | None = None
    note: str | None = None  # in words: why it has this status, was selected, or lost a term
    n_parameters: int | None = None  # with the intercept
    log_likelihood: float | None = None
    is_selected: bool = False
    coefficients: pd.DataFrame | None = None  # from `coefficient_table`
    predictions: list[Predictions] = field(default_factory=list)
    # Metrics beyond the shared ones: `validation`, `metric`, `estimate`, and optionally more.
    metrics: list[Row] = field(default_factory=list)
    cautions: dict[str, str] = field(default_factory=dict)  # more `model_checks`: name to sentence

    @property
    def is_validated(self) -> bool:
        return any(p.validation != "apparent" for p in self.predictions)

    def predicted(self, validation: str) -> Predictions:
        return next(p for p in self.predictions if p.validation == validation)


@dataclass
class Findings:
    models: list[Fitted]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # as named in its TABLES


def redundancy_notes(coding: Coding, redundant: Sequence[Term]) -> list[str]:
    """The sentence that names the terms a fit left out, if it left out any."""
    names = ", ".join(coding.name(term) for term in redundant)
    return (
        [f"Left out as constant or a linear combination of other terms: {names}."] if names else []
    )


def coefficient_table(
    coding: Coding,
    terms: Sequence[Term],
    estimates: pd.DataFrame,
    *,
    has_ratio: bool = True,
    is_after_selection: bool = False,
) -> pd.DataFrame:
    """Rows of the `coefficients` mart. The intercept is the empty term, `()`.

    `estimates` has a row per term: `estimate` and, where they are valid, `std_error`, `ci_lower`,
    `ci_upper` and `p_value`.
    """
    rows = []
    for term in terms:
        variables = [coding.variables[factor.variable] for factor in term]
        dummies = [
            (v, f.level) for v, f in zip(variables, term, strict=True) if f.level is not None
        ]
        rows.append(
            {
                "term": coding.name(term),
                "variable": ":".join(variable.name for variable in variables) or None,
                "level": ":".join(v.levels[level] for v, level in dummies) or None,
                "reference_level": ":".join(v.levels[0] for v, _ in dummies) or None,
                "per": prod(variable.per for variable in variables) if term else np.nan,
            }
        )
    table = pd.concat([pd.DataFrame(rows), estimates.reset_index(drop=True)], axis=1)
    ratios = {"ratio": "estimate", "ratio_lower": "ci_lower", "ratio_upper": "ci_upper"}
    for ratio, estimate in ratios.items():
        if has_ratio and estimate in table:
            with np.errstate(over="ignore"):
                table[ratio] = np.exp(table[estimate] * table["per"])
    return table.assign(position=range(1, len(table) + 1), is_after_selection=is_after_selection)
