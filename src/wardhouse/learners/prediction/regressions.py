"""Ridge and lasso: a straight line for each term, under the penalty that held-out patients favour."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.prediction.target import InnerFold, Learnt, Target
from wardhouse.learners.scores import Curve, Sum
from wardhouse.modelling.learner import Row
from wardhouse.stats import solvers
from wardhouse.stats.likelihoods import Likelihood
from wardhouse.stats.solvers import Solution

CLIP = 0.01  # of patients at each end of a number count as at its limit
RIDGE_STEP, LASSO_STEP, MAX_PENALTIES = 0.55, 0.8, 32
PATIENCE = 3  # penalties past the best
INNER_TOLERANCE = 0.01
Path = Callable[[np.ndarray, Likelihood, Iterable[float], float], Iterator[Solution]]


@dataclass(frozen=True)
class Lines:
    """The terms that vary among the training patients: each within its limits, centred and scaled."""

    terms: np.ndarray
    is_number: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "Lines":
        terms = np.array(data.encoder.main_terms())
        x = data.matrix(terms.tolist())
        low, high = x.min(axis=0), x.max(axis=0)
        is_number = np.array([data.encoder.terms[term].factors[0].level is None for term in terms])
        for column in np.flatnonzero(is_number):
            ends = np.quantile(x[:, column], [CLIP, 1 - CLIP])
            # A count that is nearly always 0 has little else.
            low[column], high[column] = ends if ends[0] < ends[1] else (low[column], high[column])
        x, varies = x.clip(low, high), low < high
        # Scaled by its own spread, a rare level would be penalised least, where least is known.
        scale = np.where(is_number, x.std(axis=0), 0.5)
        return cls(*(own[varies] for own in (terms, is_number, low, high, x.mean(axis=0), scale)))

    def design(self, data: Dataset) -> np.ndarray:
        z = data.matrix(self.terms.tolist()).clip(self.low, self.high)
        z -= self.mean
        z /= self.scale
        return z

    def score(self, weights: np.ndarray, bent: dict[int, Curve] | None = None) -> Sum:
        """`bent` has a curve to add to the line of some columns."""
        slopes, curves = weights / self.scale, []
        for column in np.flatnonzero(self.is_number).tolist():
            bend = (bent or {}).get(column)
            if bend or slopes[column]:
                x = np.array(bend.x if bend else (self.low[column], self.high[column]))
                y = slopes[column] * (x - self.mean[column]) + (bend.y if bend else 0)
                curves.append(Curve(term=self.terms[column], x=x.tolist(), y=y.tolist()))
        is_used = ~self.is_number & (slopes != 0)
        return Sum(
            constant=-slopes[is_used] @ self.mean[is_used],
            lines=self.terms[is_used].tolist(),
            weights=slopes[is_used].tolist(),
            curves=tuple(curves),
        )


def ridge(target: Target) -> Learnt:
    def penalties(z: np.ndarray) -> np.ndarray:
        information = target.likelihood.at(np.zeros(len(z))).weight.sum()
        return 30 * information * RIDGE_STEP ** np.arange(MAX_PENALTIES)

    return _tuned(target, solvers.ridge_path, penalties)


def lasso(target: Target) -> Learnt:
    def penalties(z: np.ndarray) -> np.ndarray:
        return solvers.largest_penalty(z, target.likelihood) * LASSO_STEP ** np.arange(
            MAX_PENALTIES
        )

    return _tuned(target, solvers.lasso_path, penalties)


def _tuned(target: Target, path: Path, penalties_for: Callable[[np.ndarray], np.ndarray]) -> Learnt:
    lines = Lines.of(target.data)
    if not len(lines.terms):
        return Learnt(Sum(), n_parameters=0)
    z = lines.design(target.data)
    penalties = penalties_for(z)

    def held_out_losses(fold: InnerFold) -> Iterator[float]:
        learn, test = (z.T.compress(rows, axis=1).T for rows in (~fold.is_held, fold.is_held))
        for solution in path(learn, fold.learn, penalties, INNER_TOLERANCE):
            yield fold.test.losses(test @ solution.weights, solution.baselines).mean()

    # The folds come down the penalties together, and stop once the loss has clearly turned.
    losses: list[float] = []
    for of_folds in zip(*map(held_out_losses, target.inner_folds()), strict=True):
        losses.append(float(np.mean(of_folds)))
        if len(losses) - _least(losses) > PATIENCE and len(losses) > 2 * PATIENCE:
            break
    chosen = _least(losses or [0])
    # The lasso comes down to it in a few long steps, and the ridge starts there.
    way_down = penalties[chosen::-3][::-1] if path is solvers.lasso_path else penalties[[chosen]]
    *_, found = path(z, target.likelihood, way_down, 1e-4)
    rows: list[Row] = [
        {
            "step": step + 1,
            "penalty": penalties[step] / len(z),
            "held_out_loss": loss,
            "is_chosen": step == chosen,
        }
        for step, loss in enumerate(losses)
    ]
    return Learnt(
        lines.score(found.weights), found.is_converged, int(np.count_nonzero(found.weights)), rows
    )


def _least(losses: list[float]) -> int:
    """The first, of those that differ only by rounding."""
    return int(np.argmax(np.array(losses) <= min(losses) + 1e-7))
