"""Cox's proportional hazards, without a penalty and with Efron's allowance for ties."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.evaluation.checks.verdict import ALPHA
from wardhouse.learners import hazards
from wardhouse.learners.hazards import Baseline, Cause
from wardhouse.learners.scores import Sum
from wardhouse.learners.time_to_event import tables
from wardhouse.learners.time_to_event.models import CoxModel
from wardhouse.modelling import effects, term_tests
from wardhouse.modelling.learner import Coefficients, Fitted, Row, redundancy_notes
from wardhouse.stats import clusters, inference, solvers
from wardhouse.stats.cox import Efron
from wardhouse.stats.likelihoods import Piecewise, cuts_with_events
from wardhouse.stats.linear import Standardised, standardise

EVENTS_PER_TERM = 10  # of the competing event, for its rate to depend on the predictors
N_CUTS, MAX_CUTS = 20, 300


@dataclass(frozen=True)
class CoxFit:
    terms: list[int]  # without those that others determine
    design: Standardised
    likelihood: Efron
    solution: solvers.Solution
    runaway: list[int]

    @classmethod
    def of(cls, data: Dataset, event: np.ndarray, terms: list[int]) -> "CoxFit":
        design, likelihood = (
            standardise(data.matrix(terms)),
            Efron(event, data.follow_up, data.entry),
        )
        solution, runaway = solvers.unpenalised(design.z[:, 1:], likelihood)
        kept = [terms[j] for j in design.kept]
        return cls(kept, design, likelihood, solution, [kept[j] for j in runaway])

    @property
    def z(self) -> np.ndarray:
        return self.design.z[:, 1:]

    @property
    def score(self) -> np.ndarray:
        return self.z @ self.solution.weights

    def cause(self, cuts: np.ndarray) -> Cause:
        """Its cumulative hazard is exact at each cut, and straight between them."""
        so_far = np.concatenate([[0], np.exp(self.solution.baselines).cumsum()])
        at_cuts = so_far[np.searchsorted(self.likelihood.event_days, cuts, "right")]
        rates = np.diff(at_cuts, prepend=0) / np.diff(cuts, prepend=0)
        weights = self.solution.weights / self.design.scale
        return Cause(
            score=Sum(
                constant=-weights @ self.design.mean, lines=self.terms, weights=weights.tolist()
            ),
            baseline=Baseline(cuts=cuts.tolist(), rates=[*rates, at_cuts[-1] / cuts[-1]]),
        )


@dataclass(frozen=True)
class Cox(tables.TimedLearner):
    horizons: tuple[int, ...]

    def _learn(self, data: Dataset) -> tuple[CoxModel, CoxFit]:
        assert data.competing is not None
        terms, cuts = data.encoder.without_totals(data.encoder.main_terms()), self._cuts(data)
        fits = [CoxFit.of(data, data.event, terms)]
        if n_competing := data.competing.sum():
            competing = CoxFit.of(
                data, data.competing, terms * int(n_competing >= EVENTS_PER_TERM * len(terms))
            )
            fits.append(CoxFit.of(data, data.competing, []) if competing.runaway else competing)
        few_cuts = cuts_with_events(data.follow_up, data.event, self.horizons)
        coarse = Piecewise(data.event, data.follow_up, few_cuts, entry=data.entry)
        smoothed = Baseline(
            cuts=coarse.cuts, rates=np.exp(coarse.at(fits[0].score).baselines).tolist()
        )
        causes = [fit.cause(cuts) for fit in fits]
        return CoxModel(
            encoder=data.encoder, horizons=self.horizons, causes=causes, smoothed=smoothed
        ), fits[0]

    def _cuts(self, data: Dataset) -> np.ndarray:
        """Risks are exact at the horizons if each competing event's day is an interval of its own."""
        assert data.competing is not None
        days = data.follow_up
        endings = np.unique(days[data.event | data.competing])
        rivals = np.flatnonzero(
            np.isin(endings, days[data.competing & (days <= self.horizons[-1])])
        )
        is_exact = 2 * len(rivals) <= MAX_CUTS
        spread = np.quantile(
            endings, np.linspace(0, 1, N_CUTS if is_exact else MAX_CUTS), method="lower"
        )
        exact = endings[np.concatenate([rivals, (rivals - 1).clip(0)])] if is_exact else []
        return np.unique([*spread, *exact, *self.horizons])

    def fit(self, data: Dataset) -> CoxModel:
        return self._learn(data)[0]

    def describe(self, data: Dataset) -> Fitted:
        terms, n_events = data.encoder.without_totals(data.encoder.main_terms()), data.event.sum()
        remedy = "or leave out `cox`; the rate models and `prediction` have a penalty."
        if len(terms) >= n_events:
            raise StudyError(
                f"`cox` cannot estimate {len(terms)} terms from {n_events} events. Use fewer, {remedy}"
            )
        model, fit = self._learn(data)
        if fit.runaway:
            raise StudyError(
                f"the hazard ratio of {', '.join(data.encoder.names(fit.runaway[:10]))} has no finite estimate, "
                f"since one group that it marks has no event. Merge that level, drop the predictor, {remedy}"
            )
        estimate, state = fit.solution.weights / fit.design.scale, fit.likelihood.at(fit.score)
        estimates = pd.DataFrame({"estimate": estimate})
        weights = (
            dict(zip(cause.score.terms, _weights(cause), strict=True)) for cause in model.causes
        )
        marts = {"factor_weights": list(tables.factor_weights(data, weights))}
        marts["term_tests"] = trends = _trends(data, fit)
        if not data.is_imputed:
            covariance = np.linalg.inv(state.information(fit.z))
            if data.clusters is not None:
                covariance = clusters.sandwich(
                    covariance, fit.likelihood.scores(fit.z, fit.score), data.clusters
                )
            df = clusters.degrees_of_freedom(data.clusters)
            estimates = inference.wald(
                estimate, np.sqrt(covariance.diagonal()) / fit.design.scale, df
            )
            test = partial(inference.joint, fit.solution.weights, covariance)
            marts["term_tests"] = [
                *term_tests.of_each_variable(data.encoder, fit.terms, test),
                *trends,
            ]
            if data.clusters is None and len(model.causes) == 1:
                marts["effect_curves"] = effects.curves(
                    model, data, partial(_interval, model, fit, covariance)
                )
        redundant = [term for term in terms if term not in fit.terms]
        return Fitted(
            name=self.name,
            method="efron",
            model=model,
            n_candidates=len(terms),
            note=" ".join(redundancy_notes(data.encoder, redundant)) or None,
            n_parameters=len(fit.terms),
            log_likelihood=-state.loss,
            coefficients=Coefficients(
                terms=fit.terms, columns=estimates.to_dict("list"), has_intercept=False
            ),
            cautions=_cautions(trends),
            tables=marts,
        )


