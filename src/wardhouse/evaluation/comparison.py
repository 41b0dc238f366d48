"""Comparing models on the same held-out patients, by paired tests that allow for refitting."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import ndtr

from wardhouse.data.cohort import Cohort
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import AtHorizon, Tested
from wardhouse.modelling.learner import Predictions, Row
from wardhouse.stats import calibration, refitting
from wardhouse.stats.discrimination import UNDEFINED, Estimate, Pairs

ALPHA = 0.05


def holm(p_values: np.ndarray) -> np.ndarray:
    # statsmodels' own collects all of Python's garbage at each call, which in dbt takes longer than a fit.
    order = np.argsort(p_values)[: (~np.isnan(p_values)).sum()]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(
        max=1
    )
    return adjusted


def compare(cohort: Cohort, pairs: Iterable[tuple[Evaluation, Evaluation]]) -> list[Row]:
    """Rows of `model_comparisons`. The p-values of each validation are corrected together."""
    rows: list[Row] = [
        {
            "model_a": a.name,
            "model_b": b.name,
            "validation": name,
            "is_headline": name in (cohort.headline, "external"),
        }
        | _pair(cohort, *on_same_patients(*tested))
        for a, b in pairs
        for name, tested in _validations(a, b).items()
    ]
    for validation in {row["validation"] for row in rows}:
        own = [row for row in rows if row["validation"] == validation]
        for row, p_value in zip(own, holm(np.array([row["p_value"] for row in own])), strict=True):
            better = row["model_a" if row["difference"] > 0 else "model_b"]
            row |= {
                "adjusted_p_value": p_value,
                "better_model": better if p_value < ALPHA else None,
            }
    return [row | {"conclusion": _conclusion(row)} for row in rows]


def _validations(a: Evaluation, b: Evaluation) -> dict[str, tuple[Tested, Tested]]:
    """Those that both have. An existing score, which saw nobody, also stands beside any held-out one."""
    found = {}
    for name in dict.fromkeys([*a.tested, *b.tested]):
        stand_in = "external" if name in ("cross_validation", "later") else name
        ours, theirs = (own.tested.get(name) or own.tested.get(stand_in) for own in (a, b))
        if (
            ours and theirs and name != "prospective"
        ):  # each model's first scores may be of other patients
            found[name] = ours, theirs
    return found


def on_same_patients(a: Tested, b: Tested) -> tuple[Tested, Tested]:
    """Those that both have, in the folds of either. If only one is timed, both are ranked by time."""
    own, other = a.predictions, b.predictions
    if not (np.array_equal(own.rows, other.rows) and (own.fold is None) == (other.fold is None)):
        _, in_a, in_b = np.intersect1d(own.rows, other.rows, return_indices=True)
        a, b = a.take(in_a), b.take(in_b)
        fold = b.predictions.fold if own.fold is None else a.predictions.fold
        a, b = (
            replace(
                tested,
                predictions=replace(tested.predictions, fold=fold, allowance=whole.allowance),
            )
            for tested, whole in ((a, own), (b, other))
        )
    return a, b


def _pairs(a: Tested, b: Tested) -> list[Pairs]:
    days = a.labelled.follow_up[a.predictions.rows] if a.horizons or b.horizons else None
    return [
        own.pairs
        if own.horizons or days is None
        else Pairs.of(own.event, own.predictions.ranking_risk, own.predictions.fold, days)
        for own in (a, b)
    ]


def ranking_difference(a: Tested, b: Tested) -> Estimate:
    """A's AUC or concordance less B's, before any allowance. They have the same patients and folds."""
    ours, theirs = _pairs(a, b)
    scores = [own.predictions.fold_scores for own in (a, b)]
    widening = refitting.widening(scores[0] if scores[1] is None else scores[1])
    if scores[0] is not None and scores[1] is not None and scores[0].shape == scores[1].shape:
        widening = refitting.paired_widening(*scores)
    return ours.less(theirs).estimate(a.person).widened(widening)


def shared_horizons(a: Tested, b: Tested) -> list[tuple[AtHorizon, AtHorizon]]:
    """Where both give a risk of the same thing."""
    pairs = product(a.risk_outcomes, b.risk_outcomes)
    return [
        (own, other) for own, other in pairs if own.horizon == other.horizon and own.weight.any()
    ]


def _pair(cohort: Cohort, a: Tested, b: Tested) -> Row:
    allowances = [own.predictions.allowance for own in (a, b)]
    values = [
        pairs.estimate().value - own for pairs, own in zip(_pairs(a, b), allowances, strict=True)
    ]
    gap = replace(ranking_difference(a, b), value=values[0] - values[1])
    row = a.counts() | _test(gap) | {"metric": "concordance" if a.horizons or b.horizons else "auc"}
    row |= {"estimate_a": values[0], "estimate_b": values[1]}
    if shared := shared_horizons(a, b):
        own, other = max(shared, key=lambda pair: pair[0].n_rarer)
        threshold = own.threshold(cohort.study.threshold) if own.horizon else cohort.threshold
        row |= {"horizon_days": own.horizon, "threshold": threshold}
        gaps = {
            "brier": _brier_difference(own, other),
            "net_benefit": _benefit_difference(own, other, threshold),
        }
        for name, found in gaps.items():
            ends = zip((f"{name}_lower", f"{name}_upper"), found.interval(), strict=True)
            row |= {f"{name}_difference": found.value, **dict(ends)}
    return row


def _brier_difference(a: AtHorizon, b: AtHorizon) -> Estimate:
    (seen, own, weight), other = a.known(), b.known()[1]
    return calibration.mean_of((seen - own) ** 2 - (seen - other) ** 2, weight, a.known_people)


def _benefit_difference(a: AtHorizon, b: AtHorizon, threshold: float) -> Estimate:
    if not 0 < threshold < 1:
        return UNDEFINED
    seen, _, weight = a.known()
    own, other = (1 * (at.known()[1] >= threshold - 1e-12) for at in (a, b))
    worth = seen - (1 - seen) * threshold / (1 - threshold)
    return calibration.mean_of((own - other) * worth, weight, a.known_people)


def _conclusion(row: Row) -> str:
    """By its own interval, which is right for a pair that was named beforehand."""
    a, b, lower, upper = (row[key] for key in ("model_a", "model_b", "ci_lower", "ci_upper"))
    if np.isnan(lower):
        return f"Too few patients have both {a} and {b} to compare them."
    how = (
        "better than"
        if lower > 0
        else "worse than"
        if upper < 0
        else "neither clearly better nor worse than"
    )
    return (
        f"{a} ranks patients {how} {b}: {'AUC' if row['metric'] == 'auc' else row['metric']} "
        f"{row['estimate_a']:.3f} against {row['estimate_b']:.3f}, a difference of {row['difference']:.3f} "
        f"(95% interval {lower:.3f} to {upper:.3f})."
    )


def challenge(challenger: Tested, served: Predictions, horizons: tuple[int, ...]) -> Iterator[Row]:
    """Rows of `challengers`: one of tonight's models against a version, on patients that neither saw."""
    rows = challenger.predictions.rows
    ours = challenger.take(np.isin(rows, served.rows))
    if not len(ours.event) or bool(horizons) != bool(ours.horizons):
        return
    risks = served.risks[np.searchsorted(served.rows, ours.predictions.rows)]
    predictions = replace(
        ours.predictions, risks=risks, fold_scores=None, are_points=served.are_points
    )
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
    for a, b in shared_horizons(ours, theirs):
        if a.has_enough_events:
            gap = _brier_difference(a, b)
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
