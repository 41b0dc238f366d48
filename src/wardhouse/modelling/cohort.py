"""What an analysis is given."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wardhouse.modelling.design import Coding, Sample
from wardhouse.modelling.imputation import Imputer
from wardhouse.spec.study import Study


@dataclass
class Cohort:
    name: str
    study: Study
    coding: Coding
    labelled: Sample  # training and later rows; NaN where a value is to be imputed
    is_later: np.ndarray  # rows that `train_where` holds back
    source_row: np.ndarray
    site: pd.Categorical | None = None
    subgroups: dict[str, pd.Categorical] = field(default_factory=dict)
    # For the model search: term by term, with `outcome`, as the SQL layer computed them.
    correlations: pd.DataFrame | None = None
    # Levels that the frequency filter dropped, with their counts and the reference's.
    rare_levels: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def training_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.is_later)

    @cached_property
    def raw_training(self) -> Sample:
        """The training rows, with their gaps."""
        return self.labelled.take(self.training_rows) if self.is_later.any() else self.labelled

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any training value is imputed. Ordinary standard errors are then too small."""
        return bool(np.isnan(self.raw_training.values).any())

    @cached_property
    def imputer(self) -> Imputer | None:
        if self.study.missing == "drop":
            return None
        return Imputer.learn(self.raw_training.values, self.coding)

    @cached_property
    def training(self) -> Sample:
        """The rows that the published model is fitted on, with no value missing."""
        return filled(self.raw_training, self.imputer)

    @property
    def headline(self) -> str:
        return "later" if self.is_later.any() else "cross_validation"

    @property
    def threshold(self) -> float:
        """The risk at or above which a patient is classed as positive."""
        return self.study.threshold or float(self.raw_training.event.mean())


def filled(sample: Sample, imputer: Imputer | None) -> Sample:
    return sample if imputer is None else replace(sample, values=imputer.fill(sample.values))
