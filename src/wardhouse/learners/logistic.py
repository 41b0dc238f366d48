"""A logistic regression on given terms: the model and the fit that three analyses share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.formula import Formula, WrittenScore
from wardhouse.modelling.learner import Coefficients, Fitted, redundancy_notes
from wardhouse.modelling.model import Model
from wardhouse.stats import inference, logistic
from wardhouse.stats.linear import Standardised, standardise


def has_products(data: Dataset, terms: Sequence[int]) -> bool:
    return any(len(data.encoder.terms[term].factors) > 1 for term in terms)


class LogisticModel(Model, frozen=True):
    kind: str = "logistic"
    terms: tuple[int, ...]
    intercept: float
    weights: tuple[float, ...]

    def risks(self, data: Dataset) -> np.ndarray:
        return expit(self.intercept + data.matrix(self.terms) @ np.array(self.weights))[:, None]

    def shifted(self, by: float) -> Self:
        return self.model_copy(update={"intercept": self.intercept + by})

    def variables(self) -> list[int]:
        return self.encoder.variables_in(self.terms)

    def linear_terms(self) -> Sequence[int]:
        return self.terms

    def contributions(self, data: Dataset) -> np.ndarray:
        if has_products(data, self.terms):
            return super().contributions(data)
        moves = data.matrix(self.terms) - Dataset.typical(self.encoder).matrix(self.terms)
        return self.encoder.by_variable(self.terms, moves * self.weights)

    def formula(self) -> Formula:
        return Formula((WrittenScore.of(self.intercept, self.terms, self.weights),))

    def sql(self) -> str:
        return f"1 / (1 + exp(-({self.encoder.sql(self.terms, self.weights, self.intercept)})))"

    def standardised(self, design: Standardised) -> np.ndarray:
        """Its coefficients as the solvers take them."""
        return np.linalg.solve(design.to_original(), [self.intercept, *self.weights])

    def with_coefficients(self, beta: np.ndarray) -> "LogisticModel":
        return self.model_copy(update={"intercept": beta[0], "weights": tuple(beta[1:].tolist())})


@dataclass(frozen=True)
class Regression:
    redundant: tuple[int, ...]  # constant, or a linear combination of earlier terms
    design: Standardised
    fit: logistic.LogisticFit
    model: LogisticModel


def regress(data: Dataset, terms: Sequence[int]) -> Regression:
    design = standardise(data.matrix(terms))
    kept, fit = (
        tuple(terms[j] for j in design.kept),
        logistic.fit(design.z, data.event, counts=data.counts),
    )
    redundant = tuple(terms[j] for j in np.setdiff1d(np.arange(len(terms)), design.kept))
    beta = design.to_original() @ logistic.for_prediction(design.z, data.event, fit, data.counts)
    model = LogisticModel(encoder=data.encoder, terms=kept, intercept=beta[0], weights=beta[1:])
    return Regression(redundant, design, fit, model)


def describe(
    name: str, data: Dataset, regression: Regression, *, n_candidates: int, is_after_selection: bool
) -> Fitted:
    """A regression on these patients, with its inference."""
    fit = regression.fit
    if data.is_imputed:
        # One imputation makes errors too small. The logit analysis pools many instead.
        estimates = inference.estimates_only(regression.design, fit)
    else:
        estimates = inference.summarise(regression.design, data.event, fit, data.units, data.counts)
    covariance = None
    if has_products(data, regression.model.terms) and not (data.is_imputed or fit.is_firth):
        transform = regression.design.to_original()[1:]
        standardised = inference.covariance_of(
            regression.design.z, data.event, fit, data.units, data.counts
        )
        covariance = (transform @ standardised @ transform.T).tolist()
    notes = redundancy_notes(data.encoder, regression.redundant)
    inferred = estimates.reindex(columns=["ci_lower", "ci_upper", "p_value"])
    if not fit.is_converged:
        notes.append("The fit stopped before it converged, so its estimates are not final.")
    elif (
        fit.is_firth and not data.is_imputed and not inference.has_profiles(regression.design, fit)
    ):
        notes.append("It is too large for profile intervals, so they are Wald's.")
    elif not data.is_imputed and inferred.isna().any(axis=None):
        notes.append("The penalised likelihood is too flat to find every interval and p-value.")
    coefficients = Coefficients(
        terms=regression.model.terms,
        columns=estimates.to_dict("list"),
        is_after_selection=is_after_selection,
        covariance=covariance,
    )
    if fit.is_firth:  # the intercept that gives the risks is not Firth's own
        coefficients = coefficients.shifted(regression.model.intercept - estimates["estimate"][0])
    return Fitted(
        name=name,
        method=fit.method,
        model=regression.model,
        n_candidates=n_candidates,
        status="fitted" if fit.is_converged else "not_converged",
        note=" ".join(notes) or None,
        n_parameters=len(fit.beta),
        log_likelihood=fit.log_likelihood if data.weight is None else None,
        coefficients=coefficients,
    )
