"""Metrics of one set of predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.stats import calibration, censoring, discrimination
from wardhouse.stats.discrimination import UNDEFINED, Estimate


@dataclass(frozen=True)
class AtHorizon:
    """Risks beside what happened. `observed` is NaN, with weight 0, where censoring hides it."""

    horizon: int | None
    risk: np.ndarray
    observed: np.ndarray
    weight: np.ndarray

    def known(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        is_known = self.weight > 0
        return self.observed[is_known], self.risk[is_known], self.weight[is_known]


@dataclass(frozen=True)
class Tested:
    """One validation's predictions, beside what happened."""

    predictions: Predictions
    labelled: Dataset
    horizons: tuple[int, ...]

    def among(self, is_chosen: np.ndarray) -> "Tested":
        old = self.predictions
        fold = None if old.fold is None else old.fold[is_chosen]
        new = Predictions(old.validation, old.rows[is_chosen], old.risks[is_chosen], fold)
        return Tested(new, self.labelled, self.horizons)

    @cached_property
    def event(self) -> np.ndarray:
        return self.labelled.event[self.predictions.rows]

    @cached_property
    def outcomes(self) -> list[AtHorizon]:
        rows, risks = self.predictions.rows, self.predictions.risks
        if not self.horizons:
            return [AtHorizon(None, risks[:, 0], self.event.astype(float), np.ones(len(rows)))]
        assert self.labelled.days is not None and self.labelled.competing is not None
        ends = self.labelled.days[rows], self.event, self.labelled.competing[rows]
        return [
            AtHorizon(horizon, risk, *censoring.at_horizon(*ends, horizon))
            for horizon, risk in zip(self.horizons, risks.T, strict=True)
        ]

    def counts(self) -> Row:
        return {"n_patients": len(self.event), "n_events": self.event.sum()}

    def discrimination(self) -> Row:
        risk, fold = self.predictions.risks[:, 0], self.predictions.fold
        if self.horizons and self.labelled.days is not None:
            days = self.labelled.days[self.predictions.rows]
            metric, found = "concordance", discrimination.concordance(days, self.event, risk, fold)
        else:
            metric, found = "auc", discrimination.auc(self.event, risk, fold)
        return _row(metric, None, found, "No pair of patients differs in outcome.", 0, 1)

    def metrics(self) -> Iterator[Row]:
        yield self.discrimination()
        for at in self.outcomes:
            known = at.known()
            is_followed = len(known[0]) > 0
            why = (
                "Every patient has the same outcome."
                if is_followed
                else "Follow-up ends before this horizon."
            )
            yield _row(
                "brier",
                at.horizon,
                calibration.brier(*known) if is_followed else UNDEFINED,
                why,
                0,
                1,
            )
            if self.predictions.validation == "apparent":
                continue  # A model is calibrated on its own training rows by construction.
            shift, intercept, slope = UNDEFINED, UNDEFINED, UNDEFINED
            if is_followed and np.ptp(known[0]) > 0:
                shift = calibration.in_the_large(*known)
                why = "Risks are constant, or nearly so, within folds."
                if self.varies(at.risk):
                    intercept, slope = calibration.line(*known)
                    why = "The risks separate the outcomes completely."
            yield _row("calibration_in_the_large", at.horizon, shift, why)
            yield _row("calibration_intercept", at.horizon, intercept, why)
            yield _row("calibration_slope", at.horizon, slope, why)

    def varies(self, risk: np.ndarray) -> bool:
        """Whether risks differ between patients, and not mostly between folds.

        A fold with more events leaves fewer to learn from, so its risks are lower. Where that is
        much of all variation, a slope or curve would show only this, and run backwards.
        """
        log_odds, fold = calibration.log_odds(risk), self.predictions.fold
        within = log_odds - log_odds.mean()
        if fold is not None:
            within = log_odds - (np.bincount(fold, log_odds) / np.bincount(fold).clip(1))[fold]
        is_swamped = within.std() < 0.25 and within.var() < 0.8 * log_odds.var()
        return bool(within.std() > 1e-9 and not is_swamped)


def _row(
    metric: str,
    horizon: int | None,
    found: Estimate,
    why_null: str,
    low: float = -np.inf,
    high: float = np.inf,
) -> Row:
    lower, upper = found.interval(low, high)
    return {
        "metric": metric,
        "horizon_days": horizon,
        "estimate": found.value,
        "ci_lower": lower,
        "ci_upper": upper,
        "note": why_null if np.isnan(found.value) else None,
    }
