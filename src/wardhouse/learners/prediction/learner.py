"""From any family of score to a model of a yes/no or a timed outcome."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import numpy as np
from scipy.special import expit

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.learners import hazards
from wardhouse.learners.hazards import Baseline, Cause, ProportionalModel
from wardhouse.learners.prediction import points
from wardhouse.learners.prediction.models import ScoreModel
from wardhouse.learners.prediction.shortlist import Shortlist
from wardhouse.learners.prediction.target import FAMILIES, Learnt, Target
from wardhouse.learners.scores import Points, Sum
from wardhouse.modelling import effects
from wardhouse.modelling.learner import Coefficients, Fitted, Learner, Predictions, Row
from wardhouse.modelling.model import Model
from wardhouse.stats import fading
from wardhouse.stats.likelihoods import Piecewise, exposure
from wardhouse.stats.sparse import dense

MIN_COMPETING = 10  # events, for that rate to depend on the predictors
BEYOND_THE_LIMIT = 4  # predictors, that `predictor_path` goes on for


@dataclass(frozen=True)
class Tuned(Learner):
    """Its name is its family."""

    horizons: tuple[int, ...]  # none for a yes/no outcome
    until: int | None  # the last day of follow-up that it learns from
    seed: int
    most: int | None = None  # predictors

    @property
    def path_length(self) -> int:
        return (self.most or 0) + BEYOND_THE_LIMIT

    def _whole(self, data: Dataset) -> Target:
        by_family = data.memo.setdefault((self.horizons, self.until, self.seed), {})
        return Target(data.until(self.until), self.horizons, self.seed, by_family)

    def shortlist(self, data: Dataset) -> Shortlist:
        if (key := ("shortlist", self.horizons, self.until, self.seed, self.most)) not in data.memo:
            data.memo[key] = Shortlist.of(self._whole(data), self.path_length)
        return data.memo[key]

    def _target(self, data: Dataset) -> Target:
        if not self.most:
            return self._whole(data)
        chosen = self.shortlist(data)
        return replace(chosen.target, variables=tuple(chosen.variables[: self.most]))

    def _rival(self, data: Dataset, target: Target) -> Target:
        """The competing event, from the same predictors."""
        by_family = data.memo.setdefault(
            ("competing", self.horizons, self.until, self.seed, self.most), {}
        )
        assert target.data.competing is not None
        others = replace(target.data, event=target.data.competing, offset=None)
        return replace(target, data=others, by_family=by_family, guide=None)

    def fit(self, data: Dataset) -> Model:
        target = self._target(data)
        learnt, encoder = target.learnt(self.name), target.data.encoder
        if not self.horizons:
            [intercept] = target.likelihood.at(target.scores(learnt)).baselines
            return ScoreModel(encoder=encoder, intercept=intercept, score=learnt.score)
        causes, rival = [_cause(target, learnt)], self._rival(data, target)
        if n_competing := rival.n_telling():
            if n_competing < MIN_COMPETING:
                learnt = Learnt(Sum())
            elif isinstance(card := learnt.score, Points):  # so that the total alone gives the risk
                per_point = points.weight_of(card.totals(rival.data), rival.likelihood)
                learnt = Learnt(card.model_copy(update={"per_point": per_point}))
            else:
                learnt = rival.learnt(self.name)
            causes.append(_cause(rival, learnt))
        return ProportionalModel(encoder=encoder, horizons=self.horizons, causes=causes)

    def describe(self, data: Dataset) -> Fitted:
        model, target = self.fit(data), self._target(data)
        learnt, causes = target.learnt(self.name), getattr(model, "causes", ())
        fitted = Fitted(
            name=self.name,
            method=FAMILIES[self.name][1],
            model=model,
            n_candidates=len(data.encoder.telling_terms),
            is_penalised=True,
            is_short=bool(self.most),
            status="fitted" if learnt.is_converged else "not_converged",
            note=_note(learnt, causes[0].slopes if causes else ()),
            n_parameters=None if learnt.n_parameters is None else round(learnt.n_parameters) + 1,
            log_likelihood=model.log_likelihoods(target.data).sum()
            if data.weight is None
            else None,
            tables={"penalty_path": learnt.path},
        )
        if self.name in ("lasso", "ridge") and isinstance(learnt.score, Sum):
            fitted.coefficients = _coefficients(model, learnt.score)
        if isinstance(learnt.score, Points):
            fitted.tables = dict(_card_tables(model, learnt.score, target.data))
        is_simple = len(causes) < 2 and not any(cause.slopes for cause in causes)
        is_plain = all(array is None for array in (data.gaps, data.clusters, data.weight))
        if learnt.posterior and is_simple and is_plain:
            fitted.tables["effect_curves"] = effects.curves(
                model, data, lambda patients: _interval(model, target, learnt, patients)
            )
        return fitted

    def validate(
        self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]
    ) -> list[Predictions]:
        labelled = cohort.labelled.until(self.until)
        return [
            replace(predicted, metrics={"log_likelihood": _log_likelihood(labelled, predicted)})
            for predicted in predictions
        ]


def _card_tables(model: Model, card: Points, data: Dataset) -> Iterator[tuple[str, list[Row]]]:
    yield "score_cards", [band._asdict() | {"position": n} for n, band in enumerate(card.bands, 1)]
    reachable = {0}
    for _, bands in groupby(card.bands, attrgetter("variable")):
        reachable = {total + band.points for band in bands for total in reachable}
    totals = np.array(sorted(reachable), float)
    if isinstance(model, ProportionalModel):
        risks = model.risks_of(
            [getattr(cause.score, "per_point", 0) * totals for cause in model.causes]
        )
    else:
        assert isinstance(model, ScoreModel)
        risks = expit(model.intercept + card.per_point * totals)[:, None]
    counts = Counter(card.totals(data).tolist())
    rows = [
        {
            "points": int(total),
            "horizon_days": horizon,
            "risk": float(risk),
            "n_patients": counts[total],
        }
        for total, by_horizon in zip(totals, risks, strict=True)
        for horizon, risk in zip(model.horizons or [None], by_horizon, strict=True)
    ]
    yield "score_risks", rows


def _log_likelihood(labelled: Dataset, predictions: Predictions) -> float:
    """Per patient, under the model that made each prediction."""
    by_patient = np.concatenate(
        [
            model.log_likelihoods(model.encoder.transform(labelled.take(rows)))
            for model, rows in predictions.made_by
        ]
    )
    weight = None if labelled.weight is None else labelled.weight[predictions.rows]
    return float(np.average(by_patient, weights=weight))


def _note(learnt: Learnt, slopes: tuple[float, ...]) -> str | None:
    if not learnt.score.terms:
        return "Tuning kept no predictor of the event."
    if slopes:
        return (
            f"Its effects change with time: the score counts {slopes[0]:.2g} times at first, and "
            f"{slopes[-1]:.2g} times at last. Any hazard ratio is an average."
        )
    return None


def _cause(target: Target, learnt: Learnt) -> Cause:
    likelihood, score = target.likelihood, target.scores(learnt)
    assert isinstance(likelihood, Piecewise)
    slopes = fading.slopes(likelihood, score if learnt.held_out is None else learnt.held_out)
    if slopes is None:
        rates = np.exp(likelihood.at(score).baselines)
    else:
        at_risk = likelihood.exposure * np.exp(np.outer(score, slopes))
        rates = likelihood.n_events / at_risk.sum(axis=0)
    baseline = Baseline(cuts=likelihood.cuts, rates=rates.tolist())
    return Cause(
        score=learnt.score, baseline=baseline, slopes=() if slopes is None else slopes.tolist()
    )


def _coefficients(model: Model, score: Sum) -> Coefficients:
    """They hold within the limits of each number."""
    written = score.written()
    assert written is not None
    intercept = [model.intercept + written.constant] if isinstance(model, ScoreModel) else []
    return Coefficients(
        terms=score.terms,
        columns={"estimate": [*intercept, *(part.weight for part in written.parts)]},
        has_intercept=bool(intercept),
        is_after_selection=True,
    )


def _interval(model: Model, target: Target, learnt: Learnt, patients: Dataset) -> effects.Interval:
    """From the posterior, as `mgcv`'s are. It covers 95% of a curve on average, and not at each point."""
    assert learnt.posterior is not None
    (design, covariance), likelihood = learnt.posterior, target.likelihood
    state = likelihood.at(target.scores(learnt))
    if isinstance(likelihood, Piecewise):
        information = likelihood.n_events
        steps = exposure(np.array(model.horizons, float), likelihood.cuts) * np.exp(state.baselines)
    else:
        information, steps = np.array([state.weight.sum()]), np.ones((1, 1))
    means = state.absorbed(design(target.data)) / np.sqrt(information)[:, None]
    variance = hazards.log_hazard_variance(
        dense(design(patients)), covariance, steps, information, means
    )
    if model.horizons:
        return effects.hazard_interval(model.risks(patients), variance)
    return effects.logistic_interval(model.log_odds(patients), variance[:, 0])
