"""The two learners of an existing score: one that ignores the patients, and one that recalibrates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from wardhouse.data import outcomes
from wardhouse.data.dataset import Dataset
from wardhouse.learners.existing.models import RecalibratedModel, score_of
from wardhouse.modelling.learner import Fitted, Learner
from wardhouse.modelling.model import Model
from wardhouse.stats import logistic
from wardhouse.stats.linear import standardise


@dataclass(frozen=True)
class AsItStands(Learner):
    model: Model

    def fit(self, data: Dataset) -> Model:
        return self.model

    def describe(self, data: Dataset) -> Fitted:
        return Fitted(
            name=self.name, method="as_it_stands", model=self.model, n_candidates=0, is_given=True
        )


@dataclass(frozen=True)
class Recalibration(Learner):
    original: Model

    def fit(self, data: Dataset) -> RecalibratedModel:
        scores = score_of(self.original, self.original.encoder.transform(data))
        return recalibrated(self.original, scores, data)

    def describe(self, data: Dataset) -> Fitted:
        model = self.fit(data)
        intercepts = ", ".join(f"{intercept:.4g}" for intercept in model.intercepts)
        original = "points" if self.original.gives_points else "original ones"
        return Fitted(
            name=self.name,
            method="recalibrated",
            model=model,
            n_candidates=1,
            is_given=True,
            n_parameters=len(model.intercepts) + 1,
            note=(
                f"Its log-odds are {model.slope:.4g} times the {original}, "
                f"with an intercept of {intercepts}{' by horizon' * (len(model.intercepts) > 1)}."
            ),
        )


def recalibrated(original: Model, scores: np.ndarray, data: Dataset) -> RecalibratedModel:
    """`scores` are the original's log-odds or points for those patients."""
    fit = partial(_at_horizons, horizons=original.horizons) if original.horizons else _once
    beta = fit(scores, data)
    if beta[-1] < 0:  # turned round, a score that runs backwards would no longer be that score
        beta = np.append(fit(0 * scores, data)[:-1], 0)
    return RecalibratedModel(
        encoder=original.encoder,
        horizons=original.horizons,
        original=original,
        intercepts=beta[:-1].tolist(),
        slope=beta[-1],
    )


def _once(scores: np.ndarray, data: Dataset) -> np.ndarray:
    design, weight = standardise(scores), outcomes.seen(data, None)[1]
    fit = logistic.fit(design.z, data.event, counts=weight)
    beta = logistic.for_prediction(design.z, data.event, fit, weight)
    return np.append(design.to_original() @ beta, [0] * (not len(design.kept)))


def _at_horizons(scores: np.ndarray, data: Dataset, horizons: tuple[int, ...]) -> np.ndarray:
    """One logistic regression of the outcomes at all horizons, weighted for censoring."""
    centres, scale = scores.mean(axis=0), scores.std(axis=0).max() or 1
    blocks = []
    for k, horizon in enumerate(horizons):
        seen, weight = outcomes.seen(data, horizon)
        rows = np.column_stack([(scores[:, k] - centres[k]) / scale, seen, weight])[weight > 0]
        # A trace of each outcome keeps the estimates finite at a horizon without events.
        rows = np.vstack([rows, [[x, y, 0.01] for x in (-1, 1) for y in (0, 1)]])
        blocks.append(np.column_stack([np.tile(np.eye(len(horizons))[k], (len(rows), 1)), rows]))
    table = np.vstack(blocks)
    beta = logistic.newton(
        table[:, :-2], table[:, -2], np.zeros(len(horizons) + 1), weights=table[:, -1]
    ).beta
    return np.append(beta[:-1] - beta[-1] * centres / scale, beta[-1] / scale)
