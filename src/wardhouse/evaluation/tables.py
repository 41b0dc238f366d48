"""From an evaluation to its rows of the marts that every model has."""

from collections.abc import Iterator
from dataclasses import asdict
from math import prod

import numpy as np
import pandas as pd

from wardhouse.data import outcomes
from wardhouse.data.cohort import Cohort
from wardhouse.data.dataset import Dataset, of_rows
from wardhouse.data.encoder import GAP, MISSING, Encoder
from wardhouse.evaluation import capacity, conditional, sites
from wardhouse.evaluation.analysis import Selection
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling import effects
from wardhouse.modelling.learner import Coefficients, Row, Tables
from wardhouse.stats import calibration
from wardhouse.stats.censoring import at_risk, cumulative_incidence

FACTS = {"label", "method", "status", "n_parameters", "log_likelihood"}
N_RISK_GROUPS, N_DAYS = 3, 40
RATIOS = {"ratio": "estimate", "ratio_lower": "ci_lower", "ratio_upper": "ci_upper"}


def of_model(cohort: Cohort, evaluation: Evaluation, selection: Selection) -> Tables:
    fitted, training = evaluation.fitted, cohort.raw_training
    is_selected = fitted.name == selection.name
    notes = [note for note in (selection.reasons.get(fitted.name), fitted.note) if note]
    summary = {
        "is_selected": is_selected,
        "note": " ".join(notes) or None,
        "n_patients": len(training),
        "n_events": training.event.sum(),
        "verdict": evaluation.verdict,
        "threshold": None
        if fitted.model and (fitted.model.horizons or fitted.model.gives_points)
        else cohort.threshold,
    }
    yield "fitted_models", [fitted.model_dump(include=FACTS) | summary]
    yield "performance", evaluation.metrics
    checks = map(asdict, evaluation.checks)
    yield "model_checks", [{"is_in_verdict": not row.pop("is_aside")} | row for row in checks]
    if fitted.model and fitted.coefficients:
        rows = _coefficients(cohort, fitted.model.encoder, fitted.coefficients)
        yield "coefficients", [row | {"is_selected": is_selected} for row in rows]
        yield (
            "conditional_ratios",
            list(conditional.rows(cohort, fitted.model.encoder, fitted.coefficients)),
        )
    yield from fitted.tables.items()
    if fitted.model and set(evaluation.tested) - {"apparent"}:
        if "effect_curves" not in fitted.tables:
            yield "effect_curves", effects.curves(fitted.model, cohort.training)
        if fitted.model.horizons:
            yield "cumulative_incidence", _incidence_by_risk(evaluation.tested[evaluation.headline])
        for tested in evaluation.tested.values():
            yield from _of_validation(
                cohort, tested, is_headline=tested.predictions.validation == evaluation.headline
            )
        yield (
            "capacity_decisions",
            list(capacity.rows(cohort, evaluation.tested[evaluation.headline])),
        )
    for groups in evaluation.groups:
        if groups.kind == "site":
            yield "pooled_sites", list(sites.pooled(groups))
        for level, tested in groups.tested.items():
            validation = tested.predictions.validation
            about = {"validation": validation, "is_headline": validation == evaluation.headline}
            about |= {"variable": groups.variable, "level": level}
            yield "group_performance", [about | row for row in tested.metrics()]


def _coefficients(cohort: Cohort, encoder: Encoder, coefficients: Coefficients) -> Iterator[Row]:
    terms = [{"term": "intercept", "per": np.nan}] * coefficients.has_intercept
    bent = encoder.bent_by(coefficients.terms)
    for term in (encoder.terms[index] for index in coefficients.terms):
        factors = [(encoder.variables[factor.variable], factor.level) for factor in term.factors]
        if feature := factors[0][0].feature:
            terms.append(
                {"term": term.name, "variable": feature.predictor, "level": feature.key, "per": 1}
            )
            continue
        if factors[0][1] == GAP:
            name = factors[0][0].name
            terms.append({"term": term.name, "variable": name, "level": MISSING, "per": 1})
            continue
        dummies = [(variable.levels, level) for variable, level in factors if level is not None]
        per = prod(cohort.study.predictors[variable.name].per for variable, _ in factors)
        terms.append(
            {
                "term": term.name,
                "variable": ":".join(variable.name for variable, _ in factors),
                "level": ":".join(levels[level] for levels, level in dummies) or None,
                "reference_level": ":".join(levels[0] for levels, _ in dummies) or None,
                # No one term of a spline is the effect of a step in its number.
                "per": np.nan if bent & {factor.variable for factor in term.factors} else per,
            }
        )
    units = [1.0] * coefficients.has_intercept + [*map(encoder.unit_of, coefficients.terms)]
    for position, about in enumerate(terms):
        row: Row = about | {
            name: column[position] / (1 if name == "p_value" else units[position])
            for name, column in coefficients.columns.items()
        }
        for ratio, estimate in RATIOS.items():
            if coefficients.has_ratio and estimate in row:
                with np.errstate(over="ignore"):
                    row[ratio] = np.exp(row[estimate] * row["per"])
        yield row | {
            "position": position + 1,
            "is_after_selection": coefficients.is_after_selection,
        }


