"""The version in service, with the intercept and slope that its prospective record calls for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wardhouse.evaluation import changes
from wardhouse.evaluation.analysis import Analysis, Selection
from wardhouse.evaluation.checks import calibration
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import Tested
from wardhouse.learners.existing.learners import recalibrated
from wardhouse.learners.existing.models import RecalibratedModel
from wardhouse.learners.existing.settings import InService
from wardhouse.modelling import validation
from wardhouse.modelling.learner import Fitted, Learner, Predictions, Row
from wardhouse.modelling.model import Model
from wardhouse.modelling.validation import Fit
from wardhouse.spec.analysis import RECALIBRATED_IN_SERVICE
from wardhouse.stats.calibration import log_odds
from wardhouse.stats.discrimination import Z_95

NOT_SELECTED = "Not selected: it is offered for approval, and only `serve` can put it in service."


@dataclass
class Recalibrating(Analysis[InService]):
    original: Model
    about: Row  # its `analysis`, `model` and `version`
    first_scores: Predictions
    day: np.ndarray  # of each of those

    @cached_property
    def record(self) -> Tested:
        """As it happened, and only since the last clear change."""
        as_it_was = replace(self.cohort.labelled, offset=None)
        whole = Tested(self.first_scores, as_it_was, self.original.horizons, self.original.lead)
        start = changes.start_of_latest_spell(whole, self.day)
        return whole.take(self.day >= start) if start else whole

    @property
    def is_called_for(self) -> bool:
        at = self.record.leading
        return at.n_rarer >= 2 * validation.N_FOLDS and any(
            f.is_shown for f in calibration.faults(at, Z_95)
        )

    def learners(self) -> Sequence[Learner]:
        return [Learner(RECALIBRATED_IN_SERVICE)]

    def _fitted_on(self, chosen: np.ndarray | slice) -> RecalibratedModel:
        scores = self.record.predictions
        patients = self.cohort.labelled.take(scores.rows[chosen])
        return recalibrated(self.original, log_odds(scores.risks[chosen]), patients)

    def fit(self) -> list[Fit]:
        model = self._fitted_on(slice(None)).model_copy(update={"lead": self.original.lead})
        fitted = Fitted(
            name=RECALIBRATED_IN_SERVICE,
            method="recalibrated_in_service",
            model=model,
            n_candidates=1,
            is_given=True,
            n_parameters=max(1, len(model.horizons)) + 1,
            label=f"version {self.about['version']} of {self.about['model']}",
            note=f"It is version {self.about['version']} of {self.about['model']}, with a new intercept and slope.",
            tables={"effect_curves": []},
            details=self.about,
        )
        return [Fit(fitted=validation.finished(self.cohort, fitted), refits=[])]

    def predict(self, learner: Learner, fit: Fit) -> list[Predictions]:
        """Two numbers are quick to fit, so its folds are not stored."""
        scores = self.record.predictions
        fold, risks = (
            self.cohort.labelled.folds(validation.N_FOLDS)[scores.rows],
            np.empty_like(scores.risks),
        )
        for is_held in (fold == number for number in np.unique(fold)):
            risks[is_held] = self._fitted_on(~is_held).of_scores(log_odds(scores.risks[is_held]))
        names = dict.fromkeys(["cross_validation", self.cohort.headline])
        return [Predictions(name, scores.rows, risks, fold + 1) for name in names]

    def choose(self, evaluations: Sequence[Evaluation], comparisons: list[Row]) -> Selection:
        return Selection(None, {RECALIBRATED_IN_SERVICE: NOT_SELECTED})
