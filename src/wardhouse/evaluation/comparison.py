"""Comparing models on the same held-out patients, by paired tests that allow for refitting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np
from scipy.special import ndtr

from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.stats import calibration, discrimination, refitting
from wardhouse.stats.discrimination import Estimate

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
    return {"model_a": a.name, "model_b": b.name} | _test(
        ranking_difference(a.tested[validation], b.tested[validation])
    )


def ranking_difference(a: Tested, b: Tested) -> Estimate:
    """A's AUC or concordance less B's, within A's folds."""
    own, other = a.predictions, b.predictions
    shared = a.event, own.ranking_risk, other.ranking_risk, own.fold, a.person
    if a.horizons:
        found = discrimination.concordance_difference(a.labelled.follow_up[own.rows], *shared)
    else:
        found = discrimination.auc_difference(*shared)
    if other.fold_scores is None:
        return found.widened(refitting.widening(own.fold_scores))
    return found.widened(refitting.paired_widening(own.fold_scores, other.fold_scores))


def challenge(challenger: Tested, served: Predictions, horizons: tuple[int, ...]) -> Iterator[Row]:
    """Rows of `challengers`: one of tonight's models against a version, on patients that neither saw."""
    rows = challenger.predictions.rows
    ours = challenger.take(np.isin(rows, served.rows))
    if not len(ours.event) or bool(horizons) != bool(ours.horizons):
        return
    risks = served.risks[np.searchsorted(served.rows, ours.predictions.rows)]
    predictions = replace(ours.predictions, risks=risks, fold_scores=None)
    theirs = Tested(predictions, ours.labelled, horizons)

    def row(metric: str, own: float, other: float, gap: Estimate, sign: int) -> Row:
        found = _test(gap)
        del found["z"]
        is_better = bool(sign * gap.value > 0) if found["p_value"] < ALPHA else None
        about = {
            "metric": metric,
            "estimate": own,
            "served_estimate": other,
            "is_better": is_better,
        }
        return ours.counts() | about | found

    gap = ranking_difference(ours, theirs)
    yield row(ours.ranking_name.lower(), ours.ranking.value, theirs.ranking.value, gap, 1)
    for a, b in product(ours.outcomes, theirs.outcomes):
        if a.horizon == b.horizon and a.has_enough_events:
            (seen, own, weight), other = a.known(), b.known()[1]
            gap = calibration.mean_of(
                (seen - own) ** 2 - (seen - other) ** 2, weight, a.known_people
            )
            briers = (calibration.brier(*at.known()).value for at in (a, b))
            found = row("brier", next(briers), next(briers), gap, -1)
            yield found | {"horizon_days": a.horizon, "n_events": a.n_events}


def _test(found: Estimate) -> Row:
    with np.errstate(divide="ignore", invalid="ignore"):
        z = 0.0 if found.value == 0 else np.divide(found.value, found.std_error)
    lower, upper = found.interval(-1, 1)
    return {
        "difference": found.value,
        "ci_lower": lower,
        "ci_upper": upper,
        "z": z,
        "p_value": 2 * ndtr(-abs(z)),
    }
