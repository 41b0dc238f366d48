"""Validation, the same for every learner: learn on these rows, predict those.

A learner gets only a fold's training rows, imputed from those rows alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from wardhouse.data import trend
from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.modelling import parallel
from wardhouse.modelling.learner import Fitted, Learner, Predictions, ranking_column
from wardhouse.modelling.model import AnyModel, Model
from wardhouse.stats import logistic
from wardhouse.stats.calibration import log_odds

N_FOLDS = 10
MIN_CLASS = 5  # of each outcome, in the rows left when a site is held out
LATEST_SHARE = 0.2  # of the patients, for the temporal validation
MIN_EARLIER, MIN_LATEST = 20, 10  # events on each side of it
N_PROBES = 1_000  # patients on whom the folds' models are compared


class Split(NamedTuple):
    validation: str
    number: int  # from 1
    held_out: np.ndarray  # indices of the training rows


class Fit(BaseModel):
    """All that fitting gave one learner. The history keeps it, so judging it again fits nothing."""

    fitted: Fitted
    refits: list[AnyModel]  # one for each split, without the coding that `fitted` holds

    def models(self) -> list[Model]:
        assert self.fitted.model is not None
        return [model.with_coding(self.fitted.model.encoder) for model in self.refits]


def splits(cohort: Cohort, *, is_timed: bool, has_holdout: bool) -> Iterator[Split]:
    """Each fold, the holdout third if asked, each site, and the latest patients."""
    training = cohort.raw_training
    n_telling = partial(training.n_telling, is_timed=is_timed)
    folds = training.folds(N_FOLDS)
    for number in range(folds.max() + 1):
        if not n_telling(folds != number):
            raise StudyError(
                "one person holds every row of an outcome, so no model can be validated. "
                "Check that `patient` names the column that identifies a person."
            )
        yield Split("cross_validation", number + 1, np.flatnonzero(folds == number))
    if has_holdout:
        yield Split("holdout", 1, np.flatnonzero(training.folds(3) == 0))
    if cohort.site is not None:
        sites = cohort.site.codes[cohort.training_rows]
        for site in np.unique(sites[sites >= 0]):
            split = Split("by_site", int(site) + 1, np.flatnonzero(sites == site))
            if n_telling(left_without(training, split)) >= MIN_CLASS:
                yield split
    at = training.at
    if at is not None and not (cohort.is_later_in_time or np.isnan(at).all()):
        start = np.floor(np.nanquantile(at, 1 - LATEST_SHARE))
        split = Split("temporal", 1, np.flatnonzero(at >= start))
        earlier = _earlier(training, split)
        has_enough = earlier.n_telling(is_timed=is_timed) >= MIN_EARLIER
        if has_enough and n_telling(split.held_out) >= MIN_LATEST:
            yield split


def left_without(data: Dataset, split: Split) -> np.ndarray:
    """Which rows are left to learn from. Someone seen at two sites is held out with either."""
    if split.validation == "temporal":  # leaving out those who came back would bias the rest
        assert data.at is not None
        return data.at < data.at[split.held_out].min()
    if data.person is not None:
        return ~np.isin(data.person, data.person[split.held_out])
    is_kept = np.ones(len(data), dtype=bool)
    is_kept[split.held_out] = False
    return is_kept


def _earlier(data: Dataset, split: Split) -> Dataset:
    """The rows before the latest patients, as they were known when the first of those came."""
    assert data.at is not None
    return data.until(data.at[split.held_out].min() - data.at).take(left_without(data, split))


def refit(
    cohort: Cohort, learners: Sequence[Learner], fitted: Sequence[Fitted], splits: Sequence[Split]
) -> list[Fit]:
    """Learn again without each split's rows."""
    training = cohort.raw_training
    kept = np.array([left_without(training, split) for split in splits]).T
    is_plain = not cohort.is_imputed and training.weight is None and training.offset is None
    refits: list[list[Model | None]] = [
        list(learner.fit_many(training, whole.model, kept))
        if whole.model and is_plain
        else [None] * len(splits)
        for learner, whole in zip(learners, fitted, strict=True)
    ]
    due = {
        split: to_fit
        for split in range(len(splits))
        if (to_fit := [number for number, models in enumerate(refits) if models[split] is None])
    }
    is_imputed = np.isnan(cohort.labelled.values).any(axis=0) if cohort.is_imputed else False
    results = parallel.run(
        _fit_on,
        (training, is_imputed),
        [(splits[split], [learners[number] for number in due[split]]) for split in due],
        doing=f"{cohort.name}: validation fits",
        n_bytes=training.n_bytes,
    )
    for split, models in zip(due, results, strict=True):
        for number, model in zip(due[split], models, strict=True):
            refits[number][split] = model
    return [
        Fit(
            fitted=finished(cohort, whole),
            refits=[model and model.with_coding(None) for model in models],
        )
        for whole, models in zip(fitted, refits, strict=True)
    ]


