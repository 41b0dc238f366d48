"""An existing score as it stands, and any model with its intercept and slope fitted again."""

import numpy as np
import pandas as pd
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder, Variable
from wardhouse.modelling.formula import Formula, WrittenScore
from wardhouse.modelling.model import AnyModel, Model
from wardhouse.modelling.refusals import Refusal
from wardhouse.sql import literal
from wardhouse.stats.calibration import CLIP, log_odds


class GivenModel(Model, frozen=True):
    """Its one variable is the answer, which the study's SQL works out."""

    kind: str = "given"
    is_risk: bool

    @classmethod
    def of(cls, name: str, horizons: tuple[int, ...], *, is_risk: bool) -> "GivenModel":
        variable = Variable(name=name, low=0 if is_risk else -1e20, high=1 if is_risk else 1e20)
        return cls(encoder=Encoder.of_one(variable), horizons=horizons, is_risk=is_risk)

    @property
    def gives_points(self) -> bool:
        return not self.is_risk

    def risks(self, data: Dataset) -> np.ndarray:
        return np.repeat(data.values, len(self.horizons) or 1, axis=1)

    def variables(self) -> list[int]:
        return [0]

    def refusals(self, clean: pd.DataFrame) -> pd.Series:
        [variable] = self.encoder.variables
        is_outside = clean[variable.name].notna() & ~clean[variable.name].between(
            variable.low, variable.high
        )
        refusal = Refusal("no_probability", variable.name)
        return pd.Series(refusal, clean.index, dtype=object).where(is_outside)


class RecalibratedModel(Model, frozen=True):
    """The log-odds are an intercept for each horizon, plus a slope times the original's log-odds or points."""

    kind: str = "recalibrated"
    original: AnyModel
    intercepts: tuple[float, ...]
    slope: float

    def risks(self, data: Dataset) -> np.ndarray:
        return self.of_scores(score_of(self.original, data))

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        risks = expit(self.intercepts + self.slope * scores)
        return np.maximum.accumulate(risks, axis=1)  # a risk never falls with time

    def variables(self) -> list[int]:
        return self.original.variables()

    def formula(self) -> Formula | None:
        if self.horizons or not (original := self.original.formula()):
            return None
        [score] = original.scores
        parts = tuple(part._replace(weight=self.slope * part.weight) for part in score.parts)
        return Formula((WrittenScore(self.intercepts[0] + self.slope * score.constant, parts),))

    def sql(self) -> str | None:
        """A timed one has risks only at its horizons, where a macro takes any day."""
        if self.horizons or not (risk := self.original.sql()):
            return None
        limits = f'least(greatest("risk:", {CLIP}), {literal(1 - CLIP)})'
        score = (
            f"{literal(self.intercepts[0])} + {literal(self.slope)} * ln({limits} / (1 - {limits}))"
        )
        return f'(select if("risk:" is null, null, 1 / (1 + exp(-({score})))) from (select {risk} as "risk:"))'

    def for_export(self, limit: int) -> Model:
        return self.model_copy(update={"original": self.original.for_export(limit)})

    def contributions(self, data: Dataset) -> np.ndarray:
        original = self.original.model_copy(update={"lead": self.lead})
        return self.slope * original.contributions(data)

    def refusals(self, clean: pd.DataFrame) -> pd.Series:
        return self.original.refusals(clean)


def score_of(model: Model, data: Dataset) -> np.ndarray:
    return model.risks(data) if model.gives_points else log_odds(model.risks(data))
