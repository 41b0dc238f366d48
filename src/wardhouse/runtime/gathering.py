"""How a study's rows were gathered: by their outcome, several to a person, or over years in which the outcome moved."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wardhouse.data import moments
from wardhouse.data.dataset import Dataset
from wardhouse.errors import StudyError
from wardhouse.readers import people, sampling, undeclared
from wardhouse.readers.columns import Column, ExtractTable
from wardhouse.spec.study import Study

MIN_EVENTS = 10
MOSTLY = 0.9


@dataclass
class Gathering:
    """What the extract's other columns show of these rows."""

    study: Study
    table: ExtractTable
    source_rows: np.ndarray
    data: Dataset

    @cached_property
    def _columns(self) -> list[Column]:
        return undeclared.columns_of(self.table, self.study)

    @cached_property
    def _texts(self) -> pd.DataFrame:
        return undeclared.texts(self.table, self._columns, self.source_rows)

    @cached_property
    def _of_texts(self) -> Dataset:
        return self.data.take(self._texts.index)

    @cached_property
    def _matched_sets(self) -> str | None:
        is_possible = self._columns and not self.study.outcome.time
        return sampling.matched_sets(self._texts, self._of_texts.event) if is_possible else None

    @cached_property
    def person_like(self) -> Column | None:
        """A column that repeats like a person's id, if `patient` names none."""
        if self.study.patient or not self._columns:
            return None
        others = self._texts.drop(columns=self._matched_sets or [])
        name = people.find(others, self._of_texts.values)
        return self.table.columns[name] if name else None

    def sampling_fault(self) -> str | None:
        """Why its risks would be those of a sample. It raises if `sampling` would mend that."""
        study, sets = self.study, self._matched_sets
        if study.sampling is False or study.survey or study.outcome.time:
            return None
        if sets and sampling.is_matched_on_a_predictor(self._texts[sets], self._of_texts.values):
            return (
                f"Each `{sets}` holds a case with controls that were matched on a predictor, so the rows "
                "do not show that predictor's effect. Give each row a `sampling.weight`, or fit the whole cohort."
            )
        if study.sampling or not (sign := self._sign_of_sampling()):
            return None
        fault = (
            f"extract seems to be cases and controls, as {sign}, so every risk would be too high."
        )
        remedy = "`sampling.prevalence` to the share of all patients who have the event"
        if study.takes_weights:
            raise StudyError(
                f"its {fault} Set {remedy} or, if no row was chosen for its outcome, `sampling: false`."
            )
        return f"The {fault} For risks, use only `prediction` or `logit`, and set {remedy}."

    def _sign_of_sampling(self) -> str | None:
        if self._matched_sets:
            return f"each `{self._matched_sets}` holds one patient with the event and some without"
        if self._columns and (name := sampling.weights(self._texts, self._of_texts.event)):
            return f"the weights in `{name}` follow from the outcome"
        if outcome := self.table.find(self.study.outcome.column or ""):
            texts = undeclared.texts(self.table, [outcome], self.source_rows[:1_000])
            if sampling.has_controls(texts[outcome.name], self.data.event[texts.index]):
                return f"`{outcome.name}` calls some patients controls"
        return None

    def has_moments(self, person: pd.Series, at: np.ndarray | None) -> bool:
        """Whether its rows seem to be repeated looks at one stay."""
        if self.person_like and person.isna().all():
            return moments.look_like_moments(
                pd.factorize(undeclared.ids(self.person_like, self.source_rows))[0], None
            )
        people = None if person.isna().any() else pd.factorize(person)[0]
        is_from_the_macro = bool(
            self.table.find("hours_since_start") and self.table.find("moment_id")
        )
        is_repeated = people is None or people.max() + 1 < len(people)
        return (is_from_the_macro and is_repeated) or moments.look_like_moments(people, at)

    def calendar(self) -> tuple[str, np.ndarray] | None:
        """A column that could be `at`, and its days."""
        column = undeclared.likely_at(self.table, self._columns, is_of_returns=False)
        return (column.name, undeclared.days(column, self.source_rows)) if column else None


def weighted(study: Study, data: Dataset, patients: pd.DataFrame) -> Dataset:
    """By the study's `sampling`, and so that each control of a trial stands for the listed patients too.

    Controls are drawn at random, so an analysis that takes no weights is right without theirs.
    """
    weight = patients["trial_weight"].to_numpy() if study.takes_weights else np.ones(len(data))
    if study.survey and np.ptp(given := patients["weight"].to_numpy()):
        weight = weight * given / given.mean()
    if wanted := study.prevalence:
        share = np.average(data.event, weights=weight)
        weight = weight * np.where(data.event, wanted / share, (1 - wanted) / (1 - share))
    return replace(data, weight=weight) if wanted or (weight != 1).any() else data


def start_of_testing(data: Dataset, is_later: np.ndarray) -> float | None:
    """The first `at` of the later rows, if they are later in time and not, say, of another site."""
    if data.at is None:
        return None
    training, later = (data.at[rows & ~np.isnan(data.at)] for rows in (~is_later, is_later))
    if not (len(training) and len(later)):
        return None
    is_after = later >= np.quantile(training, 0.95)
    return float(later[is_after].min()) if is_after.mean() >= MOSTLY else None


def _cut_at(data: Dataset, is_later: np.ndarray, start: float) -> Dataset:
    assert data.at is not None
    return data.until(np.where(is_later | np.isnan(data.at), np.inf, start - data.at))


def overlap(data: Dataset, is_later: np.ndarray) -> float:
    """The share of the training rows' events that fall in the test period."""
    if (start := start_of_testing(data, is_later)) is None:
        return 0
    return float(1 - _cut_at(data, is_later, start).event[data.event & ~is_later].mean())


def as_known_by(data: Dataset, is_later: np.ndarray, start: float) -> Dataset:
    """The training rows' follow-up ends there, since a model fitted on that day could know no more."""
    known = _cut_at(data, is_later, start)
    if known.event[~is_later].sum() < MIN_EVENTS:
        raise StudyError(
            f"under {MIN_EVENTS} training patients had the event before the first `at` outside "
            "`train_where`, where their follow-up ends. Move `train_where` later."
        )
    return known
