"""From an evaluation to its rows of the marts that every model has."""

from collections.abc import Iterator
from dataclasses import asdict
from math import prod

import numpy as np

from wardhouse.data.cohort import Cohort
from wardhouse.data.encoder import Encoder
from wardhouse.evaluation.analysis import Selection
from wardhouse.evaluation.evaluate import Evaluation
from wardhouse.evaluation.metrics import Tested
from wardhouse.modelling.learner import Coefficients, Row, Tables
from wardhouse.stats import calibration

FACTS = {"label", "method", "status", "n_parameters", "log_likelihood"}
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
        "threshold": None if fitted.model and fitted.model.horizons else cohort.threshold,
    }
    yield "fitted_models", [fitted.model_dump(include=FACTS) | summary]
    yield "performance", evaluation.metrics
    yield "model_checks", [asdict(check) for check in evaluation.checks]
    if fitted.model and fitted.coefficients:
        rows = _coefficients(cohort, fitted.model.encoder, fitted.coefficients)
        yield "coefficients", [row | {"is_selected": is_selected} for row in rows]
    yield from fitted.tables.items()
    if set(evaluation.tested) - {"apparent"}:
        for tested in evaluation.tested.values():
            yield from _of_validation(cohort, tested)
    for groups in evaluation.groups:
        for level, tested in groups.tested.items():
            validation = tested.predictions.validation
            about = {"validation": validation, "is_headline": validation == cohort.headline}
            about |= {"variable": groups.variable, "level": level}
            yield "group_performance", [about | row for row in tested.metrics()]


def _coefficients(cohort: Cohort, encoder: Encoder, coefficients: Coefficients) -> Iterator[Row]:
    terms = [{"term": "intercept", "per": np.nan}]
    for term in (encoder.terms[index] for index in coefficients.terms):
        factors = [(encoder.variables[factor.variable], factor.level) for factor in term.factors]
        dummies = [(variable.levels, level) for variable, level in factors if level is not None]
        terms.append(
            {
                "term": term.name,
                "variable": ":".join(variable.name for variable, _ in factors),
                "level": ":".join(levels[level] for levels, level in dummies) or None,
                "reference_level": ":".join(levels[0] for levels, _ in dummies) or None,
                "per": prod(cohort.study.predictors[variable.name].per for variable, _ in factors),
            }
        )
    units = [1, *map(encoder.unit_of, coefficients.terms)]
    for position, about in enumerate(terms):
        row: Row = about | {
            name: own[position] / (1 if name == "p_value" else units[position])
            for name, own in coefficients.columns.items()
        }
        for ratio, estimate in RATIOS.items():
            if coefficients.has_ratio and estimate in row:
                with np.errstate(over="ignore"):
                    row[ratio] = np.exp(row[estimate] * row["per"])
        yield row | {
            "position": position + 1,
            "is_after_selection": coefficients.is_after_selection,
        }


def _of_validation(cohort: Cohort, tested: Tested) -> Tables:
    predictions = tested.predictions
    is_headline = predictions.validation == cohort.headline
    about = {"validation": predictions.validation, "is_headline": is_headline}
    patients = {"patient_id": cohort.ids(predictions.rows), "fold": predictions.fold}
    for at in tested.outcomes:
        own = about | {"horizon_days": at.horizon}
        outcomes = {"observed": at.observed, "weight": at.weight, "risk": at.risk}
        yield "predictions", own | patients | outcomes
        is_drawn = is_headline or predictions.validation == "prospective"
        if is_drawn and at.has_enough_events and at.varies:
            grid, observed = calibration.smooth_curve(*at.known())
            curve = {"predicted_risk": grid, "observed_risk": observed, "curve": "smooth"}
            yield "calibration_curves", own | curve | {"point": np.arange(1, len(grid) + 1)}


def imputed_values(cohort: Cohort) -> Tables:
    """Every learner imputes alike, so this is of the study."""
    encoder = cohort.training.encoder
    gaps, filled = np.isnan(cohort.labelled.values), encoder.transform(cohort.labelled).values
    for variable, is_gap, values in zip(encoder.variables, gaps.T, filled.T, strict=True):
        row: Row = {"patient_id": cohort.ids(np.flatnonzero(is_gap)), "variable": variable.name}
        if variable.levels:
            row["level"] = np.array(variable.levels)[values[is_gap].astype(int)]
        else:
            row["number"] = values[is_gap] * variable.unit
        yield "imputed_values", row
