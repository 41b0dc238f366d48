"""Missing values, by chained equations.

`Imputer` fills each gap with its best guess and never sees the outcome, so it can fill a new
patient too. `draw` gives one posterior draw, with the outcome, for Rubin's rules.
"""

import warnings
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import softmax

from wardhouse.modelling.design import Coding, Factor, Term, matrix

MAX_INPUTS = 25  # terms in one equation
ROUNDS = 5
DRAW_ROUNDS = 10
DONORS = 5
MAX_LEARNING_ROWS = 50_000


class Equation(BaseModel, frozen=True):
    """Predicts one variable: a column of weights for a number, or one for each level in `codes`."""

    variable: int
    terms: tuple[Term, ...]
    weights: list[list[float]]  # the intercept's row first
    codes: tuple[int, ...] = ()
    low: float = 0
    high: float = 0

    def scores(self, values: np.ndarray) -> np.ndarray:
        weights = np.array(self.weights)
        return weights[0] + matrix(values, self.terms) @ weights[1:]

    def best_guess(self, values: np.ndarray) -> np.ndarray:
        scores = self.scores(values)
        if self.codes:
            return np.array(self.codes)[scores.argmax(axis=1)]
        return scores[:, 0].clip(self.low, self.high)


class Imputer(BaseModel, frozen=True):
    start: tuple[float, ...]  # each variable's mean or commonest level
    equations: tuple[Equation, ...]

    @classmethod
    def learn(cls, values: np.ndarray, coding: Coding) -> Self:
        """An equation for every variable, since a new patient may lack any of them."""
        values = values[:: -(-len(values) // MAX_LEARNING_ROWS)]
        gaps = np.isnan(values)
        start = _typical(values, coding)
        current = np.where(gaps, start, values)
        inputs = _inputs(current, coding)
        known = np.flatnonzero(~gaps.all(axis=0))

        def equation(j: int) -> Equation:
            return _regress(current[~gaps[:, j]], j, inputs[j], bool(coding.variables[j].levels))

        for _ in range(ROUNDS - 1):
            for j in known[gaps.any(axis=0)[known]].tolist():
                current[gaps[:, j], j] = equation(j).best_guess(current[gaps[:, j]])
        return cls(start=tuple(start), equations=tuple(equation(j) for j in known.tolist()))

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Each row is filled from its own values alone."""
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        current = np.where(gaps, self.start, values)
        needed = [equation for equation in self.equations if gaps[:, equation.variable].any()]
        for equation in needed * ROUNDS:
            rows = gaps[:, equation.variable]
            current[rows, equation.variable] = equation.best_guess(current[rows])
        return current


def draw(
    values: np.ndarray, event: np.ndarray, coding: Coding, random: np.random.Generator
) -> np.ndarray:
    """One completed copy of `values`.

    Each equation is fitted to a Bayesian bootstrap of the observed rows, which carries the
    uncertainty of its weights. A level is then drawn by its probability, and a number from the
    observed values of patients with a similar prediction, so that it is always a possible one.
    """
    gaps = np.isnan(values)
    incomplete = np.flatnonzero(gaps.any(axis=0))
    inputs = _inputs(np.where(gaps, _typical(values, coding), values), coding)
    outcome = (Factor(values.shape[1]),)
    current = np.column_stack([values, event])
    for j in incomplete:
        current[gaps[:, j], j] = random.choice(values[~gaps[:, j], j], gaps[:, j].sum())
    for j in np.tile(incomplete, DRAW_ROUNDS if len(incomplete) > 1 else 1):
        observed, absent = current[~gaps[:, j]], current[gaps[:, j]]
        terms, is_level = (*inputs[j], outcome), bool(coding.variables[j].levels)
        drawn = _regress(observed, j, terms, is_level, random.exponential(size=len(observed)))
        scores = drawn.scores(absent)
        if is_level:
            below = softmax(scores, axis=1).cumsum(axis=1)[:, :-1] < random.random((len(absent), 1))
            current[gaps[:, j], j] = np.array(drawn.codes)[below.sum(axis=1)]
        else:
            fitted = _regress(observed, j, terms, False).scores(observed)[:, 0]
            current[gaps[:, j], j] = observed[_donors(fitted, scores[:, 0], random), j]
    return current[:, :-1]


def _donors(fitted: np.ndarray, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each wanted prediction, a random one of the observed rows that are nearest to it."""
    shuffled = random.permutation(len(fitted))
    order = shuffled[np.argsort(fitted[shuffled], kind="stable")]
    ranked = fitted[order]
    nearest = np.searchsorted(ranked, wanted) + random.integers(-DONORS, DONORS, len(wanted))
    match = ranked[nearest.clip(0, len(ranked) - 1)]
    # Where predictions tie, as they do with few categorical inputs, every tied row may give.
    tied = np.searchsorted(ranked, match, "left"), np.searchsorted(ranked, match, "right")
    return order[random.integers(*tied)]


def _typical(values: np.ndarray, coding: Coding) -> np.ndarray:
    typical = np.zeros(values.shape[1])
    for j, variable in enumerate(coding.variables):
        seen = values[~np.isnan(values[:, j]), j]
        if len(seen):
            typical[j] = np.bincount(seen.astype(int)).argmax() if variable.levels else seen.mean()
    return typical


def _standardised(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = design.mean(axis=0)
    scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    return (design - mean) / scale, mean, scale


def _inputs(values: np.ndarray, coding: Coding) -> list[tuple[Term, ...]]:
    """For each variable, the terms of other variables that correlate with it most."""
    terms = coding.main_terms()
    owner = np.array([term[0].variable for term in terms])
    z = _standardised(matrix(values, terms))[0]
    correlation = np.abs(z.T @ z / len(z)).round(12)
    inputs = []
    for j in range(len(coding.variables)):
        others = np.flatnonzero(owner != j)
        strength = correlation[np.ix_(owner == j, others)].max(axis=0)
        best = np.sort(others[np.argsort(-strength, kind="stable")[:MAX_INPUTS]])
        inputs.append(tuple(terms[k] for k in best))
    return inputs


def _regress(
    values: np.ndarray,
    variable: int,
    terms: tuple[Term, ...],
    is_level: bool,
    row_weights: np.ndarray | None = None,
) -> Equation:
    """A lightly ridged regression of one variable on `terms`: linear, or multinomial."""
    z, mean, scale = _standardised(matrix(values, terms))
    target = values[:, variable]
    w = np.ones(len(z)) if row_weights is None else row_weights
    codes = np.unique(target).astype(int) if is_level else np.array([], dtype=int)
    if not is_level:
        x = np.column_stack([np.ones(len(z)), z])
        ridge = np.diag([0.0] + [1.0] * len(terms))
        weights = np.linalg.solve((x.T * w) @ x + ridge, (x.T * w) @ target)[:, None]
    elif len(codes) == 1 or not terms:
        weights = np.zeros((1 + len(terms), len(codes)))
        weights[0] = np.log(np.bincount(target.astype(int), w)[codes])
    else:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = LogisticRegression(max_iter=200).fit(z, target.astype(int), sample_weight=w)
        weights = np.vstack([fit.intercept_, fit.coef_.T])
        if len(codes) == 2:
            weights = np.column_stack([np.zeros(len(weights)), weights])
    slopes = weights[1:] / scale[:, None]
    return Equation(
        variable=int(variable),
        terms=terms,
        weights=np.vstack([weights[0] - mean @ slopes, slopes]).tolist(),
        codes=tuple(codes.tolist()),
        low=target.min(),
        high=target.max(),
    )