def _of_validation(cohort: Cohort, tested: Tested, *, is_headline: bool) -> Tables:
    predictions = tested.predictions
    about = {"validation": predictions.validation, "is_headline": is_headline}
    patients = {"patient_id": cohort.ids(predictions.rows), "fold": predictions.fold}
    if predictions.made_by and all(model.card() for model, _ in predictions.made_by):
        patients["points"] = np.concatenate(
            [
                model.totals(model.encoder.transform(cohort.labelled.take(rows)))
                for model, rows in predictions.made_by
            ]
        )
    for at in tested.outcomes:
        about_horizon = about | {"horizon_days": at.horizon}
        outcomes = {
            "observed": at.observed,
            "weight": at.weight,
            "points" if predictions.are_points else "risk": at.risk,
        }
        yield "predictions", about_horizon | patients | outcomes
        if is_headline and not predictions.are_points and at.has_enough_events and at.varies:
            grid, observed = calibration.smooth_curve(*at.known())
            curve = {"predicted_risk": grid, "observed_risk": observed, "curve": "smooth"}
            yield (
                "calibration_curves",
                about_horizon | curve | {"point": np.arange(1, len(grid) + 1)},
            )


def _incidence_by_risk(tested: Tested) -> pd.DataFrame:
    """Observed incidence over time, for everyone and for thirds of held-out risk."""
    predictions, horizons = tested.predictions, tested.horizons
    data, risk = tested.labelled.take(predictions.rows), pd.Series(predictions.risks[:, -1])
    assert data.days is not None and data.competing is not None
    # Ranked within folds, whose baselines differ. Tied patients stay together.
    by_fold = risk.groupby(np.zeros(len(risk)) if predictions.fold is None else predictions.fold)
    third = (
        ((by_fold.rank() - 0.5) / by_fold.transform("size") * N_RISK_GROUPS).astype(int).to_numpy()
    )
    groups = {"all": third >= 0} | {
        name: third == k for k, name in enumerate(("low", "middle", "high"))
    }
    grid = np.union1d(np.linspace(0, horizons[-1], N_DAYS + 1).round().astype(int), horizons)
    frames = []
    for name, rows in groups.items():
        if rows.any():
            days, event = data.days[rows], data.event[rows]
            means = np.average(predictions.risks[rows], axis=0, weights=data.weights(rows))
            predicted = {} if predictions.are_points else dict(zip(horizons, means, strict=True))
            columns = {
                "risk_group": name,
                "days": grid,
                "n_patients": len(days),
                "n_at_risk": at_risk(
                    grid, days, of_rows(data.entry, rows), np.ones(len(days))
                ).astype(int),
                "n_events": np.searchsorted(np.sort(days[event]), grid, "right"),
                "incidence": _incidence(tested.labelled, predictions.rows[rows], grid),
                "predicted_risk": [predicted.get(day, np.nan) for day in grid],
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames).assign(validation=predictions.validation)


def _incidence(data: Dataset, rows: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The mean over the groups that are lost to follow-up alike. One that runs out early stays where it was."""
    assert data.competing is not None
    groups = [rows]
    if data.entry is None:  # or the groups' sizes would not be those that they began with
        groups = [rows[alike] for alike in outcomes.strata(data, int(grid[-1]), rows)]
    curves = np.array(
        [
            cumulative_incidence(
                data.follow_up[g],
                data.event[g],
                data.competing[g],
                grid,
                data.weights(g),
                of_rows(data.entry, g),
            )
            for g in groups
        ]
    )
    mean = np.average(
        np.fmax.accumulate(curves, axis=1), axis=0, weights=[data.weights(g).sum() for g in groups]
    )
    return np.where(np.isnan(curves).all(axis=0), np.nan, mean)


def imputed_values(cohort: Cohort) -> Tables:
    """Every learner imputes alike, so this is of the study."""
    encoder = cohort.training.encoder
    gaps, filled = np.isnan(cohort.labelled.values), encoder.transform(cohort.labelled).values
    for variable, is_gap, values in zip(encoder.scalars, gaps.T, filled.T, strict=True):
        row: Row = {"patient_id": cohort.ids(np.flatnonzero(is_gap)), "variable": variable.name}
        if variable.levels:
            row["level"] = np.array(variable.levels)[values[is_gap].astype(int)]
        else:
            row["number"] = values[is_gap] * variable.unit
        yield "imputed_values", row
