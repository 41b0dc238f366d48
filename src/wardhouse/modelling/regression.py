"""A logistic regression on given terms: the step that three analyses share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Sample, Term, matrix
from wardhouse.modelling.findings import Fitted, coefficient_table, redundancy_notes
from wardhouse.modelling.models import LogisticModel
from wardhouse.stats import inference, logistic
from wardhouse.stats.linear import Standardised, standardise


@dataclass(frozen=True)
class Regression:
    terms: tuple[Term, ...]
    redundant: tuple[Term, ...]  # constant, or a linear combination of earlier terms
    design: Standardised
    fit: logistic.Fit
    model: LogisticModel


def regress(sample: Sample, terms: Sequence[Term], near: LogisticModel | None = None) -> Regression:
    """`near` is a model of the same terms to start from."""
    design = standardise(matrix(sample.values, terms))
    kept = tuple(terms[j] for j in design.kept)
    start = None
    if near and near.terms == kept:
        start = np.linalg.solve(design.to_original(), [near.intercept, *near.weights])
    fit = logistic.fit(design.z, sample.event, start)
    if fit.is_firth and start is not None:
        fit = logistic.firth(design.z, sample.event)  # `near` must not choose between two peaks
    redundant = tuple(terms[j] for j in np.setdiff1d(np.arange(len(terms)), design.kept))
    beta = design.to_original() @ logistic.for_prediction(design.z, sample.event, fit)
    model = LogisticModel(terms=kept, intercept=beta[0], weights=tuple(beta[1:]))
    return Regression(kept, redundant, design, fit, model)


def describe(
    name: str,
    cohort: Cohort,
    regression: Regression,
    *,
    n_candidates: int,
    is_after_selection: bool,
) -> Fitted:
    """A regression on the cohort's training rows, with its inference and no predictions yet."""
    fit = regression.fit
    if cohort.has_gaps:
        # One imputation makes errors too small. The logit analysis pools many instead.
        estimates = inference.estimates_only(regression.design, fit)
    else:
        estimates = inference.summarise(regression.design, cohort.training.event, fit)
    notes = redundancy_notes(cohort.coding, regression.redundant)
    if not fit.is_converged:
        notes.append("The fit stopped before it converged, so its estimates are not final.")
    elif not cohort.has_gaps and estimates.reindex(
        columns=["ci_lower", "ci_upper", "p_value"]
    ).isna().any(axis=None):
        notes.append("The penalised likelihood is too flat to find every interval and p-value.")
    return Fitted(
        name=name,
        method=fit.method,
        model=regression.model,
        n_candidates=n_candidates,
        status="fitted" if fit.is_converged else "not_converged",
        note=" ".join(notes) or None,
        n_parameters=len(fit.beta),
        log_likelihood=fit.log_likelihood,
        coefficients=coefficient_table(
            cohort.coding, [(), *regression.terms], estimates, is_after_selection=is_after_selection
        ),
    )
