"""Fitted models. Each is plain data, so that history can store it as JSON and score from it."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from wardhouse.modelling.design import Coding, Term, matrix
from wardhouse.sql import identifier, literal


class RiskModel(BaseModel, frozen=True):
    """Subclasses add a `kind` field, by which `scoring.stored` finds them again."""

    horizons: tuple[int, ...] = ()  # in days; none for a yes/no outcome

    def risks(self, values: np.ndarray) -> np.ndarray:
        """Patients by horizons (one column for a yes/no outcome), each in [0, 1]."""
        raise NotImplementedError

    def variables(self) -> list[int]:
        """The columns of `values` that the risks depend on."""
        raise NotImplementedError

    def linear_terms(self) -> Sequence[Term] | None:
        """The terms of a regression; None for a model that is not one."""
        return None

    def expected_events(self, values: np.ndarray, days: np.ndarray | None) -> np.ndarray:
        """Each patient's risk or, for a rate, cumulative hazard over their own follow-up."""
        return self.risks(values)[:, 0]

    def times(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """For a rate: `restricted_mean_days`, `median_days` and `is_rate_floored`."""
        return {}

    def sql(self, coding: Coding) -> str | None:
        """The risk in SQL, over a column per variable and, for a rate, `horizon_days`."""
        return None


class LogisticModel(RiskModel, frozen=True):
    kind: str = "logistic"
    terms: tuple[Term, ...]
    intercept: float
    weights: tuple[float, ...]

    def risks(self, values: np.ndarray) -> np.ndarray:
        return expit(self.intercept + matrix(values, self.terms) @ np.array(self.weights))[:, None]

    def variables(self) -> list[int]:
        return variables_in(self.terms)

    def linear_terms(self) -> Sequence[Term]:
        return self.terms

    def sql(self, coding: Coding) -> str:
        return f"1 / (1 + exp(-({linear_sql(coding, self.terms, self.weights, self.intercept)})))"


def variables_in(terms: Sequence[Term]) -> list[int]:
    return sorted({factor.variable for term in terms for factor in term})


def linear_sql(
    coding: Coding, terms: Sequence[Term], weights: Sequence[float], intercept: float
) -> str:
    """The intercept plus each weight times its term, in SQL. A null value gives null."""
    parts = [literal(float(intercept))]
    for term, weight in zip(terms, weights, strict=True):
        factors = [literal(float(weight))]
        for index, level, centre in term:
            variable = coding.variables[index]
            column = identifier(variable.name)
            if level is None:
                factors.append(f"({column}::double - {literal(float(centre))})")
            else:
                names = [variable.levels[level], *(variable.merged if level == 0 else ())]
                factors.append(f"({column}::varchar in ({', '.join(map(literal, names))}))::int")
        parts.append(" * ".join(factors))
    return _balanced_sum(parts)


def _balanced_sum(parts: list[str]) -> str:
    # A chain of hundreds of additions would pass DuckDB's limit on the depth of an expression.
    if len(parts) <= 16:
        return " + ".join(parts)
    half = len(parts) // 2
    return f"({_balanced_sum(parts[:half])}) + ({_balanced_sum(parts[half:])})"
