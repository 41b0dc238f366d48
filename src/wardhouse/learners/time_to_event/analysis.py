"""Time to an event, such as a return to hospital, under three forms of rate and Cox's model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.evaluation.analysis import Analysis, Selection, require_few_terms
from wardhouse.evaluation.checks.verdict import ALPHA
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.learners.time_to_event import fitting, hazard, tables
from wardhouse.learners.time_to_event.cox import EVENTS_PER_TERM, Cox
from wardhouse.learners.time_to_event.fitting import RateFit
from wardhouse.learners.time_to_event.models import ReturnModel
from wardhouse.learners.time_to_event.settings import TimeToEvent
from wardhouse.modelling.learner import (
    Coefficients,
    Fitted,
    Learner,
    Predictions,
    Row,
    Tables,
    redundancy_notes,
)
from wardhouse.modelling.model import Model
from wardhouse.stats import clusters
from wardhouse.stats.inference import wald


@dataclass(frozen=True)
class RateLearner(tables.TimedLearner):
    """Its name is its form of rate."""

    horizons: tuple[int, ...]
    cuts: tuple[int, ...]  # those of them at which a piecewise rate may change
    penalty: float | str

    def _learn(self, data: Dataset) -> tuple[ReturnModel, RateFit]:
        assert data.competing is not None
        terms, competing = data.encoder.main_terms(), None
        terms = data.encoder.without_totals(terms) if self.penalty == 0 else terms
        fit = fitting.fit(self.name, data, terms, self.horizons, self.cuts, self.penalty)
        if data.competing.any():
            others = replace(data, event=data.competing)
            # Tuning holds the number of terms down by itself; a set penalty may not.
            n_terms = 1 if isinstance(self.penalty, str) else len(terms)
            if others.event.sum() >= EVENTS_PER_TERM * n_terms:
                competing = fitting.fit(
                    self.name, others, terms, self.horizons, self.cuts, self.penalty
                )
            if competing is None or not competing.is_converged:
                form = "log_rate" if self.name == "linear_rate" else self.name
                competing = fitting.fit(form, others, (), self.horizons, self.cuts, 0)
        rates = {"event": fit.rate, "competing": competing and competing.rate}
        return ReturnModel(encoder=data.encoder, horizons=self.horizons, **rates), fit

    def fit(self, data: Dataset) -> Model:
        return self._learn(data)[0]

    def describe(self, data: Dataset) -> Fitted:
        (model, fit), is_penalised = self._learn(data), self.penalty != 0
        estimate = np.array([fit.rate.baselines[0], *fit.rate.weights])
        estimates, notes = pd.DataFrame({"estimate": estimate}), []
        if fit.covariance is not None and not data.is_imputed:
            df = clusters.degrees_of_freedom(data.clusters)
            estimates = wald(estimate, np.sqrt(fit.covariance.diagonal()), df)
        elif not is_penalised and fit.is_converged and not data.is_imputed:
            notes.append("Some rates rest on the floor, where standard errors do not hold.")
        notes += redundancy_notes(data.encoder, fit.redundant)
        if is_penalised and not fit.rate.terms:
            notes.append("The penalty kept no predictor, so every patient has the same rate.")
        return Fitted(
            name=self.name,
            method="l1_penalised" if is_penalised else "maximum_likelihood",
            model=model,
            n_candidates=len(data.encoder.main_terms()),
            is_penalised=is_penalised,
            status="fitted" if fit.is_converged else "not_converged",
            note=" ".join(notes) or None,
            n_parameters=fit.n_baselines + len(fit.rate.terms),
            log_likelihood=model.log_likelihoods(data).sum(),
            coefficients=Coefficients(
                terms=fit.rate.terms,
                columns=estimates.to_dict("list"),
                has_ratio=self.name != "linear_rate",
                is_after_selection=is_penalised,
            ),
            tables={"penalty_path": fit.path},
        )

    def tables(self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Tables:
        assert isinstance(fitted.model, ReturnModel)
        rates = fitted.model.causes().values()
        weights = (dict(zip(rate.terms, rate.weights, strict=True)) for rate in rates)
        yield "factor_weights", list(tables.factor_weights(cohort.training, weights))
        yield "baseline_rates", list(tables.baseline_rates(fitted.model))
        yield from super().tables(cohort, fitted, predictions)


class Rates(Analysis[TimeToEvent]):
    @property
    def horizons(self) -> tuple[int, ...]:
        return self.cohort.horizons.with_shared(self.settings.horizons)

    @property
    def cuts(self) -> tuple[int, ...]:
        return self.cohort.horizons.reached(self.settings.horizons)

    def learners(self) -> Sequence[Learner]:
        return [
            Cox(name, self.horizons)
            if name == "cox"
            else RateLearner(name, self.horizons, self.cuts, self.settings.penalty)
            for name in self.settings.models
        ]

    def describe(self) -> list[Fitted]:
        training = self.cohort.training
        require_few_terms(self.cohort, len(training.encoder.main_terms()))
        if self.settings.penalty == 0 and self.settings.models != ("cox",):
            self._require_estimable(training)
        models = super().describe()
        assert models[0].model is not None
        terms = models[0].model.linear_terms() or ()
        constancy = hazard.piecewise_test(training, terms, self.cuts)
        models[0].tables["hazard_tests"] = [constancy]
        if training.entry is None:  # the paper's test takes everyone from day 0
            bins = hazard.histogram(training.follow_up[training.event], self.settings.bin_days)
            models[0].tables["return_histogram"] = bins.to_dict("records")
            models[0].tables["hazard_tests"].append(hazard.g_test(bins))
        for fitted in models:
            fitted.cautions |= self.cohort.horizons.cautions(self.settings.horizons)
            if constancy.get("p_value", 1) < ALPHA and fitted.name in ("log_rate", "linear_rate"):
                fitted.cautions["constant_hazard"] = (
                    "This model takes the rate of events as constant over time, and the data show "
                    "that it is not. Prefer `piecewise_rate`."
                )
        return models

    def _require_estimable(self, training: Dataset) -> None:
        n_events, terms = training.event.sum(), training.encoder.main_terms()
        remedy = "or remove `penalty: 0` so that a penalty keeps it finite."
        if len(terms) >= n_events:
            raise StudyError(
                f"a rate with {len(terms)} terms cannot be estimated from {n_events} events. Use "
                f"fewer, {remedy}"
            )
        runaway = fitting.fit("log_rate", training, terms, self.horizons, (), 0).runaway
        if runaway and self.settings.models != ("linear_rate",):
            raise StudyError(
                f"the rate ratio of {', '.join(training.encoder.names(runaway[:10]))} has no finite "
                "estimate, since one group that it marks has no event. Merge that level or drop "
                f"the predictor, {remedy}"
            )

    def select(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        name = max(evaluations, key=lambda e: round(e.metric("log_likelihood")["estimate"], 9)).name
        return Selection(name, {name: "Selected: it has the highest cross-validated likelihood."})
