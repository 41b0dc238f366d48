"""A smooth curve for each number, shrunk towards a line and then towards nothing.

Each predictor's line, and each number's bend, has a ridge penalty of its own. They are chosen to
maximise the marginal likelihood, as `mgcv` does with `select = TRUE`, but drawn towards the penalty that
suits all lines, or all bends. That keeps a study of many predictors from fitting the noise in some.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Variable
from wardhouse.learners.prediction.regressions import Lines
from wardhouse.learners.prediction.target import Learnt, Target
from wardhouse.learners.scores import Curve, Sum
from wardhouse.stats import clusters, solvers, sparse
from wardhouse.stats.sparse import Design

N_POINTS = 21
MAX_BENT = 60  # numbers. Of more, those that show the clearest bend get one
MAX_WAVES, MIN_WAVES, WAVES_IN_ALL = 6, 4, 240
SIZES = (1, 0.2, 0.3, 0.03, 0.015)  # expected, of the waves that turn once, twice and so on
PULL = (
    0.0005  # towards the common penalty, in parameters, for each pair of predictors that share it
)
FEW = 5  # so many predictors of a kind say nothing of its common penalty
BOWL = 0.6  # the expected size of a U, beside that of the first wave
MIN_SHARE = 0.2  # of patients, who must have a feature of a set for it to bend
RANK_SHARE = 0.57
NEGLIGIBLE = 0.01  # effective parameters
MAX_ROUNDS, UPDATES_PER_ROUND = 12, 6
N_SAMPLED = 5_000  # rows are in the order of a hash, so the first are a random sample


@dataclass(frozen=True)
class Bend:
    """Waves over a number's range, less whatever a line can do."""

    column: int  # of the lines
    x: np.ndarray
    waves: np.ndarray  # their values at `x`, a column each

    @classmethod
    def of(cls, column: int, values: np.ndarray, n_waves: int) -> "Bend":
        """They run partly by rank and partly by value, so that a skewed number's bulk and tail both get some."""
        distinct, counts = np.unique(values, return_counts=True)
        rank = counts.cumsum() - counts / 2
        place = sum(
            share * (axis - axis[0]) / (axis[-1] - axis[0])
            for share, axis in ((RANK_SHARE, rank), (1 - RANK_SHARE, distinct))
        )
        x = distinct
        if len(distinct) > N_POINTS:
            x = np.interp(np.linspace(0, 1, N_POINTS), place, distinct)
        along, turns = np.interp(x, distinct, place), np.arange(1, n_waves)
        waves = np.cos(np.pi * np.outer(along, turns)) * SIZES[: n_waves - 1]
        # Waves level off at both ends, where a U is steepest.
        waves = np.column_stack([waves, BOWL * (2 * along - 1) ** 2])
        line = (x - values.mean()) / values.std()
        on_patients = cls(column, x, np.column_stack([np.ones(len(x)), line, waves])).design(values)
        straight = np.linalg.lstsq(on_patients[:, :2], on_patients[:, 2:])[0]
        return cls(column, x, waves - straight[0] - np.outer(line, straight[1]))

    def design(self, values: np.ndarray) -> np.ndarray:
        position = np.interp(values, self.x, np.arange(len(self.x)))
        before = position.astype(int).clip(max=len(self.x) - 2)
        rises = np.diff(self.waves, axis=0).take(before, axis=0)
        return self.waves.take(before, axis=0) + (position - before)[:, None] * rises


