"""The frozen coding of a study's predictors: their cleaning rules, levels, terms and imputation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy import sparse

from wardhouse import environment
from wardhouse.data.imputation import Imputer, rounded_outwards
from wardhouse.data.sets import SetCoding
from wardhouse.spec.analysis import Part
from wardhouse.spec.features import FeatureKey
from wardhouse.spec.predictor import numbers_among
from wardhouse.sql import literal
from wardhouse.stats import splines

if TYPE_CHECKING:
    from wardhouse.data.dataset import Dataset

# What `Encoder.code` gives for a level without a term of its own.
RARE, UNSEEN = -1, -2
GAP, MISSING = (
    -3,
    "missing value",
)  # the `level` of the factor that says so, and its name in the marts
MAX_SPANS = 3  # of the training patients' range, beyond either end of it


class Feature(NamedTuple):
    """One key of a set. A patient who lacks it has a count of 0, or was not measured."""

    predictor: str
    key: str
    is_measure: bool
    share: float  # of training patients, who have it
    usual: tuple[float, float]  # the middle 98% of their values
    # From its set's `dictionary`.
    label: str | None = None
    unit: str | None = None
    plausible: tuple[float | None, float | None] = (None, None)


class Variable(BaseModel, frozen=True):
    """A predictor, or one feature of a set, as the training rows coded it. Its value is a number or
    an index of `levels`."""

    name: str
    levels: tuple[str, ...] = ()  # the reference first; empty for a number
    merged: tuple[str, ...] = ()  # levels that were too rare for a term
    other: int | None = None  # the level that pools those and unseen ones, if it earned a term
    unlike: tuple[str, ...] = ()  # those of `merged` whose patients were shown to fare differently
    # A number is held in multiples of this, so that the squares of a minute one do not underflow.
    unit: float = 1
    mean: float = 0
    low: float = 0
    high: float = 0
    knots: dict[int, tuple[float, ...]] = {}  # of its splines, by the number that was asked for
    cleaning: dict[str, Any] = {}  # the keys of the study block that made its clean values
    feature: Feature | None = None  # whose `mean` is the median of those who have it

    @property
    def predictor(self) -> str:
        return self.feature.predictor if self.feature else self.name

    @property
    def unpooled_levels(self) -> list[str]:
        """All its levels but `other`."""
        return [level for index, level in enumerate(self.levels) if index != self.other]

    def level_name(self, level: int) -> str:
        """Of a factor's `level`."""
        return "missing" if level == GAP else "measured" if self.feature else self.levels[level]

    def shown(self, value: float) -> dict[str, Any]:
        """A coded value as the marts give it."""
        return {"level": self.levels[int(value)]} if self.levels else {"number": value * self.unit}

    def limits(self) -> tuple[float, float]:
        """The numbers that get a risk: its `range` or, where that is open, any not absurdly far out.

        An age of 650 is a slip of the hand, and would put its patient at the top of a ward's list.
        """
        low, high = self.cleaning.get("range") or (None, None)
        least, most = self.seen
        reach = MAX_SPANS * (most - least) or np.inf
        return (
            max(least - reach, -1e20) if low is None else low,
            min(most + reach, 1e20) if high is None else high,
        )

    @property
    def seen(self) -> tuple[float, float]:
        """The training patients' range. It is rounded, as its true ends are two patients' values."""
        return rounded_outwards(self.low * self.unit, self.high * self.unit)

    @property
    def missing_codes(self) -> list[float]:
        """The numbers that stand for no value."""
        return numbers_among(self.cleaning.get("missing", ()))


class Factor(NamedTuple):
    """A number less its centre, one bend of its spline, or the indicator of one level or of a gap.

    A feature has one level, that it was measured. Either factor of it is 0 where it is absent.
    """

    variable: int
    level: int | None = None
    centre: float = 0
    n_knots: int = 0
    bend: int = 0  # from 1


