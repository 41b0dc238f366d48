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
        family = [row for row in rows if row["validation"] == validation]
        for row, p_value in zip(
            family, holm(np.array([row["p_value"] for row in family])), strict=True
        ):
            better = row["model_a" if row["difference"] > 0 else "model_b"]
            row |= {
                "adjusted_p_value": p_value,
                "better_model": better if p_value < ALPHA else None,
            }
    return [row | {"conclusion": _conclusion(row)} for row in rows]


def _validations(a: Evaluation, b: Evaluation) -> dict[str, tuple[Tested, Tested]]:
    """Those that both have. An existing score, which saw nobody, also stands beside any held-out one."""
    shared = {}
    for name in dict.fromkeys([*a.tested, *b.tested]):
        stand_in = "external" if name in ("cross_validation", "later") else name
        ours, theirs = (
            evaluation.tested.get(name) or evaluation.tested.get(stand_in) for evaluation in (a, b)
        )
        if ours and theirs:
            shared[name] = ours, theirs
    return shared


def on_same_patients(a: Tested, b: Tested) -> tuple[Tested, Tested]:
    """Those that both have, in the folds of either, and ranked at one horizon if they share one."""
    of_a, of_b = a.predictions, b.predictions
    if a.lead != b.lead and (
        shared := [day for day in (a.lead, b.lead) if day in {*a.horizons} & {*b.horizons}]
    ):
        a, b = (replace(tested, lead=shared[0]) for tested in (a, b))
    if not (np.array_equal(of_a.rows, of_b.rows) and (of_a.fold is None) == (of_b.fold is None)):
        _, in_a, in_b = np.intersect1d(of_a.rows, of_b.rows, return_indices=True)
        a, b = a.take(in_a), b.take(in_b)
        fold = b.predictions.fold if of_a.fold is None else a.predictions.fold
        a, b = (
            replace(
                tested,
                predictions=replace(tested.predictions, fold=fold, allowance=whole.allowance),
            )
            for tested, whole in ((a, of_a), (b, of_b))
        )
    return a, b


def _pairs(a: Tested, b: Tested) -> list[Pairs]:
    if bool(a.horizons) == bool(b.horizons):
        return [a.pairs, b.pairs]
    until = a.until or b.until
    return [replace(tested, until=until).pairs_by(is_timed=True) for tested in (a, b)]


def ranking_difference(a: Tested, b: Tested) -> Estimate:
    """A's AUC or concordance less B's, before any allowance. They have the same patients and folds."""
    ours, theirs = _pairs(a, b)
    scores = [tested.predictions.fold_scores for tested in (a, b)]
    widening = refitting.widening(scores[0] if scores[1] is None else scores[1])
    if scores[0] is not None and scores[1] is not None and scores[0].shape == scores[1].shape:
        widening = refitting.paired_widening(*scores)
    return ours.less(theirs).estimate(a.person).widened(widening)


def shared_horizons(a: Tested, b: Tested) -> list[tuple[AtHorizon, AtHorizon]]:
    """Where both give a risk of the same thing."""
    pairs = product(a.risk_outcomes, b.risk_outcomes)
    return [
        (at_a, at_b) for at_a, at_b in pairs if at_a.horizon == at_b.horizon and at_a.weight.any()
    ]


def _pair(cohort: Cohort, a: Tested, b: Tested) -> Row:
    allowances = [tested.predictions.allowance for tested in (a, b)]
    values = [
        pairs.estimate().value - allowance
        for pairs, allowance in zip(_pairs(a, b), allowances, strict=True)
    ]
    gap = replace(ranking_difference(a, b), value=values[0] - values[1])
    row = a.counts() | _test(gap) | {"metric": "concordance" if a.horizons or b.horizons else "auc"}
    row |= {"estimate_a": values[0], "estimate_b": values[1]}
    if shared := shared_horizons(a, b):
        at_a, at_b = max(shared, key=lambda pair: (pair[0] is a.leading, pair[0].n_rarer))
        threshold = at_a.threshold(cohort.study.threshold) if at_a.horizon else cohort.threshold
        row |= {"horizon_days": at_a.horizon, "threshold": threshold}
        gaps = {
            "brier": _brier_difference(at_a, at_b),
            "net_benefit": _benefit_difference(at_a, at_b, threshold),
        }
        for name, difference in gaps.items():
            ends = zip((f"{name}_lower", f"{name}_upper"), difference.interval(), strict=True)
            row |= {f"{name}_difference": difference.value, **dict(ends)}
    return row


def _brier_difference(a: AtHorizon, b: AtHorizon) -> Estimate:
    (seen, risk_a, weight), risk_b = a.known(), b.known()[1]
    return calibration.mean_of((seen - risk_a) ** 2 - (seen - risk_b) ** 2, weight, a.known_people)


def _benefit_difference(a: AtHorizon, b: AtHorizon, threshold: float) -> Estimate:
    if not 0 < threshold < 1:
        return UNDEFINED
    seen, _, weight = a.known()
    flagged_a, flagged_b = (1 * at.is_flagged(threshold)[at.weight > 0] for at in (a, b))
    worth = seen - (1 - seen) * threshold / (1 - threshold)
    return calibration.mean_of((flagged_a - flagged_b) * worth, weight, a.known_people)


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
        f"{row['estimate_a']:.3f} against {row['estimate_b']:.3f} on the pairs that both can rank, "
        f"a difference of {row['difference']:.3f} (95% interval {lower:.3f} to {upper:.3f})."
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
    theirs = replace(ours, predictions=predictions, horizons=horizons)

    def row(metric: str, estimate: float, served_estimate: float, gap: Estimate, sign: int) -> Row:
        test = _test(gap)
        del test["z"]
        is_better = bool(sign * gap.value > 0) if test["p_value"] < ALPHA else None
        about = {
            "metric": metric,
            "estimate": estimate,
            "served_estimate": served_estimate,
            "is_better": is_better,
        }
        return ours.counts() | about | test

    gap = ranking_difference(ours, theirs)
    yield row(ours.ranking_name.lower(), ours.ranking.value, theirs.ranking.value, gap, 1)
    for a, b in shared_horizons(ours, theirs):
        if a.has_enough_events:
            gap = _brier_difference(a, b)
            briers = (calibration.brier(*at.known()).value for at in (a, b))
            brier_row = row("brier", next(briers), next(briers), gap, -1)
            yield brier_row | {"horizon_days": a.horizon, "n_events": a.n_events}


def _test(gap: Estimate) -> Row:
    with np.errstate(divide="ignore", invalid="ignore"):
        z = 0.0 if gap.value == 0 else np.divide(gap.value, gap.std_error)
    lower, upper = gap.interval(-1, 1)
    return {
        "difference": gap.value,
        "ci_lower": lower,
        "ci_upper": upper,
        "z": z,
        "p_value": 2 * ndtr(-abs(z)),
    }
