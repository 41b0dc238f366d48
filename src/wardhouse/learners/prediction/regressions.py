"""Ridge and lasso: a straight line for each term, under the penalty that held-out patients favour."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.prediction.target import InnerFold, Learnt, Step, Target
from wardhouse.learners.scores import Curve, Sum
from wardhouse.modelling.learner import Row
from wardhouse.stats import solvers, sparse
from wardhouse.stats.likelihoods import Likelihood
from wardhouse.stats.solvers import Solution
from wardhouse.stats.sparse import Design

CLIP = 0.01  # of patients at each end of a number count as at its limit
RIDGE_STEP, LASSO_STEP, MAX_PENALTIES = 0.55, 0.8, 32
PATIENCE = 3  # penalties past the best
INNER_TOLERANCE = 0.01
Path = Callable[[Design, Likelihood, Iterable[float], float], Iterator[Solution]]


@dataclass(frozen=True)
class Lines:
    """The terms that vary among the training patients: each within its limits, and scaled. They are
    centred too, unless some are of sets and must stay sparse."""

    terms: np.ndarray
    is_number: np.ndarray
    is_scalar: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, target: Target) -> "Lines":
        if (key := ("lines", *target.terms)) not in target.data.memo:
            target.data.memo[key] = cls._of(target.data, np.array(target.terms, dtype=int))
        return target.data.memo[key]

    @classmethod
    def _of(cls, data: Dataset, terms: np.ndarray) -> "Lines":
        is_number = np.array(
            [data.encoder.terms[term].factors[0].level is None for term in terms], bool
        )
        is_scalar = terms < data.encoder.sets.first_term
        low, high, mean, scale = _of_scalars(data, terms[is_scalar], is_number[is_scalar])
        if not is_scalar.all():
            of_sets = _of_sets(data, terms[~is_scalar], is_number[~is_scalar])
            low, high, scale = np.hstack([[low, high, scale], of_sets])
            mean = np.zeros(len(terms))
        varies = (low < high) & (scale > 0)
        return cls(
            *(array[varies] for array in (terms, is_number, is_scalar, low, high, mean, scale))
        )

    def design(self, data: Dataset) -> Design:
        z = sparse.clipped(data.compact(self.terms.tolist()), self.low, self.high)
        if isinstance(z, np.ndarray):
            z -= self.mean
            z /= self.scale
            return z
        z.eliminate_zeros()
        z.data /= self.scale[z.indices]
        return sparse.dense(z) if z.nnz > sparse.DENSE_ABOVE * np.prod(z.shape) else z

    def score(self, weights: np.ndarray, bent: dict[int, Curve] | None = None) -> Sum:
        """`bent` has a curve to add to the line of some columns."""
        slopes, bent, curves = weights / self.scale, bent or {}, []
        is_curve = self.is_number & self.is_scalar & (slopes != 0)
        is_curve[list(bent)] = True
        for column in np.flatnonzero(is_curve).tolist():
            bend = bent.get(column)
            x = np.array(bend.x if bend else (self.low[column], self.high[column]))
            y = slopes[column] * (x - self.mean[column]) + (bend.y if bend else 0)
            curves.append(Curve(term=self.terms[column], x=x.tolist(), y=y.tolist()))
        is_line = ~is_curve & (slopes != 0)
        limits = np.column_stack([self.low, self.high])[is_line]
        return Sum(
            constant=-slopes[is_line] @ self.mean[is_line],
            lines=self.terms[is_line].tolist(),
            weights=slopes[is_line].tolist(),
            limits=() if self.is_scalar.all() else limits.tolist(),
            curves=tuple(curves),
        )


def _of_scalars(data: Dataset, terms: np.ndarray, is_number: np.ndarray) -> list[np.ndarray]:
    """Their limits, means and scales."""
    x = data.matrix(terms.tolist())
    low, high = x.min(axis=0), x.max(axis=0)
    for column in np.flatnonzero(is_number):
        ends = np.quantile(x[:, column], [CLIP, 1 - CLIP])
        # A count that is nearly always 0 has little else.
        low[column], high[column] = ends if ends[0] < ends[1] else (low[column], high[column])
    x = x.clip(low, high)
    # Scaled by its own spread, a rare level would be penalised least, where least is known.
    return [low, high, x.mean(axis=0), np.where(is_number, x.std(axis=0), 0.5)]


def _of_sets(data: Dataset, terms: np.ndarray, is_number: np.ndarray) -> list[np.ndarray]:
    """Their limits and scales, which likewise go by the patients who have each."""
    assert data.members is not None
    sets, features = data.encoder.sets, (variable.feature for variable in data.encoder.features)
    usual = np.array([feature.usual for feature in features if feature])[sets.columns]
    low = np.where(is_number, usual[:, 0] - sets.centre, 0).clip(max=0)
    high = np.where(is_number, usual[:, 1] - sets.centre, 1).clip(min=0)
    x = sets.evaluate(data.members, terms)
    sparse.clipped(x, low, high)
    n_holders = np.bincount(x.indices, minlength=len(terms)).clip(1)
    size = np.sqrt(np.bincount(x.indices, np.square(x.data, out=x.data), len(terms)) / n_holders)
    return [low, high, np.where(is_number & sets.is_measure[sets.columns], size, size / 2)]


def ridge(target: Target) -> Learnt:
    def penalties(z: Design) -> np.ndarray:
        information = target.likelihood.at(np.zeros(z.shape[0])).weight.sum()
        return 30 * information * RIDGE_STEP ** np.arange(MAX_PENALTIES)

    return _tuned(target, solvers.ridge_path, penalties)


def lasso(target: Target) -> Learnt:
    def penalties(z: Design) -> np.ndarray:
        return solvers.largest_penalty(z, target.likelihood) * LASSO_STEP ** np.arange(
            MAX_PENALTIES
        )

    return _tuned(target, solvers.lasso_path, penalties)


def _tuned(target: Target, path: Path, penalties_for: Callable[[Design], np.ndarray]) -> Learnt:
    lines = Lines.of(target)
    if not len(lines.terms):
        return Learnt(Sum(), n_parameters=0)
    z = lines.design(target.data)
    penalties = penalties_for(z)

    def steps(fold: InnerFold) -> Iterator[Step]:
        learn, test = (sparse.rows_of(z, rows) for rows in (~fold.is_held, fold.is_held))
        for solution in path(learn, fold.learn, penalties, INNER_TOLERANCE):
            yield test @ solution.weights, solution.baselines

    together = zip(*map(steps, target.inner_folds), strict=True)
    losses, chosen, held_out = target.tune(together, patience=PATIENCE, fewest=2 * PATIENCE)
    # The lasso comes down to it in a few long steps, and the ridge starts there.
    way_down = penalties[chosen::-3][::-1] if path is solvers.lasso_path else penalties[[chosen]]
    *_, solution = path(z, target.likelihood, way_down, 1e-4)
    rows: list[Row] = [
        {
            "step": step + 1,
            "penalty": penalties[step] / z.shape[0],
            "held_out_loss": loss,
            "is_chosen": step == chosen,
        }
        for step, loss in enumerate(losses)
    ]
    return Learnt(
        lines.score(solution.weights),
        solution.is_converged,
        int(np.count_nonzero(solution.weights)),
        rows,
        held_out,
    )