def _fit_on(
    shared: tuple[Dataset, np.ndarray | bool], task: tuple[Split, list[Learner]]
) -> list[Model]:
    (training, is_imputed), (split, learners) = shared, task
    if split.validation == "temporal":
        data = trend.followed(_earlier(training, split)).imputed(is_imputed)
    else:
        data = training.take(left_without(training, split)).imputed(is_imputed)
    models = (learner.fit(data) for learner in learners)
    return [model.shifted(_to_latest_level(model, data)).with_coding(None) for model in models]


def _to_latest_level(model: Model, data: Dataset) -> float:
    """What a model that was fitted to all years alike must add to its log-odds or log rate."""
    if data.offset is None:
        return 0
    if model.horizons:
        observed, expected = (
            np.average(n, weights=data.weight) for n in (data.event, model.expected_events(data))
        )
        return float(np.log(observed / expected))
    return logistic.intercept_shift(model.log_odds(data) + data.offset, data.event, data.weight)


def finished(cohort: Cohort, fitted: Fitted) -> Fitted:
    """With what its study freezes in it: the latest level of the outcome, and the lead horizon."""
    if not (model := fitted.model):
        return fitted
    changes: dict[str, Any] = {}
    shift = 0 if fitted.is_given else _to_latest_level(model, cohort.training)
    if shift and (moved := model.shifted(shift)) is not model:
        model, changes["coefficients"] = (
            moved,
            fitted.coefficients and fitted.coefficients.shifted(shift),
        )
        changes["tables"] = {k: rows for k, rows in fitted.tables.items() if k != "effect_curves"}
    if model.horizons:
        lead, until = cohort.horizons.lead, cohort.horizons.until
        lead = lead if lead in model.horizons else model.lead or model.horizons[0]
        model = model.model_copy(update={"lead": lead, "until": until})
    return fitted.model_copy(update=changes | {"model": model})


def apparent(cohort: Cohort, model: Model) -> Predictions:
    rows = cohort.training_rows
    return Predictions("apparent", rows, model.predict(cohort.training), made_by=[(model, rows)])


def predict(cohort: Cohort, fit: Fit, splits: Sequence[Split]) -> Iterator[Predictions]:
    """Each validation's risks, from the models that did not see its patients."""
    assert fit.fitted.model is not None
    yield apparent(cohort, fit.fitted.model)
    # Rows are in the order of a hash, so the first are a random sample.
    probes = cohort.raw_training.take(slice(N_PROBES))
    pairs = list(zip(splits, fit.models(), strict=True))
    folds = [model for split, model in pairs if split.validation == "cross_validation"]
    scores = _scores(np.array([model.predict(probes) for model in folds]), fit.fitted.model)
    for validation in dict.fromkeys(split.validation for split in splits):
        split_models = [(split, model) for split, model in pairs if split.validation == validation]
        made_by = [(model, cohort.training_rows[split.held_out]) for split, model in split_models]
        fold = np.concatenate(
            [np.full(len(split.held_out), split.number) for split, _ in split_models]
        )
        predictions = _held_out(cohort, validation, made_by, fold)
        yield replace(predictions, fold_scores=scores) if len(split_models) > 1 else predictions
    if cohort.is_later.any():
        yield _held_out(
            cohort, "later", [(fit.fitted.model, np.flatnonzero(cohort.is_later))], None
        )


def _scores(risks: np.ndarray, whole: Model) -> np.ndarray:
    """From folds by patients by horizons, the log-odds at the horizon that ranks them."""
    column = ranking_column(risks.reshape(-1, risks.shape[-1]), whole.horizons, whole.lead)
    return log_odds(risks[:, :, column])


def _held_out(
    cohort: Cohort,
    validation: str,
    made_by: list[tuple[Model, np.ndarray]],
    fold: np.ndarray | None,
) -> Predictions:
    risks = np.concatenate([model.predict(cohort.labelled.take(rows)) for model, rows in made_by])
    rows = np.concatenate([rows for _, rows in made_by])
    return Predictions(validation, rows, risks, fold, made_by)
