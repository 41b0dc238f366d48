"""A study's patients with a known outcome, and what evaluation needs to know of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wardhouse.data import leaks, outcomes
from wardhouse.data.dataset import Dataset
from wardhouse.data.horizons import Horizons
from wardhouse.data.moments import Moments
from wardhouse.data.trend import Trend
from wardhouse.spec.study import Study

if TYPE_CHECKING:
    from wardhouse.modelling.model import Model


@dataclass(frozen=True)
class Dropped:
    """Patients with a known outcome who were left out for lack of a predictor."""

    n_patients: int = 0
    n_events: int = 0
    days: float = 0


@dataclass
class Cohort:
    name: str
    study: Study
    labelled: Dataset  # training and later rows, with their gaps
    is_later: np.ndarray  # rows that `train_where` holds back
    patient_id: pd.Series
    site: pd.Categorical | None
    subgroups: dict[str, pd.Categorical]
    rare_levels: pd.DataFrame  # from `coding.rare_levels`
    out_of_range: pd.DataFrame  # by predictor: patients and events outside its `range`, and inside
    missing: pd.DataFrame  # the same for those without any value
    dropped: Dropped
    in_two_units: list[str]  # tests that were left out, as in `labs[calcium]`
    person_like: str | None  # a column that repeats like a person's id, if `patient` names none
    sampling_fault: str | None  # in words: why its risks would be those of a sample
    trend: Trend | None  # of the outcome: along `at` or, without one, along `dated_by`
    dated_by: str | None  # without `at`, a column that could be it
    overlap: float  # going by that column, the share of training events in the test period
    is_later_in_time: bool  # by `at`, so that the training rows' follow-up ends there
    moments: Moments | None  # with `stay`
    seems_to_be_moments: bool  # without it
    # Reads this study's rows of the `correlations` mart.
    correlations: Callable[[], pd.DataFrame]
    # Reads the labelled rows' clean values as another model takes them, with each `:source_row`.
    clean_values: Callable[["Model"], pd.DataFrame]

    @cached_property
    def training_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.is_later)

    @cached_property
    def raw_training(self) -> Dataset:
        """The training rows, with their gaps."""
        return self.labelled.take(self.training_rows) if self.is_later.any() else self.labelled

    @property
    def is_imputed(self) -> bool:
        return self.study.missing == "impute" and bool(self.labelled.encoder.scalars)

    @cached_property
    def training(self) -> Dataset:
        """The rows that the published models are fitted on, with no value missing."""
        return self.raw_training.imputed() if self.is_imputed else self.raw_training

    @cached_property
    def suspects(self) -> list[leaks.Suspect]:
        return leaks.find(self.raw_training, self.missing)

    @property
    def headline(self) -> str:
        return "later" if self.is_later.any() else "cross_validation"

    @cached_property
    def horizons(self) -> Horizons:
        """Of a timed outcome."""
        return Horizons.of(self.study, self.raw_training)

    @cached_property
    def threshold(self) -> float:
        """The risk at or above which a patient is classed as positive."""
        observed, weight = outcomes.seen(self.raw_training, None)
        return self.study.threshold or float(np.average(observed, weights=weight))

    def ids(self, rows: np.ndarray) -> pd.Series:
        return self.patient_id.take(rows).reset_index(drop=True)
