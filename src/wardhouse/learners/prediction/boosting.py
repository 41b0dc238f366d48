"""Shallow boosted trees, stopped when held-out patients gain no more. XGBoost grows them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import xgboost

from wardhouse.learners.prediction.target import InnerFold, Learnt, Target
from wardhouse.learners.scores import Sum, Trees, for_trees
from wardhouse.stats.likelihoods import Likelihood, State

MAX_TREES, PATIENCE = 1_000, 25
SHARE_OF_COLUMNS, MIN_COLUMNS = 0.2, 3  # that a split chooses among
SETTINGS = {
    "max_depth": 3,
    "eta": 0.08,
    "min_child_weight": 3,
    "reg_lambda": 10,
    "subsample": 0.7,
    "max_bin": 64,
    "base_score": 0,
    "disable_default_eval_metric": True,
    "nthread": 1,
}


def boosted(target: Target) -> Learnt:
    terms = target.data.encoder.main_terms()
    x = for_trees(target.data, terms)
    share = max(SHARE_OF_COLUMNS, min(1, MIN_COLUMNS / len(terms)))
    settings = SETTINGS | {
        "colsample_bynode": share,
        "seed": target.seed,
        "seed_per_iteration": True,
    }

    def held_out_losses(fold: InnerFold) -> Iterator[float]:
        learn, test = (
            xgboost.DMatrix(x[rows], nthread=1) for rows in (~fold.is_held, fold.is_held)
        )
        booster = xgboost.Booster(settings, [learn, test])
        for state in _grow(booster, learn, fold.learn):
            score = booster.predict(test, output_margin=True).astype(float)
            yield fold.test.losses(score, state.baselines).mean()

    losses: list[float] = []
    for of_folds in zip(*map(held_out_losses, target.inner_folds()), strict=True):
        losses.append(float(np.mean(of_folds)))
        if len(losses) - np.argmin(losses) > PATIENCE:
            break
    n_trees = int(np.argmin(losses or [0]))
    patients = xgboost.DMatrix(x, nthread=1)
    booster = xgboost.Booster(settings, [patients])
    for _ in islice(_grow(booster, patients, target.likelihood), n_trees + 1):
        pass
    used = sorted(int(name[1:]) for name in booster.get_fscore())
    if not used:
        return Learnt(Sum())
    return Learnt(Trees(inputs=terms, used=used, booster=booster.save_raw("json").decode()))


def _grow(
    booster: xgboost.Booster, patients: xgboost.DMatrix, likelihood: Likelihood
) -> Iterator[State]:
    """The state without a tree, and then after each."""
    for number in range(MAX_TREES + 1):
        state = likelihood.at(booster.predict(patients, output_margin=True).astype(float))
        yield state
        booster.boost(patients, number, grad=state.residual, hess=state.weight)
