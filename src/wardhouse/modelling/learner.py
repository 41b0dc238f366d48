"""What a learner does, and what it tells of the model that it publishes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.modelling.model import AnyModel, Model

Row = dict[str, Any]
# Rows of marts, by the mart's name: a frame, a list of rows, or columns and constants by name.
Tables = Iterator[tuple[str, pd.DataFrame | list[Row] | Mapping[str, Any]]]


class Coefficients(BaseModel):
    terms: list[int]
    # For any intercept, then each term: `estimate` and, where they are valid, `std_error`,
    # `ci_lower`, `ci_upper` and `p_value`.
    columns: dict[str, list[float]]
    has_intercept: bool = True
    has_ratio: bool = True
    is_after_selection: bool = False
    covariance: list[list[float]] | None = (
        None  # of the terms, if some are products and it is valid
    )

    def shifted(self, by: float) -> "Coefficients":
        """As `Model.shifted`."""
        columns = {name: np.array(column) for name, column in self.columns.items()}
        for name, column in columns.items():
            if not self.has_ratio:  # they are rates
                column *= 1 if name == "p_value" else np.exp(by)
            elif self.has_intercept:
                column[0] += {"std_error": 0, "p_value": np.nan}.get(name, by)
        return self.model_copy(update={"columns": {k: v.tolist() for k, v in columns.items()}})


class Fitted(BaseModel):
    """A model of all the training rows, with what its learner says of it. No patient is named."""

    name: str
    method: str | None
    model: AnyModel | None  # None if it could not be fitted
    n_candidates: int  # parameters on offer before any selection, without the intercept
    status: str = "fitted"  # or not_converged, or not_estimable
    is_given: bool = False  # it comes from elsewhere, so only how it does here is checked
    is_penalised: bool = False  # so that Riley's minimum does not apply
    is_short: bool = False  # it leaves predictors out on purpose
    label: str | None = None
    note: str | None = None  # in words: why it has this status, or lost a term
    n_parameters: int | None = None  # with the intercept
    log_likelihood: float | None = None
    coefficients: Coefficients | None = None
    cautions: dict[str, str] = {}  # more `model_checks`: from a name to a sentence
    tables: dict[str, list[Row]] = {}  # rows of its learner's own marts
    details: Row = {}  # anything else that its analysis needs to remember
    rivals: list["Fitted"] = []  # candidates that lost to it. They are listed, and not validated


@dataclass(frozen=True)
class Predictions:
    validation: str
    rows: np.ndarray  # indices of `cohort.labelled`
    risks: np.ndarray  # rows by horizons
    fold: np.ndarray | None = None  # pairs are compared only within a fold
    made_by: Sequence[tuple[Model, np.ndarray]] = ()  # each model, with its share of `rows`
    # Where its models share training rows: the log-odds that each fold's gives the same few patients.
    fold_scores: np.ndarray | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)  # beyond those of every learner
    are_points: bool = False  # in place of risks, so that only their order counts
    # Taken off its AUC or concordance, as it was chosen by these very patients.
    allowance: float = 0


def ranking_column(risks: np.ndarray, horizons: tuple[int, ...], lead: int | None) -> int:
    """The lead horizon's or the next by which everyone has some risk. Before the first event, nobody has."""
    has_risk = risks.min(axis=0, initial=1) > 0
    has_risk[: horizons.index(lead) if lead in horizons else 0] = False
    return int(has_risk.argmax()) if has_risk.any() else -1


@dataclass(frozen=True)
class Learner:
    """Settings that turn patients into a model. Only `fit` must be written.

    It travels to other processes, so it holds no patient.
    """

    name: str

    def fit(self, data: Dataset) -> Model:
        """Whatever looks at the outcome (selection, tuning, calibration) must happen in here."""
        raise NotImplementedError

    def describe(self, data: Dataset) -> Fitted:
        """The model that `fit` gives, with any inference and tables that only publishing needs."""
        model, n_candidates = self.fit(data), len(data.encoder.main_terms())
        return Fitted(name=self.name, method=model.kind, model=model, n_candidates=n_candidates)

    def fit_many(self, data: Dataset, whole: Model, kept: np.ndarray) -> Sequence[Model | None]:
        """A quicker way to what `fit` gives on each column of `kept`. None leaves it to `fit`."""
        return [None] * kept.shape[1]

    def validate(
        self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]
    ) -> list[Predictions]:
        """The shared validations, with any of its own and any metrics of its own."""
        return predictions

    def tables(self, cohort: Cohort, fitted: Fitted, predictions: list[Predictions]) -> Tables:
        """Rows of its own marts that need the patients or the folds."""
        yield from ()


def redundancy_notes(encoder: Encoder, redundant: Sequence[int]) -> list[str]:
    """The sentence that names the terms a fit left out, if it left out any."""
    names = ", ".join(encoder.names(redundant))
    return (
        [f"Left out as constant or a linear combination of other terms: {names}."] if names else []
    )


def of_validation(predictions: Sequence[Predictions], validation: str) -> Predictions:
    return next(predicted for predicted in predictions if predicted.validation == validation)
