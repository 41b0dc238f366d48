"""Missing values, by chained equations.

`Imputer` fills each gap with its best guess and never sees the outcome, so it can fill a new
patient too. `draw` gives one posterior draw, with the outcome, for Rubin's rules.
"""

import warnings
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import softmax

if TYPE_CHECKING:
    from wardhouse.data.encoder import Encoder

MAX_INPUTS = 25  # terms in one equation
ROUNDS = 5
DRAW_ROUNDS = 10
DONORS = 5
MAX_LEARNING_ROWS, MAX_ROWS_IF_WHOLE = 50_000, 5_000  # the second, for a variable without a gap


class Equation(BaseModel, frozen=True):
    """Predicts one variable: a column of weights for a number, or one for each level in `codes`."""

    variable: int
    terms: tuple[int, ...]
    weights: list[list[float]]  # the intercept's row first
    codes: tuple[int, ...] = ()
    low: float = 0
    high: float = 0

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        weights = np.array(self.weights)
        return weights[0] + inputs @ weights[1:]

    def best_guess(self, values: np.ndarray, encoder: "Encoder") -> np.ndarray:
        scores = self.scores(encoder.evaluate(values, self.terms))
        if self.codes:
            return np.array(self.codes)[scores.argmax(axis=1)]
        return scores[:, 0].clip(self.low, self.high)


