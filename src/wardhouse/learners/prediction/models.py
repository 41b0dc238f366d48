"""A score as the model of a yes/no outcome. For a timed one, see `hazards.ProportionalModel`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.learners.scores import Points, Score
from wardhouse.modelling.formula import Formula
from wardhouse.modelling.model import Model
from wardhouse.sql import literal


class ScoreModel(Model, frozen=True):
    kind: str = "score"
    intercept: float
    score: Score

    def risks(self, data: Dataset) -> np.ndarray:
        return expit(self.intercept + self.score.of(data))[:, None]

    def variables(self) -> list[int]:
        return self.encoder.variables_in(self.score.terms)

    def linear_terms(self) -> Sequence[int] | None:
        return self.score.terms if self.score.is_straight else None

    def contributions(self, data: Dataset) -> np.ndarray:
        moves = self.score.parts(data) - self.score.parts(Dataset.typical(self.encoder))
        return self.encoder.by_variable(self.score.terms, moves)

    def card(self) -> Points | None:
        return self.score if isinstance(self.score, Points) else None

    def for_export(self, limit: int) -> Model:
        return self.model_copy(update={"score": self.score.for_export(limit)})

    def formula(self) -> Formula | None:
        score = self.score.written()
        return score and Formula((score._replace(constant=score.constant + self.intercept),))

    def sql(self) -> str | None:
        score = self.score.sql(self.encoder)
        return score and f"1 / (1 + exp(-({literal(self.intercept)} + {score})))"
