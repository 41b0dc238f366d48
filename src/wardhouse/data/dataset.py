"""Patients as arrays: all that a learner is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from wardhouse.data.encoder import Encoder
from wardhouse.data.imputation import Imputer


@dataclass(frozen=True)
class Dataset:
    """It has either the `design` that SQL made, or `coded` values that SQL never saw.

    Patients to fit are sorted by a stable hash, so that the extract's row order never matters.
    """

    encoder: Encoder
    design: np.ndarray | None = None  # patients by the encoder's terms; NaN where missing
    coded: np.ndarray | None = None  # patients by its variables; NaN where missing
    event: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # empty if not known
    days: np.ndarray | None = None  # follow-up; at least half a day, unless censored
    competing: np.ndarray | None = None  # bool; set whenever `days` is
    person: np.ndarray | None = None  # ascending; rows with the same value stay in one fold
    is_imputed: bool = False  # some values are estimates, so ordinary standard errors are too small

    @classmethod
    def of(cls, encoder: Encoder, coded: np.ndarray) -> Self:
        """Patients to score, from `Encoder.code`. A level without a term counts as `other`, if any."""
        stand_in = [variable.other or 0 for variable in encoder.variables]
        is_level = np.array([bool(variable.levels) for variable in encoder.variables], dtype=bool)
        return cls(encoder, coded=np.where(is_level & (coded < 0), stand_in, coded))

    @classmethod
    def typical(cls, encoder: Encoder) -> Self:
        """One patient, at every mean and reference level."""
        return cls(encoder, coded=np.array([[variable.mean for variable in encoder.variables]]))

    @property
    def _table(self) -> np.ndarray:
        table = self.coded if self.design is None else self.design
        assert table is not None
        return table

    def __len__(self) -> int:
        return len(self._table)

    @property
    def n_bytes(self) -> int:
        return self._table.nbytes

    @property
    def follow_up(self) -> np.ndarray:
        """`days`, for a learner that takes only timed outcomes."""
        assert self.days is not None
        return self.days

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """`person`, if anybody has several rows."""
        is_repeated = self.person is not None and len(np.unique(self.person)) < len(self)
        return self.person if is_repeated else None

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self._table.sum()))

    @cached_property
    def values(self) -> np.ndarray:
        """Patients by variables: a number, or the index of a level."""
        return self._table if self.design is None else self.encoder.decode(self.design)

    def matrix(self, terms: Sequence[int]) -> np.ndarray:
        """A column for each of these terms, without an intercept. It must not be written to."""
        if self.design is None:
            return self.encoder.evaluate(self.values, terms)
        if list(terms) == list(range(len(terms))):
            return self.design[:, : len(terms)]
        return self.design.T[list(terms)].T

    def take(self, rows: Any) -> Self:
        index = np.arange(len(self))[rows]
        names = ("design", "coded", "event", "days", "competing", "person")
        arrays = {name: getattr(self, name) for name in names}
        # Along the last axis of the transpose, so that each column stays in one piece.
        taken = {k: a.T.take(index, -1).T for k, a in arrays.items() if a is not None and len(a)}
        return replace(self, **taken)

    def imputed(self) -> "Dataset":
        """With its gaps filled from these rows alone, by an imputer that its encoder then holds."""
        imputer = Imputer.learn(self.values, self.encoder)
        return self.encoder.model_copy(update={"imputer": imputer}).transform(self)

    def folds(self, most: int) -> np.ndarray:
        """Each row's fold, from 0. People of each outcome are dealt to the folds in turn."""
        person = np.arange(len(self))
        if self.person is not None:
            person = np.unique(self.person, return_inverse=True)[1]
        has_event = np.bincount(person, self.event) > 0
        n_folds = max(2, min(most, int(has_event.sum())))
        turn = np.empty(len(has_event), dtype=int)
        turn[np.argsort(~has_event, kind="stable")] = np.arange(len(has_event))
        return (turn % n_folds)[person]
