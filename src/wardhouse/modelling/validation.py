"""Validation, the same for every analysis: learn on these rows, predict those.

`learn` gets only a fold's training rows, imputed from those rows alone. Whatever looks at the
outcome (selection, tuning, calibration) must happen inside it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from wardhouse.errors import StudyError
from wardhouse.modelling import parallel
from wardhouse.modelling.cohort import Cohort, filled
from wardhouse.modelling.design import Coding, Sample
from wardhouse.modelling.imputation import Imputer
from wardhouse.modelling.models import RiskModel

N_FOLDS = 10
MIN_CLASS = 5  # of each outcome, in the rows left when a site is held out

Learned = TypeVar("Learned")


@dataclass(frozen=True)
class Fold(Generic[Learned]):
    validation: str
    number: int  # from 1
    rows: np.ndarray  # the held-out rows, as indices of `cohort.labelled`
    learned: Learned
    imputer: Imputer | None

    def held_out(self, cohort: Cohort) -> Sample:
        return filled(cohort.labelled.take(self.rows), self.imputer)


@dataclass(frozen=True)
class Predictions:
    validation: str
    rows: np.ndarray  # indices of `cohort.labelled`
    risks: np.ndarray  # rows by horizons
    fold: np.ndarray | None = None  # pairs are compared only within a fold


def refit(
    learn: Callable[[Sample], Learned], cohort: Cohort, *, holdout: bool = False
) -> list[Fold[Learned]]:
    """Learn again without each fold, each site and, if asked, the holdout third.

    `learn` travels to other processes: pass a module's function, or a `partial` of one.
    """
    training = cohort.raw_training
    splits = list(_splits(cohort, holdout))
    coding = cohort.coding if cohort.study.missing == "impute" else None
    results = parallel.run(
        learn_without,
        (learn, training, coding),
        [rows for _, _, rows in splits],
        doing=f"{cohort.name}: validation fits",
        n_bytes=training.values.nbytes,
    )
    return [
        Fold(validation, number, cohort.training_rows[rows], *result)
        for (validation, number, rows), result in zip(splits, results, strict=True)
    ]


def learn_without(
    shared: tuple[Callable[[Sample], Learned], Sample, Coding | None], held_out: np.ndarray
) -> tuple[Learned, Imputer | None]:
    learn, sample, coding = shared
    kept = sample.take(_others(sample, held_out))
    imputer = Imputer.learn(kept.values, coding) if coding else None
    return learn(filled(kept, imputer)), imputer


def _others(sample: Sample, held_out: np.ndarray) -> np.ndarray:
    """The rows left to learn from. Someone seen at two sites is held out with either."""
    if sample.person is not None:
        return ~np.isin(sample.person, sample.person[held_out])
    is_kept = np.ones(len(sample), dtype=bool)
    is_kept[held_out] = False
    return is_kept


def _splits(cohort: Cohort, holdout: bool) -> Iterator[tuple[str, int, np.ndarray]]:
    training = cohort.raw_training
    is_binary = list(cohort.study.analyses.chosen) != ["time_to_event"]

    def rarer_outcome(is_kept: np.ndarray) -> int:
        n_events = int(training.event[is_kept].sum())
        return min(n_events, int(is_kept.sum()) - n_events) if is_binary else n_events

    folds = training.folds(N_FOLDS)
    for number in range(folds.max() + 1):
        if not rarer_outcome(folds != number):
            raise StudyError(
                "one person holds every row of an outcome, so no model can be validated. "
                "Check that `patient` names the column that identifies a person."
            )
        yield "cross_validation", number + 1, np.flatnonzero(folds == number)
    if holdout:
        yield "holdout", 1, np.flatnonzero(training.folds(3) == 0)
    if cohort.site is not None:
        sites = cohort.site.codes[cohort.training_rows]
        for site in np.unique(sites[sites >= 0]):
            rows = np.flatnonzero(sites == site)
            if rarer_outcome(_others(training, rows)) >= MIN_CLASS:
                yield "by_site", int(site) + 1, rows


def apparent(cohort: Cohort, model: RiskModel) -> Predictions:
    return Predictions("apparent", cohort.training_rows, model.risks(cohort.training.values))


def predictions(
    cohort: Cohort,
    model: RiskModel,
    folds: list[Fold[Learned]],
    pick: Callable[[Learned], RiskModel],
) -> list[Predictions]:
    """Every validation of one model. `pick` finds its counterpart in what a fold learned."""
    found = [apparent(cohort, model)]
    for validation in dict.fromkeys(fold.validation for fold in folds):
        own = [fold for fold in folds if fold.validation == validation]
        risks = [pick(fold.learned).risks(fold.held_out(cohort).values) for fold in own]
        found.append(
            Predictions(
                validation,
                np.concatenate([fold.rows for fold in own]),
                np.concatenate(risks),
                np.concatenate([np.full(len(fold.rows), fold.number) for fold in own]),
            )
        )
    if cohort.is_later.any():
        rows = np.flatnonzero(cohort.is_later)
        later = filled(cohort.labelled.take(rows), cohort.imputer)
        found.append(Predictions("later", rows, model.risks(later.values)))
    return found
