"""Shallow boosted trees, stopped when held-out patients gain no more. XGBoost grows them.

The model is the mean of the inner folds' own, which is steadier than one more fit would be.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import xgboost

from wardhouse.learners.prediction.target import InnerFold, Learnt, Step, Target
from wardhouse.learners.scores import Sum, Trees, for_trees

MAX_TREES, PATIENCE = 500, 15
DEPTH, DEEPER_FROM = 3, 400  # events, from which trees have one more level
# What still gains after many trees is a strong signal, and can be learnt in longer steps.
RATE, MAX_RATE, TREES_PER_RATE = 0.1, 0.3, 50
SHARE_OF_COLUMNS, MIN_COLUMNS = 0.2, 3  # that a split chooses among
SETTINGS = {
    "min_child_weight": 3,
    "reg_lambda": 10,
    "subsample": 0.7,
    "max_bin": 64,
    "base_score": 0,
    "disable_default_eval_metric": True,
    "seed_per_iteration": True,
    "nthread": 1,
}


def boosted(target: Target) -> Learnt:
    terms, folds = target.terms, target.inner_folds
    if not (folds and terms):
        return Learnt(Sum())
    patients = xgboost.DMatrix(for_trees(target.data, terms), nthread=1)
    share = max(SHARE_OF_COLUMNS, min(1, MIN_COLUMNS / len(terms)))
    depth = DEPTH + (target.n_telling() >= DEEPER_FROM)

    def new_booster(n_folds: int) -> xgboost.Booster:
        settings = {
            "max_depth": depth,
            "colsample_bynode": share,
            "seed": target.seed,
            "num_target": n_folds,
        }
        return xgboost.Booster(SETTINGS | settings, [patients])

    booster = new_booster(len(folds))
    _, n_trees, held_out = target.tune(_grow(booster, patients, folds), patience=PATIENCE)
    if not n_trees:
        return Learnt(Sum())
    if len(folds) == 1:  # which left a fifth of the patients out
        everyone = InnerFold(np.zeros(len(target.data), bool), target.likelihood, target.likelihood)
        booster = new_booster(1)
        for _ in islice(_grow(booster, patients, [everyone]), n_trees + 1):
            pass
    return Learnt(_mean(booster[:n_trees], terms), held_out=held_out)


def _grow(
    booster: xgboost.Booster, patients: xgboost.DMatrix, folds: Sequence[InnerFold]
) -> Iterator[Sequence[Step]]:
    """Without a tree, and then after each. Every fold is one of the booster's outputs, in which its
    held-out patients weigh nothing, so that one call grows a tree for them all."""
    residuals, weights = np.zeros((2, patients.num_row(), len(folds)), np.float32)
    rows = [(np.flatnonzero(~fold.is_held), np.flatnonzero(fold.is_held)) for fold in folds]
    for number in range(MAX_TREES + 1):
        scores = booster.predict(patients, output_margin=True, validate_features=False)
        scores, steps = scores.reshape(residuals.shape).T.astype(float, order="C"), []
        for k, (fold, (learnt, held)) in enumerate(zip(folds, rows, strict=True)):
            state = fold.learn.at(scores[k].take(learnt))
            residuals[learnt, k], weights[learnt, k] = state.residual, state.weight
            steps.append((scores[k].take(held), state.baselines))
        yield steps
        if not number % TREES_PER_RATE:
            booster.set_param({"eta": min(MAX_RATE, RATE * (1 + number / TREES_PER_RATE / 2))})
        booster.boost(patients, number, grad=residuals, hess=weights)


def _mean(booster: xgboost.Booster, terms: list[int]) -> Sum | Trees:
    """The same trees with one output, each leaf divided by the number of outputs."""
    definition = json.loads(booster.save_raw("json"))
    learner = definition["learner"]
    forest, shape = learner["gradient_booster"]["model"], learner["learner_model_param"]
    n_outputs, used = int(shape["num_target"]), set()
    for tree in forest["trees"]:
        for node, child in enumerate(tree["left_children"]):
            if child < 0:  # a leaf keeps its value where a split keeps its condition
                tree["split_conditions"][node] /= n_outputs
            else:
                used.add(tree["split_indices"][node])
    if not used:
        return Sum()
    n_trees = len(forest["trees"])
    forest |= {"tree_info": [0] * n_trees, "iteration_indptr": list(range(n_trees + 1))}
    shape |= {"num_target": "1", "base_score": "[0E0]"}
    text = json.dumps(definition, separators=(",", ":"))
    return Trees(inputs=terms, used=sorted(used), booster=text)
