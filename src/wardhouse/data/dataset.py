"""Patients as arrays: all that a learner is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from wardhouse import environment
from wardhouse.data.encoder import Encoder
from wardhouse.data.imputation import Imputer
from wardhouse.stats.likelihoods import Piecewise, YesNo
from wardhouse.stats.sparse import Design, with_every_cell

BY_ROW = (
    *("design", "coded", "gaps"),
    *("event", "days", "competing", "entry"),
    *("person", "survey", "weight", "at", "offset", "rough_score"),
)


@dataclass(frozen=True)
class Dataset:
    """It has either the `design` that SQL made, or `coded` values that SQL never saw.

    Patients to fit are sorted by a stable hash, so that the extract's row order never matters.
    """

    encoder: Encoder
    design: np.ndarray | None = None  # patients by the terms of the scalars; NaN where missing
    coded: np.ndarray | None = None  # patients by the scalars; NaN where missing
    event: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # empty if not known
    days: np.ndarray | None = None  # follow-up; at least half a day, unless censored
    competing: np.ndarray | None = None  # bool; set whenever `days` is
    entry: np.ndarray | None = None  # the day from which each is at risk, if some came late
    person: np.ndarray | None = None  # ascending; rows with the same value stay in one fold
    survey: np.ndarray | None = None  # each row's `clusters.UNIT`, under `sampling.weight`
    gaps: np.ndarray | None = None  # patients by the scalars: whether that value was filled in
    members: csr_array | None = None  # patients by the features of sets, if the encoder has any
    weight: np.ndarray | None = (
        None  # of a sample: how many patients each row stands for, but for a factor
    )
    at: np.ndarray | None = None  # when each prediction was made, in days from 1970; NaN if unknown
    # Where the outcome has a trend over the calendar, in log-odds or log rate: the level at each row's
    # `at` less the latest level, and a rough score of each row, but for a constant.
    offset: np.ndarray | None = None
    rough_score: np.ndarray | None = None

    @classmethod
    def of(cls, encoder: Encoder, clean: pd.DataFrame) -> Self:
        """Patients to score, from a column for each predictor. A level without a term counts as
        `other`, if any."""
        coded, stand_in = encoder.code(clean), [variable.other or 0 for variable in encoder.scalars]
        is_level = np.array([bool(variable.levels) for variable in encoder.scalars], dtype=bool)
        members = encoder.sets.code(clean) if encoder.features else None
        return cls(
            encoder, coded=np.where(is_level & (coded < 0), stand_in, coded), members=members
        )

    @classmethod
    def made_up(cls, encoder: Encoder, values: np.ndarray) -> Self:
        """A few patients, from a column for every variable."""
        scalars, features = np.split(values, [encoder.n_scalars], axis=1)
        members = encoder.sets.stored(features) if encoder.features else None
        return cls(encoder, coded=scalars, members=members)

    @classmethod
    def typical(cls, encoder: Encoder, changes: Sequence[tuple[int, float]] = ()) -> Self:
        """One patient, at every mean and reference level and with the features that most have. With
        `changes`, one for each of those variables and values."""
        values = np.array(
            [[*(scalar.mean for scalar in encoder.scalars), *encoder.sets.typical]], float
        )
        values = np.repeat(values, len(changes) or 1, axis=0)
        for row, (variable, value) in enumerate(changes):
            values[row, variable] = value
        return cls.made_up(encoder, values)

    @property
    def _table(self) -> np.ndarray:
        table = self.coded if self.design is None else self.design
        assert table is not None
        return table

    def __getstate__(self) -> dict[str, Any]:
        """Another process can work out what is cached, sooner than be sent it."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __len__(self) -> int:
        return len(self._table)

    @property
    def n_bytes(self) -> int:
        return self._table.nbytes + (0 if self.members is None else 12 * self.members.nnz)

    @property
    def follow_up(self) -> np.ndarray:
        """`days`, for a learner that takes only timed outcomes."""
        assert self.days is not None
        return self.days

    @property
    def days_at_risk(self) -> np.ndarray:
        return self.follow_up if self.entry is None else self.follow_up - self.entry

    @property
    def is_imputed(self) -> bool:
        """Some values are estimates, so ordinary standard errors are too small."""
        return self.gaps is not None

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """For whatever is slow to work out of exactly these rows, and is asked for again."""
        return {}

    def weights(self, rows: Any = slice(None)) -> np.ndarray:
        """A copy of these rows' own, which are 1 if there are none."""
        return np.ones(len(self.event[rows])) if self.weight is None else self.weight[rows].copy()

    @cached_property
    def counts(self) -> np.ndarray | None:
        """The weights as a fit takes them: scaled so that its likelihood claims as much as the rows tell."""
        if self.weight is None:
            return None
        spread = self.weight * (self.event - np.average(self.event, weights=self.weight)) ** 2
        return self.weight * spread.sum() / (spread @ self.weight)

    def likelihood(
        self, cuts: Sequence[float] | None, rows: Any = slice(None)
    ) -> YesNo | Piecewise:
        """Of a score of these rows, with their weights and trend. Without `cuts`, the outcome is yes or no."""
        counts, offset, entry = (of_rows(a, rows) for a in (self.counts, self.offset, self.entry))
        if cuts is None:
            return YesNo(self.event[rows], counts, offset)
        return Piecewise(self.event[rows], self.follow_up[rows], cuts, offset, counts, entry)

    def n_telling(self, rows: Any = slice(None), *, is_timed: bool) -> int:
        """Events or, for a yes/no outcome, patients with the rarer answer."""
        event = self.event[rows]
        return int(event.sum() if is_timed else min(event.sum(), (~event).sum()))

    def until(self, last_day: np.ndarray | float | None) -> Self:
        """With no follow-up beyond that day, which may be each patient's own."""
        if last_day is None or self.days is None or self.competing is None:
            return self
        if (is_in_time := self.days <= last_day).all():
            return self
        days = np.minimum(self.days, np.maximum(last_day, 0))
        return replace(
            self,
            event=self.event & is_in_time,
            competing=self.competing & is_in_time,
            days=days,
            entry=None if self.entry is None else np.minimum(self.entry, days),
        )

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """What tells which rows are not independent, if some are not."""
        if self.survey is not None:
            is_simple = not np.ptp(self.survey["stratum"]) and _are_distinct(self.survey["cluster"])
            return None if is_simple else self.survey
        return None if self.person is None or _are_distinct(self.person) else self.person

    @property
    def units(self) -> np.ndarray | None:
        """The same for a regression's errors, which always follow a survey's design."""
        return self.clusters if self.survey is None else self.survey

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self._table.sum()))

    @cached_property
    def values(self) -> np.ndarray:
        """Patients by scalars: a number, or the index of a level."""
        return self._table if self.design is None else self.values_of(range(self.encoder.n_scalars))

    def values_of(self, variables: Sequence[int]) -> np.ndarray:
        """Patients by any variables. An absent code is 0, and an absent measure NaN."""
        listed, n_scalars = np.array(variables, dtype=int), self.encoder.n_scalars
        values, is_scalar = np.empty((len(self), len(listed)), order="F"), listed < n_scalars
        for place in np.flatnonzero(is_scalar):
            values[:, place] = self._values_of_scalar(listed[place])
        if self.members is not None and not is_scalar.all():
            columns = listed[~is_scalar] - n_scalars
            values[:, ~is_scalar] = self.encoder.sets.values(self.members, columns)
        return values

    def _values_of_scalar(self, index: int) -> np.ndarray:
        if self.design is None:
            return self._table[:, index]
        terms = self.encoder.main_terms([index])
        return self.design[:, terms] @ np.arange(1.0, len(terms) + 1)

    def matrix(self, terms: Sequence[int]) -> np.ndarray:
        """A column for each of these terms, without an intercept. It must not be written to."""
        if isinstance(design := self.compact(terms), np.ndarray):
            return design
        environment.require_memory(*design.shape)
        return design.toarray(order="F")

    def compact(self, terms: Sequence[int]) -> Design:
        """The same, but a sparse copy if any is a term of a set."""
        listed = np.array(terms, dtype=int)
        is_scalar = listed < self.encoder.sets.first_term
        if self.members is None or is_scalar.all():
            return self._of_scalars(terms)
        design = self.encoder.sets.evaluate(self.members, listed[~is_scalar])
        if is_scalar.any():
            scalars = with_every_cell(self._of_scalars(listed[is_scalar].tolist()))
            design = hstack([scalars, design], format="csr")
        place = np.argsort(np.argsort(~is_scalar, kind="stable"))
        return design if (np.diff(place) > 0).all() else design[:, place]

    def _of_scalars(self, terms: Sequence[int]) -> np.ndarray:
        if self.design is None:
            return self.encoder.evaluate(self.values, terms, self.gaps)
        if list(terms) == list(range(len(terms))):
            return self.design[:, : len(terms)]
        return self.design.T[list(terms)].T

    def buffers(self) -> Iterator[bytes | memoryview]:
        """All that it holds, for a fingerprint."""
        matrix = self.members
        members = () if matrix is None else (matrix.data, matrix.indices, matrix.indptr)
        for array in (*(getattr(self, name) for name in BY_ROW), *members):
            yield b"none" if array is None else array.ravel(order="F").data

    def take(self, rows: Any) -> Self:
        index = np.arange(len(self))[rows]
        arrays = {name: getattr(self, name) for name in BY_ROW}
        # Along the last axis of the transpose, so that each column stays in one piece.
        taken = {k: a.T.take(index, -1).T for k, a in arrays.items() if a is not None and len(a)}
        return replace(self, **taken, members=None if self.members is None else self.members[index])

    def imputed(self, is_wanted: np.ndarray | bool = True) -> "Dataset":
        """With its gaps filled from these rows alone, by an imputer that its encoder then holds.

        `is_wanted` says, for each scalar, whether any patient of that imputer's will lack it.
        """
        if not np.any(is_wanted):
            return self
        imputer = Imputer.learn(self.values, self.encoder, is_wanted)
        return self.encoder.model_copy(update={"imputer": imputer}).transform(self)

    def simply_filled(self) -> "Dataset":
        """With each gap at its predictor's mean or commonest level, so that no value depends on another predictor."""
        if not (imputer := self.encoder.imputer):
            return self
        encoder = self.encoder.model_copy(
            update={"imputer": imputer.model_copy(update={"equations": ()})}
        )
        if self.gaps is None:
            return replace(self, encoder=encoder)
        return replace(self, encoder=encoder, coded=np.where(self.gaps, imputer.start, self.values))

    def folds(self, most: int) -> np.ndarray:
        """Each row's fold, from 0. People of each outcome, or a survey's clusters if there are
        enough, are dealt to the folds in turn."""
        person = np.arange(len(self)) if self.person is None else self.person
        if self.survey is not None and not _are_distinct(clusters := self.survey["cluster"]):
            person = clusters if len(np.unique(clusters[self.event])) >= most else person
        person = np.unique(person, return_inverse=True)[1]
        has_event = np.bincount(person, self.event) > 0
        n_folds = max(2, min(most, int(has_event.sum())))
        turn = np.empty(len(has_event), dtype=int)
        turn[np.argsort(~has_event, kind="stable")] = np.arange(len(has_event))
        return (turn % n_folds)[person]


def of_rows(array: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if array is None else array[rows]


def _are_distinct(numbers: np.ndarray) -> bool:
    return len(np.unique(numbers)) == len(numbers)
