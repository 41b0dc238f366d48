"""Which few predictors to keep.

They are those that best reproduce a model of all the predictors. That model has been shrunk, so
this follows far less noise than choosing by the outcome would.
"""

from dataclasses import dataclass, replace

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.learners.prediction.additive import Basis
from wardhouse.learners.prediction.blend import can_be_additive
from wardhouse.learners.prediction.regressions import Lines
from wardhouse.learners.prediction.target import Target
from wardhouse.learners.scores import Sum
from wardhouse.stats import sparse
from wardhouse.stats.projection import Projection, slope

MAX_CANDIDATES = 400  # terms. Of more, those that go most with the full model
N_SAMPLED = 20_000  # rows are in the order of a hash, so the first are a random sample


@dataclass(frozen=True)
class Shortlist:
    full: Sum  # a model of all the predictors
    target: Target  # without any imputation from other predictors, and with a `guide`
    variables: list[int]  # in the order that they were added
    scores: list[Sum]  # of the first, of the first two, and so on

    @classmethod
    def of(cls, whole: Target, length: int) -> "Shortlist":
        steady = whole.learnt("additive" if can_be_additive(whole) else "ridge")
        full = steady.score
        assert isinstance(full, Sum)
        # The lasso is the better guide where few predictors matter. It has no bends, so those count twice.
        guide = (
            whole.scores(whole.learnt("lasso")) + whole.scores(steady) + _bends(full, whole.data)
        ) / 2
        target = replace(whole, data=whole.data.simply_filled(), by_family={}, guide=guide)
        basis = Basis.of(replace(target, variables=_candidates(target)))
        owners, variables, scores = basis.owners(target.data), list[int](), list[Sum]()
        left = {
            variable: np.flatnonzero(owners == variable) for variable in np.unique(owners).tolist()
        }
        projection = project(target, sparse.dense(basis.design(target.data.take(slice(N_SAMPLED)))))
        while left and len(variables) < length:
            variables.append(
                max(left, key=lambda variable: round(projection.gain(left[variable]), 9))
            )
            projection.add(left.pop(variables[-1]))
            scores.append(basis.score(projection.weights()))
        return cls(full, target, variables, scores)


def _bends(score: Sum, data: Dataset) -> np.ndarray:
    """What its curves add to straight lines."""
    added = np.zeros(len(data))
    for curve in score.curves:
        x = data.matrix([curve.term])[:, 0].clip(curve.x[0], curve.x[-1])
        y = np.interp(x, curve.x, curve.y)
        added += y - slope(x, y, np.ones(len(x))) * x
    return added - added.mean()


def project(target: Target, design: np.ndarray) -> Projection:
    """Of the full model, on a design of the first rows."""
    assert target.guide is not None
    return Projection(design, target.guide[: len(design)], target.guide_weight[: len(design)])


def _candidates(target: Target) -> tuple[int, ...] | None:
    if len(target.terms) <= MAX_CANDIDATES:
        return None
    assert target.guide is not None
    lines, weight = Lines.of(target), target.guide_weight
    z, guide = lines.design(target.data), target.guide - np.average(target.guide, weights=weight)
    spread = weight @ (z * z) - (weight @ z) ** 2 / weight.sum()
    strength = ((weight * guide) @ z) ** 2 / (spread + 1)
    strongest = lines.terms[np.argsort(-strength.round(9), kind="stable")[:MAX_CANDIDATES]]
    return tuple(target.data.encoder.variables_in(strongest))
