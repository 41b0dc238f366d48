"""Comparing models on the same held-out patients, by DeLong's paired test, allowing for refitting."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.modelling.learner import Row
from wardhouse.stats import discrimination, refitting

ALPHA = 0.05


def holm(p_values: np.ndarray) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests

    adjusted, is_defined = p_values.copy(), ~np.isnan(p_values)
    if is_defined.any():
        adjusted[is_defined] = multipletests(p_values[is_defined], method="holm")[1]
    return adjusted


def compare(evaluations: Sequence[Evaluation], headline: str) -> list[Row]:
    """Rows of `model_comparisons`, for each validation that all the models have."""
    rows = []
    for validation in evaluations[0].tested:
        # Each model's first scores may be of other patients.
        if validation != "prospective" and all(validation in e.tested for e in evaluations):
            pairs = [_pair(a, b, validation) for a, b in combinations(evaluations, 2)]
            adjusted = holm(np.array([pair["p_value"] for pair in pairs]))
            for pair, p_value in zip(pairs, adjusted, strict=True):
                better = pair["model_a" if pair["difference"] > 0 else "model_b"]
                rows.append(
                    pair
                    | {"validation": validation, "is_headline": validation == headline}
                    | {"adjusted_p_value": p_value}
                    | {"better_model": better if p_value < ALPHA else None}
                )
    return rows


def _pair(a: Evaluation, b: Evaluation, validation: str) -> Row:
    own, other = a.tested[validation].predictions, b.tested[validation].predictions
    event, person = a.tested[validation].event, a.tested[validation].person
    found = discrimination.auc_difference(
        event, own.risks[:, 0], other.risks[:, 0], own.fold, person
    ).widened(refitting.paired_widening(own.fold_scores, other.fold_scores))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = 0.0 if found.value == 0 else np.divide(found.value, found.std_error)
    lower, upper = found.interval(-1, 1)
    return {
        "model_a": a.name,
        "model_b": b.name,
        "difference": found.value,
        "ci_lower": lower,
        "ci_upper": upper,
        "z": z,
        "p_value": 2 * ndtr(-abs(z)),
    }