class Imputer(BaseModel, frozen=True):
    start: tuple[float, ...]  # each variable's mean or commonest level
    equations: tuple[Equation, ...]
    needs_a_value: bool = False  # then a patient who lacks every predictor gets no risk

    @classmethod
    def learn(
        cls, values: np.ndarray, encoder: "Encoder", is_wanted: np.ndarray | bool = True
    ) -> Self:
        """By default an equation for every variable, since a new patient may lack any of them."""
        values = values[:: -(-len(values) // MAX_LEARNING_ROWS)]
        gaps = np.isnan(values)
        start = _typical(values, encoder)
        current = np.where(gaps, start, values)
        inputs = _inputs(current, encoder)
        known = np.flatnonzero(~gaps.all(axis=0) & is_wanted)

        def equation(j: int) -> Equation:
            observed = current[~gaps[:, j]] if gaps[:, j].any() else current[:MAX_ROWS_IF_WHOLE]
            is_level = bool(encoder.variables[j].levels)
            design = encoder.evaluate(observed, inputs[j])
            return _regress(design, observed[:, j], j, inputs[j], is_level)

        for _ in range(ROUNDS - 1):
            for j in known[gaps.any(axis=0)[known]].tolist():
                current[gaps[:, j], j] = equation(j).best_guess(current[gaps[:, j]], encoder)
        equations = tuple(map(equation, known.tolist()))
        return cls(start=tuple(start), equations=equations, needs_a_value=not encoder.features)

    def fill(self, values: np.ndarray, encoder: "Encoder") -> np.ndarray:
        """Each row is filled from its own values alone."""
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        current = np.where(gaps, self.start, values)
        needed = [equation for equation in self.equations if gaps[:, equation.variable].any()]
        for equation in needed * ROUNDS:
            rows = gaps[:, equation.variable]
            current[rows, equation.variable] = equation.best_guess(current[rows], encoder)
        return current


def draw(
    values: np.ndarray, event: np.ndarray, encoder: "Encoder", random: np.random.Generator
) -> np.ndarray:
    """One completed copy of `values`.

    Each equation is fitted to a Bayesian bootstrap of the observed rows, which carries the
    uncertainty of its weights. A level is then drawn by its probability, and a number from the
    observed values of patients with a similar prediction, so that it is always a possible one.
    """
    gaps = np.isnan(values)
    incomplete = np.flatnonzero(gaps.any(axis=0))
    inputs = _inputs(np.where(gaps, _typical(values, encoder), values), encoder)
    current = values.copy()
    for j in incomplete:
        current[gaps[:, j], j] = random.choice(values[~gaps[:, j], j], gaps[:, j].sum())
    for j in np.tile(incomplete, DRAW_ROUNDS if len(incomplete) > 1 else 1):
        design = np.column_stack([encoder.evaluate(current, inputs[j]), event])
        observed, absent, target = design[~gaps[:, j]], design[gaps[:, j]], values[~gaps[:, j], j]
        is_level, bootstrap = (
            bool(encoder.variables[j].levels),
            random.exponential(size=len(target)),
        )
        drawn = _regress(observed, target, j, inputs[j], is_level, bootstrap)
        scores = drawn.scores(absent)
        if is_level:
            below = softmax(scores, axis=1).cumsum(axis=1)[:, :-1] < random.random((len(absent), 1))
            current[gaps[:, j], j] = np.array(drawn.codes)[below.sum(axis=1)]
        else:
            fitted = _regress(observed, target, j, inputs[j], False).scores(observed)[:, 0]
            current[gaps[:, j], j] = target[_donors(fitted, scores[:, 0], random)]
    return current


def roughly(mean: float) -> float:
    """To four digits. An exact mean of whole numbers would tell how many patients had one."""
    return float(f"{mean:.4g}")


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """To a tenth or less of the span, so that a model need not hold any patient's extreme value."""
    if not high > low:
        return low, high
    step = 10.0 ** (np.floor(np.log10(high - low)) - 1)
    return float(f"{np.floor(low / step + 1e-9) * step:.12g}"), float(
        f"{np.ceil(high / step - 1e-9) * step:.12g}"
    )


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


def _typical(values: np.ndarray, encoder: "Encoder") -> np.ndarray:
    typical = np.zeros(values.shape[1])
    for j, variable in enumerate(encoder.scalars):
        seen = values[~np.isnan(values[:, j]), j]
        if len(seen):
            typical[j] = (
                np.bincount(seen.astype(int)).argmax() if variable.levels else roughly(seen.mean())
            )
    return typical


def _standardised(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean = design.mean(axis=0)
    scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    return (design - mean) / scale, mean, scale


def _inputs(values: np.ndarray, encoder: "Encoder") -> list[tuple[int, ...]]:
    """For each variable, the terms of other variables that correlate with it most."""
    terms = encoder.main_terms(range(encoder.n_scalars))
    owner = np.array([encoder.terms[term].factors[0].variable for term in terms])
    z = _standardised(encoder.evaluate(values, terms))[0]
    correlation = np.abs(z.T @ z / len(z)).round(12)
    inputs = []
    for j in range(encoder.n_scalars):
        others = np.flatnonzero(owner != j)
        strength = correlation[np.ix_(owner == j, others)].max(axis=0)
        best = np.sort(others[np.argsort(-strength, kind="stable")[:MAX_INPUTS]])
        inputs.append(tuple(terms[k] for k in best))
    return inputs


def _regress(
    design: np.ndarray,
    target: np.ndarray,
    variable: int,
    terms: tuple[int, ...],
    is_level: bool,
    row_weights: np.ndarray | None = None,
) -> Equation:
    """A lightly ridged regression of one variable on `design`: linear, or multinomial."""
    z, mean, scale = _standardised(design)
    w = np.ones(len(z)) if row_weights is None else row_weights
    codes = np.unique(target).astype(int) if is_level else np.array([], dtype=int)
    if not is_level:
        x = np.column_stack([np.ones(len(z)), z])
        ridge = np.diag([0.0] + [1.0] * len(scale))
        weights = np.linalg.solve((x.T * w) @ x + ridge, (x.T * w) @ target)[:, None]
        weights = weights if len(scale) else np.array([[roughly(weights.item())]])
    elif len(codes) == 1 or not len(scale):
        weights = np.zeros((1 + len(scale), len(codes)))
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
    low, high = rounded_outwards(target.min(), target.max())
    return Equation(
        variable=int(variable),
        terms=terms,
        weights=np.vstack([weights[0] - mean @ slopes, slopes]).tolist(),
        codes=tuple(codes.tolist()),
        low=low,
        high=high,
    )