def _weights(cause: Cause) -> tuple[float, ...]:
    assert isinstance(cause.score, Sum)
    return cause.score.weights


def _trends(data: Dataset, fit: CoxFit) -> list[Row]:
    """The test of proportional hazards for each predictor, and last for all."""
    if len(np.unique(fit.likelihood.event_days)) < 3 or not fit.terms:
        return []
    test = partial(inference.joint, *fit.likelihood.trend(fit.z, fit.score))
    overall = dict(
        zip(("statistic", "df", "p_value"), test(np.arange(len(fit.terms))), strict=True)
    )
    rows = [*term_tests.of_each_variable(data.encoder, fit.terms, test), overall]
    return [row | {"test": "proportional_hazards"} for row in rows]


def _cautions(trends: list[Row]) -> dict[str, str]:
    if not trends or not trends[-1]["p_value"] < ALPHA:
        return {}
    clearest = min(trends[:-1], key=lambda row: row["p_value"])["variable"]
    return {
        "proportional_hazards": f"Its effects change over time, most clearly that of {clearest}. Read each "
        "hazard ratio as an average over the follow-up, and check the calibration at your horizon."
    }


def _interval(
    model: CoxModel, fit: CoxFit, covariance: np.ndarray, patients: Dataset
) -> effects.Interval:
    is_seen = fit.likelihood.event_days <= np.array(model.horizons)[:, None]
    variance = hazards.log_hazard_variance(
        (patients.matrix(fit.terms) - fit.design.mean) / fit.design.scale,
        covariance,
        steps=is_seen * np.exp(fit.solution.baselines),
        n_events=np.ones(is_seen.shape[1]),
        means=fit.likelihood.at(fit.score).absorbed(fit.z),
    )
    return effects.hazard_interval(model.risks(patients), variance)
