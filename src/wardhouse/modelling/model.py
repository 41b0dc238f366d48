"""A fitted model: plain data with its own encoder, so that it scores without the study it came from."""

import pkgutil
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any, Protocol, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, SerializeAsAny
from scipy.special import expit

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Encoder
from wardhouse.modelling import results
from wardhouse.modelling.formula import Formula
from wardhouse.modelling.refusals import Refusal
from wardhouse.stats.calibration import log_odds


class Card(Protocol):
    def totals(self, data: Dataset) -> np.ndarray: ...


class Model(BaseModel, frozen=True):
    """A subclass gives `kind` a default, by which it is found again, and the first two methods."""

    kind: str
    format: int = 2  # of its JSON
    encoder: Encoder
    horizons: tuple[int, ...] = ()  # in days; none for a yes/no outcome
    # Of its study, when it was fitted: the horizon that it is judged by, and the last day that counts.
    lead: int | None = None
    until: int | None = None

    def risks(self, data: Dataset) -> np.ndarray:
        """For patients without gaps: a row each, and a column for each horizon, or one."""
        raise NotImplementedError

    def variables(self) -> list[int]:
        """The encoder's variables that the risks depend on."""
        raise NotImplementedError

    @property
    def gives_points(self) -> bool:
        """Whether its `risks` only rank patients, and are no probabilities."""
        return False

    def card(self) -> Card | None:
        """If its risks follow from a total of whole numbers."""
        return None

    def totals(self, data: Dataset) -> np.ndarray:
        card = self.card()
        assert card
        return card.totals(data)

    def for_export(self, limit: int) -> "Model":
        """The same risks, from data that hold no patient's row and count no fewer than `limit`. It raises a
        StudyError if there are none."""
        return self

    def baseline_ends(self) -> list[list[float]]:
        """For each cause, the last day of each interval whose events make one of its baseline rates."""
        return []

    def shifted(self, by: float) -> Self:
        """With that added to every patient's log-odds or log rate. One that is fitted with the trend needs none."""
        return self

    @property
    def explained(self) -> int:
        """The column of `risks` that `contributions` account for."""
        return self.horizons.index(self.lead) if self.lead in self.horizons else -1

    def with_coding(self, encoder: Encoder | None) -> Self:
        """With that encoder's variables and terms, or with none. The folds' models share one copy."""
        coding = encoder or Encoder(variables=(), terms=())
        with_imputer = coding.model_copy(update={"imputer": self.encoder.imputer})
        return self.model_copy(update={"encoder": with_imputer})

    def predict(self, patients: Dataset | pd.DataFrame) -> np.ndarray:
        """The risks of any patients. A frame has a column of clean values for each predictor: dicts, for a set.

        A level that `refusals` would bar counts here as the reference, as it does in the fit.
        """
        if isinstance(patients, pd.DataFrame):
            patients = Dataset.of(self.encoder, patients)
        return self.risks(self.encoder.transform(patients))

    def inputs(self) -> set[str]:
        """The predictors whose values can change a score, or bar one."""
        encoder = self.encoder
        used = [encoder.variables[index] for index in {*self.variables(), *self._scalars_read()}]
        return {
            variable.predictor
            for variable in [*used, *(variable for variable in encoder.idle if variable.unlike)]
        }

    def _scalars_read(self) -> Sequence[int]:
        """All of them, if a gap is filled from the others."""
        n_scalars, imputer = self.encoder.n_scalars, self.encoder.imputer
        return (
            range(n_scalars)
            if imputer and imputer.equations
            else [k for k in self.variables() if k < n_scalars]
        )

    def refusals(self, clean: pd.DataFrame) -> pd.Series:
        """A `Refusal` for each patient with a level or number that it knows too little of."""
        refusals = pd.Series(None, clean.index, dtype=object)
        if (
            self.encoder.imputer
            and self.encoder.imputer.needs_a_value
            and (read := self._scalars_read())
        ):
            names = [self.encoder.variables[index].name for index in read]
            if (
                len(names) > 1 or self.encoder.gap_term(read[0]) is None
            ):  # or that gap is all that it knows
                refusals[clean[names].isna().all(axis=1)] = Refusal("nothing_known")
        for variable in (idle for idle in self.encoder.idle if idle.unlike):
            is_unlike = clean[variable.name].isin(variable.unlike)
            refusals[is_unlike] = Refusal("unlike_level", variable.name)
        for name in sorted(self.inputs() & self.encoder.sets.keys.keys()):
            refusals[clean[name].isna()] = Refusal("blank", name)
        for rows, refusal in results.refusals(self.encoder, self.variables(), clean):
            refusals.iloc[rows] = refusal
        scalars = [index for index in self.variables() if index < self.encoder.n_scalars]
        for variable in (self.encoder.variables[index] for index in reversed(scalars)):
            if not variable.levels:
                number, (low, high) = clean[variable.name].astype(float), variable.limits()
                refusals[(number < low) | (number > high)] = Refusal("far_out", variable.name)
            elif variable.other is None:
                level = clean[variable.name]
                is_unknown = level.notna() & ~level.isin(variable.levels)
                refusals[is_unknown] = Refusal("unseen_level", variable.name)
                refusals[level.isin(variable.merged)] = Refusal("rare_level", variable.name)
        return refusals

    def linear_terms(self) -> Sequence[int] | None:
        """The terms of a regression; None for a model that is not one."""
        return None

    def expected_events(self, data: Dataset) -> np.ndarray:
        """Each patient's risk or, for a rate, cumulative hazard over their own follow-up, in their own day."""
        if data.offset is not None:
            return expit(self.log_odds(data) + data.offset)
        return self.risks(data)[:, 0]

    def log_likelihoods(self, data: Dataset) -> np.ndarray:
        """Of what happened to each patient."""
        risk = self.expected_events(data)
        return np.log(np.where(data.event, risk, 1 - risk).clip(1e-12))

    def log_odds(self, data: Dataset) -> np.ndarray:
        """Each patient's score: the log-odds of their risk, at the lead horizon."""
        return log_odds(self.risks(data)[:, self.explained])

    def contributions(self, data: Dataset) -> np.ndarray:
        """Patients by the encoder's variables. With the typical patient's score, they add up to each one's.

        This way serves any model. It gives the typical patient the real values one by one, forwards and
        then backwards, so that two variables share their product equally.
        """
        typical, used = Dataset.typical(self.encoder), self.variables()
        real = dict(zip(used, data.values_of(used).T, strict=True))
        parts = np.zeros((len(data), len(self.encoder.variables)))
        for order in (used, used[::-1]):
            values = np.repeat(typical.values_of(range(parts.shape[1])), len(data), axis=0)
            before = self.log_odds(typical)
            for index in order:
                values[:, index] = real[index]
                after = self.log_odds(Dataset.made_up(self.encoder, values))
                parts[:, index] += (after - before) / 2
                before = after
        return parts

    def times(self, data: Dataset) -> dict[str, np.ndarray]:
        """For a rate: `restricted_mean_days`, `median_days` and `is_rate_floored`."""
        return {}

    def formula(self) -> Formula | None:
        """None unless it is a sum that can be shown to anyone."""
        return None

    def sql(self) -> str | None:
        """The risk in SQL, over a column for each predictor and, for a rate, `horizon_days`."""
        return None


def _subclasses(parent: type[Model]) -> Iterator[type[Model]]:
    for child in parent.__subclasses__():
        yield child
        yield from _subclasses(child)


@cache
def _class_of(kind: str) -> type[Model]:
    """Learners' modules are imported until one has that kind, since some are slow to import."""
    learners = import_module("wardhouse.learners")
    modules = [m.name for m in pkgutil.walk_packages(learners.__path__, f"{learners.__name__}.")]
    for module in sorted(modules, key=lambda name: (name.count("."), not name.endswith("models"))):
        import_module(module)
        for subclass in _subclasses(Model):
            if subclass.model_fields["kind"].default == kind:
                return subclass
    raise ValueError(f"no learner makes a model of the kind `{kind}`")


def from_data(data: Any) -> Any:
    """The model that `model_dump` made this of."""
    return _class_of(data["kind"]).model_validate(data) if isinstance(data, dict) else data


AnyModel = Annotated[SerializeAsAny[Model], BeforeValidator(from_data)]
