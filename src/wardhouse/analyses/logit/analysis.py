"""Logistic regression on the user's formulas."""

from functools import partial
from operator import itemgetter

import numpy as np
from scipy.special import expit

from wardhouse.analyses.logit import formula, pooling
from wardhouse.errors import StudyError
from wardhouse.modelling import validation
from wardhouse.modelling.cohort import Cohort
from wardhouse.modelling.design import Sample, Term
from wardhouse.modelling.findings import Findings, Fitted
from wardhouse.modelling.models import LogisticModel
from wardhouse.modelling.regression import Regression, describe, regress
from wardhouse.modelling.validation import Predictions
from wardhouse.stats import discrimination, leave_one_out

TABLES: dict[str, str] = {}


def analyse(cohort: Cohort) -> Findings:
    settings = cohort.study.analyses.logit
    assert settings is not None
    designs = {
        name: formula.expand(formula.parse(text), cohort.coding)
        for name, text in (settings.models or {}).items()
    } or {"main": cohort.coding.main_terms()}
    models = [_fit(name, cohort, terms) for name, terms in designs.items()]
    if cohort.has_gaps:
        pooling.pool(cohort, models)
    starts = {m.name: m.model for m in models if isinstance(m.model, LogisticModel)}
    folds = validation.refit(partial(learn, designs, starts), cohort)
    for fitted in models:
        assert fitted.model is not None
        fitted.label = (settings.models or {}).get(fitted.name)
        fitted.predictions += validation.predictions(
            cohort, fitted.model, folds, itemgetter(fitted.name)
        )
    max(
        models, key=lambda fitted: round(_cross_validated_auc(cohort, fitted), 12)
    ).is_selected = True
    return Findings(models)


def learn(
    designs: dict[str, list[Term]], starts: dict[str, LogisticModel], sample: Sample
) -> dict[str, LogisticModel]:
    """A start only saves steps: the likelihood has one maximum, wherever the climb begins."""
    return {name: regress(sample, terms, starts[name]).model for name, terms in designs.items()}


def _fit(name: str, cohort: Cohort, terms: list[Term]) -> Fitted:
    if len(terms) + 1 >= len(cohort.training):
        raise StudyError(
            f"model `{name}` has {len(terms) + 1} parameters for {len(cohort.training)} patients, "
            "so it cannot be estimated. Use fewer predictors."
        )
    regression = regress(cohort.training, terms)
    fitted = describe(
        name, cohort, regression, n_candidates=len(regression.terms), is_after_selection=False
    )
    if _can_leave_one_out(cohort, regression):
        event = cohort.training.event
        log_odds = leave_one_out.log_odds(regression.design.z, event, regression.fit)
        fitted.predictions = [
            Predictions("leave_one_out", cohort.training_rows, expit(log_odds)[:, None])
        ]
        area = discrimination.auc_trapezoid(event, log_odds)
        fitted.metrics = [
            {"validation": "leave_one_out", "metric": "auc_trapezoid", "estimate": area}
        ]
    return fitted


def _can_leave_one_out(cohort: Cohort, regression: Regression) -> bool:
    """Not where the patient left out would still shape the model: by imputation or another row."""
    person, fit = cohort.training.person, regression.fit
    return (
        fit.is_converged
        and not cohort.has_gaps
        and (person is None or len(np.unique(person)) == len(person))
        and not (fit.is_firth and len(cohort.training) > leave_one_out.MAX_FIRTH_ROWS)
    )


def _cross_validated_auc(cohort: Cohort, fitted: Fitted) -> float:
    held_out = fitted.predicted("cross_validation")
    event = cohort.labelled.event[held_out.rows]
    return discrimination.auc(event, held_out.risks[:, 0], held_out.fold).value