@dataclass(frozen=True)
class Basis:
    lines: Lines
    bends: list[Bend]

    @classmethod
    def of(cls, target: Target) -> "Basis":
        lines, data = Lines.of(target), target.data
        variables = (data.encoder.terms[term].factors[0].variable for term in lines.terms)
        features = (data.encoder.variables[index].feature for index in variables)
        is_common = np.array(
            [not feature or feature.share >= MIN_SHARE for feature in features], dtype=bool
        )
        columns = np.flatnonzero(lines.is_number & is_common)
        values = data.matrix(lines.terms[columns].tolist()).clip(
            lines.low[columns], lines.high[columns]
        )
        x = dict(zip(columns.tolist(), values.T, strict=True))
        numbers = [column for column in x if len(np.unique(x[column][:N_SAMPLED])) > 2]
        n_waves = int(np.clip(WAVES_IN_ALL // max(1, len(numbers)), MIN_WAVES, MAX_WAVES))
        bends = [Bend.of(column, x[column][:N_SAMPLED], n_waves) for column in numbers]
        if len(bends) > MAX_BENT:
            z = lines.design(data)
            [straight] = solvers.ridge_path(z, target.likelihood, [z.shape[1]], 0.01)
            residual = target.likelihood.at(z @ straight.weights).residual
            clearness = [np.square(residual @ bend.design(x[bend.column])).sum() for bend in bends]
            bends = [bends[j] for j in np.sort(np.argsort(clearness, kind="stable")[-MAX_BENT:])]
        return cls(lines, bends)

    def design(self, data: Dataset) -> Design:
        x = data.matrix([self.lines.terms[bend.column] for bend in self.bends])
        waves = (bend.design(values) for bend, values in zip(self.bends, x.T, strict=True))
        return sparse.side_by_side(self.lines.design(data), *waves)

    def owners(self, data: Dataset) -> np.ndarray:
        """Each column's variable."""
        of_lines = [data.encoder.terms[term].factors[0].variable for term in self.lines.terms]
        return np.array(
            [*of_lines, *(of_lines[b.column] for b in self.bends for _ in b.waves.T)], int
        )

    def groups(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """For each column, which penalty it has; and for each penalty, its kind."""
        variables = self.owners(data)[: len(self.lines.terms)]
        distinct, of_lines = np.unique(variables, return_inverse=True)
        of_bends = [len(distinct) + n for n, bend in enumerate(self.bends) for _ in bend.waves.T]
        kinds = [_kind(data.encoder.variables[index]) for index in distinct]
        return np.concatenate([of_lines, of_bends]).astype(int), np.array(
            kinds + ["bend"] * len(self.bends)
        )

    def score(self, weights: np.ndarray) -> Sum:
        start, bent = len(self.lines.terms), {}
        for bend in self.bends:
            wave_weights, start = (
                weights[start : start + bend.waves.shape[1]],
                start + bend.waves.shape[1],
            )
            if wave_weights.any():
                bent[bend.column] = Curve(
                    term=0, x=bend.x.tolist(), y=(bend.waves @ wave_weights).tolist()
                )
        return self.lines.score(weights[: len(self.lines.terms)], bent)


def _kind(variable: Variable) -> str:
    if variable.feature:
        return f"of {variable.predictor}"
    return "levels" if variable.levels else "line"


def additive(target: Target) -> Learnt:
    basis, likelihood = Basis.of(target), target.likelihood
    if not len(basis.lines.terms):
        return Learnt(Sum(), n_parameters=0)
    z, (groups, kinds) = basis.design(target.data), basis.groups(target.data)
    weights, penalties = np.zeros(z.shape[1]), np.full(len(kinds), 10.0 + len(kinds))
    state = likelihood.at(z @ weights)
    # A person's several rows tell less than as many people would.
    n_alike = 1.0
    if target.data.clusters is not None:
        some = slice(N_SAMPLED)  # a person's rows stand together
        scores = sparse.dense(z[some]) * state.residual[some, None]
        n_alike = clusters.design_effect(scores, target.data.clusters[some])
    for number in range(2 * MAX_ROUNDS):
        information = state.information(z) / n_alike
        pull = information @ weights - state.residual @ z / n_alike
        for _ in range(UPDATES_PER_ROUND if number < MAX_ROUNDS else 1):
            used, covariance = penalties, _inverse(information + np.diag(penalties[groups]))
            best = covariance @ pull
            sizes = np.bincount(groups, 1 - used[groups] * covariance.diagonal()).clip(0)
            if number < MAX_ROUNDS:
                penalties = _updated(sizes, np.bincount(groups, best**2), kinds)
        step = best - weights
        weights, state = solvers.step_down(
            z, likelihood, weights, state, step, n_alike * used[groups]
        )
        if is_converged := step @ information @ step < 0.01:
            break
    weights[sizes[groups] < NEGLIGIBLE] = 0
    return Learnt(
        basis.score(weights), bool(is_converged), sizes.sum(), posterior=(basis.design, covariance)
    )


def _updated(sizes: np.ndarray, squares: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """MacKay's update: each penalty is its effective parameters over its squared weights."""
    kind = np.unique(kinds, return_inverse=True)[1]
    usual = np.bincount(kind, squares) / np.bincount(kind, sizes).clip(1e-12)
    pull = PULL * (np.bincount(kind) - FEW).clip(0) ** 2
    return ((sizes + pull[kind]) / (squares + (pull * usual)[kind]).clip(1e-12)).clip(0.05, 1e9)


def _inverse(matrix: np.ndarray) -> np.ndarray:
    lower = dpotri(dpotrf(matrix, lower=1)[0], lower=1)[0]
    return lower + np.tril(lower, -1).T
