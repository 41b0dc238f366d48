"""How much a cross-validated figure varies because its folds' models do.

The folds share most of their training rows, so their errors move together, and an interval that
takes the risks as given is too narrow. When a model is all noise, the true variance is twice that.
`scores` has a row for each fold's model, with the log-odds that it gives the same patients.
"""

import numpy as np


def noise_share(scores: np.ndarray, *, is_by_choices: bool = False) -> float:
    """The share of the scores' variance that is error of estimation, by the jackknife.

    A choice of predictors or cuts moves by jumps, whose variance goes with the root of the rows that change.
    """
    inflation = (len(scores) - 1) ** (0.5 if is_by_choices else 1)
    centred = scores - scores.mean(axis=1, keepdims=True)
    noise, whole = inflation * centred.var(axis=0).mean(), centred.mean(axis=0).var()
    return float(noise / whole) if noise < whole else 1.0


def widening(scores: np.ndarray | None) -> float:
    """What to multiply the standard error of an AUC or concordance by."""
    return 1.0 if scores is None else float(np.sqrt(1 + noise_share(scores)))


def paired_widening(a: np.ndarray | None, b: np.ndarray | None) -> float:
    """The same for a difference between two models. Ranks ignore the scale of each."""
    if a is None or b is None:
        return 1.0
    a, b = (scores / (scores.mean(axis=0).std() or 1) for scores in (a, b))
    return widening(a - b)
