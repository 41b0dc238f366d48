"""Metrics of one set of predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd

from wardhouse.data import outcomes
from wardhouse.data.dataset import Dataset, of_rows
from wardhouse.modelling.learner import Predictions, Row, ranking_column
from wardhouse.stats import calibration, clusters, discrimination, refitting
from wardhouse.stats.discrimination import UNDEFINED, Estimate
from wardhouse.stats.tables import wilson

ROUNDING = 1e-12  # keeps a risk that equals a cut-off from falling on either side of it
MIN_EVENTS = 10  # and as many others, for the intervals of calibration to hold
MIN_CLUSTERS = 8  # beyond one for each stratum, for a part of a survey to have errors by its design


@dataclass(frozen=True)
class Calibration:
    shift: Estimate = UNDEFINED
    intercept: Estimate = UNDEFINED
    slope: Estimate = UNDEFINED
    why_null: str = ""


@dataclass(frozen=True)
class AtHorizon:
    """Risks beside what happened. `observed` is NaN, with weight 0, where censoring hides it."""

    horizon: int | None
    risk: np.ndarray
    observed: np.ndarray
    weight: np.ndarray
    n_events: int
    person: np.ndarray | None
    fold: np.ndarray | None
    stands_for: np.ndarray  # the weight of the sampling alone, which a censored patient has too

    def is_flagged(self, cutoff: float) -> np.ndarray:
        return self.risk >= cutoff - ROUNDING

    def cutoffs_for(self, shares: Sequence[float]) -> np.ndarray:
        """The highest that flags each share of the patients."""
        highest_first = np.argsort(-self.risk)
        reached = self.stands_for[highest_first].cumsum()
        places = np.searchsorted(reached, np.array(shares) * reached[-1] * (1 - ROUNDING) - 1e-9)
        return self.risk[highest_first[places]]

    def share(self, is_so: np.ndarray, among: np.ndarray) -> tuple[float, float, float]:
        """Weighted, with Wilson's interval on as many independent patients as would tell as much."""
        if not (among := among & (self.weight > 0)).any():
            return np.nan, np.nan, np.nan
        weight, is_so = self.weight[among], is_so[among]
        share = float(np.average(is_so, weights=weight))
        people = None if self.person is None else self.person[among]
        repeats = clusters.design_effect(weight * (is_so - share), people)
        return share, *wilson(share, weight.sum() ** 2 / (weight @ weight) / repeats)

    def known(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        is_known = self.weight > 0
        return self.observed[is_known], self.risk[is_known], self.weight[is_known]

    @property
    def known_people(self) -> np.ndarray | None:
        return None if self.person is None else self.person[self.weight > 0]

    @property
    def log_likelihoods(self) -> np.ndarray:
        """Each patient's, times their weight."""
        chance = np.where(self.observed == 1, self.risk, 1 - self.risk)
        return self.weight * np.log(chance.clip(1e-12))

    @property
    def log_likelihood(self) -> float:
        return float(self.log_likelihoods.sum() / self.weight.sum())

    def threshold(self, given: float | None) -> float:
        """The study's or, without one, the share who have the event by then."""
        return given or float(np.average(self.known()[0], weights=self.known()[2]))

    @property
    def n_rarer(self) -> int:
        """Patients who are known to have had the event by then or, if fewer, not to have."""
        return min(self.n_events, int((self.observed == 0).sum()))

    @property
    def has_enough_events(self) -> bool:
        return self.n_rarer >= MIN_EVENTS

    @cached_property
    def varies(self) -> bool:
        """Whether risks differ between patients, and not mostly between folds.

        A fold with more events leaves fewer to learn from, so its risks are lower. Where that is
        much of all variation, a slope or curve would show only this, and run backwards.
        """
        log_odds, fold = calibration.log_odds(self.risk), self.fold
        within = log_odds - log_odds.mean()
        if fold is not None:
            within = log_odds - (np.bincount(fold, log_odds) / np.bincount(fold).clip(1))[fold]
        is_swamped = within.std() < 0.25 and within.var() < 0.8 * log_odds.var()
        return bool(within.std() > 1e-9 and not is_swamped)

    @cached_property
    def calibration(self) -> Calibration:
        if not self.weight.any():
            return Calibration(why_null="Follow-up ends before this horizon.")
        if not self.has_enough_events:
            return Calibration(why_null="Too few patients have one of the outcomes to judge by.")
        known = (*self.known(), self.known_people)
        shift = calibration.in_the_large(*known)
        if not self.varies:
            return Calibration(shift, why_null="Risks are constant, or nearly so, within folds.")
        intercept, slope = calibration.line(*known)
        return Calibration(shift, intercept, slope, "The risks separate the outcomes completely.")


@dataclass(frozen=True)
class Tested:
    """One validation's predictions, beside what happened."""

    predictions: Predictions
    labelled: Dataset
    horizons: tuple[int, ...]
    lead: int | None = None  # by default the first
    until: int | None = None  # the last day that a concordance counts

    def by(self, levels: pd.Categorical) -> dict[str, "Tested"]:
        """Those of each site or subgroup. `levels` is of all labelled rows."""
        codes = levels.codes[self.predictions.rows]
        return {levels.categories[c]: self.take(codes == c) for c in np.unique(codes[codes >= 0])}

    def take(self, chosen: np.ndarray) -> "Tested":
        old = self.predictions
        fold = None if old.fold is None else old.fold[chosen]
        new = replace(old, rows=old.rows[chosen], risks=old.risks[chosen], fold=fold, allowance=0)
        return replace(self, predictions=new)

    @cached_property
    def event(self) -> np.ndarray:
        return self.labelled.event[self.predictions.rows]

    @cached_property
    def person(self) -> np.ndarray | None:
        data, rows = self.labelled, self.predictions.rows
        units = of_rows(data.clusters, rows)
        if clusters.is_of_a_survey(units):
            # A site that is one cluster would seem to have no error. It is judged by its own patients.
            fewest = min(MIN_CLUSTERS, clusters.degrees_of_freedom(data.clusters))
            return (
                units
                if clusters.degrees_of_freedom(units) >= fewest > 1
                else of_rows(data.person, rows)
            )
        return units

    @cached_property
    def outcomes(self) -> list[AtHorizon]:
        data, rows, fold = self.labelled, self.predictions.rows, self.predictions.fold
        stands_for = data.weights(rows)
        by_horizon = []
        for horizon, risk in zip(self.horizons or [None], self.predictions.risks.T, strict=True):
            observed, weight = outcomes.seen(data, horizon, rows)
            n_events = int(data.until(horizon).event[rows].sum())
            by_horizon.append(
                AtHorizon(horizon, risk, observed, weight, n_events, self.person, fold, stands_for)
            )
        return by_horizon

    @property
    def ranking_risk(self) -> np.ndarray:
        risks = self.predictions.risks
        return risks[:, ranking_column(risks, self.horizons, self.lead)]

    def pairs_by(self, *, is_timed: bool) -> discrimination.Pairs:
        data, rows = self.labelled.until(self.until), self.predictions.rows
        days = data.follow_up[rows] if is_timed else None
        return self._pairs_of(data, self.ranking_risk, days)

    def _pairs_of(
        self, data: Dataset, risk: np.ndarray, days: np.ndarray | None
    ) -> discrimination.Pairs:
        rows, fold = self.predictions.rows, self.predictions.fold
        weight, entry = (of_rows(array, rows) for array in (data.weight, data.entry))
        return discrimination.Pairs.of(data.event[rows], risk, fold, days, weight, entry)

    @cached_property
    def pairs(self) -> discrimination.Pairs:
        return self.pairs_by(is_timed=bool(self.horizons))

    @cached_property
    def ranking(self) -> Estimate:
        """The AUC or, for a timed outcome, the concordance."""
        estimate = self.pairs.estimate(self.person)
        return self._widened(replace(estimate, value=estimate.value - self.predictions.allowance))

    def _widened(self, estimate: Estimate) -> Estimate:
        return estimate.widened(refitting.widening(self.predictions.fold_scores))

    def _competing_concordance(self) -> Estimate:
        """Wolbers's: someone who had the competing event outlasts everyone."""
        data, predictions = self.labelled.until(self.until), self.predictions
        assert data.competing is not None
        days = np.where(data.competing, np.inf, data.follow_up)[predictions.rows]
        pairs = self._pairs_of(data, predictions.risks[:, -1], days)
        return self._widened(pairs.estimate(self.person))

    def auc_at(self, at: AtHorizon) -> Estimate:
        """Those with the event by then, against all others who are known not to have had it."""
        observed, risk, weight = at.known()
        if not len(observed):
            return UNDEFINED
        fold = None if at.fold is None else at.fold[at.weight > 0]
        pairs = discrimination.Pairs.of(observed == 1, risk, fold, weights=weight)
        return self._widened(pairs.estimate(at.known_people))

    @property
    def ranking_name(self) -> str:
        return "concordance" if self.horizons else "AUC"

    @property
    def log_likelihood(self) -> float:
        """Per patient, of the outcome by the lead horizon, so that any two kinds of model compare."""
        is_known = self.leading.weight.any() and not self.predictions.are_points
        return self.leading.log_likelihood if is_known else -np.inf

    @cached_property
    def leading(self) -> AtHorizon:
        """At the lead horizon or, if too few are known to have each outcome by then, where most are."""
        at = self.outcomes[self.horizons.index(self.lead) if self.lead in self.horizons else 0]
        fullest = max(self.outcomes, key=attrgetter("n_rarer"))
        return fullest if fullest.n_rarer > at.n_rarer and not at.has_enough_events else at

    @property
    def leading_column(self) -> int:
        return next(column for column, at in enumerate(self.outcomes) if at is self.leading)

    def counts(self) -> Row:
        return {"n_patients": len(self.event), "n_events": self.event.sum()}

    def metrics(self) -> Iterator[Row]:
        why = "No pair of patients differs in outcome."
        ranking = self.counts() | _row(self.ranking_name.lower(), self.ranking, why, 0, 1)
        if allowance := self.predictions.allowance:
            ranking["note"] = (
                f"Lowered by {allowance:.4f}, since these patients also chose the model."
            )
        yield ranking
        if self.horizons and self.labelled.competing is not None and self.labelled.competing.any():
            yield self.counts() | _row(
                "competing_concordance", self._competing_concordance(), why, 0, 1
            )
        for at in self.outcomes:
            yield from self.metrics_at(at)

    @property
    def risk_outcomes(self) -> list[AtHorizon]:
        """Those at which calibration can be judged: none, for points."""
        return [] if self.predictions.are_points else self.outcomes

    def metrics_at(self, at: AtHorizon) -> Iterator[Row]:
        about = self.counts() | {"horizon_days": at.horizon, "n_events": at.n_events}
        if at.horizon:
            why = "No pair of patients is known to differ by then."
            yield about | _row("time_dependent_auc", self.auc_at(at), why, 0, 1)
        if self.predictions.are_points:
            return
        brier = calibration.brier(*at.known(), at.known_people) if at.weight.any() else UNDEFINED
        yield about | _row("brier", brier, "Follow-up ends before this horizon.", 0, 1)
        # A model is calibrated on its own training rows by construction.
        if self.predictions.validation != "apparent":
            measures = at.calibration
            yield about | _row("calibration_in_the_large", measures.shift, measures.why_null)
            yield about | _row("calibration_intercept", measures.intercept, measures.why_null)
            yield about | _row("calibration_slope", measures.slope, measures.why_null)

    def at_threshold(self, threshold: float) -> Iterator[Row]:
        """For a yes/no outcome: how well the patients are classed."""
        [at] = self.outcomes
        is_positive = at.is_flagged(threshold)
        denominators = {
            "sensitivity": self.event,
            "specificity": ~self.event,
            "ppv": is_positive,
            "npv": ~is_positive,
            "accuracy": np.ones(len(self.event), dtype=bool),
        }
        for metric, among in denominators.items():
            share, lower, upper = at.share(is_positive == self.event, among)
            note = "No patient is in its denominator." if np.isnan(share) else None
            row = {"estimate": share, "ci_lower": lower, "ci_upper": upper, "note": note}
            yield self.counts() | row | {"metric": metric}


def _row(
    metric: str, estimate: Estimate, why_null: str, low: float = -np.inf, high: float = np.inf
) -> Row:
    lower, upper = estimate.interval(low, high)
    return {
        "metric": metric,
        "estimate": estimate.value,
        "ci_lower": lower,
        "ci_upper": upper,
        "note": why_null if np.isnan(estimate.value) else None,
    }