class Term(BaseModel, frozen=True):
    """A row of `int_terms`: the product of its factors."""

    name: str
    factors: tuple[Factor, ...]
    sql: str | None = None  # over a column for each predictor


class Encoder(BaseModel, frozen=True):
    """Everywhere else, a variable or a term is its index in one of these."""

    # Those that the frequency filter left a term. In both, the features of sets come last.
    variables: tuple[Variable, ...]
    terms: tuple[Term, ...]
    idle: tuple[Variable, ...] = ()  # categoricals that it left none
    imputer: Imputer | None = None
    is_folded: bool = True  # it was fitted on codes whose case had been lost

    @classmethod
    def of_one(cls, number: Variable) -> "Encoder":
        return cls(variables=(number,), terms=(Term(name=number.name, factors=(Factor(0),)),))

    @cached_property
    def _term_with(self) -> dict[tuple[Factor, ...], int]:
        return {term.factors: index for index, term in enumerate(self.terms)}

    @cached_property
    def n_scalars(self) -> int:
        return sum(not variable.feature for variable in self.variables)

    @property
    def scalars(self) -> tuple[Variable, ...]:
        """The variables of which each patient has one value."""
        return self.variables[: self.n_scalars]

    @property
    def features(self) -> tuple[Variable, ...]:
        return self.variables[self.n_scalars :]

    @cached_property
    def sets(self) -> SetCoding:
        return SetCoding.of(self)

    @cached_property
    def index_of(self) -> dict[str, int]:
        """Each variable's index, by its name."""
        return {variable.name: index for index, variable in enumerate(self.variables)}

    def terms_of(self, *parts: Part) -> list[int]:
        """The terms that SQL made of one predictor, or of a product. A dropped one has none."""
        if parts[0].variable in self.sets.keys:
            return self.sets.terms_of(parts[0].variable)
        choices = []
        for name, is_centred, has_reference, n_knots in parts:
            if name not in self.index_of:
                return []
            index = self.index_of[name]
            variable = self.variables[index]
            levels = range(0 if has_reference else 1, len(variable.levels))
            number = Factor(index, None, variable.mean if is_centred else 0)
            bends = range(1, len(variable.knots.get(n_knots, ())) - 1)
            spline = [number, *(Factor(index, n_knots=n_knots, bend=bend) for bend in bends)]
            choices.append([Factor(index, level) for level in levels] or spline)
        return [self._term_with[factors] for factors in product(*choices)]

    def main_terms(self, variables: Iterable[int] | None = None) -> list[int]:
        """Each number and dummy of these scalars; or those of all, and each term of a set."""
        if variables is None:
            of_sets = range(self.sets.first_term, len(self.terms))
            return [*self.main_terms(range(self.n_scalars)), *of_sets]
        return [term for i in variables for term in self.terms_of(Part(self.variables[i].name))]

    def gap_term(self, variable: int) -> int | None:
        return self._term_with.get((Factor(variable, GAP),))

    @cached_property
    def telling_terms(self) -> list[int]:
        """The main terms, and those that say a value is missing."""
        gaps = (self.gap_term(index) for index in range(self.n_scalars))
        return sorted([*self.main_terms(), *(term for term in gaps if term is not None)])

    def without_totals(self, terms: Iterable[int]) -> list[int]:
        """For a fit without a penalty. Beside a set's total, a code's ratio would be against other codes."""

        def is_total(term: int) -> bool:
            feature = self.variables[self.terms[term].factors[0].variable].feature
            if not (feature and FeatureKey.of(feature.key).is_total):
                return False
            # A set that has nothing but totals keeps them.
            return any(
                key and not FeatureKey.of(key).is_total for key in self.sets.keys[feature.predictor]
            )

        return [term for term in terms if not is_total(term)]

    def variables_in(self, terms: Iterable[int]) -> list[int]:
        return sorted({factor.variable for term in terms for factor in self.terms[term].factors})

    def bent_by(self, terms: Iterable[int]) -> set[int]:
        """The variables that have a spline among these terms."""
        return {
            factor.variable for term in terms for factor in self.terms[term].factors if factor.bend
        }

    def by_variable(self, terms: Sequence[int], parts: np.ndarray) -> np.ndarray:
        """From a column for each of these terms, of one variable each, to their sum for every variable."""
        owners = [self.terms[term].factors[0].variable for term in terms]
        return parts @ sparse.eye_array(len(self.variables), format="csr")[owners]

    def unit_of(self, term: int) -> float:
        """What its weight is divided by, to be per unit of the clean values."""
        return prod(self.variables[factor.variable].unit for factor in self.terms[term].factors)

    def names(self, terms: Iterable[int]) -> list[str]:
        return [self.terms[term].name for term in terms]

    def code(self, clean: pd.DataFrame) -> np.ndarray:
        """From a column for each scalar to numbers, indices of levels, RARE, UNSEEN or NaN."""
        environment.require_memory(len(clean), self.n_scalars)
        values = np.empty((len(clean), self.n_scalars), order="F")
        for coded, variable in zip(values.T, self.scalars, strict=True):
            column = clean[variable.name]
            if variable.levels:
                codes = dict.fromkeys(variable.merged, RARE)
                codes |= {level: index for index, level in enumerate(variable.levels)}
                places, levels = pd.factorize(column)  # a gap's place is -1
                numbers = [*(codes.get(level, UNSEEN) for level in levels), np.nan]
                column = pd.Series(numbers).take(places)
            coded[:] = column.to_numpy(dtype=float, na_value=np.nan) / variable.unit
        return values

    def evaluate(
        self, values: np.ndarray, terms: Sequence[int], gaps: np.ndarray | None = None
    ) -> np.ndarray:
        """Scalars' terms, for values that SQL never saw: another night's, or ones whose `gaps` were filled."""
        environment.require_memory(len(values), len(terms))
        design = np.ones((len(values), len(terms)), order="F")
        for column, term in zip(design.T, terms, strict=True):
            for variable, level, centre, n_knots, bend in self.terms[term].factors:
                value = values[:, variable]
                if level == GAP:
                    column *= np.isnan(value) if gaps is None else gaps[:, variable]
                    continue
                if bend:
                    knots = np.array(self.variables[variable].knots[n_knots])
                    value = splines.bends(value, knots)[:, bend - 1]
                # Times 0, a missing value stays missing.
                column *= value - centre if level is None else (value == level) + 0 * value
        return design

    def transform(self, data: "Dataset") -> "Dataset":
        """The patients as this encoder's model sees them, with any gaps filled."""
        if (data.encoder.variables, data.encoder.terms) != (self.variables, self.terms):
            raise ValueError("these patients were coded by another encoder")
        if self.imputer and data.has_gaps:
            filled, gaps = self.imputer.fill(data.values, self), np.isnan(data.values)
            return replace(data, encoder=self, design=None, coded=filled, gaps=gaps)
        return data if data.encoder is self else replace(data, encoder=self)

    def sql(
        self,
        terms: Sequence[int],
        weights: Sequence[float],
        intercept: float = 0,
        limits: Sequence[tuple[float, float]] = (),
    ) -> str:
        """The intercept plus each weight times its term, a set's within any `limits`. A null value gives null."""
        parts = []
        for k, (term, weight) in enumerate(zip(terms, weights, strict=True)):
            value = self.terms[term].sql
            if limits and term >= self.sets.first_term:
                value = (
                    f"least(greatest({value}, {literal(limits[k][0])}), {literal(limits[k][1])})"
                )
            parts.append(f"{literal(float(weight / self.unit_of(term)))} * {value}")
        return balanced_sum([literal(float(intercept)), *parts])


def balanced_sum(parts: list[str]) -> str:
    # A chain of hundreds of additions would pass DuckDB's limit on the depth of an expression.
    if len(parts) <= 16:
        return " + ".join(parts)
    half = len(parts) // 2
    return f"({balanced_sum(parts[:half])}) + ({balanced_sum(parts[half:])})"
