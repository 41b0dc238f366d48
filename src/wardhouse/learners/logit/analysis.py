"""Logistic regression on the user's formulas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.evaluation.analysis import Analysis, require_few_terms
from wardhouse.learners.logistic import LogisticModel, Regression, describe, regress
from wardhouse.learners.logit import formula, pooling
from wardhouse.learners.logit.settings import Logit
from wardhouse.modelling import effects, term_tests
from wardhouse.modelling.learner import Fitted, Learner, Predictions, Row
from wardhouse.modelling.model import Model
from wardhouse.stats import clusters, discrimination, inference, leave_one_out, logistic
from wardhouse.stats.separation import separating_columns

LATEST = "latest regression"


@dataclass(frozen=True)
class FormulaLearner(Learner):
    text: str | None
    terms: tuple[int, ...]

    def fit(self, data: Dataset) -> Model:
        return regress(data, self.terms).model

    def _regression(self, data: Dataset) -> Regression:
        """Only the latest is kept, since it holds a copy of the design."""
        if data.memo.get(LATEST, (None,))[0] != self.terms:
            data.memo.pop(LATEST, None)
            data.memo[LATEST] = self.terms, regress(data, self.terms)
        return data.memo[LATEST][1]

    def describe(self, data: Dataset) -> Fitted:
        if len(self.terms) + 1 >= len(data):
            raise StudyError(
                f"model `{self.name}` has {len(self.terms) + 1} parameters for {len(data)} "
                "patients, so it cannot be estimated. Use fewer predictors."
            )
        regression = self._regression(data)
        n_terms = len(regression.model.terms)
        fitted = describe(
            self.name, data, regression, n_candidates=n_terms, is_after_selection=False
        )
        if regression.fit.is_converged and not data.is_imputed:
            fitted.tables = _inference(data, regression)
        return fitted.model_copy(update={"label": self.text})

    def fit_many(self, data: Dataset, whole: Model, kept: np.ndarray) -> Sequence[Model | None]:
        assert isinstance(whole, LogisticModel)
        design = self._regression(data).design
        if design.z.shape[1] > logistic.WIDE and separating_columns(design.z, data.event).any():
            return [None] * kept.shape[1]
        betas = logistic.on_subsets(design.z, data.event, whole.standardised(design), kept)
        transform = design.to_original()
        return [None if b is None else whole.with_coefficients(transform @ b) for b in betas]

    def validate(
        self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]
    ) -> list[Predictions]:
        """Adds leave-one-out, unless the patient left out would still shape the model, or it is slow."""
        data = cohort.training
        is_plain = all(
            array is None for array in (data.gaps, data.clusters, data.weight, data.offset)
        )
        regression = self._regression(data) if is_plain and fitted.status == "fitted" else None
        data.memo.pop(LATEST, None)
        if regression is None:
            return predictions
        log_odds = leave_one_out.log_odds(regression.design.z, data.event, regression.fit)
        if log_odds is None:
            return predictions
        metrics = {"auc_trapezoid": discrimination.auc_trapezoid(data.event, log_odds)}
        risks = expit(log_odds)[:, None]
        left_out = Predictions("leave_one_out", cohort.training_rows, risks, metrics=metrics)
        return [left_out, *predictions]


def _inference(data: Dataset, regression: Regression) -> dict[str, list[Row]]:
    """Wald's joint tests and, unless they would mislead under separation, intervals for its risks."""
    design, fit, model = regression.design, regression.fit, regression.model
    covariance = inference.covariance_of(design.z, data.event, fit, data.units, data.counts)
    df = clusters.degrees_of_freedom(data.survey, len(model.terms))
    test = partial(inference.joint, fit.beta[1:], covariance[1:, 1:], df=df)

    def interval(patients: Dataset) -> effects.Interval:
        z = np.column_stack(
            [np.ones(len(patients)), (patients.matrix(model.terms) - design.mean) / design.scale]
        )
        return effects.logistic_interval(z @ fit.beta, ((z @ covariance) * z).sum(axis=1))

    return {
        "term_tests": list(term_tests.of_each_variable(data.encoder, model.terms, test)),
        "effect_curves": effects.curves(model, data, None if fit.is_firth else interval),
    }


class Formulas(Analysis[Logit]):
    def learners(self) -> Sequence[FormulaLearner]:
        encoder = self.cohort.labelled.encoder
        return [
            FormulaLearner(name, text, tuple(formula.terms(text, self.cohort.study, encoder)))
            for name, text in (self.settings.models or {}).items()
        ] or [FormulaLearner("main", None, tuple(encoder.without_totals(encoder.main_terms())))]

    def describe(self) -> list[Fitted]:
        require_few_terms(self.cohort, max(len(learner.terms) for learner in self.learners()))
        models = [learner.describe(self.cohort.training) for learner in self.learners()]
        if self.cohort.training.is_imputed:
            pooling.pool(self.cohort, models)
        return models
